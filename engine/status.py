"""How the shards stand, and whether the service is ready."""

import asyncio
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from typing import Any, Literal

import msgspec
from msgspec import Struct

from boards.commands import Command, unpack
from boards.errors import Unavailable
from boards.layout import Layout
from boards.times import SECOND, to_datetime
from engine.catalog import paused_for_reshard
from engine.core import Core
from engine.timekeeper import span
from record.store import event_partitions, installation, jobs, switches, webhooks
from record.store.history import reading
from record.store.shards import ShardRecord
from router.cohorts import Cohorts

VERSION = version("plates")
ShardCondition = Literal["ready", "rebuilding", "empty", "damaged", "halted", "away"]
# Without these, writes, bans or seals pile up. The service does its job without the other roles.
_VITAL_ROLES = {"follower", "persister", "jobs"}
# Hosts' clocks differ a little, and a shard's is that of the fastest.
_USUAL_LEAD = 10 * SECOND
_UNREADABLE = {
    "ready": "is catching up with the log",
    "rebuilding": "is being rebuilt from the record",
    "empty": "is empty in Redis, and waits for a rebuild",
    "damaged": "is damaged in Redis, and waits for a rebuild",
    "halted": "is halted; /v1/status says what to do",
    "away": "cannot be reached in Redis",
}
_probes: Cohorts[None, None] = Cohorts()


class Notice(Struct):
    code: str
    detail: str


class RebuildProgress(Struct):
    loaded: int
    total: int


class ShardStatus(Struct):
    shard: int
    state: ShardCondition
    detail: str | None
    epoch: int
    head: int
    checkpoint: int
    persister_lag: int
    position: int = 0
    follower_lag: int = 0
    persister_lag_seconds: float = 0.0
    moves: int = 0
    splits: int = 0
    rebuilds: int = 0
    band_skew: float = 1.0
    rebuild: RebuildProgress | None = None


class RedisMemory(Struct):
    """Of the fullest node."""

    used_memory: int
    max_memory: int


class EventStatus(Struct):
    """Of the Kafka input. `lag` is null while Kafka does not say."""

    lag: int | None
    expired: int
    truncations: int


class HistoryStatus(Struct):
    bytes: int
    # When the oldest update that is kept was received.
    oldest: datetime | None
    # Every board's history is whole from here on. Null if all are whole from their start.
    whole_since: datetime | None


class Status(Struct):
    ready: bool
    version: str
    log: str
    resharding: bool
    jobs: int
    redis: RedisMemory | None
    shards: list[ShardStatus]
    time: datetime
    # Why it is not ready, and what else needs an operator.
    problems: list[Notice]
    warnings: list[Notice]
    unattended_roles: list[str]
    events: EventStatus | None = None
    history: HistoryStatus | None = None


async def status(core: Core) -> Status:
    found = await _without_events(core)
    size, oldest, lost = await core.database.read(reading.extent)
    found.history = HistoryStatus(
        size, to_datetime(oldest) if oldest else None, to_datetime(lost + 1) if lost else None
    )
    if core.event_lag:
        found.events = EventStatus(
            await core.event_lag.measure(), *await core.database.read(event_partitions.losses)
        )
    return found


async def _without_events(core: Core) -> Status:
    (known, pending, warnings), attended = await asyncio.gather(
        core.database.read(lambda sql: (installation.get(sql), jobs.count(sql), _switched_on(sql))),
        core.admission.attended_roles(),
    )
    layout = known.layout
    records, memories = await asyncio.gather(core.admission.poll_record(), core.admission.memory.look())
    heads = await core.log.heads(layout.shards)
    # What a read would demand, taken before the positions: under traffic both keep rising.
    floors = [core.router.floors[shard] for shard in range(layout.shards)]
    lowest = [max(floor.logged, floor.seen) for floor in floors]
    statuses = await asyncio.gather(
        *(_shard(core, layout, *pair) for pair in zip(records, heads, strict=False))
    )
    fullest = max(memories, key=lambda memory: memory.used / (memory.limit or 2**60), default=None)
    redis = fullest and RedisMemory(fullest.used, fullest.limit)
    problems = [Notice(error.code, error.detail) for error in [_write_problem(core)] if error]
    if known.resharding and not problems:
        problems.append(Notice("resharding", paused_for_reshard().detail))
    problems += [
        Notice("shard_unreadable", f"shard {s.shard} {_UNREADABLE[s.state]}")
        for s in statuses
        if s.state != "ready" or s.position < lowest[s.shard]
    ]
    if unattended := [role for role in core.roles if role not in attended]:
        notice = Notice(
            "roles_unattended", f"nobody runs these roles: {', '.join(unattended)}; start `plates work`"
        )
        (problems if _VITAL_ROLES.intersection(unattended) else warnings).append(notice)
    warnings += _clock_warnings(core, records)
    facts = (VERSION, core.log.kind, known.resharding, pending, redis, statuses)
    return Status(not problems, *facts, to_datetime(core.clock()), problems, warnings, unattended)


def _switched_on(sql: Any) -> list[Notice]:
    notices = []
    if switches.is_on(sql, "hold_webhooks"):
        detail = (
            "webhooks are held, as after a restore "
            f"(boards with events waiting: {webhooks.count_waiting(sql)}). "
            "If this is the service that should send them, run `plates webhooks resume`"
        )
        notices.append(Notice("webhooks_held", detail))
    if switches.is_on(sql, "rewind"):
        notices.append(Notice("rewinding", "`plates clock rewind` is under way"))
    return notices


def clock_lead(core: Core, records: list[ShardRecord]) -> int:
    """How far in the future the shards have been written to, if they have."""
    in_use = records[: core.catalog.installation.layout.shards]
    lead = max(record.clock for record in in_use) - core.clock()
    return lead if lead > _USUAL_LEAD else 0


def _clock_warnings(core: Core, records: list[ShardRecord]) -> list[Notice]:
    notices = [Notice("clock_in_doubt", doubt) for doubt in core.timekeeper.doubts]
    if lead := clock_lead(core, records):
        detail = (
            f"the data was written by a clock {span(lead)} ahead of this one, "
            "so periods may be sealed early. If the time is right now, run `plates clock rewind`"
        )
        notices.append(Notice("clock_was_ahead", detail))
    return notices


async def _shard(core: Core, layout: Layout, record: ShardRecord, head: int) -> ShardStatus:
    lag = max(head - record.checkpoint, 0)
    status = ShardStatus(record.shard, "away", record.halted, record.epoch, head, record.checkpoint, lag)
    status.rebuilds = record.epoch
    status.detail = record.halted or core.admission.memory.problem(record.shard)
    redis = core.router.shard(record.shard, layout.shards)
    with suppress(Unavailable):
        state = await redis.state()
        due = state.condition == "foreign" or (state.condition == "ready" and state.epoch != record.epoch)
        status.state = "rebuilding" if due else msgspec.convert(state.condition, ShardCondition)
        status.position, status.follower_lag = state.position, max(head - state.position, 0)
        status.moves, status.splits, status.band_skew = state.moves, state.splits, state.band_skew
        if status.state == "rebuilding":
            status.rebuild = RebuildProgress(0 if due else min(state.loaded, state.total), state.total)
        elif lag and status.state == "ready" and (results := (await redis.results(record.checkpoint, 1))[2]):
            status.persister_lag_seconds = round(max(core.clock() - unpack(results[0][1])[0], 0) / SECOND, 3)
    if record.halted:
        status.state = "halted"
    return status


def _write_problem(core: Core) -> Unavailable | None:
    layout = core.catalog.installation.layout
    try:
        core.log.check_writable()
        # Without the record no key but the configured one works, and no write can be answered 202.
        core.catalog.check_confirmed()
        core.catalog.check_layout(layout)
        core.admission.check_writable([(shard, Command()) for shard in range(layout.shards)], grows=True)
    except Unavailable as problem:
        return problem
    return None


async def check_ready(core: Core, writes_only: bool) -> None:
    async def check(waiting: list[None]) -> list[None]:
        await _check_ready(core, writes_only)
        return waiting

    # Anyone may ask, so all who are waiting share one look at the servers.
    await _probes.join((id(core), writes_only), None, check)


async def _check_ready(core: Core, writes_only: bool) -> None:
    try:
        async with asyncio.timeout(3):
            await core.log.check_appends()
            await core.catalog.renew()
            await core.admission.poll_log()
            problems = [] if writes_only else (await _without_events(core)).problems
    except TimeoutError:
        raise Unavailable("a server is not answering; see /v1/status") from None
    if problem := _write_problem(core):
        raise problem
    if problems:
        raise Unavailable(". ".join(problem.detail for problem in problems))
