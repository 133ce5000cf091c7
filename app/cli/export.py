"""`plates export`: a ranking as CSV or JSON Lines, in the form that `plates import` reads."""

import csv
import io
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import click
import msgspec

from app.cli import options
from app.cli.output import counted, printed_as_json, progress, say
from app.cli.remote import LONG_WORK_PATIENCE_SECONDS, Remote, board_path, talks_to_service
from app.cli.spreadsheet import guard, score_headings
from boards.definition import Definition
from boards.errors import Invalid

_PAGE_SIZE = 1000
_ABSENT = msgspec.Raw()


class _Entry(msgspec.Struct, omit_defaults=True, gc=False):
    rank: int
    player: str
    # Raw JSON is copied through, so no digit can change.
    score: msgspec.Raw
    reached_at: str
    metadata: msgspec.Raw = _ABSENT
    operator: str | None = None
    division: str | None = None
    group: int | None = None


class _Group(msgspec.Struct):
    division: str | None
    group: int
    entries: list[_Entry]


class _Page(msgspec.Struct):
    period: str
    total: int
    next: str | int | None
    entries: list[_Entry] = []
    groups: list[_Group] = []

    def __post_init__(self) -> None:
        for group in self.groups:
            for entry in group.entries:
                entry.division, entry.group = group.division, group.group
            self.entries += group.entries


@click.command()
@click.argument("board")
@click.argument("file", default="-", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "jsonl"]),
    help="[default: by the file's name, or csv]",
)
@options.period
@options.segment
@options.team
@talks_to_service
def export(remote: Remote, board: str, file: str, file_format: str | None, **query: Any) -> None:
    """Write a ranking to FILE, or to stdout, best player first. A league goes group by group.

    The file appears only once it is complete. On a board that is being written
    to, a player whose score moves meanwhile may be missed or listed twice.
    """
    definition = remote.definition(board)
    wants_json = file.lower().endswith((".jsonl", ".ndjson", ".json")) or (
        file == "-" and click.get_current_context().meta["as_json"]
    )
    as_csv = file_format == "csv" or not (file_format or wants_json)
    # These are totals: imported as increments, they would be added to what the board already has.
    operator = "set" if definition.operator == "increment" else None
    rows = 0
    with destination(file) as write, progress("Exporting") as advance:
        for number, page in enumerate(_pages(remote, board, query, bool(definition.groups))):
            if as_csv and number == 0:
                write(_csv([_headings(definition, operator)]))
            write(_csv(_cells(page, operator)) if as_csv else _json_lines(page, operator))
            rows += len(page.entries)
            advance(rows, page.total)
    if file != "-" and not printed_as_json(
        {"board": board, "period": page.period, "rows": rows, "file": file}
    ):
        say(f"Wrote {counted(rows, 'row')} of {board}, period {page.period}, to {file}.")


def _pages(remote: Remote, board: str, query: dict[str, Any], has_groups: bool) -> Iterator[_Page]:
    """Asks for the next page before handing over this one, so that the service and we work at once."""

    def fetch(**more: Any) -> bytes:
        path, wanted = (
            board_path(board, "/groups" if has_groups else "/top"),
            query | more | {"limit": _PAGE_SIZE},
        )
        return remote.send("GET", path, query=wanted, patience=LONG_WORK_PATIENCE_SECONDS).data

    decode = msgspec.json.Decoder(_Page).decode
    page = decode(fetch())
    with ThreadPool(1) as background:
        while page.next:
            # By name, since "current" may come to mean another period on the way.
            following = {"after" if has_groups else "cursor": page.next, "period": page.period}
            coming = background.apply_async(fetch, kwds=following)
            yield page
            page = decode(coming.get())
    yield page


def _headings(definition: Definition, operator: str | None) -> list[str]:
    scores = map(guard, score_headings(definition))
    last = (["operator"] if operator else []) + (["division", "group"] if definition.groups else [])
    return ["rank", "player", *scores, "reached_at", "metadata", *last]


def _cells(page: _Page, operator: str | None) -> list[Any]:
    last = [operator] if operator else []
    return [
        (
            entry.rank,
            guard(entry.player),
            *str(entry.score, "ascii").strip("[]").split(","),
            entry.reached_at,
            str(entry.metadata, "utf-8"),
            *last,
            *((guard(entry.division or ""), entry.group) if entry.group else ()),
        )
        for entry in page.entries
    ]


def _csv(rows: list[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _json_lines(page: _Page, operator: str | None) -> bytes:
    for entry in page.entries:
        entry.operator = operator
    return msgspec.json.Encoder().encode_lines(page.entries)


@contextmanager
def destination(file: str) -> Iterator[Callable[[bytes], object]]:
    if file == "-":
        yield _to_terminal if sys.stdout.isatty() else sys.stdout.buffer.write
        return
    target = Path(file)
    if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
        with target.open("wb") as stream:
            yield stream.write
        return
    target = target.resolve()
    if not target.parent.is_dir():
        raise Invalid(f"there is no folder {target.parent}")
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream.write
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _to_terminal(chunk: bytes) -> None:
    for line in chunk.splitlines():
        say(line.decode())
