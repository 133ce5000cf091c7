"""What the engine's modules share. The rest of Plates sees only `interface.py`."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

from boards.errors import Unavailable
from boards.layout import Layout
from boards.times import Clock
from engine.catalog import Catalog
from engine.jobs.watch import JobWatch
from engine.sync.stores import ShardStores
from engine.timekeeper import Timekeeper
from engine.writes.admission import Admission
from engine.writes.writer import Writer
from record.database import Database
from record.log.threaded import ThreadedLog
from record.store import installation, shards
from record.store.history.upkeep import Limits
from router.router import Router

if TYPE_CHECKING:
    from record.event_lag import EventLag

# How long a request waits for background work before it answers 202.
PATIENCE_SECONDS = 10.0
_POLL_SECONDS = 0.025


@dataclass
class Core:
    clock: Clock
    timekeeper: Timekeeper
    database: Database
    log: ThreadedLog
    router: Router
    writer: Writer
    catalog: Catalog
    admission: Admission
    id_window: int
    history_limits: Limits
    # The background roles that somebody must run.
    roles: list[str]
    event_lag: "EventLag | None" = None
    # For how many microseconds a dropped board can be restored.
    trash_time: int = 0
    _hurry: defaultdict[int, asyncio.Event] = field(default_factory=lambda: defaultdict(asyncio.Event))

    def __post_init__(self) -> None:
        self._jobs = JobWatch(self.database)

    def stores(self, shard: int, layout: Layout) -> ShardStores:
        return ShardStores(shard, layout, self.log, self.router, self.database, self._hurry[shard])

    async def persisted(
        self, layout: Layout, numbers: Collection[int] = (), seconds: float = inf
    ) -> set[int]:
        """Waits until the record has all that is in the log now, for these shards or for all.

        Returns the shards that were still behind when the time ran out.
        """
        heads, deadline = await self.log.heads(layout.shards), monotonic() + seconds
        while True:
            records, known = await self.database.read(
                lambda sql: (shards.get_all(sql), installation.get(sql))
            )
            behind = {n for n in numbers or range(layout.shards) if records[n].checkpoint < heads[n]}
            for number in behind:
                self._hurry[number].set()
            if not behind or monotonic() > deadline:
                return behind
            if known.layout != layout:
                raise Unavailable("the number of shards has just changed; retry")
            await asyncio.sleep(_POLL_SECONDS)

    async def finished(self, job: int, seconds: float | None = PATIENCE_SECONDS) -> bool:
        return await self._jobs.wait(job, seconds)
