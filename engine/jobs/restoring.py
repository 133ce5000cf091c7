"""Loads a board from the trash into Redis, through the log and beside the other boards' traffic.

It keeps its uid, and so its rows, its archives and its update ids. It gets a new token, since Redis may
still be freeing the old one's keys. Its rows stand still until it is whole, so a rebuild that loads them
meanwhile only does early what the commands do. `router/lua/restoring.lua` has the other half.
"""

import logging
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from boards import teams
from boards.board import Board
from boards.commands import (
    Archive,
    Drop,
    EndRestore,
    Forget,
    Pin,
    RankingName,
    RestoreEntry,
    RestoreFact,
    Settle,
)
from boards.errors import Unavailable
from boards.facts import RESTORED
from boards.layout import Layout
from boards.players import pack_player, player_hash
from engine.core import Core
from engine.jobs.steps import Routed, carry_out, to_all, write_for
from record.store import boards, facts, restoring, trash
from record.store.rankings import StoredRanking
from router.bands import cut_at_pins

log = logging.getLogger(__name__)

_ENTRIES_AT_ONCE = 2000
_RANKINGS_AT_ONCE = 500


class Restore:
    def __init__(self, core: Core, job: int, layout: Layout, board: Board) -> None:
        self._core = core
        self._database = core.database
        self._job = job
        self._layout = layout
        self._board = board

    async def run(self) -> None:
        core, layout, board = self._core, self._layout, self._board
        await write_for(core, self._job, _give_token, board)
        await self._move_facts()
        stored = await self._database.read(restoring.rankings_of, board.uid)
        has_fitted = await self._load(stored)
        await carry_out(core, layout, to_all(layout, [EndRestore(board.token, has_fitted)]))
        # The first to end it decides, which may have been an earlier run of this job.
        if await self._database.read(_is_dropped, board.token, layout):
            log.error("board %d does not fit in Redis, and stays in the trash", board.uid)
            await carry_out(core, layout, to_all(layout, [Drop(board.token)]))
            await write_for(core, self._job, _leave_in_trash, self._job)
        else:
            await self._follow_bans(stored)
            # A rebuild may have loaded its rankings before its pins.
            for number in board.shards(layout.shards):
                await cut_at_pins(core.router.shard(number, layout.shards), board.token)
            await write_for(core, self._job, _reopen, self._job, board, core.clock())

    async def _move_facts(self) -> None:
        board, layout = self._board, self._layout
        old = replace(board, restores=board.restores - 1).token
        held = await self._database.read(facts.of_board, old, layout.shards)
        moved: Routed = [
            (shard, RestoreFact(board.token, name, value)) for shard, name, value in held if name != RESTORED
        ]
        # These jobs may have run while it was dropped.
        later = [Archive(board.token, board.archived_through), Pin(board.token, self._job, board.pin_bounds)]
        await carry_out(self._core, layout, moved + to_all(layout, later))
        await carry_out(self._core, layout, [(shard, Forget(old, name)) for shard, name, _ in held])

    async def _load(self, stored: list[StoredRanking]) -> bool:
        """Returns whether Redis had room."""
        memory = self._core.admission.memory
        # Loading a team's shares moves its sum, which then gets its own time back.
        for sums in (False, True):
            async for commands in self._pages([r for r in stored if (r.segment == teams.SUMS) == sums]):
                try:
                    weight = await memory.admit(commands) if memory.is_limited else 0
                except Unavailable as error:
                    if error.code != "redis_full":
                        raise
                    return False
                try:
                    await carry_out(self._core, self._layout, commands)
                finally:
                    memory.in_flight -= weight
        return True

    async def _pages(self, stored: list[StoredRanking]) -> AsyncIterator[Routed]:
        board, done, after = self._board, 0, b""
        while some := stored[done : done + (1 if after else _RANKINGS_AT_ONCE)]:
            names = {ranking.id: board.ranking(ranking.period, ranking.segment) for ranking in some}
            rows = await self._database.read(restoring.entries, list(names), after, _ENTRIES_AT_ONCE)
            yield [
                (board.shard_of(row.hash, self._layout.shards), _command(names[row.ranking_id], row))
                for row in rows
            ]
            if len(rows) < _ENTRIES_AT_ONCE:
                done, after = done + len(some), b""
            else:
                done, after = done + list(names).index(rows[-1].ranking_id), rows[-1].player

    async def _follow_bans(self, stored: list[StoredRanking]) -> None:
        """From here on, a new ban reaches the board by itself."""
        board, periods = self._board, {r.id: r.period for r in stored if r.segment != teams.SUMS}
        found = await self._database.read(restoring.at_odds_with_bans, list(periods))
        due = {(periods[ranking_id], pack_player(player.decode())) for ranking_id, player in found}
        settles: Routed = [
            (board.shard_of(player_hash(player), self._layout.shards), Settle(board.ranking(period), player))
            for period, player in sorted(due)
        ]
        await carry_out(self._core, self._layout, settles)


def _command(ranking: RankingName, row: Any) -> RestoreEntry:
    value, player = row.order_key[: row.key_split], row.order_key[row.key_split :]
    metadata = row.metadata.encode() if row.metadata else None
    return RestoreEntry(
        ranking, player, row.hash, value, row.hidden, metadata, row.confirmed_at, row.attempts
    )


def _is_dropped(sql: Any, token: str, layout: Layout) -> bool:
    return any(token in facts.dropped_on(sql, shard) for shard in range(layout.shards))


def _give_token(sql: Any, board: Board) -> None:
    boards.update_dropped(sql, board.uid, restores=board.restores)


def _leave_in_trash(sql: Any, job: int) -> None:
    if trashed := trash.awaiting(sql, job):
        trash.update(sql, trashed.board_id, restore_job=None)


def _reopen(sql: Any, job: int, board: Board, now: int) -> None:
    if trashed := trash.awaiting(sql, job):
        restoring.reopen(sql, trashed, board, now)


async def restore(core: Core, job: int, layout: Layout, restores: int) -> None:
    trashed = await core.database.read(trash.awaiting, job)
    if trashed and (board := await core.database.read(boards.by_uid, trashed.board_id)):
        await Restore(core, job, layout, replace(board, restores=restores)).run()
