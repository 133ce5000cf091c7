"""Stores leagues' divisions before their periods leave Redis, and takes them back when periods reopen."""

import asyncio
import time
from math import inf

from boards.board import Board
from boards.commands import Command, Forget, RevertDivisions, StoreDivisions
from boards.errors import Unavailable
from boards.layout import Layout
from boards.leagues import DIVISIONS_PERIOD
from boards.outcomes import FIRST_REFUSAL
from engine.core import PATIENCE_SECONDS, Core
from engine.jobs.steps import log_commands
from record.store import installation, rankings, seats

# After each step, so that this takes a small share of Redis.
_MAX_REST_SECONDS = 0.05


async def store_through(core: Core, board: Board, through: int) -> None:
    """Oldest period first, since only those whose division differs from the stored one are written."""
    layout, period = (await core.database.read(installation.get)).layout, board.archived_through
    while True:
        following = await core.database.read(rankings.first_period_from, board.uid, period + 1)
        if following is None or following > through:
            return
        period = following
        start: bytes | None = b""
        while start is not None:
            start = await _step(
                core, layout, board, StoreDivisions(board.ranking(period), start), PATIENCE_SECONDS
            )


async def forget_seats(core: Core, board: Board) -> None:
    """Those of the periods that have been archived."""
    layout = (await core.database.read(installation.get)).layout
    counts = await core.database.read(seats.archived, board.uid, layout.shards)
    await log_commands(core, layout, [(shard, Forget(board.token, name)) for shard, name in counts])


async def revert_after(core: Core, layout: Layout, board: Board, period: int) -> None:
    while await _step(core, layout, board, RevertDivisions(board.ranking(DIVISIONS_PERIOD), period), inf):
        pass


async def _step(core: Core, layout: Layout, board: Board, command: Command, patience: float) -> bytes | None:
    """Returns the reply's value. A step may be repeated, so one whose reply is missed is sent again."""
    started, (home,) = time.monotonic(), board.shards(layout.shards)
    while (replies := await core.writer.submit(layout, [(home, command)])) is None:
        if await core.persisted(layout, {home}, patience):
            break
    if replies is None or replies[0].outcome >= FIRST_REFUSAL:
        raise Unavailable(f'the divisions of board "{board.name}" wait for its shard')
    await asyncio.sleep(min(2 * (time.monotonic() - started), _MAX_REST_SECONDS))
    return replies[0].value or None
