"""Copies old periods to the archive, and sweeps the rows that nothing reads any more."""

import asyncio
import time
from threading import Event

from engine.core import Core
from engine.seasons import divisions
from record.store import archiving, boards, jobs, rankings
from record.store.history import undoing
from record.store.rankings import State

_BOARDS_A_ROUND = 100


async def archive_due(core: Core) -> bool:
    """Returns whether there was anything to do."""
    database = core.database
    due = await database.read(boards.due_to_archive, _BOARDS_A_ROUND)
    if due:
        waiting = await database.read(undoing.under_repair)
        due = [(board, through) for board, through in due if board.uid not in waiting]
    if not due:
        return False
    stop = Event()
    try:
        live = await database.read(
            lambda sql: [
                each
                for board, through in due
                for each in rankings.to_archive(sql, board.uid, through, State.LIVE)
            ]
        )
        await asyncio.to_thread(archiving.copy, database, live, stop)
    finally:
        stop.set()
    leagues = [(board, through) for board, through in due if board.groups]
    for board, through in leagues:
        await divisions.store_through(core, board, through)
    job = await database.write(
        jobs.add, "archive", [(board.uid, board.token, through) for board, through in due]
    )
    await core.finished(job, None)
    for board, _ in leagues:
        await divisions.forget_seats(core, board)
    return True


async def sweep(core: Core) -> bool:
    """Returns whether there was anything to do."""
    stale = await core.database.read(rankings.to_sweep)
    more = bool(stale)
    while more:
        started = time.monotonic()
        more = await core.database.write(rankings.sweep, stale)
        await asyncio.sleep(min(time.monotonic() - started, 0.05))
    await core.database.give_back_space()
    return bool(stale)
