"""How templates write values."""

from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from flask import g

from app.console import info_rows
from app.operators.browsing import name_in
from boards import exact_json
from boards.board import Board
from boards.definition import Definition
from boards.times import to_datetime

_DOCUMENT = exact_json.decoder_for(object)


def number(value: Any) -> str:
    """Exact, with grouped digits."""
    return "–" if value is None else f"{Decimal(str(value)):,f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def score(value: Any, board: Board | None = None) -> str:
    """A whole score, or a value of the first column alone."""
    if value is None:
        return "–"
    return " · ".join(part if ":" in part else number(part) for part in (board or g.board).spell(value))


def zone_of(definition: Definition) -> tzinfo:
    return ZoneInfo(definition.reset.timezone) if definition.reset else UTC


def moment(value: datetime | int | None, board: Board | None = None) -> str:
    """In UTC, or in the time zone of a board."""
    if value is None:
        return "–"
    zone = zone_of(board.definition) if board else UTC
    instant = to_datetime(value) if isinstance(value, int) else value
    return f"{instant.astimezone(zone):%Y-%m-%d %H:%M:%S} {zone}"


def instant(value: datetime | None) -> str | None:
    """Exact, for an address or a form."""
    return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}" if value else None


def size(byte_count: int) -> str:
    return f"{byte_count / 2**20:,.1f} MiB"


def leaves(document: Any) -> list[dict[str, str]]:
    """The paths and values in a profile's or an update's JSON."""
    value = _DOCUMENT.decode(document) if document else None
    return [] if value == {} else info_rows.rows_of(value)


FILTERS = (number, counted, score, zone_of, moment, instant, size, leaves, name_in)
