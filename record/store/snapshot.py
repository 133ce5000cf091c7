"""What a rebuild reads. The shard's rows stand still meanwhile, since its persister is fenced."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, LargeBinary, Select, case, func, or_, select, true

from boards.board import Board
from boards.commands import DIGEST_BYTES, RankingName
from boards.facts import PLAYER_SCOPES
from boards.layout import Layout
from boards.players import ROUTES
from record.server.connections import allow_long_queries
from record.store import boards, rankings
from record.store.facts import dropped_on
from record.store.pieces import in_pieces
from record.store.rankings import StoredRanking
from record.store.tables import facts, profiles, scores, update_ids

Query = Select[*tuple[Any, ...]]
_PLAYER = func.substr(scores.c.order_key, scores.c.key_split + 1, type_=LargeBinary)
_VALUE = func.substr(scores.c.order_key, 1, scores.c.key_split, type_=LargeBinary)
_RARE = (scores.c.attempts, scores.c.confirmed_at, scores.c.metadata)
_IS_SPECIAL = or_(scores.c.hidden, *(column.is_not(None) for column in _RARE))
_ROWS_A_GROUP = 50_000


class Part(NamedTuple):
    """The rows of one ranking that belong on the shard."""

    ranking_id: int
    board: Board
    name: RankingName
    visible: int
    special: int


@dataclass(frozen=True)
class Group:
    """Many small parts, or one large one. Each query gives their rows one part after another."""

    parts: list[Part]
    on_shard: ColumnElement[bool]

    def _rows(self, parts: list[Part], *columns: Any) -> Query:
        theirs = scores.c.ranking_id.in_([part.ranking_id for part in parts])
        return select(*columns).where(theirs, self.on_shard).order_by(scores.c.ranking_id)

    def sorted_keys(self) -> Query:
        return self._rows(self.parts, scores.c.order_key).where(~scores.c.hidden).order_by(scores.c.order_key)

    def by_hash(self) -> Query:
        return (
            self._rows(self.parts, scores.c.hash, _PLAYER, _VALUE)
            .where(~scores.c.hidden)
            .order_by(scores.c.hash)
        )

    def special_rows(self) -> Query:
        extras = (scores.c.hidden, *_RARE)
        return self._rows([part for part in self.parts if part.special], _PLAYER, _VALUE, *extras).where(
            _IS_SPECIAL
        )


def groups(sql: Connection, shard: int, layout: Layout) -> list[Group]:
    allow_long_queries(sql)
    archived = select(facts).where(
        facts.c.shard == shard, facts.c.name == b"archived", facts.c.scope.not_in(PLAYER_SCOPES)
    )
    gone_through = {row.scope: int(row.value) for row in sql.execute(archived)}
    dropped, stored, owners = dropped_on(sql, shard), rankings.in_redis(sql), boards.kept(sql)
    # By how many shards their board has, and which of those this one is.
    by_share = defaultdict(list)
    for ranking in stored:
        board = owners.get(ranking.board_uid)
        if not board or board.token in dropped or ranking.period <= gone_through.get(board.token, -1):
            continue
        homes = board.shards(layout.shards)
        if shard in homes:
            by_share[len(homes), homes.index(shard)].append(ranking)
    found: list[Group] = []
    for (spread, share), alike in by_share.items():
        on_shard = scores.c.hash % ROUTES % spread == share if spread > 1 else true()
        for some in in_pieces(alike):
            found += (Group(parts, on_shard) for parts in _by_size(_counted(sql, some, owners, on_shard)))
    return found


def _counted(
    sql: Connection, some: list[StoredRanking], owners: dict[int, Board], on_shard: ColumnElement[bool]
) -> Iterator[Part]:
    by_id, ranking_id = {ranking.id: ranking for ranking in some}, scores.c.ranking_id
    counts = select(ranking_id, func.count(case((~scores.c.hidden, 1))), func.count(case((_IS_SPECIAL, 1))))
    query = counts.where(ranking_id.in_(by_id), on_shard).group_by(ranking_id).order_by(ranking_id)
    for found, visible, special in sql.execute(query).all():
        ranking = by_id[found]
        board = owners[ranking.board_uid]
        yield Part(found, board, board.ranking(ranking.period, ranking.segment), visible, special)


def _by_size(parts: Iterator[Part]) -> list[list[Part]]:
    together: list[list[Part]] = []
    rows = 0
    for part in parts:
        rows += part.visible
        if rows > _ROWS_A_GROUP or not together:
            together.append([])
            rows = part.visible
        together[-1].append(part)
    return together


def facts_of(shard: int) -> Query:
    return select(facts.c.scope, facts.c.name, facts.c.value).where(facts.c.shard == shard)


def profiles_of(shard: int, layout: Layout) -> Query:
    return select(profiles.c.player, profiles.c.profile).where(
        profiles.c.hash % ROUTES % layout.shards == shard
    )


def count_update_ids(sql: Connection, shard: int) -> int:
    allow_long_queries(sql)
    size = select(func.sum(func.length(update_ids.c.digests))).where(update_ids.c.shard == shard)
    return int(sql.scalar(size) or 0) // DIGEST_BYTES


def update_ids_of(shard: int) -> Query:
    remembered = select(update_ids.c.expires_at, update_ids.c.digests).where(update_ids.c.shard == shard)
    return remembered.order_by(update_ids.c.expires_at, update_ids.c.id)
