"""The lists that operators leaf through. Each query starts from a name, and returns a bounded stretch."""

from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, Subquery, func, select, union_all

from boards import teams
from boards.leagues import DIVISIONS_PERIOD
from boards.ranking_names import segment_bytes, segment_text
from record.store.bans import StoredBan
from record.store.rankings import IN_ARCHIVE, IN_REDIS
from record.store.tables import bans, boards, profiles, rankings, scores, standings

Q = TypeVar("Q", bound=Select[*tuple[Any, ...]])


class Stretch(NamedTuple):
    """Up to `limit` rows past `edge`, nearest first."""

    edge: str
    forward: bool
    limit: int

    def of(self, query: Q, column: ColumnElement[Any], edge: str | bytes) -> Q:
        past, order = (column > edge, column) if self.forward else (column < edge, column.desc())
        return query.where(past).order_by(order).limit(self.limit)


class OnBoard(NamedTuple):
    board: str
    entries: int
    latest_period: int


class Held(NamedTuple):
    period: int
    segment: str
    order_key: bytes


def board_names(sql: Connection, stretch: Stretch, part: str) -> list[str]:
    query = select(boards.c.name).where(func.lower(boards.c.name).contains(part.lower(), autoescape=True))
    return list(sql.scalars(stretch.of(query, boards.c.name, stretch.edge)))


def bans_with_profiles(sql: Connection, stretch: Stretch) -> list[tuple[StoredBan, str | None]]:
    query = select(bans.c.player, bans.c.banned_at, bans.c.reason, bans.c.until, profiles.c.profile)
    query = query.outerjoin_from(bans, profiles, profiles.c.player == bans.c.player)
    rows = sql.execute(stretch.of(query, bans.c.player, stretch.edge.encode()))
    return [
        (StoredBan(player.decode(), since, reason and reason.decode(), until), profile)
        for player, since, reason, until, profile in rows
    ]


def _entries_of(player: str) -> Subquery:
    """A ranking on its way to the archive is in both tables, and counts as archived."""
    live = set(IN_REDIS) - set(IN_ARCHIVE)
    return union_all(
        *(
            select(boards.c.name, rankings.c.period, rankings.c.segment, table.c.order_key)
            .join_from(table, rankings, table.c.ranking_id == rankings.c.id)
            .join(boards, boards.c.id == rankings.c.board_id)
            .where(table.c.player == player.encode(), rankings.c.segment != segment_bytes(teams.SUMS))
            .where(rankings.c.period != DIVISIONS_PERIOD)
            # As expressions, so that no planner starts from the rankings or the boards.
            .where((rankings.c.state + "").in_(states), (boards.c.name + "") != "")
            for table, states in ((scores, live), (standings, IN_ARCHIVE))
        )
    ).subquery()


def count_held(sql: Connection, player: str) -> tuple[int, int]:
    """The player's entries, and the boards that these are on."""
    entries, names = sql.execute(
        select(func.count(), func.count(_entries_of(player).c.name.distinct()))
    ).one()
    return entries, names


def boards_of(sql: Connection, stretch: Stretch, player: str) -> list[OnBoard]:
    held = _entries_of(player).c
    query = select(held.name, func.count(), func.max(held.period)).group_by(held.name)
    return [OnBoard(*row) for row in sql.execute(stretch.of(query, held.name, stretch.edge))]


def held_on(sql: Connection, player: str, board: str, through: int, limit: int) -> list[Held]:
    """Newest first, from the period that starts at `through`."""
    held = _entries_of(player).c
    # An expression again: a board may have far more rankings than a player has entries.
    query = select(held.period, held.segment, held.order_key).where(
        held.name + "" == board, held.period <= through
    )
    rows = sql.execute(query.order_by(held.period.desc(), held.segment).limit(limit))
    return [Held(period, segment_text(segment), key) for period, segment, key in rows]
