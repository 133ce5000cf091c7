"""Opens a file of scores, and hands it to the reader of its format."""

import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from app.cli.importing import json_rows, tables, workbooks
from app.cli.importing.layout import Layout, Row, Values
from boards.errors import Invalid

FORMATS = ("csv", "tsv", "json", "jsonl", "xlsx")
_FORMAT_BY_SUFFIX = {"jsonl": "json", "ndjson": "json", "json": "json", "xlsx": "xlsx", "xlsm": "xlsx"}


def format_of(name: str) -> str:
    return _FORMAT_BY_SUFFIX.get(name.rpartition(".")[2].lower(), "csv")


@contextmanager
def rereadable(path: str) -> Iterator[str]:
    """The path itself or, for a pipe, that of a copy."""
    if path != "-" and os.path.isfile(path):
        yield path
        return
    with (
        open(sys.stdin.fileno() if path == "-" else path, "rb") as pipe,
        tempfile.NamedTemporaryFile() as copy,
    ):
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield copy.name


@dataclass
class ScoreFile:
    path: str
    layout: Layout
    format: str
    encoding: str
    sheet: str | None
    header: Sequence[str]
    # Known once the first row has been read.
    delimiter: str | None = None

    def __post_init__(self) -> None:
        self.is_json = self.format in ("json", "jsonl")

    def rows(self) -> Iterator[Row]:
        """Each call reads from the start."""
        if self.format == "xlsx":
            yield from tables.rows(self._sheet(), self.layout, self.header)
            return
        try:
            # Line ends stay as they are in a table, for a quoted id may hold one.
            with open(self.path, encoding=self.encoding, newline=None if self.is_json else "") as text:
                if self.is_json:
                    yield from json_rows.rows(text, self.layout)
                else:
                    self.delimiter, cells = tables.split(text, self.layout, self.header)
                    yield from tables.rows(cells, self.layout, self.header)
        except UnicodeError:
            raise Invalid(
                f"the file is not {self.encoding.removesuffix('-sig')} text; "
                "name its encoding, as in --encoding cp1252 or --encoding utf-16"
            ) from None
        except LookupError:
            raise Invalid(f"--encoding: {self.encoding!r} is unknown; try cp1252 or utf-16") from None

    def values(self) -> Iterator[Values]:
        """For a look ahead. Faults are left for the main reading to report."""
        with suppress(Invalid):
            yield from (values for _, values in self.rows() if not isinstance(values, Invalid))

    @functools.cached_property
    def _sheet(self) -> workbooks.Sheet:
        return workbooks.open_sheet(self.path, self.sheet, self.layout, bool(self.header))
