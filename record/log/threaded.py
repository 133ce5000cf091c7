"""A log for the event loop: each blocking call runs in a thread.

The exception is a small append to an embedded file, for as long as the last one was quick.
There the hop to a thread would cost more than the commit.
"""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from math import inf
from typing import TypeVar

from boards.errors import Unavailable
from record.log.base import Log
from record.sqlite.file import SqliteFile

T = TypeVar("T")
_TIMEOUT_SECONDS = 10
# How long an append that worked vouches for the next, and one that failed speaks against it.
_TRUST_SECONDS = 0.1
_DOUBT_SECONDS = 3
_QUICK_SECONDS = 0.001
_SMALL_BYTES = 64 * 1024


class ThreadedLog:
    def __init__(
        self, log: Log, kind: str, files: Sequence[SqliteFile] = (), own_file: SqliteFile | None = None
    ) -> None:
        """`files` are those without which an append would not last: the log's own, and the record's.

        `own_file` is the one that `log` commits to, if this process does that itself.
        """
        self.blocking = log
        self.kind = kind
        self._files, self._own_file = files, own_file
        self._is_quick = False
        self._in_thread: Future[list[int]] | None = None
        self._worked_at = self._failed_at = -inf
        self._trial: asyncio.Task[list[int]] | None = None
        # One thread, so that an append that timed out cannot be overtaken by the next.
        self._appender = ThreadPoolExecutor(1, "log-append")
        self._others = ThreadPoolExecutor(4, "log")

    async def prepare(self, shards: int) -> str:
        return await _outcome(self._others.submit(self.blocking.prepare, shards), 60)

    async def append(self, batches: Sequence[tuple[int, bytes]]) -> list[int]:
        try:
            if self._failed_at > self._worked_at:
                self._check_files()
            positions = self._append_at_once(batches)
            if positions is None:
                self._in_thread = self._appender.submit(self._timed_append, batches)
                positions = await _outcome(self._in_thread, _TIMEOUT_SECONDS)
            # Here, not in the thread, where each system call would queue for the GIL again.
            self._check_files()
        except Exception:
            self._failed_at = time.monotonic()
            raise
        self._worked_at = time.monotonic()
        return positions

    def _append_at_once(self, batches: Sequence[tuple[int, bytes]]) -> list[int] | None:
        if not (self._own_file and self._is_quick and self._in_thread and self._in_thread.done()):
            return None
        if not 0 < sum([len(batch) for _, batch in batches]) <= _SMALL_BYTES:
            return None
        return self._own_file.unless_busy(partial(self._timed_append, batches))

    def _timed_append(self, batches: Sequence[tuple[int, bytes]]) -> list[int]:
        self._is_quick, began = False, time.monotonic()
        positions = self.blocking.append(batches)
        self._is_quick = time.monotonic() - began < _QUICK_SECONDS
        return positions

    def check_writable(self) -> None:
        """Raises if appends are known to fail."""
        self._check_files()
        if self._failed_at > max(self._worked_at, time.monotonic() - _DOUBT_SECONDS):
            raise Unavailable("the log is not taking this process's writes; the service's log says why")

    async def check_appends(self) -> None:
        """Returns only if this process can append. However many ask, the log sees few trials."""
        self.check_writable()
        if time.monotonic() < self._worked_at + _TRUST_SECONDS:
            return
        if self._trial is None or self._trial.done():
            self._trial = asyncio.create_task(self.append([]))
            # Everyone who asked may have given up by the time that it fails.
            self._trial.add_done_callback(lambda trial: trial.cancelled() or trial.exception())
        await asyncio.shield(self._trial)

    def _check_files(self) -> None:
        try:
            for file in self._files:
                file.check()
        except Unavailable:
            self._failed_at = time.monotonic()
            raise

    async def verify_files(self) -> list[str]:
        """Reads the embedded databases whole, and says what is wrong with them."""
        return [problem for file in self._files if (problem := await asyncio.to_thread(file.verify))]

    async def read(self, shard: int, after: int, limit: int) -> list[tuple[int, bytes]]:
        return await _outcome(self._others.submit(self.blocking.read, shard, after, limit), _TIMEOUT_SECONDS)

    async def heads(self, shards: int) -> list[int]:
        return await _outcome(self._others.submit(self.blocking.heads, shards), _TIMEOUT_SECONDS)

    async def trim(self, shard: int, through: int) -> None:
        await _outcome(self._others.submit(self.blocking.trim, shard, through), 60)

    async def scrub(self) -> bool:
        return await _outcome(self._others.submit(self.blocking.scrub), 60)

    def close(self) -> None:
        for threads in (self._appender, self._others):
            threads.shutdown(wait=False, cancel_futures=True)
        self.blocking.close()


async def _outcome(call: Future[T], seconds: float) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.wrap_future(call)
    except TimeoutError:
        raise Unavailable("the log is not answering; retry shortly") from None
