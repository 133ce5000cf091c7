"""How templates write values and links."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec
from flask import g, request, url_for

from boards import exact_json


def number(value: Any) -> str:
    """Exact, with grouped digits. A score with columns is a list."""
    if isinstance(value, list):
        return " · ".join(map(number, value))
    return "–" if value is None else f"{Decimal(str(value)):,f}"


def score(value: Any) -> str:
    return " · ".join(part if ":" in part else number(part) for part in g.board.spell(value))


def moment(value: datetime | None) -> str:
    return "–" if value is None else f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def size(byte_count: int) -> str:
    return f"{byte_count / 2**20:,.1f} MiB"


def document(value: Any, indent: int = 0) -> str:
    return msgspec.json.format(exact_json.encode(value), indent=indent).decode()


def link(endpoint: str, **values: Any) -> str:
    """An address that stays with the board, period and segment of the current page."""
    kept = {name: request.args.get(name) or None for name in ("period", "segment", "team", "group")}
    return url_for(f"console.{endpoint}", **{**(request.view_args or {}), **kept, **values})
