"""Reads the rows of JSON: an object on each line, an array, or the one array of players in an object."""

import functools
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TextIO

import ijson

from app.cli.importing.layout import Layout, Row, Values
from app.cli.importing.lines import MAX_LINE, bounded_lines
from app.cli.remote import decode_json
from boards.errors import Invalid

_MAX_DEPTH = 64
_PIECE = 1 << 14
_ITEMS_TO_JUDGE_BY = 10
_TOP = "."
# The parser does not recover from an integer that Python refuses: 4,300 digits, perhaps in two pieces.
_MAX_DIGITS = 2000
_TOO_MANY_DIGITS = re.compile(rf"(?<![0-9])[0-9]{{{_MAX_DIGITS + 1}}}")
_NOT_JSON = (ValueError, ArithmeticError, RecursionError)
_OPENINGS = ("start_map", "start_array")
_END_OF_OBJECT, _END_OF_ARRAY = ("end_map", None), ("end_array", None)

# Where it is, and the row as JSON has it, or why it is not JSON.
_Item = tuple[int | str, Any]


def rows(text: TextIO, layout: Layout) -> Iterator[Row]:
    is_lines = _is_json_lines(text, layout)
    text.seek(0)
    picker = functools.lru_cache(maxsize=64)(layout.picker)
    for place, item in _lines(text) if is_lines else _Document(text, layout).items():
        try:
            yield place, _values(item, layout, picker)
        except Invalid as error:
            yield place, error


def _values(
    item: Any, layout: Layout, picker: Callable[[Sequence[str]], Callable[[Sequence[Any]], Values]]
) -> Values:
    if isinstance(item, Invalid):
        raise item
    if type(item) is not dict:
        raise Invalid('expected an object, such as {"player": "ann", "score": 120}')
    if type(item.get("score")) is list:
        scores = item.pop("score")
        if len(scores) != len(layout.scores):
            raise Invalid(f"score: expected a number for each of {', '.join(layout.scores)}")
        item.update(zip(layout.scores, scores, strict=True))
    return picker(tuple(item))([*item.values(), None])


def _is_json_lines(text: TextIO, layout: Layout) -> bool:
    """Names do not tell: both kinds are saved as .json."""
    lines = (line for line in iter(functools.partial(text.readline, MAX_LINE), "") if not line.isspace())
    opening = list(islice(lines, 2))
    first = opening[0].strip() if opening else "{}"
    try:
        fields = decode_json(first)
    except _NOT_JSON:
        # A whole line with a fault in it, such as NaN, is a bad row and not the start of a document.
        return len(opening) == 2 and first.startswith("{") and first.count("{") == first.count("}")
    return type(fields) is dict and (len(opening) != 1 or layout.fits(fields))


def _lines(text: TextIO) -> Iterator[_Item]:
    for number, line in enumerate(bounded_lines(text), start=1):
        if not line.isspace():
            try:
                yield number, decode_json(line)
            except _NOT_JSON as error:
                yield number, Invalid(f"{error}: {line.strip()[:80]}; JSON Lines has one object on each line")


class _Document:
    """Holds only a few rows in memory. The parser is fed line by line, so that its place is known."""

    def __init__(self, text: TextIO, layout: Layout) -> None:
        self._text, self._layout = text, layout
        self._line, self._line_is_over = 0, True
        # Characters read for the row, or other value, that is being built.
        self._held = 0
        self._events: Iterator[tuple[str, Any]] = ijson.basic_parse(self, multiple_values=True)
        self._chosen: str | None = None
        # What to quote if no array holds players.
        self._likeliest: _Item | None = None

    def read(self, size: int) -> bytes:
        piece = self._text.readline(min(size, _PIECE))
        if piece:
            self._line += self._line_is_over
            self._line_is_over = piece.endswith("\n")
            self._held += len(piece)
            if self._held > MAX_LINE + _PIECE:
                raise Invalid(f"line {self._line}: a row is over the limit of {MAX_LINE:,} characters")
            if len(piece) > _MAX_DIGITS and _TOO_MANY_DIGITS.search(piece):
                raise Invalid(f"line {self._line}: it has over {_MAX_DIGITS:,} digits in a row")
        return piece.encode()

    def items(self) -> Iterator[_Item]:
        try:
            for event, value in self._events:
                if event == "start_array":
                    yield from self._array(_TOP)
                elif event == "start_map":
                    yield from self._object("", 0)
                else:
                    yield self._line, value
        except (ijson.JSONError, ArithmeticError, UnicodeDecodeError) as error:
            cause = " ".join(" ".join(str(error).splitlines()[:2]).split())
            raise Invalid(f"line {self._line}: it is not valid JSON ({cause[:200]})") from None
        if self._chosen is None and self._likeliest:
            yield self._likeliest

    def _object(self, path: str, depth: int) -> Iterator[_Item]:
        """Looks for arrays in it. At the top it may also be a row itself, as `jq '.[]'` prints them."""
        self._check_depth(depth)
        line, fields = self._line, {}
        if not path:
            self._held = 0
        for _, key in iter(self._events.__next__, _END_OF_OBJECT):
            event, value = next(self._events)
            if event not in _OPENINGS or (not path and key.lower() in ("score", "metadata")):
                value = self._value(event, value, depth)
            else:
                # What lies in there is not kept, so it does not count towards this object's size.
                held, inner = self._held, f"{path}.{key}"
                yield from self._array(inner) if event == "start_array" else self._object(inner, depth + 1)
                self._held = held + (0 if path else len(key))
            if path:
                self._held = 0
            else:
                fields[key] = value
        if not path and (self._chosen == _TOP or self._layout.fits(fields)):
            self._choose(_TOP)
            yield line, fields
        elif not path:
            self._likeliest = self._likeliest or (line, fields)

    def _array(self, path: str) -> Iterator[_Item]:
        """Its items, if it is the whole document or one of its first items names a player."""
        items = self._items_of_array()
        opening = list(islice(items, _ITEMS_TO_JUDGE_BY))
        objects = [(place, item) for place, item in opening if type(item) is dict]
        if path == _TOP or any(self._layout.has_player(item) for _, item in objects):
            self._choose(path)
            yield from chain(opening, items)
        else:
            self._likeliest = self._likeliest or next(iter(objects), None)
            deque(items, maxlen=0)

    def _items_of_array(self) -> Iterator[_Item]:
        for number, (event, value) in enumerate(iter(self._events.__next__, _END_OF_ARRAY), start=1):
            self._held = 0
            yield f"line {self._line}, item {number}", self._value(event, value, 0)

    def _choose(self, path: str) -> None:
        if self._chosen not in (None, path):
            first, second = self._chosen[:80], path[:80]
            raise Invalid(f"there are players in both {first} and {second}; save one alone, with jq {first}")
        self._chosen = path

    def _value(self, event: str, value: Any, depth: int) -> Any:
        if event not in _OPENINGS:
            return value
        self._check_depth(depth)
        take = self._events.__next__
        if event == "start_map":
            return {key: self._value(*take(), depth + 1) for _, key in iter(take, _END_OF_OBJECT)}
        return [self._value(*opening, depth + 1) for opening in iter(take, _END_OF_ARRAY)]

    def _check_depth(self, depth: int) -> None:
        if depth >= _MAX_DEPTH:
            raise Invalid(f"line {self._line}: it is nested more than {_MAX_DEPTH} levels deep")
