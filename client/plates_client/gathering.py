"""Sends concurrent submits together, and gives each its own answer.

A player always takes the same lane, and a lane has one request under way, so a player's submits keep
their order through retries. Whatever arrives during one request goes in the next.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

from msgspec import Raw, Struct
from msgspec.structs import replace

from plates_client.errors import PlatesError, Unavailable
from plates_client.exchange import Request, about, encode
from plates_client.game_calls import Results, refused
from plates_client.models import Result, Update

_LANES = 4
_MAX_UPDATES = 1000
_MAX_BYTES = 1_000_000
MAX_WAITING = 200_000


class _Submit(Struct):
    update: Update
    json: bytes
    previous: bool
    deadline: float
    answer: asyncio.Future[Result]


class Gatherer:
    def __init__(
        self, send: Callable[[Request[Results], float], Awaitable[Results]], retry_for: float
    ) -> None:
        self._send = send
        self._retry_for = retry_for
        self._lanes: list[deque[_Submit]] = [deque() for _ in range(_LANES)]
        self._senders: dict[int, asyncio.Task[None]] = {}
        self._waiting = 0

    def submit(self, update: Update, previous: bool) -> asyncio.Future[Result]:
        if self._waiting >= MAX_WAITING:
            error = Unavailable(
                None, "overloaded", f"{MAX_WAITING} submits are waiting; this one was not sent"
            )
            raise about(error, [update], True)
        loop, lane = asyncio.get_running_loop(), hash(str(update.player)) % _LANES
        deadline = time.monotonic() + self._retry_for
        submit = _Submit(update, encode(update), previous, deadline, loop.create_future())
        self._lanes[lane].append(submit)
        self._waiting += 1
        if lane not in self._senders:
            self._senders[lane] = loop.create_task(self._empty(lane))
        return submit.answer

    async def drain(self) -> None:
        # Submits in tasks that have yet to start join first.
        await asyncio.sleep(0)
        while self._senders:
            await asyncio.wait(self._senders.values())

    async def _empty(self, lane: int) -> None:
        try:
            while batch := self._take(self._lanes[lane]):
                await self._settle(batch)
        finally:
            del self._senders[lane]

    def _take(self, line: deque[_Submit]) -> list[_Submit]:
        batch: list[_Submit] = []
        size = 0
        while line and len(batch) < _MAX_UPDATES and (not batch or size + len(line[0].json) <= _MAX_BYTES):
            submit = line.popleft()
            self._waiting -= 1
            if not submit.answer.cancelled():
                batch.append(submit)
                size += len(submit.json)
        return batch

    async def _settle(self, batch: list[_Submit]) -> None:
        previous = any(submit.previous for submit in batch)
        body = {"updates": [Raw(submit.json) for submit in batch]}
        request = Request[Results]("POST", "/v1/scores", Results, body, {"ranks": True, "previous": previous})
        try:
            answer = await self._send(request, batch[-1].deadline - time.monotonic())
            pairs = list(zip(batch, answer.of(len(batch)), strict=True))
        except Exception as error:
            if parts := _parts(batch, error):
                for part in parts:
                    await self._settle(part)
            else:
                for submit in batch:
                    own = about(error, [submit.update], True) if isinstance(error, PlatesError) else error
                    _answer(submit, own)
            return
        for submit, result in pairs:
            if previous and not submit.previous:
                result = replace(result, previous_score=None, previous_rank=None)
            _answer(submit, refused(result) or result)


def _parts(batch: list[_Submit], error: Exception) -> list[list[_Submit]] | None:
    """One bad update fails its whole request, of which nothing is applied. Smaller ones find it."""
    status = error.status if isinstance(error, PlatesError) else None
    if status in (400, 413) and (half := len(batch) // 2):
        return [batch[:half], batch[half:]]
    if status in (403, 404):
        by_board: dict[str, list[_Submit]] = {}
        for submit in batch:
            by_board.setdefault(submit.update.board, []).append(submit)
        if len(by_board) > 1:
            return list(by_board.values())
    return None


def _answer(submit: _Submit, outcome: Result | Exception) -> None:
    if submit.answer.cancelled():
        return
    if isinstance(outcome, Exception):
        submit.answer.set_exception(outcome)
    else:
        submit.answer.set_result(outcome)
