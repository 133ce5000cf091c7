"""What the service should answer, worked out by sorting a list. It imports nothing from the product."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

LOWEST, HIGHEST = -(2**63), 2**63 - 1
ID_WINDOW = timedelta(hours=1)
GRACE = MAX_AHEAD = timedelta(seconds=300)


class Row(NamedTuple):
    player: str
    score: tuple
    reached_at: datetime
    metadata: object
    # When the score was last set, even to what it already was.
    set_at: datetime


class Team(NamedTuple):
    """In place of a segment."""

    name: str


class Group(NamedTuple):
    """In place of a segment."""

    id: int


class Ranked(NamedTuple):
    row: Row
    rank: int
    # The rank that percentages are taken from.
    standing: int


@dataclass
class Event:
    """An accepted update, or with no `update` a correction, or with nothing `sent` either a removal."""

    received: datetime
    # The rankings that it reached.
    names: list
    sent: Row | None = None
    update: dict | None = None
    counted: bool = False
    undone: bool = False


class Refusal(Exception):
    pass


def fits(value, decimals):
    return LOWEST <= value * 10**decimals <= HIGHEST


class World:
    def __init__(self):
        self.boards = {}
        self.banned = set()
        self.profiles = {}

    def erase(self, player):
        """Returns how many entries there were, and whether there was a profile."""
        for board in self.boards.values():
            board.forget(player)
            board.history.pop(player, None)
        rankings = [rows for board in self.boards.values() for rows in board.rankings.values()]
        return sum(bool(rows.pop(player, None)) for rows in rankings), bool(self.profiles.pop(player, None))


class Board:
    """Knows boards that never reset, and those that reset each day at midnight UTC."""

    def __init__(self, world, name, definition, now):
        self.world, self.name, self.definition = world, name, definition
        columns = definition.get("columns") or [definition]
        self.signs = [1 if column.get("order") == "asc" else -1 for column in columns]
        self.decimals = [column.get("decimals", 0) for column in columns]
        self.style = definition.get("ranks", "ordinal")
        self.shards = definition.get("shards", 1)
        self.daily = "reset" in definition
        self.rankings = defaultdict(dict)
        self.ids = {}
        self.marks = {}
        self.pins = []
        self.sealed_at = now
        self.grace = timedelta() if "groups" in definition else GRACE
        self.window = definition.get("reset", {}).get("window", 1)
        self.ends_at = datetime.fromisoformat(definition.get("ends_at", "2199-01-01T00:00Z"))
        # The moments at which periods were ended by hand.
        self.cuts = []
        self.attempts = Counter()
        self.team_board = None
        # By player, oldest first.
        self.history = defaultdict(list)

    def period_at(self, moment):
        moment = min(moment, self.ends_at - timedelta(microseconds=1))
        cuts = [cut for cut in self.cuts if cut <= moment and (not self.daily or cut.date() == moment.date())]
        if cuts and not (self.daily and cuts[-1].time() == time()):
            return f"{cuts[-1]:%FT%TZ}"
        return moment.date().isoformat() if self.daily else "all"

    def end_of(self, period):
        start = datetime.fromisoformat("1970-01-01" if period == "all" else period).replace(tzinfo=UTC)
        midnight = [datetime.combine(start + timedelta(days=1), time(), UTC)] if self.daily else []
        return min(self.ends_at, *midnight, *(cut for cut in self.cuts if cut > start), self.ends_at)

    def is_over(self, period, now):
        end = self.end_of(period)
        return end + self.grace <= now or any(end <= cut <= now for cut in self.cuts)

    def state(self, period, now):
        if self.is_over(period, self.sealed_at):
            return "sealed"
        return "closing" if self.end_of(period) <= now else "open"

    def merit(self, score):
        """Lower is better."""
        return tuple(sign * value for sign, value in zip(self.signs, score, strict=False))

    def shown(self, score):
        return list(score) if "columns" in self.definition else score[0]

    def apply(self, update, now, source=None):
        """Returns the period and the outcome, or raises Refusal."""
        player, given = str(update["player"]), update["score"]
        score = tuple(map(Decimal, given if isinstance(given, list) else [given]))
        reached_at = datetime.fromisoformat(update["at"]) if "at" in update else now
        windows = list(
            dict.fromkeys(self.period_at(reached_at + timedelta(days=n)) for n in range(self.window))
        )
        periods = [period for period in windows if not self.is_over(period, now)]
        period = periods[0] if periods else windows[-1]
        is_late = not periods or reached_at >= self.ends_at
        if is_late and "id" not in update and not source:
            raise Refusal("period_sealed")
        self._check_bounds(score)
        second = now.replace(microsecond=0)
        is_skipped = source and source[1] <= self.marks.get(source[0], -1)
        if source and not is_skipped:
            self.marks[source[0]] = source[1]
        seen_at = self.ids.get((player, update.get("id")))
        if (seen_at and second - seen_at <= ID_WINDOW) or self._is_in_history(player, update, reached_at):
            return period, "duplicate"
        if is_skipped:
            return period, "skipped"
        if is_late:
            raise Refusal("period_sealed")
        if player in self.world.banned:
            raise Refusal("player_banned")
        limit = self.definition.get("max_attempts")
        if limit and self.attempts_used(period, player) >= limit:
            raise Refusal("no_attempts_left")
        whole, segments = self.rankings[period, None], update.get("segment", [])
        segments = [segments] if isinstance(segments, str) else list(dict.fromkeys(segments))
        segments += [Team(update["team"])] if "team" in update else []
        names = [(period, segment) for period in periods for segment in (None, *segments)]
        targets = [self.rankings[name] for name in names]
        sent = Row(player, score, reached_at, update.get("metadata"), reached_at)
        new_rows = [self._operate(update, rows.get(player), sent) for rows in targets]
        for (_, segment), rows, new in zip(names, targets, new_rows, strict=True):
            if isinstance(segment, Team):
                step = self.sum_of(rows | {player: new}) - self.sum_of(rows)
                if not fits(self._wrapped(self.sum_of(rows)) + step, self.decimals[0]):
                    raise Refusal("score_overflow")
        before = whole.get(player)
        self.attempts[period, player] = self.attempts_used(period, player) + 1
        for rows, new in zip(targets, new_rows, strict=True):
            rows[player] = new or rows[player]
        self.history[player].append(Event(now, names, sent, update, bool(limit or any(new_rows))))
        if "id" in update and (limit or any(new_rows)):
            self.ids[player, update["id"]] = second
        if not new_rows[0]:
            return period, "stale"
        return period, "unchanged" if before and before.score == whole[player].score else "changed"

    def _is_in_history(self, player, update, reached_at):
        """It is searched back to the earliest time at which this `at` could have been sent."""
        return {"id", "at"} <= update.keys() and any(
            event.counted and event.update.get("id") == update["id"] and not event.undone
            for event in self.history[player]
            if event.received >= reached_at - MAX_AHEAD
        )

    def attempts_used(self, period, player):
        return self.attempts[period, player] if player in self.rankings[period, None] else 0

    def sum_of(self, rows):
        return sum(row.score[0] for row in rows.values() if row.player not in self.world.banned)

    def _wrapped(self, total):
        """A team's sum wraps if anything but an update takes it out of range."""
        scale = 10 ** self.decimals[0]
        return Decimal((int(total * scale) - LOWEST) % 2**64 + LOWEST) / scale

    def team_sums(self, period):
        return {
            team.name: self._wrapped(self.sum_of(rows))
            for (its_period, team), rows in self.rankings.items()
            if its_period == period and isinstance(team, Team) and rows.keys() - self.world.banned
        }

    def _within_totals(self, score):
        first = max(score[0], self.definition.get("min_total", score[0]))
        return (Decimal(min(first, self.definition.get("max_total", first))), *score[1:])

    def can_hold(self, score):
        low, high = (self.definition.get(name, score[0]) for name in ("min_score", "max_score"))
        bounds_only_steps = self.definition.get("operator") == "increment"
        return self._within_totals(score) == score and (bounds_only_steps or low <= score[0] <= high)

    def _check_bounds(self, score):
        if (
            not self.definition.get("min_score", score[0])
            <= score[0]
            <= self.definition.get("max_score", score[0])
        ):
            raise Refusal("score_out_of_bounds")

    def _operate(self, update, old, sent, is_replay=False):
        """The row that the update leaves, or None if it is stale."""
        usual = self.definition.get("operator", "best")
        operator = update.get("operator") or usual
        if old is None or operator != "increment":
            sent = sent._replace(score=self._within_totals(sent.score))
        if old is None:
            return sent
        is_late = "at" in update and sent.reached_at < old.reached_at
        with_metadata = old._replace(metadata=sent.metadata or old.metadata)
        if operator == "set":
            if "at" in update and "operator" not in update and sent.set_at < old.set_at:
                return None
            return (
                sent
                if sent.score != old.score
                else with_metadata._replace(set_at=max(old.set_at, sent.set_at))
            )
        if operator == "best":
            if sent.score == old.score and is_late:
                return sent._replace(set_at=old.set_at if old.set_at > old.reached_at else sent.set_at)
            return sent if self.merit(sent.score) < self.merit(old.score) else old
        sums = tuple(a + b for a, b in zip(old.score, sent.score, strict=True))
        if not all(map(fits, sums, self.decimals)):
            if is_replay:
                return old
            raise Refusal("score_overflow")
        sums = self._within_totals(sums)
        if usual != "increment" and not is_replay:
            self._check_bounds(sums)
        if is_late:
            return old._replace(score=sums)
        return with_metadata if sums == old.score else sent._replace(score=sums)

    def amend(self, player, period, segment, now, score=None):
        """A correction, or without a score a removal. Returns whether the player was there."""
        everywhere = self.window > 1 and not self.is_over(period, now)
        names = [
            (p, s)
            for (p, s), rows in self.rankings.items()
            if player in rows
            and segment in (None, s)
            and (not self.is_over(p, now) if everywhere else p == period)
        ]
        event = Event(now, names, score and Row(player, score, now, None, now))
        self.history[player] += [event] * bool(names)
        for name in names:
            self._put(name, player, self._after(event, name, self.rankings[name][player]))
        return bool(names)

    def _put(self, name, player, row):
        self.rankings[name].pop(player, None)
        self.rankings[name] |= {player: row} if row else {}

    def _after(self, event, name, old):
        """The row that an event leaves in one ranking."""
        sent = event.sent
        if event.update:
            return self._operate(event.update, old, sent, is_replay=True) or old
        if not (old and sent):
            return None
        is_spared = name[1] is not None and self.merit(sent.score) < self.merit(old.score)
        return old if is_spared or sent.score == old.score else sent

    def mistakes(self, player, start, end):
        events = (event for owner, own in self.history.items() if player in (None, owner) for event in own)
        return [it for it in events if it.update and not it.undone and start <= it.received <= end]

    def undo(self, mistakes):
        """Plays each entry that they reached again from its beginning, without them."""
        for event in mistakes:
            event.undone = True
        for player, update_id in {(it.sent.player, it.update.get("id")) for it in mistakes}:
            holders = [it for it in self.history[player] if it.counted and it.update.get("id") == update_id]
            if holders and holders[-1].undone:
                self.ids.pop((player, update_id), None)
        for player, name in {(event.sent.player, name) for event in mistakes for name in event.names}:
            row, attempts = None, 0
            for event in self.history[player]:
                if name in event.names and not event.undone:
                    row = self._after(event, name, row)
                    attempts = attempts + bool(event.update) if row else 0
            self._put(name, player, row)
            if name[1] is None:
                self.attempts[name[0], player] = attempts

    def ranked(self, period, segment=None):
        rows = [row for row in self.rankings[period, segment].values() if row.player not in self.world.banned]
        return self.rank(sorted(rows, key=lambda row: (self.merit(row.score), row.reached_at)))

    def rivals(self, period, player):
        """Those among whom this player is ranked."""
        return self.ranked(period)

    def forget(self, player):
        """What an erasure takes besides entries."""

    def rank(self, rows):
        ranked, firsts = [], {}
        for ordinal, row in enumerate(rows, 1):
            competition = firsts.setdefault(row.score, ordinal)
            rank = {"ordinal": ordinal, "competition": competition, "dense": len(firsts)}[self.style]
            ranked.append(Ranked(row, rank, ordinal if self.style == "ordinal" else competition))
        return ranked

    def rank_of_score(self, ranked, score):
        merits, own = [self.merit(one.row.score) for one in ranked], self.merit(score)
        if self.style == "ordinal":
            return 1 + sum(merit <= own for merit in merits)
        better = [merit for merit in merits if merit < own]
        return 1 + len(set(better) if self.style == "dense" else better)

    def tier(self, one, total):
        for tier in self.definition.get("tiers", ()):
            if (
                ("score" in tier and self.merit(one.row.score[:1]) <= self.merit([tier["score"]]))
                or one.rank <= tier.get("top_rank", 0)
                or one.standing * 100 <= tier.get("top_percent", 0) * total
            ):
                return tier["name"]
        return None

    def entry(self, one, total):
        row = one.row
        entry = {"rank": one.rank, "player": row.player, "score": self.shown(row.score)}
        extras = {
            "reached_at": row.reached_at,
            "tier": self.tier(one, total),
            "profile": self.world.profiles.get(row.player),
            "metadata": row.metadata,
        }
        return entry | {name: value for name, value in extras.items() if value is not None}
