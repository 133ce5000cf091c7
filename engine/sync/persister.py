"""Copies results from a shard's stream into the record, and then trims the stream and the log."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress

from engine.sync.stores import ShardStores
from record.pacing import Pacer
from record.store import results, shards
from record.store.results import Changes, Target

log = logging.getLogger(__name__)

_BYTES_A_READ = 256 * 1024
_BYTES_A_ROUND = 4 * 1024 * 1024
# The heavier the load, the longer a round gathers: larger transactions write each page fewer times.
# With its history and its id, an update takes about 150 bytes.
_BYTES_A_SECOND_FOR_EACH_SECOND = 750_000
_LONGEST_SECONDS = 2.0
_QUIET_SECONDS = 0.02
# A round may rest for this long when it is small, and less the nearer it comes to this size.
_PACED_SECONDS = 1.5
_BYTES_AT_FULL_SPEED = 7_000_000
# A worker may still ask for its result, and a promoted replica may still lack a batch.
_KEEP_RESULTS_SECONDS = 2
_KEEP_LOG_SECONDS = 10
_MAX_TARGETS = 200_000


class _Trailing:
    """The checkpoint as it was some seconds ago."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._history: deque[tuple[float, int]] = deque()
        self._latest = 0

    def follow(self, checkpoint: int) -> int:
        """Returns a checkpoint that has just come of age, or 0."""
        now, due = time.monotonic(), 0
        if checkpoint > self._latest:
            self._latest = checkpoint
            self._history.append((now, checkpoint))
        if self._history and self._history[0][0] < now - self._seconds - 0.5:
            while self._history and self._history[0][0] < now - self._seconds:
                due = self._history.popleft()[1]
        return due

    def retry(self) -> None:
        self._history.clear()
        self._latest = 0


class Persister:
    def __init__(self, stores: ShardStores) -> None:
        self._stores = stores
        self._checkpoint: int | None = None
        self._last_round = 0.0
        self._targets: dict[bytes, Target] = {}
        self._results_trail = _Trailing(_KEEP_RESULTS_SECONDS)
        self._log_trail = _Trailing(_KEEP_LOG_SECONDS)

    async def step(self) -> float:
        """Does one round, and returns the seconds to wait before the next."""
        started = time.monotonic()
        try:
            size = await self.persist()
            if self._checkpoint is None:
                return 0.2
            await self._trim(self._checkpoint)
            if not size:
                await self._stores.redis.wait_for_results(self._checkpoint)
                return _QUIET_SECONDS
        except Exception:
            self._checkpoint = None
            self._results_trail.retry()
            self._log_trail.retry()
            raise
        rate, self._last_round = size / max(started - self._last_round, 0.1), started
        pace = min(_QUIET_SECONDS + rate / _BYTES_A_SECOND_FOR_EACH_SECOND, _LONGEST_SECONDS)
        self._stores.hurry.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if size >= _BYTES_A_ROUND else pace - (time.monotonic() - started)):
                await self._stores.hurry.wait()
        return 0

    async def drain(self) -> None:
        """Persists what the stream holds now. With several web hosts, more may keep coming."""
        goal = (await self._stores.redis.state()).position
        while await self.persist() and (self._checkpoint or 0) < goal:
            pass

    async def persist(self) -> int:
        """Persists what the stream holds above the checkpoint, up to a limit, and returns its size."""
        stores = self._stores
        checkpoint = (await stores.record()).checkpoint if self._checkpoint is None else self._checkpoint
        self._checkpoint = None
        epoch, goal, page = await stores.redis.results(checkpoint, _BYTES_A_READ)
        if goal < checkpoint:
            return 0
        found: list[bytes] = []
        size, page_epoch = 0, epoch
        while page and page_epoch == epoch and page[0][0] + len(page) - 1 == page[-1][0]:
            if page[0][0] != checkpoint + len(found) + 1:
                break
            found += (changes for _, changes in page)
            size += sum(len(changes) for _, changes in page)
            if page[-1][0] >= goal or size >= _BYTES_A_ROUND:
                break
            page_epoch, _, page = await stores.redis.results(page[-1][0], _BYTES_A_READ)
        if not found and goal > checkpoint:
            await self._stream_lacks(epoch, checkpoint)
        elif not found or await self._write(epoch, (checkpoint, checkpoint + len(found)), found):
            self._checkpoint = checkpoint + len(found)
        return size if self._checkpoint is not None else 0

    async def _write(self, epoch: int, span: tuple[int, int], found: list[bytes]) -> bool:
        database = self._stores.database
        size = sum(map(len, found))
        is_behind = self._stores.hurry.is_set() or size >= _BYTES_A_ROUND
        leisure = 0 if is_behind else 1 - size / _BYTES_AT_FULL_SPEED
        pacer = Pacer(_PACED_SECONDS * leisure)
        changes = await asyncio.to_thread(Changes, found)
        if len(self._targets) > _MAX_TARGETS:
            self._targets.clear()
        if unknown := [name for name in changes.entries if name not in self._targets]:
            self._targets |= await database.write(results.find_targets, unknown)
        rows = await asyncio.to_thread(results.score_rows, changes, self._targets, pacer)
        return await database.write(results.write, self._stores.number, epoch, span, changes, rows, pacer)

    async def _stream_lacks(self, epoch: int, checkpoint: int) -> None:
        # Usually another persister has moved on and trimmed it.
        if (await self._stores.record()).checkpoint == checkpoint:
            log.warning("shard %d: the results stream lacks position %d", self._stores.number, checkpoint + 1)
            await self._stores.database.write(shards.raise_epoch, self._stores.number, epoch, epoch + 1)

    async def _trim(self, checkpoint: int) -> None:
        if through := self._results_trail.follow(checkpoint):
            await self._stores.redis.upkeep("trim_results", through)
        if through := self._log_trail.follow(checkpoint):
            await self._stores.log.trim(self._stores.number, through)
