"""Reads an archived ranking as one in Redis is read, with its ranks closed up over the gaps."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from boards.commands import Detail
from boards.order_keys import AFTER, score_length
from boards.pages import Found, Page, Standing, around_start
from boards.players import unpack_player
from record.database import Database
from record.store import gaps, rankings
from record.store.tables import standings

_ROWS = select(standings).where(standings.c.ranking_id == bindparam("ranking"))
_BY_RANK = _ROWS.order_by(standings.c.ordinal_rank)
_FROM_RANK = _BY_RANK.where(standings.c.ordinal_rank >= bindparam("first")).limit(1)
_BETWEEN = _BY_RANK.where(standings.c.ordinal_rank.between(bindparam("first"), bindparam("last")))
_OF_PLAYERS = _ROWS.where(standings.c.player.in_(bindparam("players", expanding=True)))
_AT_RANKS = _BY_RANK.where(standings.c.ordinal_rank.in_(bindparam("ranks", expanding=True)))
_ENDS_OF_GROUP = (
    _BETWEEN.order_by(None)
    .where(standings.c.order_key.between(bindparam("group"), bindparam("after")))
    .with_only_columns(
        func.min(standings.c.ordinal_rank).label("top"), func.max(standings.c.ordinal_rank).label("bottom")
    )
)


class ArchivedRanking:
    def __init__(
        self, database: Database, board_uid: int, period: int, segment: str, group_size: int = 0
    ) -> None:
        self._database = database
        self._name = (board_uid, period, segment, group_size)

    async def window(
        self, anchor: bytes, shift: int, count: int, detail: Detail, probes: tuple[bytes, ...] = ()
    ) -> Page:
        return await self._database.read_aside(
            lambda sql: _View(sql, *self._name).window(anchor, shift, count, probes)
        )

    async def find(self, players: Sequence[bytes], detail: Detail, around: int | None = None) -> Found:
        return await self._database.read_aside(lambda sql: _View(sql, *self._name).find(players, around))

    async def distinct_above(self, score: bytes) -> int:
        return await self._database.read_aside(lambda sql: _View(sql, *self._name).distinct_above(score))


class _View:
    def __init__(self, sql: Connection, board_uid: int, period: int, segment: str, group_size: int) -> None:
        ranking = rankings.find(sql, board_uid, period, segment)
        self._group_size = group_size
        self._sql = sql
        self._id, self._rows = (ranking.id, ranking.archived_rows) if ranking else (0, 0)
        self._gaps = gaps.of(sql, ranking) if ranking else gaps.NO_GAPS
        self._total = self._rows - self._gaps.count

    def window(self, anchor: bytes, shift: int, count: int, probes: tuple[bytes, ...]) -> Page:
        above = self._above(anchor)
        page = self._page(max(above + shift, 0), above + shift + count)
        page.above, page.probes = above, [self._above(probe) for probe in probes]
        return page

    def find(self, players: Sequence[bytes], around: int | None) -> Found:
        names = [unpack_player(player).encode() for player in players]
        rows = self._select(_OF_PLAYERS, players=names)
        by_name = {row.player: self._standing(row) for row in rows if not self._gaps.hides(row.ordinal_rank)}
        found = Found(True, self._total, [by_name.get(name) for name in names])
        if around is not None and found.standings[0]:
            start = around_start(found.standings[0].offset, around, self._total)
            found.around = self._page(start, start + 2 * around + 1)
        for row in rows if self._group_size else ():
            if row.player in by_name:
                self._narrow_to_group(by_name[row.player], row.ordinal_rank)
        return found

    def _narrow_to_group(self, standing: Standing, written_rank: int) -> None:
        group = standing.key[: score_length(standing.key, 1)]
        near = {"first": written_rank - self._group_size, "last": written_rank + self._group_size}
        (ends,) = self._select(_ENDS_OF_GROUP, group=group, after=group + AFTER, **near)
        start = self._gaps.offset(ends.top)
        standing.offset -= start
        standing.ties -= start
        standing.total = self._gaps.offset(ends.bottom + 1) - start

    def distinct_above(self, score: bytes) -> int:
        above = self._above(score)
        return self._page(above - 1, above).distinct + 1 if above else 0

    def _select(self, query: Any, **parameters: Any) -> Sequence[Row[Any]]:
        return self._sql.execute(query, {"ranking": self._id, **parameters}).all()

    def _standing(self, row: Row[Any]) -> Standing:
        distinct = row.dense_rank - 1 - self._gaps.scores_gone_above(row.competition_rank)
        offset, ties = self._gaps.offset(row.ordinal_rank), self._gaps.offset(row.competition_rank)
        return Standing(row.order_key, offset, ties, distinct, row.metadata and row.metadata.encode())

    def _rows_at(self, offsets: range) -> Sequence[Row[Any]]:
        first, last = self._gaps.written_rank(offsets[0]), self._gaps.written_rank(offsets[-1])
        if last - first < len(offsets):
            return self._select(_BETWEEN, first=first, last=last)
        # Any number of hidden rows may lie between these.
        return self._select(_AT_RANKS, ranks=list(map(self._gaps.written_rank, offsets)))

    def _page(self, start: int, end: int) -> Page:
        start, end = min(start, self._total), min(end, self._total)
        rows = self._rows_at(range(start, end)) if start < end else []
        page = Page(True, self._total, start, [row.order_key for row in rows])
        if rows:
            top = self._standing(rows[0])
            page.ties, page.distinct = top.ties, top.distinct
            page.metadata = [row.metadata and row.metadata.encode() for row in rows]
        return page

    def _above(self, key: bytes) -> int:
        """A binary search over ranks, which saves the archive an index of order keys."""

        def is_at_or_below(rank: int) -> bool:
            rows = self._select(_FROM_RANK, first=rank)
            return not rows or bool(rows[0].order_key >= key)

        if not key:
            return 0
        return self._gaps.offset(1 + bisect_left(range(1, self._rows + 1), True, key=is_at_or_below))
