"""`plates history`, `export-history`, `undo` and `correct`."""

from decimal import Decimal
from typing import Any

import click
import msgspec

from app.cli import options
from app.cli.export import destination
from app.cli.output import counted, print_table, printed_as_json, progress, say, spell
from app.cli.remote import LONG_WORK_PATIENCE_SECONDS, Remote, board_path, segment_of_path, talks_to_service
from boards.board import Board

_COLUMNS = {
    "received_at": "Received",
    "operator": "Operator",
    "value": ">Sent",
    "score": ">Score",
    "period": "Period",
    "key": "Key",
    "id": "Id",
    "undone": "Undone",
}


class _Page(msgspec.Struct):
    # Raw JSON is copied through, so no digit can change.
    updates: list[msgspec.Raw]
    since: str | None
    after: str | None


def _note_reach(since: str | None) -> None:
    if since:
        say(f"The history reaches back to {since}.", err=True)


@click.command()
@click.argument("board")
@click.argument("player")
@click.option("--limit", "-n", type=int, default=50, show_default=True, help="At most 1,000.")
@click.option("--before", metavar="TIME", help="Only what was received earlier, in RFC 3339.")
@talks_to_service
def history(remote: Remote, board: str, player: str, **query: Any) -> None:
    """Show a player's updates, removals and corrections, newest first."""
    answer = remote.call("GET", board_path(board, f"/players/{segment_of_path(player)}/history"), **query)
    if printed_as_json(answer):
        return
    if updates := answer["updates"]:
        spelled = Board(0, board, remote.definition(board)).spell
        for update in updates:
            update |= {name: spelled(update[name]) for name in ("value", "score") if update[name] is not None}
        print_table(list(_COLUMNS.values()), ([*map(update.get, _COLUMNS)] for update in updates))
    else:
        say(f"The history of {board} has nothing on {player}.")
    if answer["before"]:
        say(f"There are more: --before {answer['before']}", err=True)
    else:
        _note_reach(answer["since"])


@click.command()
@click.argument("board")
@click.argument("file", default="-", type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--after", metavar="TIME", help="Only what was received later, in RFC 3339.")
@click.option("--to", metavar="TIME", help="Only what was received up to then.")
@talks_to_service
def export_history(remote: Remote, board: str, file: str, after: str | None, to: str | None) -> None:
    """Write a board's history to FILE, or to stdout, as JSON Lines, oldest first."""
    path, rows = board_path(board, "/history"), 0
    with destination(file) as write, progress("Exporting") as advance:
        while True:
            query = {"after": after, "to": to}
            answer = remote.send("GET", path, query=query, patience=LONG_WORK_PATIENCE_SECONDS)
            page = msgspec.json.decode(answer.data, type=_Page)
            write(msgspec.json.Encoder().encode_lines(page.updates))
            advance(rows := rows + len(page.updates), None)
            if not (after := page.after):
                break
    _note_reach(page.since)
    if file != "-" and not printed_as_json({"board": board, "rows": rows, "file": file}):
        say(f"Wrote {counted(rows, 'update')} of {board} to {file}.")


@click.command()
@click.argument("board")
@click.option("--player", help="Only this player's. Without it, an admin key is needed.")
@click.option("--key", metavar="NAME", help="Only those sent with the API key of this name.")
@click.option("--from", metavar="TIME", help="Only those received from then on, in RFC 3339.")
@click.option("--to", metavar="TIME", help="Only those received up to then.")
@click.option("--dry-run", is_flag=True, help="Only count them.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@talks_to_service
def undo(remote: Remote, board: str, dry_run: bool, yes: bool, **mistake: str | None) -> None:
    """Take back the updates that match all that is given, as if they had never come."""
    if all(value is None for value in mistake.values()):
        raise click.UsageError("give at least one of --player, --key, --from and --to")

    def ask(only_count: bool) -> tuple[Any, str]:
        answer = remote.call("POST", board_path(board, "/undo"), mistake, dry_run=str(only_count).lower())
        found = f"{counted(answer['updates'], 'update')} of {counted(answer['players'], 'player')}"
        return answer, f"{found} on {board} at {remote.url}"

    if not (dry_run or yes):
        click.confirm(f"Undo {ask(True)[1]}, for good?", abort=True, err=True)
    answer, what = ask(dry_run)
    if printed_as_json(answer | {"url": remote.url}):
        return
    if dry_run:
        say(f"This would undo {what}.")
    elif answer["done"]:
        say(f"Undid {what}.")
    else:
        say(f"Undoing {what}. `plates status` counts it among the unfinished jobs until it is over.")


@click.command(context_settings=options.TAKES_NEGATIVE_NUMBERS)
@click.argument("board")
@click.argument("player")
@click.argument("score", nargs=-1, required=True, type=options.score)
@options.period
@talks_to_service
def correct(
    remote: Remote, board: str, player: str, score: tuple[Decimal | str, ...], period: str | None
) -> None:
    """Set a ranked player's score, also in a sealed period. No segment keeps a better one."""
    definition = remote.definition(board)
    body = {"score": score if definition.columns or len(score) > 1 else score[0]}
    answer = remote.call("PUT", board_path(board, f"/players/{segment_of_path(player)}"), body, period=period)
    if printed_as_json(answer):
        return
    if answer.get("accepted"):
        say("That is stored, and will show shortly.")
    else:
        shown = spell(Board(0, board, definition).spell(answer["score"]))
        say(f"{player} now has {shown} on {board}, period {answer['period']}.")
