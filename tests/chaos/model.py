"""What the boards must hold, from the answers that writers were given. Shares no code with the product."""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

SPRINT_SECONDS = 10
PERIOD_SECONDS = {"daily": 86_400, "sprint": SPRINT_SECONDS}
LEAGUE = {
    "operator": "increment",
    "reset": {"cron": f"*/{SPRINT_SECONDS} * * * * *"},
    "keep": 1,
    "groups": {"size": 4, "divisions": ["bronze", "silver", "gold"], "promote": 1, "relegate": 2},
}


def board_definitions(shards):
    """`sprint` is sealed and archived six times a minute, in the middle of the faults."""
    boards = {
        "spread": {"shards": shards},
        "regional": {"ranks": "competition"},
        "columns": {"columns": [{"name": "points"}, {"name": "seconds", "order": "asc"}], "shards": shards},
        "daily": {"reset": {"every": "day"}, "grace_seconds": 7 * 86_400, "ranks": "dense"},
        "sprint": {"reset": {"cron": f"*/{SPRINT_SECONDS} * * * * *"}, "grace_seconds": 1, "keep": 0},
        "probe": {"shards": shards},
    }
    increments = {name: definition | {"operator": "increment"} for name, definition in boards.items()}
    return increments | {"latest": {"operator": "set", "shards": shards}}


@dataclass(frozen=True, slots=True)
class Increment:
    """Amounts are positive, so a score that is too low has lost one, and one too high has repeated one."""

    id: str
    board: str
    player: str
    amount: tuple[int, ...]
    segment: str | None = None
    second: int | None = None

    @property
    def period_start(self):
        return self.second and self.second - self.second % PERIOD_SECONDS[self.board]

    @property
    def rankings(self):
        return {(self.board, self.period_start, segment) for segment in (None, self.segment)}

    def as_json(self):
        update = {"board": self.board, "player": self.player, "id": self.id}
        update["score"] = self.amount if len(self.amount) > 1 else self.amount[0]
        if self.segment:
            update["segment"] = self.segment
        if self.second:
            update["at"] = datetime.fromtimestamp(self.second, UTC).isoformat()
        return update


@dataclass(frozen=True, slots=True)
class Setting:
    """An update of the `set` board. It has no id: the latest `at` wins, however often and late it comes."""

    player: str
    score: int
    segment: str
    at: datetime
    board = "latest"

    def as_json(self):
        update = {"board": self.board, "player": self.player, "score": self.score, "segment": self.segment}
        return update | {"at": self.at.isoformat()}


def league_problems(seasons, points):
    """`seasons` has each period's groups, oldest first. Nobody in them has been banned or removed."""
    rules, belongs, found = LEAGUE["groups"], Counter(), 0
    for number, groups in enumerate(seasons):
        for level, division in enumerate(rules["divisions"]):
            own = [group["entries"] for group in groups if group["division"] == division]
            sizes = list(map(len, own))
            if set(sizes[:-1]) - {rules["size"]} or max(sizes, default=0) > rules["size"]:
                yield f"in period {number} of the league, {division} has groups of {sizes}"
            for entry in (entry for entries in own for entry in entries):
                if belongs[entry["player"]] != level:
                    yield f"in period {number} of the league, {entry['player']} does not belong in {division}"
        for group in groups:
            level = rules["divisions"].index(group["division"])
            for rank, entry in enumerate(group["entries"], 1):
                step = (rank <= rules["promote"]) - (rank > rules["size"] - rules["relegate"])
                belongs[entry["player"]] = min(max(level + step, 0), len(rules["divisions"]) - 1)
                found += entry["score"]
    if found != points:
        yield f"the league holds {found} points, not {points}"


def _add(scores, player, amount):
    scores[player] = tuple(map(sum, zip(scores[player], amount, strict=True))) if player in scores else amount


class Model:
    """A ranking is (board, period's start, segment). `least` and `most` differ by the unknown updates."""

    def __init__(self):
        self.least = defaultdict(dict)
        self.most = defaultdict(dict)
        self.outcomes = Counter()
        self.banned = set()
        self.profiles = {}
        self.erased = {}
        """The players who are held against their own `History`, and not against `least` and `most`."""
        self._set_at = {}
        self._lock = threading.Lock()

    def note(self, increment, outcome):
        tables = {"acknowledged": (self.least, self.most), "unknown": (self.most,), "refused": ()}[outcome]
        with self._lock:
            self.outcomes[outcome] += 1
            for table in tables:
                for ranking in increment.rankings:
                    scores = table[ranking]
                    if increment.player not in self.erased:
                        _add(scores, increment.player, increment.amount)

    def set(self, setting):
        with self._lock:
            self.outcomes["set"] += 1
            for segment in (None, setting.segment):
                if setting.at >= self._set_at.get((setting.player, segment), setting.at):
                    self._set_at[setting.player, segment] = setting.at
                    for table in (self.least, self.most):
                        table[setting.board, None, segment][setting.player] = (setting.score,)

    def remove(self, board, player):
        with self._lock:
            for table in (self.least, self.most):
                for ranking, scores in table.items():
                    if ranking[0] == board:
                        scores.pop(player, None)

    def compare(self, ranking, found, hidden=frozenset()):
        """Return (player, found, expected) for the scores that are too low, and for those too high."""
        least, most = self.least[ranking], self.most[ranking]
        too_low = [
            (player, found.get(player), score)
            for player, score in least.items()
            if player not in hidden and found.get(player, ()) < score
        ]
        too_high = [
            (player, score, most.get(player))
            for player, score in found.items()
            if player not in self.erased and (player in hidden or score > most.get(player, ()))
        ]
        return too_low, too_high
