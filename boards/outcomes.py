"""What came of a command."""

from enum import IntEnum
from typing import Any

from msgspec import Struct

from boards.errors import Conflict, NotFound, PlatesError

MAX_SEGMENTS = 100_000
MAX_SEGMENTS_A_PLAYER = 500


class Outcome(IntEnum):
    UNCHANGED = 0
    CHANGED = 1
    DUPLICATE = 2
    SKIPPED = 3
    STALE = 4
    # From here on, the command is refused. The record stores these numbers.
    UNUSABLE = 10
    FENCED = 11
    DROPPED = 12
    SEALED = 13
    BANNED = 14
    OVERFLOW = 15
    OUT_OF_BOUNDS = 16
    TOO_MANY_SEGMENTS = 17
    NO_ATTEMPTS = 18
    TOO_MANY_GROUPS = 19
    TOO_OLD = 30
    # An undo's step has come too late, and the job tries again.
    LAPSED = 31


FIRST_REFUSAL = int(Outcome.UNUSABLE)
_CONFLICTS: dict[int, tuple[str, str]] = {
    Outcome.UNUSABLE: ("unusable", "the service cannot apply this, and has left it out; report that"),
    Outcome.SEALED: ("period_sealed", "the period is sealed, and its standings are final"),
    Outcome.BANNED: ("player_banned", "the player is banned"),
    Outcome.OVERFLOW: ("score_overflow", "the sum would leave the range of a 64-bit score"),
    Outcome.OUT_OF_BOUNDS: ("score_out_of_bounds", "score: the sum would pass min_score or max_score"),
    Outcome.NO_ATTEMPTS: ("no_attempts_left", "the player has used all of this period's max_attempts"),
    Outcome.TOO_MANY_GROUPS: ("too_many_groups", "the division is full; use a board with larger groups"),
    Outcome.TOO_OLD: (
        "too_old",
        "at: the board's history does not reach back that far, so it cannot tell whether this id has "
        "counted; if you know that it has not, send it without an id, or from a source",
    ),
    Outcome.TOO_MANY_SEGMENTS: (
        "too_many_segments",
        f"segment: a period holds at most {MAX_SEGMENTS:,} segments, and a player {MAX_SEGMENTS_A_PLAYER}",
    ),
}


class Reply(Struct, gc=False):
    outcome: int
    # The player's score and tie stamp now, if they have an entry.
    value: bytes | None = None
    # The rest is given as far as the command's Detail asks. Without an offset, `total` is 0.
    total: int = 0
    offset: int = 0
    ties: int = 0
    distinct: int = 0
    # The period that it counted in, if the one that it named had just been sealed.
    period: int = 0
    # The rest is for a RichScore. Each standing has the fields of a Reply.
    attempts: int = 0
    previous: list[Any] | None = None
    segments: list[list[Any]] | None = None


def refusal(outcome: int) -> PlatesError:
    if outcome == Outcome.DROPPED:
        return NotFound("the board has been dropped", "board_not_found")
    code, detail = _CONFLICTS[outcome]
    return Conflict(detail, code)
