"""Intents that take several steps. They are committed first, and then carried out in order."""

from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, func, select

from record.store import installation
from record.store.tables import jobs

_IN_ORDER = select(jobs).order_by(jobs.c.id).limit(bindparam("limit"))


def add(sql: Connection, kind: str, *arguments: Any) -> int:
    job = installation.next_job_id(sql)
    sql.execute(jobs.insert().values(id=job, task=msgspec.msgpack.encode((kind, arguments))))
    return job


def oldest(sql: Connection, limit: int) -> list[tuple[int, str, list[Any]]]:
    rows = sql.execute(_IN_ORDER, {"limit": limit})
    return [(row.id, *msgspec.msgpack.decode(row.task)) for row in rows]


def latest(sql: Connection) -> int:
    return sql.scalar(select(func.max(jobs.c.id))) or 0


def is_pending(sql: Connection, job: int) -> bool:
    return sql.scalar(select(jobs.c.id).where(jobs.c.id == job)) is not None


def hold(sql: Connection, job: int) -> bool:
    """Whether the job is pending. If so, nobody can finish it before this transaction ends."""
    return sql.scalar(select(jobs.c.id).where(jobs.c.id == job).with_for_update()) is not None


def count(sql: Connection) -> int:
    return sql.execute(select(func.count()).select_from(jobs)).scalar_one()


def finish_through(sql: Connection, job: int) -> None:
    sql.execute(jobs.delete().where(jobs.c.id <= job))
