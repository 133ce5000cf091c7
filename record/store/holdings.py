"""Everything that the record holds on some players."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Table, select

from boards import teams
from boards.board import Board
from boards.leagues import DIVISIONS_PERIOD
from boards.order_keys import STAMP_BYTES, encode_value
from boards.players import pack_player, player_hash
from boards.ranking_names import segment_text
from boards.scores import INT64_MIN
from record.store import archiving, boards, facts, installation, rankings, team_sums
from record.store.pieces import in_pieces
from record.store.rankings import IN_ARCHIVE, IN_REDIS, State, StoredRanking
from record.store.tables import profiles, scores, standings
from record.store.tables import rankings as rankings_table


class Holding(NamedTuple):
    player: str
    board: Board
    ranking: StoredRanking
    order_key: bytes
    metadata: str | None


def _held_in(
    sql: Connection, table: Table, players: Iterable[str], states: Collection[State]
) -> list[Holding]:
    query = select(table.c.player, table.c.order_key, table.c.metadata, rankings_table).join_from(
        table, rankings_table, table.c.ranking_id == rankings_table.c.id
    )
    pieces = in_pieces({player.encode() for player in players})
    # The states are checked here, so that no planner starts from the rankings.
    rows = [
        r for some in pieces for r in sql.execute(query.where(table.c.player.in_(some))) if r.state in states
    ]
    rows = [row for row in rows if segment_text(row.segment) != teams.SUMS]
    owners = boards.by_uids(sql, (row.board_id for row in rows))
    return [
        Holding(
            row.player.decode(), owners[row.board_id], rankings.stored(row[3:]), row.order_key, row.metadata
        )
        for row in rows
        if row.board_id in owners
    ]


def in_redis(sql: Connection, players: Iterable[str]) -> list[Holding]:
    return _held_in(sql, scores, players, IN_REDIS)


def in_archive(sql: Connection, players: Iterable[str]) -> list[Holding]:
    return _held_in(sql, standings, players, IN_ARCHIVE)


def everywhere(sql: Connection, players: Collection[str]) -> list[Holding]:
    both = in_redis(sql, players) + in_archive(sql, players)
    both = [holding for holding in both if holding.ranking.period != DIVISIONS_PERIOD]
    held = {(h.player, h.board.name, h.ranking.period, h.ranking.segment): h for h in both if h.board.name}
    return [held[name] for name in sorted(held)]


def is_in_trash(sql: Connection, player: str) -> bool:
    return any(not held.board.name for held in in_redis(sql, [player]) + in_archive(sql, [player]))


def within(held: Iterable[Holding], board_uid: int, period: int, segment: str | None) -> list[Holding]:
    """Those in one period of a board, and in one of its segments if that is given."""
    in_period = (h for h in held if (h.ranking.board_uid, h.ranking.period) == (board_uid, period))
    return [holding for holding in in_period if segment in (None, holding.ranking.segment)]


def profile_of(sql: Connection, player: str) -> str | None:
    profile: str | None = sql.scalar(select(profiles.c.profile).where(profiles.c.player == player.encode()))
    return profile


def remove_from_archives(sql: Connection, held: Collection[Holding]) -> None:
    for holding in held:
        archiving.remove(sql, holding.ranking.id, holding.player.encode())
    team_sums.follow(sql, (holding.ranking for holding in held if holding.ranking.state != State.COPIED))


def erase_outside_redis(sql: Connection, players: Collection[str]) -> None:
    """Deletes these players from the archive, the trash, and rankings that are only waiting to be swept."""
    _erase_from_trash(sql, players)
    gained_since = {(h.ranking.id, h.player) for h in _held_in(sql, scores, players, [State.COPIED])}
    copies = _held_in(sql, standings, players, (State.COPIED, *IN_ARCHIVE))
    remove_from_archives(sql, [h for h in copies if (h.ranking.id, h.player) not in gained_since])
    for table, states in ((scores, (State.FREED, State.DROPPED)), (standings, (State.DROPPED,))):
        for holding in _held_in(sql, table, players, states):
            its = (table.c.ranking_id == holding.ranking.id, table.c.player == holding.player.encode())
            sql.execute(table.delete().where(*its))


def _erase_from_trash(sql: Connection, players: Collection[str]) -> None:
    count = installation.get(sql).layout.shards
    for player, board, ranking, *_ in in_redis(sql, players):
        home = board.shard_of(player_hash(pack_player(player)), count)
        # Until its shard has dropped the board, the rows follow Redis.
        if not board.name and board.token in facts.dropped_on(sql, home):
            its = (scores.c.ranking_id == ranking.id, scores.c.player == player.encode())
            share = sql.scalar(select(scores.c.score).where(*its, ~scores.c.hidden))
            sql.execute(scores.delete().where(*its))
            if share is not None and (team := teams.team_of(ranking.segment)):
                _take_from_sum(sql, ranking, team, share)


def _take_from_sum(sql: Connection, shares: StoredRanking, team: str, share: int) -> None:
    """As `entries.lua` would."""
    sums, c = rankings.find(sql, shares.board_uid, shares.period, teams.SUMS), scores.c
    its = (c.ranking_id == (sums and sums.id), c.player == team.encode())
    if not sql.execute(select(c.player).where(c.ranking_id == shares.id, ~c.hidden).limit(1)).first():
        sql.execute(scores.delete().where(*its))
    elif held := sql.execute(select(c.score, c.reached_at).where(*its)).first():
        total = (held.score - share - INT64_MIN) % 2**64 + INT64_MIN
        value = encode_value(total, True) + held.reached_at.to_bytes(STAMP_BYTES)
        changed = {"score": total, "order_key": value + pack_player(team), "key_split": len(value)}
        sql.execute(scores.update().where(*its).values(changed))
