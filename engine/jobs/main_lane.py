"""The main lane of jobs: one at a time and in order, though undos give way. Any step may be repeated."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from itertools import takewhile
from typing import Any

from boards import teams
from boards.board import Board
from boards.commands import Archive, Command, Correct, Drop, Fence, Forget, Pin, Remove
from boards.history import Undo
from boards.layout import Layout
from boards.players import pack_player, player_hash
from engine.core import Core
from engine.jobs import erasures, restoring
from engine.jobs.steps import Overtaken, carry_out, to_all, write_for
from engine.jobs.undoing import Undoing
from record.store import (
    archiving,
    boards,
    facts,
    holdings,
    installation,
    jobs,
    rankings,
    resharding,
    team_sums,
)
from record.store.history import upkeep
from record.store.jobs import Lane
from record.store.pieces import in_pieces
from record.store.rankings import State
from router.bands import cut_at_pins

_ERASURES_AT_ONCE = 1000
# Each board's uid and token, and the last of its periods to archive.
Due = list[tuple[int, str, int]]


class Job:
    def __init__(self, core: Core, job: int, layout: Layout) -> None:
        self._core = core
        self._database = core.database
        self._id = job
        self._layout = layout

    async def _write(self, change: Callable[..., Any], *arguments: Any) -> None:
        await write_for(self._core, self._id, change, *arguments)

    async def _broadcast(self, *commands: Command) -> None:
        await carry_out(self._core, self._layout, to_all(self._layout, commands))

    async def trash(self, token: str) -> None:
        await self._broadcast(Drop(token))

    async def restore(self, restores: int) -> None:
        await restoring.restore(self._core, self._id, self._layout, restores)

    async def drop(self, uid: int, token: str) -> None:
        """For good: at once, or from the trash."""
        await self._broadcast(Drop(token))
        left = await self._database.read(facts.of_board, token, self._layout.shards)
        await carry_out(self._core, self._layout, [(shard, Forget(token, name)) for shard, name, _ in left])
        while some := await self._database.read(rankings.to_drop, uid):
            await self._write(rankings.mark_dropped, some)
        while await self._database.write(upkeep.discard, uid):
            pass
        await self._write(rankings.forget_board_if_bare, uid)

    async def pin(self, uid: int) -> None:
        board = await self._database.read(boards.by_uid, uid)
        if not board:
            return
        await self._broadcast(Pin(board.token, self._id, board.pin_bounds))
        for number in board.shards(self._layout.shards):
            await cut_at_pins(self._core.router.shard(number, self._layout.shards), board.token)

    async def remove(
        self, player: str, uid: int, period: int, segment: str | None, team: str | None = None, key: str = ""
    ) -> None:
        segment = teams.shares_of(team) if team else segment
        board, packed = await self._database.read(boards.by_uid, uid), pack_player(player)
        if not board:
            return
        name = board.ranking(period, segment)
        await self._amend(board, Remove(name, packed, segment is None, True, self._id, board.signature(key)))
        archived = await self._database.read(holdings.in_archive, [player])
        await self._write(holdings.remove_from_archives, holdings.within(archived, uid, period, segment))

    async def correct(self, uid: int, period: int, packed: bytes, score: bytes, key: str) -> None:
        if board := await self._database.read(boards.by_uid, uid):
            await self._amend(
                board, Correct(board.ranking(period), packed, score, True, self._id, board.signature(key))
            )

    async def _amend(self, board: Board, command: Remove | Correct) -> None:
        home = board.shard_of(player_hash(command.player), self._layout.shards)
        await carry_out(self._core, self._layout, [(home, command)])

    async def archive(self, due: Due) -> None:
        """Hands copied periods over to the archive. In this lane, it cannot overlap a removal."""
        ready, copies = await self._database.read(_fully_copied, due)
        for some in in_pieces(copies):
            # In this order: a ban either finds the archive, or has hidden its entry before this looks.
            await self._write(rankings.move_on, some, State.COPIED, State.FINAL)
            hidden, removed = await self._database.read(archiving.changes_since_copy, some)
            for entries in in_pieces(hidden):
                await self._write(archiving.follow_bans, entries)
            for entries in in_pieces(removed):
                await self._write(archiving.remove_all, entries)
        for some in in_pieces(copies):
            await self._write(team_sums.follow_by_id, some)
        await self._write(_finish_archiving, ready)
        await self._broadcast(*(Archive(token, through) for _, token, through in ready))
        for some in in_pieces(copies):
            await self._write(rankings.move_on, some, State.FINAL, State.FREED)

    async def reshard(self, version: int, old_count: int, count: int, spread: tuple[int, int] | None) -> None:
        if self._layout.version < version:
            await self._core.catalog.settled()
            await self._broadcast(Fence(version))
            await self._write(resharding.switch, version, count, spread)
        # With another count the shards have other keys, so no rebuild will clear the old ones.
        for number in range(old_count if count != old_count else 0):
            if not await self._database.read(jobs.is_in_hand, self._id):
                raise Overtaken  # A later reshard may have put these keys back in use.
            await self._core.router.shard(number, old_count).wipe(None)


def _fully_copied(sql: Any, due: Due) -> tuple[Due, list[int]]:
    """The boards that have nothing left to copy, and the ids of their copies."""
    ready, copies = [], []
    owners = boards.by_uids(sql, (uid for uid, _, _ in due))
    for uid, token, through in due:
        if not rankings.to_archive(sql, uid, through, State.LIVE):
            # A restore since the copy has changed the token.
            ready.append((uid, owners[uid].token if uid in owners else token, through))
            copies += rankings.to_archive(sql, uid, through, State.COPIED, State.FINAL)
    return ready, sorted(copies)


def _finish_archiving(sql: Any, ready: Due) -> None:
    for uid, _, through in ready:
        boards.finish_archiving(sql, uid, through)


async def run_first(core: Core, layout_lock: asyncio.Lock) -> bool:
    """Returns whether there was a job. A reshard holds `layout_lock`."""
    pending = await core.database.read(jobs.oldest, Lane.MAIN, _ERASURES_AT_ONCE)
    if not pending:
        return False
    in_order = [job for job in pending if job.kind != "undo"]
    # Of the undos, those of one player go first.
    first = in_order[0] if in_order else min(pending, key=lambda job: Undo(*job.arguments).player is None)
    layout = (await core.database.read(installation.get)).layout
    with suppress(Overtaken):
        if first.kind == "erase":
            await erasures.erase(core, layout, list(takewhile(lambda job: job.kind == "erase", in_order)))
        elif first.kind == "undo":
            if await Undoing(core, first.id, layout, Undo(*first.arguments)).step():
                await core.database.write(jobs.finish, Lane.MAIN, [first])
        else:
            async with layout_lock if first.kind == "reshard" else nullcontext():
                await getattr(Job(core, first.id, layout), first.kind)(*first.arguments)
            await core.database.write(jobs.finish, Lane.MAIN, [first])
    return True
