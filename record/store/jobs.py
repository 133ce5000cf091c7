"""Intents that take several steps. Each is committed first, then carried out in its lane's order."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, func, select

from record.bulk import upsert
from record.store import installation
from record.store.tables import erased, jobs

_ERASURES_REMEMBERED = 20_000
_IN_ORDER = (
    select(jobs)
    .where(jobs.c.lane == bindparam("lane"), jobs.c.id > bindparam("after"))
    .order_by(jobs.c.id)
    .limit(bindparam("limit"))
)
_BUSY_LANES = select(jobs.c.lane).distinct()


class Lane(StrEnum):
    MAIN = "main"
    # Apart, so that nothing else can hold up a ban.
    BANS = "bans"
    # What is left of an erasure once the player is out of every table.
    SCRUBS = "scrubs"


class Job(NamedTuple):
    id: int
    kind: str
    arguments: list[Any]


def _task(kind: str, *arguments: Any) -> bytes:
    return msgspec.msgpack.encode((kind, arguments))


def add(sql: Connection, kind: str, *arguments: Any) -> int:
    job, lane = installation.next_job_id(sql), Lane.BANS if kind == "ban" else Lane.MAIN
    sql.execute(jobs.insert().values(id=job, task=_task(kind, *arguments), lane=lane))
    return job


def revise(sql: Connection, job: int, kind: str, *arguments: Any) -> None:
    sql.execute(jobs.update().where(jobs.c.id == job).values(task=_task(kind, *arguments)))


def oldest(sql: Connection, lane: Lane, limit: int, after: int = 0) -> list[Job]:
    rows = sql.execute(_IN_ORDER, {"lane": lane, "limit": limit, "after": after})
    return [Job(row.id, *msgspec.msgpack.decode(row.task)) for row in rows]


def busy_lanes(sql: Connection) -> set[Lane]:
    return set(map(Lane, sql.scalars(_BUSY_LANES)))


def latest(sql: Connection, lane: Lane) -> int:
    return sql.scalar(select(func.max(jobs.c.id)).where(jobs.c.lane == lane)) or 0


def pending_between(sql: Connection, first: int, last: int) -> set[int]:
    return set(sql.scalars(select(jobs.c.id).where(jobs.c.id.between(first, last))))


def is_in_hand(sql: Connection, job: int, hold: bool = False) -> bool:
    """Whether the main lane still has this job. With `hold`, it stays there until this transaction ends."""
    query = select(jobs.c.id).where(jobs.c.id == job, jobs.c.lane == Lane.MAIN)
    return sql.scalar(query.with_for_update() if hold else query) is not None


def count(sql: Connection) -> int:
    return sql.execute(select(func.count()).select_from(jobs)).scalar_one()


def finish(sql: Connection, lane: Lane, done: Collection[Job]) -> None:
    sql.execute(jobs.delete().where(jobs.c.lane == lane, jobs.c.id.in_([job.id for job in done])))


def turn_into_scrubs(sql: Connection, erasures: Collection[Job]) -> None:
    these = jobs.update().where(jobs.c.id.in_([job.id for job in erasures]))
    sql.execute(these.values(task=_task("scrub"), lane=Lane.SCRUBS))


def note_erased(sql: Connection, entries: dict[int, int]) -> None:
    """The first count stands: a repeat of the job would find less."""
    upsert(sql, erased, list(entries.items()), replace=False)
    sql.execute(erased.delete().where(erased.c.job < min(entries) - _ERASURES_REMEMBERED))


def erased_by(sql: Connection, job: int) -> int | None:
    entries: int | None = sql.scalar(select(erased.c.entries).where(erased.c.job == job))
    return entries
