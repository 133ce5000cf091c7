"""Reads the rows of a table, among its titles, blank rows and sums."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TextIO

from app.cli.importing.layout import SCORES, Layout, Row
from app.cli.importing.lines import bounded_lines
from app.cli.spreadsheet import TOTALS_LABELS, is_damaged, is_ordinary, unguard
from boards.errors import Invalid

MAX_ROWS_ABOVE_HEADER = 50
_DELIMITERS = ",;\t|"

Cells = tuple[int, list[Any]]


def split(text: TextIO, layout: Layout, header: Sequence[str]) -> tuple[str, Iterator[Cells]]:
    """The delimiter, which is the one that reveals the header, and each line's cells."""
    lines = bounded_lines(text)
    opening = list(islice(lines, MAX_ROWS_ABOVE_HEADER))

    def promise(delimiter: str) -> tuple[int, int]:
        table = [[cell.strip().strip('"') for cell in line.split(delimiter)] for line in opening]
        if header:
            return sum(len(row) == len(header) for row in table), delimiter != ","
        return max(map(layout.recognises, table), default=0), sum(map(len, table))

    delimiter = max(_DELIMITERS, key=promise)
    return delimiter, _cells(chain(opening, lines), delimiter)


def _cells(lines: Iterable[str], delimiter: str) -> Iterator[Cells]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(f"line {line}: {error}; check its quotes") from None


def rows(table: Iterator[Cells], layout: Layout, header: Sequence[str]) -> Iterator[Row]:
    headings = list(header) or _find_header(table, layout)
    pick, width = layout.picker(headings), len(headings)
    # A row named like a sum is a player's only if more scores follow it.
    maybe_sum: Row | None = None
    for line, cells in table:
        if len(cells) != width:
            if misfit := _misfit(cells, width):
                yield line, Invalid(misfit)
                continue
            cells += [""] * (width - len(cells))
        if cells == headings:  # Files that were joined repeat their header.
            continue
        cells.append(None)
        values = pick(cells)
        if not values[0] and _is_blank(cells):
            continue
        if maybe_sum and not _is_blank(values[:1]) and not _is_blank(values[SCORES]):
            yield maybe_sum
            maybe_sum = None
        player = values[0]
        if type(player) is not str or is_ordinary(player):
            yield line, values
        elif is_damaged(player):
            yield line, Invalid(f"player: a spreadsheet has replaced the id by {player}; {_keep(player)}")
        elif player.strip().lower() in TOTALS_LABELS and not _is_blank(values[SCORES]):
            maybe_sum = line, (player.strip(), *values[1:])
        else:
            yield line, (unguard(player), *values[1:])
    if maybe_sum:
        yield maybe_sum[0], Invalid(f"this last row looks like a sum; delete it, or {_keep('Total')}")


def _keep(player: str) -> str:
    return f"if it is a player, put an apostrophe first, as in '{player}"


def _misfit(cells: list[Any], width: int) -> str | None:
    if not _is_blank(cells[width:]):
        return f"it has {len(cells)} cells, but the header has {width}; put quotes around one that is split"
    if len(cells) == 1 and not _is_blank(cells):
        return f"it holds only {cells[0][:40]!r}"
    return None


def _find_header(table: Iterator[Cells], layout: Layout) -> list[Any]:
    """Passes over titles and notes. Failing that, gives the likeliest row, for the error to quote."""
    above = []
    for _, cells in islice(table, MAX_ROWS_ABOVE_HEADER):
        if layout.fits(cells):
            return cells
        if not _is_blank(cells):
            above.append(cells)
    if not above:
        raise Invalid("the file is empty")
    return max(above, key=lambda cells: (layout.recognises(cells), len(cells)))


def _is_blank(cells: Iterable[Any]) -> bool:
    return all(cell is None or not str(cell).strip() for cell in cells)
