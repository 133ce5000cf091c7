"""`plates keys`: list, create and revoke API keys."""

import click

from app.cli import options
from app.cli.output import print_table, printed_as_json, say
from app.cli.remote import Remote, segment_of_path, talks_to_service


@click.group(cls=options.ListsByDefault)
def keys() -> None:
    """List, create and revoke API keys."""


@keys.command("list")
@talks_to_service
def list_keys(remote: Remote) -> None:
    """List the keys. Their secrets are not kept, so they cannot be shown."""
    answer = remote.call("GET", "/v1/keys")
    if printed_as_json(answer):
        return
    if not answer["keys"]:
        say("No keys besides the admin key. Try `plates keys create game-server --scope write`.")
        return
    print_table(
        ("Id", "Name", "Scope", "Boards", "Created"),
        (
            (key["id"], key["name"], key["scope"], key.get("boards") or "(all)", key["created_at"])
            for key in answer["keys"]
        ),
    )


@keys.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(["read", "write", "support", "admin"]), required=True)
@click.option("--board", "boards", multiple=True, help="Limit the key to this board. Repeatable.")
@talks_to_service
def create(remote: Remote, name: str, scope: str, boards: tuple[str, ...]) -> None:
    """Create a key. Only the key goes to stdout, so a script can capture it."""
    key = remote.call(
        "POST", "/v1/keys", {"name": name, "scope": scope} | ({"boards": boards} if boards else {})
    )
    if not printed_as_json(key):
        say(f"Created {scope} key {key['id']}. It is shown only this once:", err=True)
        say(key["key"])


@keys.command()
@click.argument("key_id", metavar="ID")
@talks_to_service
def revoke(remote: Remote, key_id: str) -> None:
    """Revoke a key, on every worker at once."""
    answer = remote.call("DELETE", f"/v1/keys/{segment_of_path(key_id)}")
    if not printed_as_json(answer | {"url": remote.url}):
        say(f"Revoked {key_id} at {remote.url}.")
