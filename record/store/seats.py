"""The facts that count the seats which a league's periods have given out: see `router/lua/leagues.lua`."""

from sqlalchemy import Connection, func, select

from boards import leagues
from boards.board import Board
from boards.order_keys import AFTER, encode_number
from record.bulk import upsert
from record.server.connections import allow_long_queries
from record.store import boards, facts, installation
from record.store.rankings import StoredRanking
from record.store.tables import facts as facts_table
from record.store.tables import scores


def archived(sql: Connection, board_uid: int, shard_count: int) -> list[tuple[int, bytes]]:
    """The shard and the name of each such fact whose period has been archived."""
    if not (board := boards.by_uid(sql, board_uid)):
        return []
    return [
        (shard, name)
        for shard, name, _ in facts.of_board(sql, board.token, shard_count, leagues.SEATS.encode())
        if int(name.split(b":")[1]) <= board.archived_through
    ]


def count_again(sql: Connection, board: Board, groups: leagues.Groups, ranking: StoredRanking) -> None:
    """For a period that comes back from the archive."""
    allow_long_queries(sql)
    (home,), key = board.shards(installation.get(sql).layout.shards), scores.c.order_key
    its = scores.c.ranking_id == ranking.id
    for division in range(groups.highest + 1):
        first, end = (encode_number(n * leagues.IDS_A_DIVISION) for n in (division, division + 1))
        if last := sql.scalar(select(key).where(its, key > first, key < end).order_by(key.desc()).limit(1)):
            group = leagues.split(last)[0]
            members = key.between(encode_number(group), encode_number(group) + AFTER)
            taken = (group % leagues.IDS_A_DIVISION - 1) * groups.size
            taken += sql.execute(select(func.count()).where(its, members)).scalar_one()
            name = f"{leagues.SEATS}{ranking.period}:{division}".encode()
            upsert(sql, facts_table, [(home, board.token, name, b"%d" % taken)])
