"""`plates boards`: list, create, change, show and drop boards."""

from collections.abc import Callable
from typing import Any

import click

from app.cli import options
from app.cli.boards_file import apply
from app.cli.output import print_table, printed_as_json, say
from app.cli.remote import Remote, board_path, decode_json, talks_to_service
from boards import exact_json


@click.group(cls=options.ListsByDefault)
def boards() -> None:
    """List, create, change and drop boards."""


boards.add_command(apply)


@boards.command("list")
@talks_to_service
def list_boards(remote: Remote) -> None:
    """List every board."""
    found = remote.every("/v1/boards", "boards", "after")
    if printed_as_json({"boards": found}):
        return
    if not found:
        say("No boards yet. Try `plates boards create arena`, or `plates demo`.")
        return
    fields = ("board", "total", "period", "order", "operator", "ranks")
    print_table(
        ("Board", ">Players", "Period", "Order", "Operator", "Ranks"),
        ([board.get(field) for field in fields] for board in found),
    )


def _column(text: str) -> dict[str, Any]:
    name, order, decimals = [*text.split(":", 2), "", ""][:3]
    if decimals and not decimals.isdecimal():
        raise click.BadParameter("write it like points, time:asc or time:asc:3")
    return {"name": name, "order": order or "desc", "decimals": int(decimals or 0)}


_DEFINITION_OPTIONS = (
    click.option("--order", type=click.Choice(["desc", "asc"]), help="asc if lower is better."),
    click.option("--operator", type=click.Choice(options.OPERATORS), help="What a new score does."),
    click.option("--ranks", type=click.Choice(["ordinal", "competition", "dense"]), help="How ties rank."),
    click.option("--decimals", type=int, help="Digits after the point, 0 to 9."),
    click.option(
        "--column",
        "columns",
        type=_column,
        multiple=True,
        metavar="NAME[:ORDER[:DECIMALS]]",
        help="Repeatable.",
    ),
    click.option("--min-score", type=options.score, metavar="SCORE", help="Refuse anything lower."),
    click.option("--max-score", type=options.score, metavar="SCORE", help="Refuse anything higher."),
    click.option("--min-total", type=options.score, metavar="SCORE", help="A total stops falling here."),
    click.option("--max-total", type=options.score, metavar="SCORE", help="A total stops rising here."),
    click.option("--max-attempts", type=int, help="Updates that a player may make in a period."),
    click.option("--display", type=click.Choice(["time"]), help="Scores are seconds, shown as 1:23.456."),
    click.option("--starts-at", metavar="TIME", help="When it starts to take scores, in RFC 3339."),
    click.option("--ends-at", metavar="TIME", help="When it stops."),
    click.option("--teams-of", metavar="BOARD", help="Rank the teams of this board's players."),
    click.option("--reset", type=click.Choice(["day", "week", "month"]), help="Start afresh this often."),
    click.option("--timezone", help="Whose midnight --reset follows.  [default: UTC]"),
    click.option("--window", type=int, metavar="N", help="Rank the last N of --reset's periods."),
    click.option("--keep", type=int, help="Sealed periods kept in memory."),
    click.option("--shards", type=int, help="Shards to spread the board over."),
    click.option("--private/--public", default=None, help="Whether reading needs a key."),
    click.option(
        "--definition", type=options.json_value, metavar="JSON", help="Any other fields, as in the API."
    ),
)


def _takes_definition(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_DEFINITION_OPTIONS):
        command = option(command)
    return command


def _put(
    remote: Remote,
    board: str,
    condition: str,
    definition: Any,
    reset: str | None,
    timezone: str | None,
    window: int | None,
    **fields: Any,
) -> None:
    if not isinstance(definition, dict | None):
        raise click.UsageError("--definition takes a JSON object")
    if not reset and (timezone or window is not None):
        raise click.UsageError(f"--{'timezone' if timezone else 'window'} goes with --reset")
    if reset:
        fields["reset"] = {"every": reset, "timezone": timezone or "UTC", "window": window}
    given = {name: value for name, value in fields.items() if value is not None and value != ()}
    body = exact_json.encode((definition or {}) | given)
    _print_board(decode_json(remote.send("PUT", board_path(board), body, headers={condition: "*"}).data))


@boards.command()
@click.argument("board")
@_takes_definition
@talks_to_service
def create(remote: Remote, board: str, **fields: Any) -> None:
    """Create a board. One that exists is refused: `update` changes it."""
    _put(remote, board, "If-None-Match", **fields)


@boards.command()
@click.argument("board")
@_takes_definition
@talks_to_service
def update(remote: Remote, board: str, **fields: Any) -> None:
    """Change a board. Fields left out keep their values."""
    _put(remote, board, "If-Match", **fields)


@boards.command()
@click.argument("board")
@talks_to_service
def show(remote: Remote, board: str) -> None:
    """Show a board's definition and current period."""
    _print_board(remote.call("GET", board_path(board)))


def _print_board(board: dict[str, Any]) -> None:
    if printed_as_json(board):
        return
    if board.get("webhook"):
        board["webhook"] = board["webhook"]["url"]
    print_table(("Field", "Value"), (item for item in board.items() if item[1] not in (None, [])))


@boards.command()
@click.argument("board")
@click.argument("period")
@click.option("--yes", is_flag=True, help="Do not ask.")
@talks_to_service
def seal(remote: Remote, board: str, period: str, yes: bool) -> None:
    """End a period now, without its grace. `show` gives its name."""
    if not yes:
        click.confirm(f"End period {period!r} of {board!r} at {remote.url} for good?", abort=True, err=True)
    answer = remote.call("POST", board_path(board, "/seal"), period=period)
    if not printed_as_json(answer | {"url": remote.url}):
        state = "will be sealed shortly" if answer.get("accepted") else "is sealed"
        say(f"Period {period} of {board} at {remote.url} {state}.")


@boards.command()
@click.argument("board")
@click.option("--forever", is_flag=True, help="Skip the trash.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@talks_to_service
def drop(remote: Remote, board: str, forever: bool, yes: bool) -> None:
    """Move a board with all its periods to the trash."""
    if not yes:
        how = " for good" if forever else ""
        click.confirm(f"Drop {board!r} at {remote.url} with all its scores{how}?", abort=True, err=True)
    answer = remote.call("DELETE", board_path(board), forever="true" if forever else None)
    if not printed_as_json(answer | {"url": remote.url}):
        say(f"Dropped {board} at {remote.url}.")
        if until := answer.get("restorable_until"):
            say(f"Until {until}, `plates trash restore {board}` brings it back.")
