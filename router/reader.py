"""Sends the reads that are waiting for a shard in one script call.

A read only joins a call that has not been sent yet, so a shared answer is never stale.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any, TypeVar

from boards.commands import pack, unpack
from boards.errors import Unavailable
from boards.pages import RankingGone
from router.connection import ShardUnavailable
from router.shard import Shard
from router.waiting import let_requests_gather, settle

T = TypeVar("T")
Query = tuple[Any, ...]
Parser = Callable[[Any], Any]

# Costs are roughly microseconds of Redis time.
_COST_A_CALL = 4_000
_MAX_WAITING_COST = 1_000_000


@dataclass
class Floor:
    """The positions below which a shard's answers are too old to give."""

    # The log's head a few seconds ago, and how long that bound can be trusted without renewal.
    logged: int = 0
    fresh_until: float = 0.0
    # The highest that this process has seen a primary reach.
    seen: int = 0


class Reader:
    def __init__(self, shard: Shard, layout: int, floor: Floor) -> None:
        self._shard = shard
        self._layout = layout
        self._floor = floor
        self._waiting: dict[Query, tuple[Parser, int, list[asyncio.Future[Any]]]] = {}
        self._waiting_cost = 0
        self._sender: asyncio.Task[None] | None = None
        self._replicas_rest_until = 0.0
        self._loop = asyncio.get_running_loop()

    def ask(self, query: Query, parse: Callable[[Any], T], cost: int) -> asyncio.Future[T]:
        answer = self._loop.create_future()
        if same := self._waiting.get(query):
            same[2].append(answer)
        elif self._waiting_cost > _MAX_WAITING_COST:
            answer.set_exception(Unavailable("too many reads are waiting; retry shortly", "overloaded"))
        else:
            self._waiting[query] = (parse, cost, [answer])
            self._waiting_cost += cost
            if self._sender is None:
                self._sender = self._loop.create_task(self._send_all())
        return answer

    async def _send_all(self) -> None:
        try:
            while self._waiting:
                reads = self._take()
                await self._send(reads)
                if self._waiting or len(reads) > 1 or len(reads.popitem()[1][2]) > 1:
                    await let_requests_gather()
        finally:
            self._sender = None

    def _take(self) -> dict[Query, tuple[Parser, int, list[asyncio.Future[Any]]]]:
        if self._waiting_cost <= _COST_A_CALL:
            taken, self._waiting, self._waiting_cost = self._waiting, {}, 0
            return taken
        # The oldest, so that each gets its turn. Then the cheapest, so that large reads delay them little.
        oldest, *others = self._waiting
        taken, room = {oldest: self._waiting.pop(oldest)}, _COST_A_CALL
        for query in sorted(others, key=lambda other: self._waiting[other][1]):
            room -= self._waiting[query][1]
            if room < 0:
                break
            taken[query] = self._waiting.pop(query)
        self._waiting_cost -= sum(cost for _, cost, _ in taken.values())
        return taken

    async def _send(self, reads: dict[Query, tuple[Parser, int, list[asyncio.Future[Any]]]]) -> None:
        try:
            answers = await self._call(list(reads))
            outcomes = [
                RankingGone(archived=answer == b"archived") if type(answer) is bytes else parse(answer)
                for (parse, _, _), answer in zip(reads.values(), answers, strict=True)
            ]
        except Exception as error:
            # Those that queued up meanwhile would only wait for the same timeout.
            while self._waiting and isinstance(error, ShardUnavailable) and error.reason == "away":
                for query, read in self._take().items():
                    reads.setdefault(query, (read[0], 0, []))[2].extend(read[2])
            outcomes = [error] * len(reads)
        for (_, _, futures), outcome in zip(reads.values(), outcomes, strict=True):
            settle(futures, repeat(outcome))

    async def _call(self, queries: list[Query]) -> Any:
        shard, floor, packed = self._shard, self._floor, pack(queries)
        script = shard.scripts.read
        if (
            shard.connection.replica_reads
            and self._replicas_rest_until < time.monotonic() < floor.fresh_until
        ):
            with suppress(ShardUnavailable):
                reply = await shard.run(script, self._layout, floor.logged, packed, replica=True)
                if reply[0] == b"ok":
                    return unpack(reply[2])
            self._replicas_rest_until = time.monotonic() + 5
        try:
            reply = await shard.run(script, self._layout, max(floor.logged, floor.seen), packed)
        except ShardUnavailable as error:
            if error.reason == "damaged":
                await shard.reset("report_damage")
            raise
        if reply[0] != b"ok":
            raise ShardUnavailable(reply[0].decode())
        floor.seen = max(floor.seen, reply[1])
        return unpack(reply[2])
