"""`plates boards apply`: makes the service's boards match a file."""

import re
import tomllib
from decimal import Decimal
from typing import IO, Any

import click

from app.cli.output import counted, printed_as_json, say
from app.cli.remote import Remote, decode_json, talks_to_service
from boards import exact_json
from boards.errors import Invalid

_MAX_CHARACTERS = 4 << 20
_PLACE = re.compile(r"at line (\d+), column (\d+)")


@click.command()
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@click.option("--dry-run", is_flag=True, help="Show the difference, and change nothing.")
@talks_to_service
def apply(remote: Remote, file: IO[str], dry_run: bool) -> None:
    """Make the boards match a TOML FILE, which has a table [boards.NAME] for each.

    A field that is left out gets its default. Either every board changes or none does.
    Boards that the file does not name stay as they are. FILE may also hold what
    `boards show --json` or `boards --json` prints.
    """
    body = {"boards": _definitions(_document(file))}
    answer = remote.call("POST", "/v1/boards", body, dry_run="true")
    as_json = click.get_current_context().meta["as_json"]
    differing = [board for board in answer["boards"] if board["action"] != "none"]
    for board in differing:
        for line in _difference(board):
            say(line, err=as_json)
    if not dry_run:
        answer = remote.call("POST", "/v1/boards", body)
    if printed_as_json(answer | {"url": remote.url}):
        return
    changed = counted(sum(board["action"] != "none" for board in answer["boards"]), "board")
    if not differing:
        say(f"The boards at {remote.url} match the file.")
    elif dry_run:
        say(f"This would create or change {changed} at {remote.url}. Nothing was written.")
    else:
        say(f"Created or changed {changed} at {remote.url}.")


def _difference(board: dict[str, Any]) -> list[str]:
    lines = [f"{board['action']} {board['board']}"]
    for change in board["changes"]:
        before, after = (exact_json.encode(change[side]).decode() for side in ("before", "after"))
        lines.append(
            f"  {change['field']}: {after if board['action'] == 'create' else f'{before} -> {after}'}"
        )
    return lines


def _document(file: IO[str]) -> dict[str, Any]:
    try:
        text = file.read(_MAX_CHARACTERS + 1)
    except UnicodeError:
        raise Invalid("the file is not UTF-8 text; save it in that encoding") from None
    if len(text) > _MAX_CHARACTERS:
        raise Invalid(f"the file is over the limit of {_MAX_CHARACTERS:,} characters; split it")
    is_json = text.lstrip().startswith("{")
    try:
        return dict(decode_json(text)) if is_json else tomllib.loads(text, parse_float=_finite)
    except (ValueError, ArithmeticError, RecursionError) as error:
        found = ""
        # One character, since the line may hold a secret. It is often one that cannot be seen.
        if place := _PLACE.search(str(error)):
            line = text.split("\n")[int(place[1]) - 1] + "\n"
            found = f", where it has {line[int(place[2]) - 1]!a}"
        raise Invalid(f"the file is not valid {'JSON' if is_json else 'TOML'}: {error}{found}") from None


def _finite(text: str) -> Decimal:
    if not (number := Decimal(text)).is_finite():
        raise ValueError(f"{text} is not a number")
    return number


def _definitions(document: dict[str, Any]) -> dict[str, Any]:
    """By name, from the TOML form or either JSON one."""
    if isinstance(document.get("board"), str):
        document = {"boards": [document]}
    if stray := document.keys() - {"boards"}:
        raise Invalid(f"{min(stray)[:64]}: unknown; give each board a table such as [boards.arena]")
    boards = document.get("boards")
    if isinstance(boards, list) and all(type(it) is dict and type(it.get("board")) is str for it in boards):
        named = {board["board"]: board for board in boards}
        if len(named) < len(boards):
            raise Invalid("boards: two of them have the same name")
        boards = named
    if not (boards and isinstance(boards, dict) and all(type(it) is dict for it in boards.values())):
        raise Invalid("the file must give each board a table such as [boards.arena], with its fields below")
    return boards
