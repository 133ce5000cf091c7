"""What is sent and what comes back. Scores with decimals come back as `Decimal`, never as `float`."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr

Operator = Literal["best", "set", "increment"]
Player = str | int
Number = int | Decimal | float | str
NewScore = Number | Sequence[Number]
Score = int | Decimal | list[int | Decimal]


def new_id() -> str:
    return secrets.token_urlsafe(12)


class Update(Struct, frozen=True, omit_defaults=True):
    """It has an id from the start, so however often one Update is sent, it counts once."""

    board: str
    player: Player
    score: NewScore
    operator: Operator | None = None
    id: str = field(default_factory=new_id)
    at: datetime | None = None
    segment: str | Sequence[str] | None = None
    metadata: Any = None
    team: Player | None = None
    segment_only: bool = False

    def __post_init__(self) -> None:
        # As in `submit`, None asks for a new id. Sent as it is, it would let a retry count twice.
        if self.id is None:
            force_setattr(self, "id", new_id())


class Source(Struct, frozen=True):
    """Numbers a request's updates from `offset`. Each number counts once on a board, for good."""

    name: str
    offset: int


class Refusal(Struct, frozen=True):
    code: str
    detail: str


class SegmentRank(Struct, frozen=True):
    rank: int
    total: int


class BoardRank(Struct, frozen=True):
    board: str
    period: str
    rank: int
    score: Score
    total: int


class Result(Struct, frozen=True):
    """What became of an update. If it is `pending`, it is stored but not applied yet, and has no score."""

    score: Score | None = None
    rank: int | None = None
    total: int | None = None
    percentile: float | None = None
    period: str | None = None
    tier: str | None = None
    changed: bool = False
    # An earlier update with this id has counted.
    duplicate: bool = False
    pending: bool = False
    error: Refusal | None = None
    # On a `set` board: the entry is from a later time than this update's `at`, and stays.
    stale: bool = False
    # Its source had sent this offset or a higher one. Whether it counted then is not known.
    skipped: bool = False
    attempts_left: int | None = None
    # If the update gave a list of segments.
    segments: dict[str, SegmentRank] = field(default_factory=dict)
    # If they were asked for, and the player is no newcomer.
    previous_score: Score | None = None
    previous_rank: int | None = None
    # In a league.
    division: str | None = None
    group: int | None = None


class Entry(Struct, frozen=True, kw_only=True):
    rank: int
    player: str
    score: Score
    reached_at: datetime
    tier: str | None = None
    profile: dict[str, Any] | None = None
    metadata: Any = None
    # Among the players of a lookup.
    place: int | None = None
    # In a league: "promotion" or "relegation".
    zone: str | None = None
    division: str | None = None
    group: int | None = None


class Standing(Entry, frozen=True, kw_only=True):
    period: str
    total: int
    percentile: float
    top_percent: float
    around: list[Entry] = field(default_factory=list)


class Page(Struct, frozen=True):
    period: str
    state: str
    total: int
    entries: list[Entry]
    next: str | None = None
    previous: str | None = None
    missing: list[str] = field(default_factory=list)
    division: str | None = None
    group: int | None = None


class Group(Struct, frozen=True):
    group: int
    total: int
    entries: list[Entry]
    division: str | None = None


class GroupList(Struct, frozen=True):
    period: str
    state: str
    groups: list[Group]
    next: int | None = None


class Period(Struct, frozen=True):
    period: str
    starts_at: datetime | None
    ends_at: datetime | None
    state: str
    archived: bool


class WebhookEvent(Struct, frozen=True):
    id: str
    type: str
    board: str
    period: str
    starts_at: datetime | None = None
    ends_at: datetime | None = None
