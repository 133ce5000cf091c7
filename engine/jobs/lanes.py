"""Runs the lanes of jobs side by side. One query wakes whichever have work."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from boards.times import SECOND
from engine.core import Core
from engine.jobs import erasures, main_lane
from engine.jobs.bans import BanLane
from record.store import trash
from record.store.jobs import Lane, busy_lanes

_POLL_SECONDS = 0.25
_BETWEEN_PURGES = 5 * SECOND
Pass = Callable[[], Awaitable[bool]]


class Lanes:
    def __init__(self, core: Core, layout_lock: asyncio.Lock) -> None:
        self._core = core
        self._database = core.database
        self._purged_at = 0
        self._bans = BanLane(core)
        # Each returns whether it had anything to do.
        self.passes: dict[str, tuple[Lane, Pass]] = {
            "jobs": (Lane.MAIN, partial(main_lane.run_first, core, layout_lock)),
            "announcing bans": (Lane.BANS, self._bans.announce),
            "completing bans": (Lane.BANS, self._bans.complete),
            "scrubbing": (Lane.SCRUBS, partial(erasures.scrub, core)),
        }
        self._wakeups = {name: asyncio.Event() for name in self.passes}
        self._turns = {name: asyncio.Lock() for name in self.passes}

    async def watch(self) -> float:
        await self._bans.lift_expired()
        await self._purge_expired()
        busy = await self._database.read(busy_lanes)
        for name, (lane, _) in self.passes.items():
            if lane in busy:
                self._wakeups[name].set()
        return _POLL_SECONDS

    async def _purge_expired(self) -> None:
        now = self._core.clock()
        if self._core.timekeeper.is_sure and abs(now - self._purged_at) >= _BETWEEN_PURGES:
            if await self._database.read(trash.expired, now - self._core.trash_time):
                await self._database.write(trash.purge_expired, now - self._core.trash_time)
            else:
                self._purged_at = now

    async def step(self, name: str) -> float:
        await self._wakeups[name].wait()
        self._wakeups[name].clear()
        async with self._turns[name]:
            had_work = await self.passes[name][1]()
        if had_work:
            # One pass makes work for the next.
            for wakeup in self._wakeups.values():
                wakeup.set()
        return 0

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            for turn in self._turns.values():
                await held.enter_async_context(turn)
            yield
