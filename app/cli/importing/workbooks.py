"""Finds the sheet of scores in an xlsx file."""

import zipfile
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from app.cli.importing.layout import Layout
from app.cli.importing.tables import MAX_ROWS_ABOVE_HEADER, Cells
from boards.errors import Invalid

_MAX_UNPACKED_MIB = 1024
# A spreadsheet keeps this many digits; any beyond them are noise from binary fractions.
_SPREADSHEET_DIGITS = 15

# Each call gives its cells from the top.
Sheet = Callable[[], Iterator[Cells]]


def open_sheet(path: str, wanted: str | None, layout: Layout, is_headless: bool) -> Sheet:
    sheets = _load(path, wanted)
    with_scores = [
        sheet
        for sheet in sheets
        if is_headless or any(map(layout.fits, islice(sheet.iter_rows(), MAX_ROWS_ABOVE_HEADER)))
    ]
    if len(with_scores) > 1:
        names = ", ".join(sheet.name for sheet in with_scores)
        raise Invalid(f"several sheets hold scores ({names}); pick one with --sheet")

    def cells() -> Iterator[Cells]:
        for sheet in (with_scores or sheets)[:1]:
            for line, row in enumerate(sheet.iter_rows(preserve_errors=True), start=1):
                yield line, [_as_shown(cell) if type(cell) is float else cell for cell in row]

    return cells


def _load(path: str, wanted: str | None) -> list[Any]:
    from python_calamine import CalamineError, CalamineWorkbook  # Only this format needs it.

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_MIB << 20:
                raise Invalid(
                    f"the workbook unpacks to over {_MAX_UNPACKED_MIB:,} MiB; save the sheet as CSV"
                )
        with CalamineWorkbook.from_path(path) as book:
            if wanted is not None and wanted not in book.sheet_names:
                raise Invalid(f"--sheet: the workbook has only {', '.join(book.sheet_names)}")
            names = [name for name in book.sheet_names if wanted in (None, name)]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise Invalid(f"the file cannot be read as xlsx: {error}") from None
    return [sheet for sheet in sheets if sheet.height]


def _as_shown(number: float) -> int | Decimal | float:
    """Leaves a float only where the spreadsheet has already lost digits, for the checks to refuse."""
    if abs(number) >= 10**_SPREADSHEET_DIGITS:
        return number
    return int(number) if number.is_integer() else Decimal(f"{number:.{_SPREADSHEET_DIGITS}g}")
