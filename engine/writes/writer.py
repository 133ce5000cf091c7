"""The write path: group commit to the log, then `apply` in Redis.

Whatever arrived during the previous append forms the next batch. With little waiting, the next
append first gives Redis a few milliseconds to apply the last.
"""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import repeat, starmap

from boards.commands import Command, Score, batch_header, encode_batch, unpack
from boards.errors import PlatesError, Unavailable
from boards.layout import Layout
from boards.outcomes import Reply
from boards.times import SECOND, Clock
from record.log.threaded import ThreadedLog
from router.connection import ShardUnavailable
from router.router import Router
from router.scripts import COMMANDS_A_BATCH
from router.waiting import let_requests_gather, settle

log = logging.getLogger(__name__)

# About half a second of work. Past it, a quick refusal serves the caller better than a place in line.
_MAX_UNAPPLIED_COMMANDS = 10_000
_PARKED_SECONDS = 1.5
_REDIS_REST_SECONDS = 0.1
_APPLY_PATIENCE_SECONDS = 0.005
_SMALL_BATCH = 48
_DEEP_LINE = 3 * COMMANDS_A_BATCH
_FILL_WAITS = 4
_AWAITED = Reply(-1)


@dataclass(slots=True, eq=False)
class _Request:
    layout: Layout
    commands: Sequence[tuple[int, Command]]
    # One reply for each command; None once it is known that Redis will not give them all.
    replies: list[Reply] | None
    done: asyncio.Future[list[Reply] | None]
    taken: int = 0
    settled: int = 0


@dataclass(slots=True)
class _Batch:
    commands: list[Command] = field(default_factory=list)
    # Where the commands come from, in order: a request, an index in it, and how many from there.
    runs: list[tuple[_Request, int, int]] = field(default_factory=list)
    encoded: bytes = b""
    position: int = 0
    check: Callable[[int, int], None] = field(init=False)


class Writer:
    def __init__(
        self,
        log: ThreadedLog,
        router: Router,
        clock: Clock,
        id_window: int,
        before_append: Callable[[], Callable[[int, int], None]],
    ) -> None:
        """What `before_append` returns is told each new (shard, position), and may refuse it by raising."""
        self._log = log
        self._router = router
        self._clock = clock
        self._id_window = id_window
        self._waiting: deque[_Request] = deque()
        # Commands that Redis has not answered yet, and those of them that are in a batch.
        self._unapplied = 0
        self._batched = 0
        self._last_stamp = 0
        self._appender: asyncio.Task[None] | None = None
        self._appliers: dict[int, asyncio.Task[None]] = {}
        self._redis_rests_until: dict[int, float] = {}
        self._before_append = before_append

    def submit(
        self, layout: Layout, commands: Sequence[tuple[int, Command]]
    ) -> asyncio.Future[list[Reply] | None]:
        """Resolves to the (shard, command) pairs' replies, or to None if durable but not yet applied.

        After an error, some may be in the log: for each shard, the first so many.
        """
        if self._unapplied > _MAX_UNAPPLIED_COMMANDS:
            raise Unavailable("too many writes are waiting; retry shortly", "overloaded")
        loop = asyncio.get_running_loop()
        request = _Request(layout, commands, [_AWAITED] * len(commands), loop.create_future())
        self._waiting.append(request)
        self._unapplied += len(commands)
        if self._appender is None:
            self._appender = loop.create_task(self._append_all())
        return request.done

    async def nudge(self, layout: Layout, shard: int) -> None:
        """Logs an empty batch, which moves the shard's clock on."""
        await self._log.append([(shard, encode_batch([], self._clock(), layout.version, self._id_window))])

    async def _append_all(self) -> None:
        try:
            while self._waiting:
                await self._let_batch_fill()
                layout, now = self._waiting[0].layout, self._clock()
                await self._append(layout, self._take(layout, now), now)
                if self._waiting:
                    await asyncio.sleep(0)  # An append need not have let the loop turn.
        finally:
            self._appender = None

    async def _let_batch_fill(self) -> None:
        """While Redis has several batches before it anyway, a fuller one costs no time and saves work."""
        if self._batched and self._unapplied < _SMALL_BATCH:
            # Small batches cost more each than overlapping them with Redis would gain.
            await asyncio.wait(self._appliers.values(), timeout=_APPLY_PATIENCE_SECONDS)
            await let_requests_gather()
        for _ in range(_FILL_WAITS):
            if self._batched < _DEEP_LINE or self._unapplied - self._batched >= COMMANDS_A_BATCH:
                return
            await asyncio.sleep(_APPLY_PATIENCE_SECONDS)

    def _take(self, layout: Layout, now: int) -> dict[int, _Batch]:
        """Fills one batch a shard. A large request goes in pieces, one append after the other."""
        batches: defaultdict[int, _Batch] = defaultdict(_Batch)
        room = COMMANDS_A_BATCH
        if self._last_stamp > now + 5 * SECOND:
            self._last_stamp = 0  # The clock has been set back.
        while self._waiting and self._waiting[0].layout == layout:
            request = self._waiting[0]
            piece = min(len(request.commands) - request.taken, room)
            if not room or room < len(request.commands) <= COMMANDS_A_BATCH:
                break
            end = request.taken + piece
            if layout.shards == 1:
                batches[0].commands += [command for _, command in request.commands[request.taken : end]]
                batches[0].runs.append((request, request.taken, piece))
                room -= piece
            else:
                for index in range(request.taken, end):
                    shard, command = request.commands[index]
                    batches[shard].commands.append(self._restamped(command, now))
                    batches[shard].runs.append((request, index, 1))
                room = COMMANDS_A_BATCH - max(len(batch.commands) for batch in batches.values())
            request.taken = end
            if request.taken == len(request.commands):
                self._waiting.popleft()
        return batches

    def _restamped(self, command: Command, now: int) -> Command:
        """Gives updates rising times. Each shard would raise equal ones by itself, out of common order."""
        if isinstance(command, Score) and not command.time_is_given:
            command.time = self._last_stamp = max(command.time, now, self._last_stamp + 1)
        return command

    async def _append(self, layout: Layout, batches: dict[int, _Batch], now: int) -> None:
        self._batched += sum(len(batch.commands) for batch in batches.values())
        try:
            for batch in batches.values():
                batch.check = self._before_append()
                batch.encoded = encode_batch(batch.commands, now, layout.version, self._id_window)
            positions = await self._log.append([(shard, batch.encoded) for shard, batch in batches.items()])
        except Exception as error:
            # The outcome is unknown, so this is never retried. Those in line would meet the same failure.
            for batch in batches.values():
                self._settle(batch, error)
            while self._waiting:
                request = self._waiting.popleft()
                self._unapplied -= len(request.commands) - request.taken
                settle([request.done], [error])
            return
        for (shard, batch), position in zip(batches.items(), positions, strict=True):
            batch.position = position
            before = self._appliers.get(shard)
            self._appliers[shard] = asyncio.create_task(self._apply_after(before, layout, shard, batch))

    async def _apply_after(
        self, before: asyncio.Task[None] | None, layout: Layout, shard: int, batch: _Batch
    ) -> None:
        if before and not before.done():
            await before
        outcome: list[Reply] | Exception | None
        try:
            batch.check(shard, batch.position)
            outcome = await self._apply(layout, shard, batch)
        except ShardUnavailable:
            outcome = None
        except Exception as error:
            outcome = error
        self._settle(batch, outcome)

    async def _apply(self, layout: Layout, number: int, batch: _Batch) -> list[Reply] | None:
        if time.monotonic() < self._redis_rests_until.get(number, 0):
            return None
        shard = self._router.shard(number, layout.shards)
        try:
            applied = await shard.apply([(batch.position, batch.encoded)])
            deadline = time.monotonic() + _PARKED_SECONDS
            while applied.status == "parked" and time.monotonic() < deadline:
                applied = await shard.wait_for_parked(batch.position, batch_header(batch.encoded))
            if applied.status == "parked":
                raise ShardUnavailable("behind")
        except ShardUnavailable:
            # The batches in line behind this one need not each wait out the same timeout.
            self._redis_rests_until[number] = time.monotonic() + _REDIS_REST_SECONDS
            raise
        if applied.status == "diverged":
            raise Unavailable("the log has lost batches, so this write may not count; see /v1/status")
        if applied.status != "applied":
            return None
        floor = self._router.floors[number]
        floor.seen = max(floor.seen, applied.position)
        replies = list(starmap(Reply, unpack(applied.replies)))
        if len(replies) != len(batch.commands):
            raise Unavailable("an operator skipped this write's batch; send it again")
        return replies

    def _settle(self, batch: _Batch, outcome: list[Reply] | Exception | None) -> None:
        self._unapplied -= len(batch.commands)
        self._batched -= len(batch.commands)
        if isinstance(outcome, Exception):
            if not isinstance(outcome, PlatesError):
                log.error("a batch failed", exc_info=outcome)
            settle((request.done for request, _, _ in batch.runs), repeat(outcome))
            return
        at = 0
        for request, index, count in batch.runs:
            if outcome is None:
                request.replies = None
            elif request.replies is not None:
                request.replies[index : index + count] = outcome[at : at + count]
            at += count
            request.settled += count
            if request.settled == len(request.commands) and not request.done.done():
                request.done.set_result(request.replies)
