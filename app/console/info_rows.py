"""A user's own JSON as rows of a path and a value: `{"prizes": [500]}` is `prizes.0`, 500."""

from collections.abc import Iterator
from typing import Any

from boards import exact_json
from boards.errors import Invalid

_VALUE = exact_json.decoder_for(object)


def rows_of(document: Any) -> list[dict[str, str]]:
    return [
        {"name": ".".join(path), "value": value, "kind": "text"}
        if isinstance(value, str)
        else {"name": ".".join(path), "value": exact_json.encode(value).decode(), "kind": _kind_of(value)}
        for path, value in _leaves(document, ())
        if document is not None
    ]


def _kind_of(value: Any) -> str:
    return "flag" if isinstance(value, bool) else "number"


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not (value and isinstance(value, dict | list)):
        yield path, value
        return
    for name, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, (*path, str(name)))


def document_of(rows: list[dict[str, str]]) -> Any:
    tree: dict[str, Any] = {}
    for number, row in enumerate(rows):
        *parents, last = path = row["name"].split(".")
        if not all(path) or len(path) > exact_json.MAX_DEPTH:
            raise Invalid(f"info[{number}].name: give it a name, with up to {exact_json.MAX_DEPTH} parts")
        branch = tree
        for name in parents:
            branch = branch.setdefault(name, {}) if isinstance(branch, dict) else branch
        if not isinstance(branch, dict) or last in branch:
            raise Invalid(f"info[{number}].name: an earlier row uses this name")
        branch[last] = _value_of(row, f"info[{number}].value")
    return _with_lists(tree) if tree else None


def _value_of(row: dict[str, str], path: str) -> Any:
    if row["kind"] == "text":
        return row["value"]
    wrong = Invalid(f"{path}: enter {'a number' if row['kind'] == 'number' else 'true or false'}")
    try:
        value = exact_json.decode(_VALUE, row["value"])
    except Invalid:
        raise wrong from None
    if value is None or isinstance(value, str | list | dict) or _kind_of(value) != row["kind"]:
        raise wrong
    return value


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    items = {name: _with_lists(item) for name, item in value.items()}
    places = [str(place) for place in range(len(items))]
    return [items[place] for place in places] if items.keys() == set(places) else items


def fit(document: Any) -> bool:
    """Whether a form's one-line controls would give this document back unchanged."""
    rows = rows_of(document)
    if not all(text.isprintable() and text == text.strip() for row in rows for text in row.values()):
        return False
    try:
        return bool(document_of(rows) == document)
    except Invalid:
        return False
