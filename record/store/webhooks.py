"""The sealed periods whose webhook has not been taken yet."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select

from record.bulk import upsert
from record.store.tables import webhooks

_DUE = (
    select(webhooks)
    .where(
        webhooks.c.due_at <= bindparam("now"), webhooks.c.board_id.not_in(bindparam("busy", expanding=True))
    )
    .order_by(webhooks.c.due_at, webhooks.c.period)
    .limit(bindparam("limit"))
)


class Delivery(NamedTuple):
    board_uid: int
    period: int
    attempts: int
    due_at: int


def add(sql: Connection, board_uid: int, periods: list[int]) -> None:
    upsert(sql, webhooks, [(board_uid, period, 0, 0) for period in periods], replace=False)


def due(sql: Connection, now: int, limit: int, busy_boards: list[int]) -> list[Delivery]:
    return [Delivery(*row) for row in sql.execute(_DUE, {"now": now, "limit": limit, "busy": busy_boards})]


def _this(delivery: Delivery) -> ColumnElement[bool]:
    return (webhooks.c.board_id == delivery.board_uid) & (webhooks.c.period == delivery.period)


def claim(sql: Connection, delivery: Delivery, retry_at: int) -> bool:
    """Books the next attempt before making this one. False if another process has taken it."""
    unclaimed = webhooks.update().where(_this(delivery), webhooks.c.attempts == delivery.attempts)
    return sql.execute(unclaimed.values(attempts=delivery.attempts + 1, due_at=retry_at)).rowcount == 1


def postpone(sql: Connection, delivery: Delivery, retry_at: int) -> None:
    sql.execute(webhooks.update().where(_this(delivery)).values(due_at=retry_at))


def hasten(sql: Connection, board_uid: int) -> None:
    sql.execute(webhooks.update().where(webhooks.c.board_id == board_uid).values(due_at=0))


def finish(sql: Connection, delivery: Delivery) -> None:
    sql.execute(webhooks.delete().where(_this(delivery)))
