"""All that the rest of Plates may ask of the engine. Shards, layouts and the log stay behind it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from math import inf
from typing import TypeVar

from boards.board import Board
from boards.pages import Ranking
from boards.views import View
from engine import audit, bands, clock_repair, histories, rankings, shards, status
from engine.core import PATIENCE_SECONDS, Core
from engine.jobs import erasures
from engine.writes import submitting

__all__ = ["PATIENCE_SECONDS", "Engine"]
T = TypeVar("T")


class Engine:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.clock = core.clock
        self.catalog = core.catalog
        self.trash_time = core.trash_time
        # Writing.
        self.submit = partial(submitting.submit, core)
        self.judge_old_ids = partial(histories.judge_old_ids, core)
        self.begin_erasure = partial(erasures.begin, core)
        self.finished = core.finished
        # Reading.
        self.periods_in_redis = partial(rankings.periods_in_redis, core)
        # Operating.
        self.bands = partial(bands.read, core)
        self.count_above = partial(bands.count_above, core)
        self.rebalance = partial(bands.rebalance, core)
        self.explain = partial(bands.explain, core)
        self.verify = partial(bands.verify, core)
        self.status = partial(status.status, core)
        self.check_ready = partial(status.check_ready, core)
        self.begin_audit = partial(audit.begin, core)
        self.end_audit = partial(audit.end, core)
        self.rebuild = partial(shards.rebuild, core)
        self.skip = partial(shards.skip, core)
        self.reshard = partial(shards.reshard, core)
        self.confirm_clock = partial(clock_repair.confirm, core)
        self.rewind_clock = partial(clock_repair.rewind, core)

    def read(self, view: View, query: Callable[[Ranking], Awaitable[T]]) -> Awaitable[T]:
        return rankings.read(self._core, view, query)

    def profiles(self, players: Sequence[bytes]) -> Awaitable[list[bytes | None]]:
        return self._core.router.profiles(players, self.catalog.installation.layout)

    async def caught_up(self, boards: Iterable[Board] = (), seconds: float = inf) -> bool:
        """Waits for the record to hold all that is logged by now, for these boards or for all."""
        layout = self.catalog.installation.layout
        homes = {shard for board in boards for shard in board.shards(layout.shards)}
        return not await self._core.persisted(layout, homes, seconds)

    def batches_written(self) -> int:
        """By every worker and host, as far as this process has seen."""
        return sum(max(floor.seen, floor.logged) for floor in self._core.router.floors.values())
