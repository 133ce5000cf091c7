"""Dropped boards that can still be restored. Their rows stay where they were, and only their name is gone."""

from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, select

from boards.board import Board
from record.store import boards, installation, jobs
from record.store.tables import trash

_EXPIRED = (
    select(trash).where(trash.c.dropped_at <= bindparam("limit"), trash.c.restore_job.is_(None)).limit(100)
)


class Trashed(NamedTuple):
    board_id: int
    name: str
    dropped_at: int
    drop_job: int
    restore_job: int | None
    webhook: str | None


def add(sql: Connection, board: Board, now: int) -> int:
    """Returns the job that frees Redis."""
    job, webhook = jobs.add(sql, "trash", board.token), board.definition.webhook
    target = msgspec.json.encode(webhook).decode() if webhook else None
    sql.execute(trash.insert().values(Trashed(board.uid, board.name, now, job, None, target)._asdict()))
    return job


def _where(sql: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Trashed]:
    query = select(trash).where(*conditions).order_by(trash.c.drop_job.desc()).limit(limit)
    return [Trashed(*row) for row in sql.execute(query)]


def named(sql: Connection, name: str) -> list[Trashed]:
    """The last to be dropped comes first."""
    return _where(sql, trash.c.name == name)


def listed(sql: Connection, before_job: int, limit: int) -> list[Trashed]:
    return _where(sql, trash.c.drop_job < before_job, limit=limit)


def awaiting(sql: Connection, restore_job: int) -> Trashed | None:
    return next(iter(_where(sql, trash.c.restore_job == restore_job)), None)


def update(sql: Connection, board_uid: int, **values: Any) -> None:
    sql.execute(trash.update().where(trash.c.board_id == board_uid).values(**values))


def take_out(sql: Connection, board_uid: int) -> None:
    sql.execute(trash.delete().where(trash.c.board_id == board_uid))


def purge(sql: Connection, doomed: list[Trashed]) -> None:
    """Drops them for good. The caller holds the installation's lock."""
    for uid, board in boards.by_uids(sql, (each.board_id for each in doomed)).items():
        take_out(sql, uid)
        jobs.add(sql, "drop", uid, board.token)


def expired(sql: Connection, dropped_by: int) -> list[Trashed]:
    return [Trashed(*row) for row in sql.execute(_EXPIRED, {"limit": dropped_by})]


def purge_expired(sql: Connection, dropped_by: int) -> None:
    installation.lock(sql)
    purge(sql, expired(sql, dropped_by))
