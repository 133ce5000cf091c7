"""The audit trail: who changed what, and when."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from record.store.tables import audit

MAX_EVENTS = 1_000_000
# `unknown` until the request has ended, and for good if it failed in a way that may have left the change.
Outcome = Literal["done", "unknown", "refused"]


class Attempt(NamedTuple):
    at: int
    key_id: str
    key_name: bytes
    action: str
    board: str | None
    player: bytes | None


class Ending(NamedTuple):
    event: int
    outcome: Outcome
    details: bytes | None


def begin(sql: Connection, attempts: list[Attempt]) -> list[int]:
    added = (sql.execute(audit.insert().values(outcome="unknown", **each._asdict())) for each in attempts)
    events: list[int] = [event for result in added for event in result.inserted_primary_key or ()]
    if events[-1] > MAX_EVENTS:
        sql.execute(audit.delete().where(audit.c.id <= events[-1] - MAX_EVENTS))
    return events


def end(sql: Connection, endings: list[Ending]) -> list[int]:
    for event, outcome, details in sorted(endings):
        sql.execute(audit.update().where(audit.c.id == event).values(outcome=outcome, details=details))
    return [ending.event for ending in endings]


def blank(sql: Connection, players: Collection[bytes]) -> None:
    sql.execute(audit.update().where(audit.c.player.in_(players)).values(player=None))


def latest(
    sql: Connection, limit: int, before: int | None, board: str | None, player: bytes | None, refused: bool
) -> list[tuple[Attempt, Ending]]:
    c = audit.c
    query = select(c.id, c.outcome, c.details, *(c[name] for name in Attempt._fields))
    query = query.where(*(column == it for column, it in ((c.board, board), (c.player, player)) if it))
    if before is not None:
        query = query.where(c.id < before)
    if not refused:
        query = query.where(c.outcome != "refused")
    rows = sql.execute(query.order_by(c.id.desc()).limit(limit))
    return [(Attempt(*row[3:]), Ending(*row[:3])) for row in rows]
