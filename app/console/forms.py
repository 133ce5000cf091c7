"""Forms as data: a field says how a value is written, how it is read back, and what its errors call it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any, Literal

from flask import request

from boards.errors import Invalid
from boards.scores import clock_text, score_text

# A `time` has a picker. An `instant` is typed or pasted, and so can be exact to the microsecond.
Kind = Literal[
    "text", "secret", "whole", "number", "score", "choice", "switch", "time", "instant", "names", "rows"
]
# What each control holds, by its field's name: a text or, for `rows`, a list of texts by cell.
Texts = dict[str, Any]

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_PLAIN_WORDS = {
    r"Expected `int`, got `null`": "enter a whole number",
    r"Expected `int` <= (\d+)": r"enter at most \1",
    r"Expected `int` >= (\d+)": r"enter at least \1",
    r"Expected `str` of length <= (\d+)": r"enter at most \1 characters",
    r"Expected `array` of length <= (\d+)": r"give at most \1",
    r"Expected `array` of length >= (\d+)": r"give at least \1",
    r"expected a number, or a string of one such as \S+": "expected a number,",
}
# Advice that only a caller of the API can follow.
_API_ADVICE = re.compile(
    r"; to lift a ban, use DELETE|, with \?forever=true|; GET /v1/trash lists what it has"
)


@dataclass(frozen=True)
class Field:
    # The value's path, as the API's errors give it: `reset.cron`.
    name: str
    label: str
    kind: Kind = "text"
    hint: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    # Whether it can only be set on a new board.
    is_fixed: bool = False
    cells: tuple["Field", ...] = ()

    def write(self, value: Any, zone: tzinfo = UTC, is_time: bool = False) -> Any:
        if self.kind == "rows":
            return [
                {cell.name: cell.write(row.get(cell.name), zone, is_time) for cell in self.cells}
                for row in value or ()
            ]
        if value is None or value is False or self.kind == "secret":
            return ""
        if self.kind == "switch":
            return "on"
        if self.kind == "names":
            return "*" if value is True else ", ".join(value)
        if self.kind == "time":
            # As a browser sends it back: without seconds that are zero.
            return f"{value.astimezone(zone):%Y-%m-%dT%H:%M:%S}".removesuffix(":00")
        if self.kind in ("score", "number"):
            return (clock_text if is_time and self.kind == "score" else score_text)(Decimal(value))
        return str(value)

    def read(self, text: Any, zone: tzinfo = UTC, path: str = "") -> Any:
        """None for a control that is left blank."""
        path = path or self.name
        if self.kind == "rows":
            return [self._read_row(row, zone, f"{path}[{n}]") for n, row in enumerate(text)]
        if self.kind == "switch":
            return bool(text)
        if self.kind == "names":
            return text == "*" or [name.strip() for name in text.split(",") if name.strip()]
        if not text:
            return None
        if self.kind in ("time", "instant"):
            return _moment(text, zone, path)
        if self.kind == "whole":
            if not re.fullmatch(r"-?[0-9]{1,18}", ungrouped(text)):
                raise Invalid(f"{path}: enter a whole number")
            return int(ungrouped(text))
        return ungrouped(text) if self.kind in ("score", "number") else text

    def _read_row(self, row: Texts, zone: tzinfo, path: str) -> dict[str, Any]:
        values = {cell.name: cell.read(row[cell.name], zone, f"{path}.{cell.name}") for cell in self.cells}
        return {name: value for name, value in values.items() if value is not None}

    def typed(self) -> Any:
        """What the request holds for it. Blank rows are left out."""
        if self.kind != "rows":
            text = request.form.get(self.name, "")
            return text if self.kind == "secret" else text.strip()
        columns = (request.form.getlist(f"{self.name}.{cell.name}") for cell in self.cells)
        names = [cell.name for cell in self.cells]
        rows = (dict(zip(names, map(str.strip, row), strict=True)) for row in zip(*columns, strict=False))
        return [row for row in rows if any(row[cell.name] for cell in self.cells if cell.kind != "choice")]


def typed(fields: Iterable[Field]) -> Texts:
    return {each.name: each.typed() for each in fields}


def ungrouped(text: str) -> str:
    """The console writes 2400 as 2,400, so it reads that too."""
    return text.replace(",", "") if _GROUPED.fullmatch(text) else text


def _moment(text: str, zone: tzinfo, path: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.removesuffix("UTC").strip())
        moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        exists = moment.astimezone(UTC).astimezone(moment.tzinfo).time() == moment.time()
    except (ValueError, OverflowError):
        raise Invalid(f"{path}: enter a date and a time") from None
    if not exists:
        raise Invalid(f"{path}: clocks in {zone} skip that time; choose another")
    return moment.astimezone(UTC)


def explain(detail: str, fields: Iterable[Field]) -> tuple[str | None, str]:
    """The control that an error of the API is about, and the error in the form's own words."""
    detail = _API_ADVICE.sub("", detail)
    paths, _, problem = detail.partition(": ")
    path = paths.partition(", ")[0]
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", problem):
        path, problem = f"{path}.{missing[1]}", "fill this in too"
    name, row, cell = re.findall(r"([^[]*)(?:\[(\d+)\]\.?)?(.*)", path)[0]
    fields = list(fields)
    found = next(
        (each for each in fields if each.name == path or f"{each.name}.".startswith(f"{name}.")), None
    )
    if found is None:
        return None, detail
    for pattern, words in _PLAIN_WORDS.items():
        problem = re.sub(pattern, words, problem)
    problem = _with_labels(problem, [*fields, *found.cells], found)
    if not (row and found.cells):
        return found.name, f"{found.label}: {problem}"
    culprit = next((each for each in found.cells if each.name == cell), None)
    where = f"{found.label}, row {int(row) + 1}" + (f", {culprit.label}" if culprit else "")
    return f"{found.name}[{row}].{(culprit or found.cells[0]).name}", f"{where}: {problem}"


def _with_labels(problem: str, fields: list[Field], culprit: Field) -> str:
    """Errors name a field in quotes, or by a name with _ or . in it; a choice follows as `: "value"`."""
    group = culprit.name.rpartition(".")[0]
    named = {each.name: each for each in fields}

    def label(match: re.Match[str]) -> str:
        name = match["quoted"] or match["bare"]
        if not (found := named.get(f"{group}.{name}") or named.get(name)):
            return match[0]
        choice = match["value"] and found.options.get(match["value"], match["value"])
        return f"“{found.label}”" + (f" set to “{choice}”" if choice else "")

    said, not_this, typed_text = problem.partition(", not ")
    pattern = r'"(?P<quoted>\w+)"(?:: "(?P<value>\w+)")?|(?P<bare>\b[a-z]+[_.][a-z_]+\b)'
    return re.sub(pattern, label, said) + not_this + typed_text
