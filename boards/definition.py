"""A board's definition as operators write it, and what may change in it later."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from boards.errors import Conflict, Invalid
from boards.layout import MAX_SHARDS
from boards.leagues import Groups
from boards.periods import Calendar, Reset, check_year
from boards.scores import format_score, parse_score

MAX_PINS = 64
MAX_INFO_BYTES = 8192
_MAX_WINDOW_GRACE = 100 * 86_400
BOARD_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:-]{0,63}")

Order = Literal["desc", "asc"]
Operator = Literal["best", "set", "increment"]
Ranks = Literal["ordinal", "competition", "dense"]
Display = Literal["time"]
Decimals = Annotated[int, Meta(ge=0, le=9)]
Name = Annotated[str, Meta(min_length=1, max_length=64)]
# Checked against the board's decimals, which no static type can express.
Number = Annotated[Any, Meta(extra_json_schema={"type": ["number", "string"]})]
OptionalNumber = Annotated[Any, Meta(extra_json_schema={"type": ["number", "string", "null"]})]


class Column(Struct, forbid_unknown_fields=True, frozen=True):
    name: Name
    order: Order = "desc"
    decimals: Decimals = 0
    display: Display | UnsetType | None = UNSET


class Tier(Struct, forbid_unknown_fields=True, omit_defaults=True):
    name: Name
    score: OptionalNumber = None
    top_rank: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    top_percent: OptionalNumber = None


class PastRules(Struct):
    """What held for the periods up to and including the one that starts at `through`."""

    through: int
    ranks: Ranks
    tiers: list[Tier]


class Webhook(Struct, forbid_unknown_fields=True):
    url: Annotated[str, Meta(max_length=2000)]
    secret: Annotated[str, Meta(min_length=1, max_length=256)]


class Definition(Struct, forbid_unknown_fields=True, kw_only=True):
    order: Order = "desc"
    operator: Operator = "best"
    ranks: Ranks = "ordinal"
    decimals: Decimals = 0
    columns: Annotated[list[Column], Meta(min_length=1, max_length=5)] | None = None
    min_score: OptionalNumber = None
    max_score: OptionalNumber = None
    min_total: OptionalNumber = None
    max_total: OptionalNumber = None
    max_attempts: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    reset: Reset | None = None
    starts_at: Annotated[datetime, Meta(tz=True)] | None = None
    ends_at: Annotated[datetime, Meta(tz=True)] | None = None
    grace_seconds: Annotated[int, Meta(ge=0, le=10**9)] = 300
    webhook: Webhook | None = None
    keep: Annotated[int, Meta(ge=0, le=1000)] = 4
    tiers: Annotated[list[Tier], Meta(max_length=64)] = []
    private: bool = False
    public_metadata: bool = False
    public_profile: bool | Annotated[list[Name], Meta(max_length=64)] = msgspec.field(
        default_factory=lambda: ["name", "avatar"]
    )
    cache_seconds: Annotated[int, Meta(ge=0, le=86_400)] = 0
    profiles: bool = True
    history: bool = True
    shards: Annotated[int, Meta(ge=1, le=MAX_SHARDS)] = 1
    display: Display | None = None
    info: Any = None
    teams_of: Name | None = None
    groups: Groups | None = None

    @property
    def score_columns(self) -> list[Column]:
        return self.columns or [Column("score", self.order, self.decimals, self.display)]

    @property
    def window(self) -> int:
        """How many periods an update counts in."""
        return (self.reset and self.reset.window) or 1


def check_board_name(name: str, field: str = "board") -> str:
    if not BOARD_NAME.fullmatch(name):
        raise Invalid(f"{field}: a name is 1 to 64 letters, digits and _ . : - and starts with none of . : -")
    return name


def revise(current: Definition | None, changes: dict[str, Any], shards: int) -> Definition:
    """The definition after a PUT, in which omitted fields keep their values."""
    kept = msgspec.structs.asdict(current) if current else {}
    try:
        revised = msgspec.convert(kept | changes, Definition)
    except msgspec.ValidationError as error:
        raise invalid_shape(error) from None
    if current:
        _check_fixed_fields(current, revised)
    elif revised.reset and "starts_at" not in changes:
        revised.starts_at = revised.reset.starts_at
    if revised.groups and "grace_seconds" not in changes:
        revised.grace_seconds = 0
    _check(revised, shards)
    return revised


# As msgspec puts it.
_NOT_A_TIME = ("Invalid RFC3339 encoded datetime", "Expected `datetime` with a timezone component")


def invalid_shape(error: msgspec.ValidationError) -> Invalid:
    """Turn "Expected `int` - at `$.a[0]`" into "a[0]: Expected `int`"."""
    problem, found, path = str(error).rpartition(" - at `$")
    if problem in _NOT_A_TIME:
        problem = "expected a time with its offset, such as 2030-01-31T18:00:00Z"
    return Invalid(f"{path.strip('.`')}: {problem[:200]}" if found else path[:200])


def _check_fixed_fields(current: Definition, revised: Definition) -> None:
    fixed = ("order", "decimals", "reset", "shards", "teams_of", "groups")
    changed = [name for name in fixed if getattr(current, name) != getattr(revised, name)]
    was, becomes = ([(c.name, c.order, c.decimals) for c in it.columns or ()] for it in (current, revised))
    if was != becomes:
        changed.append("columns")
    if current.ranks != revised.ranks and (current.groups or "dense" in (current.ranks, revised.ranks)):
        changed.append("ranks")
    if changed:
        way = "use `plates reshard`" if changed == ["shards"] else "create another board"
        raise Conflict(f"{', '.join(changed)}: fixed once the board exists; {way}", "definition_fixed")


def check_spread(definition: Definition, shards: int) -> None:
    if definition.groups and definition.shards > 1:
        raise Invalid("shards: a board with groups lives on one shard; leave shards at 1")
    if definition.shards > shards:
        raise Invalid(f"shards: this service has {shards}; add more with `plates reshard`")
    if definition.ranks == "dense" and definition.shards > 1:
        raise Invalid('ranks: dense ranks need a board on one shard; use "competition"')


def _check(definition: Definition, shards: int) -> None:
    check_spread(definition, shards)
    Calendar(definition.reset)
    _check_times(definition)
    if definition.groups:
        _check_league(definition, definition.groups)
    if columns := definition.columns:
        if len({column.name for column in columns}) < len(columns):
            raise Invalid("columns: two columns have the same name")
        if definition.order not in ("desc", columns[0].order):
            raise Invalid('order: on a board with columns, give each column its own "order"')
        if definition.decimals not in (0, columns[0].decimals):
            raise Invalid('decimals: on a board with columns, give each column its own "decimals"')
        if definition.display not in (None, columns[0].display):
            raise Invalid('display: on a board with columns, give each column its own "display"')
    first = definition.score_columns[0]
    for low, high in (("min_score", "max_score"), ("min_total", "max_total")):
        for field in (low, high):
            setattr(definition, field, _canonical(getattr(definition, field), first, field))
        bounds = (getattr(definition, low), getattr(definition, high))
        if None not in bounds and bounds[0] > bounds[1]:
            raise Invalid(f"{low}: it is above {high}")
    for field in ("min_total", "max_total"):
        if getattr(definition, field) is not None and definition.operator != "increment":
            raise Invalid(
                f'{field}: it needs "operator": "increment"; other boards have min_score and max_score'
            )
    for index, tier in enumerate(definition.tiers):
        _check_tier(tier, first, f"tiers[{index}]")
    if definition.webhook:
        _check_webhook_url(definition.webhook.url)


def _check_times(definition: Definition) -> None:
    for field in ("starts_at", "ends_at"):
        if moment := getattr(definition, field):
            setattr(definition, field, check_year(moment, field).astimezone(UTC))
    if definition.starts_at and definition.ends_at and definition.ends_at <= definition.starts_at:
        raise Invalid("ends_at: it must be after starts_at")
    if definition.reset and definition.reset.window:
        if definition.max_attempts:
            raise Invalid("max_attempts: it cannot go with reset.window; leave one of them out")
        if definition.grace_seconds > _MAX_WINDOW_GRACE:
            raise Invalid(f"grace_seconds: with reset.window, give at most {_MAX_WINDOW_GRACE}")


def _check_league(definition: Definition, groups: Groups) -> None:
    groups.check()
    if definition.ranks == "dense":
        raise Invalid('ranks: a board with groups has no dense ranks; use "competition"')
    if definition.grace_seconds:
        raise Invalid("grace_seconds: a board with groups has no grace; give 0, or leave it out")
    if definition.reset and definition.reset.window:
        raise Invalid("reset.window: it cannot go with groups; leave one of them out")


def _canonical(value: object, column: Column, field: str) -> Any:
    if value is None:
        return None
    return format_score(parse_score(value, column.decimals, field, column.display == "time"), column.decimals)


def _check_tier(tier: Tier, column: Column, field: str) -> None:
    if sum(rule is not None for rule in (tier.score, tier.top_rank, tier.top_percent)) != 1:
        raise Invalid(f'{field}: give exactly one of "score", "top_rank" and "top_percent"')
    tier.score = _canonical(tier.score, column, f"{field}.score")
    if tier.top_percent is not None:
        percent = _canonical(tier.top_percent, Column("percent", decimals=9), f"{field}.top_percent")
        if not 0 < percent <= 100:
            raise Invalid(f"{field}.top_percent: expected a number above 0 and up to 100")
        tier.top_percent = int(percent) if percent == int(percent) else percent.normalize()


def _check_webhook_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        raise Invalid("webhook.url: expected an http:// or https:// address")
