"""What `plates export` and `plates import` agree on, so that a table survives a spreadsheet."""

import re
import unicodedata

from boards.definition import Definition

_STARTS_A_FORMULA = ("=", "+", "-", "@")
TOTALS_LABELS = {"total", "totals", "total:", "grand total", "sum"}
# What a spreadsheet saves in place of a failed formula, or of a long number.
is_damaged = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!)|\d[.,]\d+E\+\d\d").fullmatch
_OTHER_HEADINGS = {"rank", "player", "player_id", "at", "reached_at", "segment", "operator", "metadata"}


def guard(text: str) -> str:
    """Puts an apostrophe before text that would run as a formula, lose its spaces, or be refused."""
    return "'" + text if _needs_guard(text) else text


def unguard(cell: str) -> str:
    """The text in a cell, without padding. The inverse of `guard`."""
    return cell[1:] if cell[:1] == "'" and _needs_guard(cell) else cell.strip()


def is_ordinary(text: str) -> bool:
    """A quick test that most ids pass: it has no guard or padding, and needs none."""
    has_plain_ends = text[:1].isalnum() and text[-1].isalnum()
    return has_plain_ends and "+" not in text and text.lower() not in TOTALS_LABELS


def _needs_guard(text: str) -> bool:
    if is_ordinary(text):
        return False
    # Looking past apostrophes keeps the players =1 and '=1 apart.
    core = text.lstrip("'")
    is_refused = core.lower() in TOTALS_LABELS or is_damaged(core) is not None
    return is_refused or core.startswith(_STARTS_A_FORMULA) or core != core.strip()


def plain_heading(heading: object) -> str:
    """Makes "Reached At" and reached_at the same column."""
    text = unicodedata.normalize("NFC", unguard(str(heading)))
    return "_".join(text.casefold().replace("-", " ").split())


def score_headings(definition: Definition) -> list[str]:
    names = (column.name for column in definition.score_columns)
    return [f"score.{name}" if plain_heading(name) in _OTHER_HEADINGS else name for name in names]
