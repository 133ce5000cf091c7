"""Carries out bans, in two passes, so that a ban holds at once whatever the second is waiting for."""

from typing import Any

from boards.commands import Ban
from boards.layout import Layout
from boards.players import pack_player
from engine.core import Core
from engine.jobs.steps import Routed, carry_out, log_commands, settle, to_all
from record.store import archiving, bans, holdings, installation, jobs, team_sums
from record.store.holdings import Holding
from record.store.jobs import Job, Lane

_AT_ONCE = 500


class BanLane:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._database = core.database
        # The last job that the first pass has logged, under each layout: a reshard can void what it logged.
        self._announced: dict[Layout, int] = {}

    async def lift_expired(self) -> bool:
        now = self._core.clock()
        if due := self._core.timekeeper.is_sure and bool(await self._database.read(bans.expired, now)):
            await self._database.write(bans.lift_expired, now)
        return due

    async def announce(self) -> bool:
        """The first pass: refuses the players' updates, and hides the entries that the record knows of."""
        layout, due = await self._database.read(self._next, False)
        if due:
            decisions = (Ban(pack_player(job.arguments[0]), job.id, job.arguments[1]) for job in due)
            await log_commands(
                self._core, layout, to_all(layout, decisions) + await self._settle(layout, due)
            )
            await self._follow_in_archives(due)
            self._announced = {layout: due[-1].id}
        return bool(due)

    async def complete(self) -> bool:
        """The second: once a ban is in the record, no new entry can appear, so the record knows them all."""
        layout, due = await self._database.read(self._next, True)
        if due:
            await self._core.persisted(layout)
            await carry_out(self._core, layout, await self._settle(layout, due))
            held = await self._follow_in_archives(due)
            for shares in team_sums.by_period(holding.ranking for holding in held):
                await self._database.write(team_sums.follow, shares)
            await self._database.write(_finish, layout, due)
        return bool(due)

    def _next(self, sql: Any, announced: bool) -> tuple[Layout, list[Job]]:
        known = installation.get(sql)
        last = self._announced.get(known.layout, 0)
        due = [] if known.resharding else jobs.oldest(sql, Lane.BANS, _AT_ONCE, 0 if announced else last)
        return known.layout, [job for job in due if not announced or job.id <= last]

    async def _settle(self, layout: Layout, due: list[Job]) -> Routed:
        return settle(layout, await self._database.read(holdings.in_redis, _players(due)))

    async def _follow_in_archives(self, due: list[Job]) -> list[Holding]:
        if held := await self._database.read(holdings.in_archive, _players(due)):
            await self._database.write(
                archiving.follow_bans, [(h.ranking.id, h.player.encode()) for h in held]
            )
        return held


def _players(due: list[Job]) -> set[str]:
    return {job.arguments[0] for job in due}


def _finish(sql: Any, layout: Layout, done: list[Job]) -> None:
    known = installation.lock(sql)
    if known.layout == layout and not known.resharding:
        jobs.finish(sql, Lane.BANS, done)
