"""Carries out committed intents, one at a time and in order. Every step may be repeated."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from itertools import takewhile
from typing import Any

from app.service.core import Service
from boards import commands
from boards.commands import Command
from boards.layout import Layout
from boards.players import pack_player, player_hash
from record.store import archiving, boards, holdings, installation, jobs, rankings, resharding
from record.store.holdings import Holding
from record.store.rankings import State

_BANS_AT_ONCE = 200


class _Overtaken(Exception):
    """This process stalled, and a peer has finished the job. Going on could undo a later one."""


async def log_commands(service: Service, layout: Layout, routed: list[tuple[int, Command]]) -> None:
    for start in range(0, len(routed), 1000):
        await service.writer.submit(layout, routed[start : start + 1000])


class Job:
    def __init__(self, service: Service, job: int, layout: Layout) -> None:
        self._service = service
        self._database = service.database
        self._id = job
        self._layout = layout

    async def _check_pending(self) -> None:
        if not await self._database.read(jobs.is_pending, self._id):
            raise _Overtaken

    async def _write(self, change: Callable[..., Any], *arguments: Any) -> None:
        def guarded(sql: Any) -> None:
            if not jobs.hold(sql, self._id):
                raise _Overtaken
            change(sql, *arguments)

        await self._database.write(guarded)

    async def _carry_out(self, routed: list[tuple[int, Command]]) -> None:
        """Logs commands, and returns when their effects are in Redis and in the record."""
        if routed:
            # The log cannot be fenced, so a freeze right after this check can still repeat a removal.
            await self._check_pending()
            await log_commands(self._service, self._layout, routed)
            await self._service.persisted(self._layout, {shard for shard, _ in routed})

    async def _broadcast(self, *each: Command) -> None:
        await self._carry_out([(shard, command) for command in each for shard in range(self._layout.shards)])

    def _for_each(
        self, held: Iterable[Holding], kind: int, player: bytes, *more: Any
    ) -> list[tuple[int, Command]]:
        return [
            (
                board.shard_of(player, self._layout.shards),
                (kind, board.ranking(r.period, r.segment), player, *more),
            )
            for board, r, _, _ in held
        ]

    async def drop(self, uid: int, token: str) -> None:
        await self._broadcast((commands.DROP, token))
        await self._write(rankings.mark_dropped, uid)

    async def pin(self, uid: int) -> None:
        board = await self._database.read(boards.by_uid, uid)
        if not board:
            return
        await self._broadcast((commands.PIN, board.token, self._id, board.pin_bounds))
        for number in board.shards(self._layout.shards):
            shard = self._service.router.shard(number, self._layout.shards)
            for name in await shard.rankings_of(board.token):
                await shard.upkeep("pin", name)
                await shard.upkeep("note_changed", name)

    async def bans(self, decisions: list[tuple[int, str, bool]]) -> None:
        """Takes a run of (job, player, banned) together: each wait for the persister can take seconds."""
        # Once a ban is in the record, no new entry can appear, so the lists that follow are complete.
        await self._broadcast(*((commands.BAN, pack_player(p), job, banned) for job, p, banned in decisions))
        outcome = {player: banned for _, player, banned in decisions}
        matches = []
        for player in outcome:
            held = await self._database.read(holdings.in_redis, player)
            matches += self._for_each(held, commands.MATCH_BAN, pack_player(player))
        await self._carry_out(matches)
        for player, banned in outcome.items():
            if archived := await self._database.read(holdings.in_archive, player):
                await self._write(holdings.hide_in_archives, player, archived, banned)

    async def remove(self, player: str, uid: int, period: int, segment: str | None) -> None:
        await self._remove(player, (uid, period), segment)

    async def erase(self, player: str) -> None:
        packed = pack_player(player)
        home = self._layout.profile_shard(player_hash(packed))
        await self._carry_out([(home, (commands.PROFILE, packed, False))])
        await self._remove(player, None, None)
        await self._write(holdings.erase_leftovers, player)

    async def _remove(self, player: str, scope: tuple[int, int] | None, segment: str | None) -> None:
        async def find(where: Callable[..., list[Holding]]) -> list[Holding]:
            held = await self._database.read(where, player, scope)
            return [holding for holding in held if segment in (None, holding.ranking.segment)]

        await self._service.persisted(self._layout)
        removals = self._for_each(
            await find(holdings.in_redis), commands.REMOVE, pack_player(player), False, True
        )
        await self._carry_out(removals)
        await self._write(holdings.remove_from_archives, player, await find(holdings.in_archive))

    async def archive(self, due: list[tuple[int, str, int]]) -> None:
        """Hands copied periods over to the archive. As a job, it cannot overlap a ban or a removal."""
        final, frees = [], []
        for uid, token, through in due:
            copies = await self._database.read(rankings.to_archive, uid, through)
            if any(ranking.state == State.LIVE for ranking in copies):
                continue
            for ranking in (ranking for ranking in copies if ranking.state == State.COPIED):
                hidden, removed = await self._database.read(archiving.changes_since_copy, ranking)
                await self._write(archiving.make_final, ranking, hidden, removed)
            final += copies
            frees.append((commands.ARCHIVE, token, through))
            await self._write(boards.finish_archiving, uid, through)
        await self._broadcast(*frees)
        await self._write(lambda sql: [rankings.move_on(sql, r, State.FINAL, State.FREED) for r in final])

    async def reshard(self, version: int, old_count: int, count: int, spread: tuple[int, int] | None) -> None:
        if self._layout.version < version:
            await self._service.catalog.settled()
            await self._broadcast((commands.FENCE, version))
            await self._write(resharding.switch, version, count, spread)
        # With another count the shards have other keys, so no rebuild will clear the old ones.
        for number in range(old_count if count != old_count else 0):
            await self._check_pending()  # A later reshard may have put these keys back in use.
            await self._service.router.shard(number, old_count).wipe(None)


async def run_first(service: Service, layout_lock: asyncio.Lock) -> bool:
    """Returns whether there was a job. A reshard holds `layout_lock`."""
    pending = await service.database.read(jobs.oldest, _BANS_AT_ONCE)
    if not pending:
        return False
    last, kind, arguments = pending[0]
    job = Job(service, last, (await service.database.read(installation.get)).layout)
    with suppress(_Overtaken):
        if kind == "ban":
            bans = [
                (number, player, banned)
                for number, _, (player, banned) in takewhile(lambda j: j[1] == "ban", pending)
            ]
            last = bans[-1][0]
            await job.bans(bans)
        else:
            async with layout_lock if kind == "reshard" else nullcontext():
                await getattr(job, kind)(*arguments)
        await service.database.write(jobs.finish_through, last)
    return True
