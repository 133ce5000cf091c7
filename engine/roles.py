"""The background roles. Each is a loop that survives outages, and is safe to run twice at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from boards.layout import Layout
from boards.times import SECOND
from engine import histories
from engine.core import Core
from engine.jobs.lanes import Lanes
from engine.repeating import repeat
from engine.seasons import archiver, rewinding, sealing
from engine.seasons.webhooks import Courier
from engine.sync.follower import Follower
from engine.sync.persister import Persister
from rebalancer.loop import Rebalancer
from record.store import boards, switches

Role = Coroutine[Any, Any, Any]


def _chore(name: str, work: Callable[[], Awaitable[bool]], idle_seconds: float) -> Role:
    async def step() -> float:
        # Idle chores wake together, since waking up costs more than their queries.
        return 0 if await work() else idle_seconds - time.monotonic() % idle_seconds

    return repeat(name, step)


class Roles:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._rebuild_turn = asyncio.Lock()

    def follower(self, shard: int, layout: Layout) -> Role:
        follower = Follower(self._core.stores(shard, layout), self._rebuild_turn)
        return repeat(f"shard {shard}'s follower", follower.step)

    def persister(self, shard: int, layout: Layout) -> Role:
        return repeat(f"shard {shard}'s persister", Persister(self._core.stores(shard, layout)).step)

    async def rebalancer(self, shard: int, layout: Layout) -> None:
        core, redis = self._core, self._core.router.shard(shard, layout.shards)

        async def is_auto(uid: int) -> bool:
            board = await core.database.read(boards.by_uid, uid)
            return bool(board and board.auto)

        async def expire_ids() -> float:
            # Ids expire by the log's time, which stands still on an idle shard.
            due = (await redis.state()).ids_expire_at
            if due and (due + 1) * SECOND < core.clock() and core.timekeeper.is_sure:
                await core.writer.nudge(layout, shard)
            return 5

        await asyncio.gather(
            repeat(f"shard {shard}'s rebalancer", Rebalancer(redis, is_auto).step),
            repeat(f"shard {shard}'s id expiry", expire_ids),
        )

    async def jobs(self, _shard: int, _layout: Layout) -> None:
        core, courier = self._core, Courier(self._core)
        layout_lock = asyncio.Lock()
        lanes = Lanes(core, layout_lock)

        async def seal() -> bool:
            # A seal that fell behind a reshard's fence would be void.
            async with layout_lock:
                return await sealing.seal_due(core)

        async def tidy() -> bool:
            if not await core.database.read(switches.is_on, "rewind"):
                return await archiver.archive_due(core) | await archiver.sweep(core)
            async with lanes.paused(), layout_lock:
                await rewinding.rewind(core)
            return False

        def by_the_clock(name: str, work: Callable[[], Awaitable[bool]], idle_seconds: float) -> Role:
            async def when_sure() -> bool:
                return core.timekeeper.is_sure and await work()

            return _chore(name, when_sure, idle_seconds)

        await asyncio.gather(
            repeat("looking for jobs", lanes.watch),
            *(repeat(name, partial(lanes.step, name)) for name in lanes.passes),
            by_the_clock("sealing", seal, 1),
            by_the_clock("archiving", tidy, 2),
            _chore("tidying histories", partial(histories.tidy, core), 2),
            by_the_clock("webhooks", courier.deliver_due, 1),
        )
