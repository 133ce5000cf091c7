"""The list of banned players, as operators have asked for it."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select

from record.bulk import upsert
from record.store import installation, jobs
from record.store.pieces import in_pieces
from record.store.tables import bans

_EXPIRED = select(bans.c.player).where(bans.c.until <= bindparam("now")).limit(500)


class StoredBan(NamedTuple):
    player: str
    banned_at: int
    reason: str | None
    until: int | None


def impose(sql: Connection, ban: StoredBan) -> int:
    """Returns the job that makes it so. One that is already in force keeps its start."""
    job, earlier = jobs.add(sql, "ban", ban.player, True), find(sql, ban.player)
    reason = None if ban.reason is None else ban.reason.encode()
    upsert(sql, bans, [(ban.player.encode(), (earlier or ban).banned_at, reason, ban.until)])
    return job


def lift(sql: Connection, player: str) -> int:
    job = jobs.add(sql, "ban", player, False)
    sql.execute(bans.delete().where(bans.c.player == player.encode()))
    return job


def forget_reasons(sql: Connection, players: Collection[bytes]) -> None:
    sql.execute(bans.update().where(bans.c.player.in_(players)).values(reason=None))


def expired(sql: Connection, now: int) -> list[str]:
    return [player.decode() for player in sql.scalars(_EXPIRED, {"now": now})]


def lift_expired(sql: Connection, now: int) -> None:
    installation.lock(sql)
    for player in expired(sql, now):
        lift(sql, player)


def _where(sql: Connection, condition: ColumnElement[bool], limit: int) -> list[StoredBan]:
    rows = sql.execute(select(bans).where(condition).order_by(bans.c.player).limit(limit))
    return [
        StoredBan(player.decode(), since, None if reason is None else reason.decode(), until)
        for player, since, reason, until in rows
    ]


def find(sql: Connection, player: str) -> StoredBan | None:
    return next(iter(_where(sql, bans.c.player == player.encode(), 1)), None)


def listed(sql: Connection, after: str, limit: int) -> list[StoredBan]:
    return _where(sql, bans.c.player > after.encode(), limit)


def among(sql: Connection, players: Collection[bytes]) -> set[bytes]:
    queries = (select(bans.c.player).where(bans.c.player.in_(some)) for some in in_pieces(players))
    return {player for query in queries for player in sql.scalars(query)}
