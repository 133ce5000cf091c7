"""A stored board: its definition, and all that follows from it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import msgspec

from boards import order_keys, ranking_names, teams
from boards.commands import Detail, RankingName
from boards.definition import Definition, PastRules
from boards.errors import Invalid
from boards.layout import Layout
from boards.periods import NEVER, Calendar, Period
from boards.players import route_of
from boards.scores import INT64_MAX, INT64_MIN, clock_text, format_score, parse_score, score_text
from boards.times import SECOND, to_micros

MAX_SEGMENT_BYTES = 64
NO_PERIOD = -1
PeriodState = Literal["scheduled", "open", "closing", "sealed"]


@dataclass
class Board:
    uid: int
    name: str
    definition: Definition
    created_at: int = 0
    pins: list[int] = field(default_factory=list)
    auto: bool = True
    # The starts of the latest sealed and the latest archived period.
    sealed_through: int = NO_PERIOD
    archived_through: int = NO_PERIOD
    # Oldest first.
    past_rules: list[PastRules] = field(default_factory=list)
    # The seconds at which operators ended periods, in order. Those that end by `closed_at` get no grace.
    cuts: list[int] = field(default_factory=list)
    closed_at: int = 0
    # The name of the board that ranks this one's teams.
    team_board: str | None = None
    # A board of teams is read as a view of this: see `over`.
    source: "Board | None" = None
    # The layout in force when the board was read: its `shards` only has meaning under that one.
    layout: Layout = field(default=Layout(1, 1))
    # How often it has come back from the trash, each time under a new token.
    restores: int = 0

    def __post_init__(self) -> None:
        columns = self.definition.score_columns
        self.directions = [column.order == "desc" for column in columns]
        self.decimals = [column.decimals for column in columns]
        self.is_time = [column.display == "time" for column in columns]
        self.ends_at = to_micros(self.definition.ends_at) if self.definition.ends_at else NEVER * SECOND
        self.calendar = Calendar(self.definition.reset, self.cuts, -(-self.ends_at // SECOND))
        self.has_periods = bool(self.definition.reset or self.cuts or self.definition.ends_at)
        self.groups = self.definition.groups
        self.dense = self.definition.ranks == "dense"
        self.ties_share_rank = self.definition.ranks != "ordinal"
        self.detail = Detail.TIES if self.ties_share_rank else Detail.OFFSET
        self.plain = self.definition.columns is None and not self.decimals[0]
        self.lowest = self._bound(self.definition.min_score)
        self.highest = self._bound(self.definition.max_score)
        # Names the board in Redis and in the log, and tells the scripts its shape.
        self.token = ranking_names.token_of(
            self.uid, (self.source or self).dense, len(columns), self.restores, bool(self.groups)
        )
        self.min_total = self._bound(self.definition.min_total)
        self.max_total = self._bound(self.definition.max_total)
        has_totals = (self.min_total, self.max_total) != (None, None)
        # Whether an update needs more than a `Score` command says.
        self.has_rules = bool(
            has_totals
            or self.definition.max_attempts
            or self.definition.window > 1
            or self.source
            or self.groups
        )
        self._latest_ranking: tuple[int | None, RankingName] = (None, RankingName(""))
        self._windows: dict[int, list[Period]] = {}
        self.starts_at = to_micros(self.definition.starts_at) if self.definition.starts_at else 0

    def _bound(self, value: object) -> int | None:
        return None if value is None else self.parse_first(value, "score")

    def ranking(self, period: int, segment: str | None = None) -> RankingName:
        if segment:
            return ranking_names.name_of(self.token, period, teams.SUMS if self.source else segment)
        latest = self._latest_ranking
        if latest[0] != period:
            name = ranking_names.name_of(self.token, period, teams.SUMS if self.source else None)
            latest = self._latest_ranking = period, name
        return latest[1]

    def over(self, source: "Board") -> "Board":
        """This board of teams, with the uid, the periods and the progress of its source."""
        definition = teams.merged(self.definition, source.definition)
        own = {"name": self.name, "past_rules": self.past_rules, "team_board": None}
        return replace(source, definition=definition, source=source, **own)  # type: ignore[arg-type]

    def as_of(self, period: Period) -> "Board":
        """The board with the ranks and tiers under which this period was played."""
        if not self.past_rules or period.start > self.past_rules[-1].through:
            return self
        return next(board for through, board in self._past_selves if period.start <= through)

    @cached_property
    def _past_selves(self) -> list[tuple[int, "Board"]]:
        def under(past: PastRules) -> Board:
            return replace(
                self, definition=msgspec.structs.replace(self.definition, ranks=past.ranks, tiers=past.tiers)
            )

        return [(past.through, under(past)) for past in self.past_rules]

    def revised(self, definition: Definition, now: int) -> "Board":
        """Under a new definition, which leaves the outcome of finished periods as it was."""
        old, past = self.definition, self.past_rules
        if self.has_periods and (old.ranks, old.tiers) != (definition.ranks, definition.tiers):
            through = max(self.last_over(now), self.sealed_through)
            if not past or through > past[-1].through:
                past = [*past, PastRules(through, old.ranks, old.tiers)]
        return replace(self, definition=definition, past_rules=past)

    def signature(self, key_name: str) -> str | None:
        """What a command carries as its `key`."""
        return key_name if self.definition.history else None

    @property
    def first_second(self) -> int:
        """Periods are listed and announced from the one that holds this."""
        return max(self.created_at, self.starts_at) // SECOND

    def _over_at(self, period: Period) -> int:
        with_grace = period.end + self.definition.grace_seconds
        return (min(with_grace, self.closed_at) if period.end <= self.closed_at else with_grace) * SECOND

    def is_over(self, period: Period, now: int) -> bool:
        """Whether the period has stopped taking updates."""
        return period.start <= self.sealed_through or self._over_at(period) <= now

    def windows_from(self, period: Period) -> list[Period]:
        """This period, and the later ones whose windows hold it."""
        if period.start not in self._windows:
            periods = [period]
            while len(periods) < self.definition.window and (following := self.calendar.after(periods[-1])):
                periods.append(following)
            if len(self._windows) > 200:
                self._windows.clear()
            self._windows[period.start] = periods
        return self._windows[period.start]

    def period_named(self, name: str, now: int) -> Period:
        """Until the board starts, its first period is the current one."""
        return self.calendar.named(name, now if now > self.starts_at else self.starts_at)

    def first_in_window(self, period: Period) -> Period:
        """The earliest period whose updates count in this one."""
        for _ in range(self.definition.window - 1):
            period = self.calendar.before(period)
        return period

    def start_of(self, period: Period) -> datetime | None:
        first = self.first_in_window(period)
        starts_inside = first.start * SECOND < self.starts_at < period.end * SECOND
        return self.definition.starts_at if starts_inside else first.starts_at

    def end_of(self, period: Period) -> datetime | None:
        return self.definition.ends_at if period.end == self.calendar.end else period.ends_at

    def last_over(self, now: int) -> int:
        """The start of the latest period whose grace has run out."""
        second, calendar = now // SECOND, self.calendar
        edge = max(second - self.definition.grace_seconds, self.closed_at if self.closed_at <= second else 0)
        period = calendar.starting(edge)
        if period.end <= edge:
            return period.start
        return NO_PERIOD if calendar.is_first(period) else calendar.before(period).start

    def first_after(self, start: int) -> Period | None:
        calendar = self.calendar
        return calendar.starting(0) if start == NO_PERIOD else calendar.after(calendar.starting(start))

    def seal_due_after(self, start: int) -> int | None:
        period = self.first_after(start)
        return self._over_at(period) if period and period.end < NEVER else None

    def state(self, period: Period, sealed_in_redis: bool, now: int) -> PeriodState:
        if sealed_in_redis or period.start <= self.sealed_through:
            return "sealed"
        if now < self.starts_at:
            return "scheduled"
        return "open" if now < period.end * SECOND and now < self.ends_at else "closing"

    def shards(self, shard_count: int) -> list[int]:
        return [(self.uid + part) % shard_count for part in range(self.definition.shards)]

    def part_of(self, hashed: int) -> int:
        """Which of its `shards` holds the player with this hash."""
        return route_of(hashed) % self.definition.shards

    def shard_of(self, hashed: int, shard_count: int) -> int:
        return (self.uid + self.part_of(hashed)) % shard_count

    def parse_first(self, value: object, field: str) -> int:
        """A value of the first column, which pins, tiers, bounds and ranges use."""
        return parse_score(value, self.decimals[0], field, self.is_time[0])

    def parse(self, score: object, field: str = "score") -> list[int]:
        columns = self.definition.columns
        if columns is None:
            return [parse_score(score, self.decimals[0], field, self.is_time[0])]
        if not isinstance(score, list) or len(score) != len(columns):
            names = ", ".join(column.name for column in columns)
            raise Invalid(f"{field}: expected an array with a number for each column: [{names}]")
        fields = (f"{field}[{i}]" for i in range(len(columns)))
        return list(map(parse_score, score, self.decimals, fields, self.is_time))

    def encode(
        self, values: list[int], each: Callable[[int, bool], bytes] = order_keys.encode_value
    ) -> bytes:
        if len(values) == 1:
            return each(values[0], self.directions[0])
        return b"".join(map(each, values, self.directions))

    def show_first(self, value: int, as_text: bool = False) -> int | Decimal | str:
        score = format_score(value, self.decimals[0])
        return score_text(score) if as_text else score

    def show(self, values: list[int], as_text: bool = False) -> Any:
        if self.definition.columns is None:
            return self.show_first(values[0], as_text)
        scores = map(format_score, values, self.decimals)
        return list(map(score_text, scores) if as_text else scores)

    def spell(self, score: Any) -> list[str]:
        """A shown score's columns, for people: a time as 1:23.456."""
        numbers = map(Decimal, map(str, score if isinstance(score, list) else [score]))
        return [
            clock_text(n) if is_time else f"{n:f}" for n, is_time in zip(numbers, self.is_time, strict=False)
        ]

    def span(self, low: int | None, high: int | None) -> tuple[bytes, bytes]:
        """Order keys from the first of these up to before the second have a first column in this range."""
        descending = self.directions[0]
        best, worst = (
            b"" if end is None else order_keys.encode_value(end, descending)
            for end in ((high, low) if descending else (low, high))
        )
        return best, worst + order_keys.AFTER

    @cached_property
    def result_bounds(self) -> tuple[bytes, bytes] | None:
        """On an `increment` board the bounds are a step's, and the total is free."""
        if self.definition.operator == "increment" or (self.lowest is None and self.highest is None):
            return None
        return self.span(self.lowest, self.highest)

    def within_totals(self, value: int) -> int:
        low = INT64_MIN if self.min_total is None else self.min_total
        high = INT64_MAX if self.max_total is None else self.max_total
        return min(max(value, low), high)

    @cached_property
    def total_limits(self) -> tuple[bytes, bytes] | None:
        """The best and the worst first column at which a total stops."""
        if (self.min_total, self.max_total) == (None, None):
            return None
        ends = map(self.within_totals, (INT64_MIN, INT64_MAX))
        best, worst = sorted(order_keys.encode_value(end, self.directions[0]) for end in ends)
        return best, worst

    @property
    def pin_bounds(self) -> list[bytes]:
        return sorted(order_keys.pin_bound(pin, self.directions[0]) for pin in self.pins)

    @cached_property
    def _tiers(self) -> list[tuple[str, int | None, int | None, Any]]:
        tiers = self.definition.tiers
        return [(tier.name, self._bound(tier.score), tier.top_rank, tier.top_percent) for tier in tiers]

    def tier(self, value: int, rank: int, percent_rank: int, total: int) -> str | None:
        """The first tier that fits. `percent_rank` is the rank that percentages are taken from."""
        for name, score, top_rank, top_percent in self._tiers:
            if score is not None:
                fits = value >= score if self.directions[0] else value <= score
            elif top_rank is not None:
                fits = rank <= top_rank
            else:
                fits = percent_rank * 100 <= top_percent * total
            if fits:
                return name
        return None


def check_segment(segment: str | None, field: str = "segment") -> str | None:
    if segment is not None and not 1 <= len(segment.encode()) <= MAX_SEGMENT_BYTES:
        raise Invalid(f"{field}: a segment is 1 to {MAX_SEGMENT_BYTES} bytes of UTF-8")
    return segment
