"""Erases players, many at a time, and then the copies that the stream, the log and the files still hold."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

from boards.commands import BeginErasure, EndErasure
from boards.errors import Unavailable
from boards.layout import Layout
from boards.players import pack_player
from engine.core import Core
from engine.histories import erase_players
from engine.jobs.steps import carry_out, log_commands, settle, to_all, write_for
from record.store import audit, bans, holdings, installation, jobs, shards
from record.store.jobs import Job, Lane
from router.cohorts import Cohorts

_SCRUBS_AT_ONCE = 10_000
# Time for workers to fetch their replies, and for replicas to catch up, before these are trimmed.
_SCRUB_DELAY_SECONDS = 0.3
_beginnings: Cohorts[str, int] = Cohorts()


async def begin(core: Core, player: str) -> int:
    """Returns the job. The erasure takes effect now, and spares what the player gains while the job waits."""
    return await _beginnings.join(id(core), player, partial(_begin_all, core))


async def _begin_all(core: Core, players: list[str]) -> list[int]:
    """In one transaction, so that a ban or a revoked key does not queue behind each of them."""
    added, known = await core.database.write(lambda sql: (_commit(sql, players), installation.get(sql)))
    if not known.resharding:
        commands = map(BeginErasure, map(pack_player, players), added)
        with suppress(Unavailable):
            await log_commands(core, known.layout, to_all(known.layout, commands))
    return added


def _commit(sql: Any, players: list[str]) -> list[int]:
    added, ids = [jobs.add(sql, "erase", player) for player in players], [p.encode() for p in players]
    # A ban outlasts an erasure, or a cheat could shed it.
    bans.forget_reasons(sql, ids)
    audit.blank(sql, ids)
    return added


async def erase(core: Core, layout: Layout, due: list[Job]) -> None:
    players = {job.id: job.arguments[0] for job in due}
    packed = {job: pack_player(player) for job, player in players.items()}
    await carry_out(core, layout, to_all(layout, (BeginErasure(p, job) for job, p in packed.items())))
    held = await core.database.read(holdings.everywhere, players.values())
    counts = Counter(holding.player for holding in held)
    await core.database.write(jobs.note_erased, {job: counts[player] for job, player in players.items()})
    settles = settle(layout, await core.database.read(holdings.in_redis, players.values()))
    await carry_out(core, layout, settles + to_all(layout, (EndErasure(p, job) for job, p in packed.items())))

    await erase_players(core, set(packed.values()))

    def leave_the_record(sql: Any) -> None:
        holdings.erase_outside_redis(sql, players.values())
        jobs.turn_into_scrubs(sql, due)

    await write_for(core, due[0].id, leave_the_record)


async def scrub(core: Core) -> bool:
    """Returns whether there was anything to do."""
    due, known, records = await core.database.read(
        lambda sql: (
            jobs.oldest(sql, Lane.SCRUBS, _SCRUBS_AT_ONCE),
            installation.get(sql),
            shards.get_all(sql),
        )
    )
    if not due:
        return False
    await asyncio.sleep(_SCRUB_DELAY_SECONDS)
    for record in records[: known.layout.shards]:
        await core.router.shard(record.shard, known.layout.shards).upkeep("trim_results", record.checkpoint)
        await core.log.trim(record.shard, record.checkpoint)
    if not (await core.log.scrub() and await asyncio.to_thread(core.database.scrub)):
        raise Unavailable("a long read keeps the write-ahead file in use")
    await core.database.write(jobs.finish, Lane.SCRUBS, due)
    return True
