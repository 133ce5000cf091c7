"""`plates players` and `plates bans`: find, ban and erase players."""

import click

from app.cli import options
from app.cli.output import counted, print_table, printed_as_json, say
from app.cli.remote import Remote, segment_of_path, talks_to_service

_SHORTLY = "That is stored, and will hold everywhere shortly."


@click.group()
def players() -> None:
    """Find players by name, and erase them."""


@players.command()
@click.argument("name")
@click.option("--limit", "-n", type=int, default=50, show_default=True, help="At most 1,000.")
@click.option("--after", metavar="NEXT", help="Go on from an earlier page.")
@talks_to_service
def find(remote: Remote, name: str, limit: int, after: str | None) -> None:
    """List the players whose name starts so, whatever its case."""
    answer = remote.call("GET", "/v1/players", name=name, limit=limit, after=after)
    if printed_as_json(answer):
        return
    if not answer["players"]:
        say(f"No profile has a name that starts with {name!r}.")
        return
    print_table(("Player", "Name"), ((each["player"], each["profile"]["name"]) for each in answer["players"]))
    if answer["next"]:
        say(f"There are more: --after {answer['next']}", err=True)


@players.command()
@click.argument("player")
@click.option("--yes", is_flag=True, help="Do not ask.")
@talks_to_service
def erase(remote: Remote, player: str, yes: bool) -> None:
    """Erase all that is held on a player, for good."""
    if not yes:
        click.confirm(f"Erase {player!r} at {remote.url} for good?", abort=True, err=True)
    answer = remote.call("DELETE", f"/v1/players/{segment_of_path(player)}")
    if printed_as_json(answer | {"url": remote.url}):
        return
    if answer.get("accepted"):
        say(_SHORTLY)
    else:
        say(f"Erased {player} at {remote.url}, from {counted(answer['entries'], 'ranking')}.")


@click.group(cls=options.ListsByDefault)
def bans() -> None:
    """List, impose and lift bans."""


@bans.command("list")
@talks_to_service
def list_bans(remote: Remote) -> None:
    """List every ban."""
    found = remote.every("/v1/bans", "bans", "after")
    if printed_as_json({"bans": found}):
        return
    if not found:
        say("Nobody is banned.")
        return
    fields = ("player", "banned_at", "until", "reason")
    print_table(("Player", "Since", "Until", "Reason"), ([*map(ban.get, fields)] for ban in found))


@bans.command()
@click.argument("player")
@click.option("--reason", help="Kept with the ban, for support.")
@click.option("--until", metavar="TIME", help="When it lifts by itself, in RFC 3339.")
@talks_to_service
def add(remote: Remote, player: str, reason: str | None, until: str | None) -> None:
    """Hide a player everywhere. An earlier ban's reason and end are replaced."""
    answer = remote.call("PUT", f"/v1/bans/{segment_of_path(player)}", {"reason": reason, "until": until})
    if not printed_as_json(answer):
        say(_SHORTLY if answer.get("accepted") else f"Banned {player} until {answer.get('until', 'lifted')}.")


@bans.command()
@click.argument("player")
@talks_to_service
def lift(remote: Remote, player: str) -> None:
    """Lift a ban, which brings the player's entries back."""
    answer = remote.call("DELETE", f"/v1/bans/{segment_of_path(player)}")
    if not printed_as_json(answer):
        say(_SHORTLY if answer.get("accepted") else f"{player} is not banned any more.")
