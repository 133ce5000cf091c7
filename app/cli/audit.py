"""`plates audit`: who changed what."""

from typing import Any

import click

from app.cli.output import print_table, printed_as_json, say
from app.cli.remote import Remote, talks_to_service


@click.command()
@click.option("--limit", "-n", type=int, default=50, show_default=True, help="At most 1,000.")
@click.option("--before", type=int, metavar="NEXT", help="Go on from an earlier page.")
@click.option("--board", help="Only what was done to this board.")
@click.option("--player", help="Only what was done to this player.")
@click.option("--refused", is_flag=True, help="Also the requests that were refused.")
@talks_to_service
def audit(remote: Remote, refused: bool, **query: Any) -> None:
    """Show the admin and support changes, newest first."""
    answer = remote.call("GET", "/v1/audit", refused=str(refused).lower(), **query)
    if printed_as_json(answer):
        return
    fields = ("at", "key", "action", "board", "player", "outcome", "details")
    print_table(
        [field.title() for field in fields],
        ([event[field] or None for field in fields] for event in answer["events"]),
    )
    if answer["next"]:
        say(f"There are more: --before {answer['next']}", err=True)
