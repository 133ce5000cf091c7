"""`plates trash`: list, restore and purge dropped boards."""

import click

from app.cli import options
from app.cli.output import counted, print_table, printed_as_json, say
from app.cli.remote import Remote, board_path, segment_of_path, talks_to_service


@click.group(cls=options.ListsByDefault)
def trash() -> None:
    """List, restore and purge dropped boards."""


@trash.command("list")
@talks_to_service
def list_trash(remote: Remote) -> None:
    """List the boards that can be restored, newest first."""
    found = remote.every("/v1/trash", "boards", "before")
    if printed_as_json({"boards": found}):
        return
    if not found:
        say("The trash is empty.")
        return
    fields = ("board", "dropped_at", "expires_at", "restoring")
    print_table(("Board", "Dropped", "Kept until", "Restoring"), ([*map(it.get, fields)] for it in found))


@trash.command()
@click.argument("board")
@talks_to_service
def restore(remote: Remote, board: str) -> None:
    """Bring back the last board that was dropped under this name."""
    answer = remote.call("POST", board_path(board, "/restore"))
    if printed_as_json(answer | {"url": remote.url}):
        return
    if answer.get("accepted"):
        say(f"Restoring {board} at {remote.url}. `plates trash` lists it until it is back.")
    else:
        say(f"Restored {board} at {remote.url}, with {counted(answer['total'], 'player')}.")


@trash.command()
@click.argument("board")
@click.option("--yes", is_flag=True, help="Do not ask.")
@talks_to_service
def purge(remote: Remote, board: str, yes: bool) -> None:
    """Delete the dropped boards of this name for good."""
    if not yes:
        click.confirm(f"Delete {board!r} from the trash at {remote.url} for good?", abort=True, err=True)
    answer = remote.call("DELETE", f"/v1/trash/{segment_of_path(board)}")
    if not printed_as_json(answer | {"url": remote.url}):
        say(f"Purged {counted(answer['purged'], 'board')} named {board} at {remote.url}.")
