"""The way back from a wrong time that was believed: reopens periods, and sets the shards' clocks back.

It must not run beside a job, a seal or the archiver. After a crash it starts over.
"""

import asyncio
from typing import Any

from boards.access import SESSION_SECONDS
from boards.board import NO_PERIOD, Board
from boards.commands import Reopen, Rewind
from boards.layout import Layout
from boards.times import SECOND
from engine.core import Core
from engine.jobs.steps import log_commands, to_all
from engine.seasons import divisions
from record.store import boards, installation, rankings, rewinding, seats, shards, switches
from record.store.history import upkeep
from record.store.tables import scores

_POLL_SECONDS = 0.1
# A board, and the start of the last period that has really ended.
Reopening = tuple[Board, int]


def sealed_early(sql: Any, now: int) -> list[Reopening]:
    """The boards whose current period is sealed."""
    return [(board, through) for board, through in _running(sql, now) if board.sealed_through > through]


def _running(sql: Any, now: int) -> list[Reopening]:
    current = ((board, board.calendar.at(now)) for board in boards.listed(sql) if board.has_periods)
    return [
        (board, NO_PERIOD if board.calendar.is_first(period) else board.calendar.before(period).start)
        for board, period in current
        if now < period.end * SECOND
    ]


async def rewind(core: Core) -> None:
    database = core.database
    known = await database.read(installation.get)
    if known.resharding:
        return
    layout = known.layout
    await core.persisted(layout)
    early = await database.read(sealed_early, core.clock())
    await _leave_archive(core, layout, early)
    # A league's own updates seal its periods too, before the record's `sealed_through` tells of it.
    leagues = [each for each in await database.read(_running, core.clock()) if each[0].groups]
    for board, through in leagues:
        await divisions.revert_after(core, layout, board, through)
    reopenings = [Reopen(board.token, through) for board, through in early + leagues]
    await log_commands(core, layout, to_all(layout, [*reopenings, Rewind(core.clock() // SECOND)]))
    await core.persisted(layout)
    # A history is in the order of its times, so one with wrong times cannot be replayed.
    for uid in await database.read(upkeep.ahead_of, core.clock() + SECOND):
        while await database.write(upkeep.discard, uid, core.clock()):
            pass
    await database.write(_finish, early, core.clock(), core.id_window)


async def _leave_archive(core: Core, layout: Layout, early: list[Reopening]) -> None:
    database = core.database
    archived = []
    for board, through in early:
        if board.archived_through > through:
            copied = await database.read(rewinding.copied_after, board.uid, through)
            copied = [ranking for ranking in copied if ranking.period <= board.archived_through]
            for ranking in copied:
                await _copy_back(core, ranking.id)
                if board.groups:
                    await database.write(seats.count_again, board, board.groups, ranking)
            archived.append((board, through, copied))

    def hand_to_redis(sql: Any) -> None:
        for each in archived:
            rewinding.unarchive(sql, *each)
        rewinding.reload_redis(sql)

    if archived:
        await database.write(hand_to_redis)
    # The archive answers reads until every worker and every shard knows better.
    await core.catalog.settled()
    await _reloaded(core, layout)
    for board, through in early:
        for ranking in await database.read(rewinding.copied_after, board.uid, through):
            while await database.write(rewinding.discard_copy, ranking):
                pass


async def _copy_back(core: Core, ranking_id: int) -> None:
    # Rows that were not swept yet know nothing of later bans and removals.
    while await core.database.write(rankings.delete_some, scores, [ranking_id]):
        pass
    after: int | None = 0
    while after is not None:
        after = await core.database.write(rewinding.copy_back, ranking_id, after)


async def _reloaded(core: Core, layout: Layout) -> None:
    for record in (await core.database.read(shards.get_all))[: layout.shards]:
        while (await core.router.shard(record.shard, layout.shards).state()).epoch < record.epoch:
            await asyncio.sleep(_POLL_SECONDS)


def _finish(sql: Any, early: list[Reopening], now: int, id_window: int) -> None:
    # Redis takes the ids' shorter lives from the record.
    rewinding.reload_redis(sql)
    for board, through in early:
        rewinding.reopen(sql, board, through, now)
    rewinding.shorten_lifetimes(sql, now + (id_window + 1) * SECOND, now + SESSION_SECONDS * SECOND)
    switches.turn(sql, "rewind", False)
