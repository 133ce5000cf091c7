"""What the service answers about rankings."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from boards.board import PeriodState
from boards.leagues import Zone
from engine.bands import Explanation

_NUMBER = {"type": ["number", "string"]}
Score = Annotated[Any, Meta(extra_json_schema={"anyOf": [_NUMBER, {"type": "array", "items": _NUMBER}]})]
PlayerId = Annotated[
    Any, Meta(extra_json_schema={"type": ["string", "integer"], "minLength": 1, "maxLength": 128})
]
MAX_PAGE = 1000
Limit = Annotated[int, Meta(ge=1, le=MAX_PAGE)]


class Accepted(Struct):
    """Durable, and carried out as soon as the service can."""

    accepted: bool = True


class Entry(Struct, omit_defaults=True, gc=False):
    rank: int
    player: str
    score: Score
    reached_at: datetime
    tier: str | None = None
    profile: Any = None
    metadata: Any = None
    place: int | None = None
    zone: Zone | None = None
    division: str | None = None
    group: int | None = None


class PlayerStanding(Entry, omit_defaults=True, kw_only=True, gc=False):
    board: str
    period: str
    state: PeriodState
    total: int
    percentile: float
    top_percent: float
    segment: str | None = None
    team: str | None = None
    around: list[Entry] | None = None
    explain: Explanation | None = None


class RankingHeader(Struct, omit_defaults=True, kw_only=True):
    board: str
    period: str
    segment: str | None = None
    team: str | None = None
    division: str | None = None
    group: int | None = None
    state: PeriodState
    total: int


class RankingPage(RankingHeader, kw_only=True):
    entries: list[Entry]
    next: str | None
    previous: str | None
    count: int | None = None


class Lookup(RankingHeader, kw_only=True):
    entries: list[Entry]
    missing: list[str]


class RankOfScore(RankingHeader, kw_only=True):
    rank: int
