"""Between a definition and its form. Only what the operator edited is sent, so all else stays as it is."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any

import msgspec

from app.console import info_rows
from app.console.definition_fields import sections_of
from app.console.filters import zone_of
from app.console.forms import Field, Texts
from boards.board import Board
from boards.definition import Definition
from boards.periods import Calendar, Reset


@dataclass
class DefinitionForm:
    # None for a board that is yet to be made.
    board: Board | None
    of_teams: bool

    def __post_init__(self) -> None:
        definition = self.board.definition if self.board else Definition()
        self._stored = msgspec.to_builtins(definition, builtin_types=(datetime, Decimal))
        self.sections = sections_of(self.board, self.of_teams)
        self.fields = [field for fields in self.sections.values() for field in fields]
        self.shown = {field.name: self._written(field, definition) for field in self.fields}
        self.editable = [field for field in self.fields if not self._is_locked(field)]

    def _is_locked(self, field: Field) -> bool:
        if field.name == "info":
            return not info_rows.fit(self._stored["info"])
        return bool(self.board and field.is_fixed)

    def _written(self, field: Field, definition: Definition) -> Any:
        if field.name == "info":
            return info_rows.rows_of(definition.info)
        name, _, part = field.name.partition(".")
        value = (self._stored[name] or {}).get(part) if part else self._stored[name]
        return field.write(value, zone_of(definition), definition.score_columns[0].display == "time")

    def edits(self, shown: Texts) -> Texts:
        """The controls in the request that differ from what the page had in them."""
        typed = {field.name: field.typed() for field in self.editable if field.name in shown}
        return {name: text for name, text in typed.items() if text != _as_typed(shown[name])}

    def changes(self, edits: Texts) -> dict[str, Any]:
        """The body of a PUT. A group such as `webhook` goes whole, or as null once all of it is blank."""
        texts, changes = self.shown | edits, dict[str, Any]()
        zone = zone_of(self.board.definition) if self.board else _zone_named(edits.get("reset.timezone"))
        for field in (field for field in self.editable if field.name in edits):
            name, _, part = field.name.partition(".")
            text = edits[field.name]
            value = info_rows.document_of(text) if name == "info" else field.read(text, zone)
            if not part:
                changes[name] = value
            elif any(texts[other] for other in texts if other.startswith(f"{name}.")):
                group = changes.get(name, self._stored[name]) or {}
                changes[name] = {key: it for key, it in (group | {part: value}).items() if it is not None}
            else:
                changes[name] = None
        # Without a reset, a zone only says how to read the event's times.
        if changes.get("reset", {}).keys() == {"timezone"} and changes.keys() & {"starts_at", "ends_at"}:
            del changes["reset"]
        return changes


def _as_typed(shown: Any) -> Any:
    """What comes back from a control that is left alone: a browser drops its line breaks."""
    if isinstance(shown, list):
        return list(map(_as_typed, shown))
    if isinstance(shown, dict):
        return {name: _as_typed(text) for name, text in shown.items()}
    return re.sub("[\r\n]", "", str(shown)).strip()


def _zone_named(name: str | None) -> tzinfo:
    if not name:
        return UTC
    definition = Definition(reset=Reset(every="day", timezone=name))
    Calendar(definition.reset)
    return zone_of(definition)
