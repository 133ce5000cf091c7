"""What a restore reads of a board in the trash, and how the board gets its name back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs
from sqlalchemy import Connection, Row, exists, select

from boards.board import Board
from record.server.connections import allow_long_queries
from record.store import boards, installation, rankings, trash, webhooks
from record.store.pieces import in_pieces
from record.store.rankings import IN_REDIS, StoredRanking
from record.store.tables import bans, scores
from record.store.tables import rankings as rankings_table
from record.store.trash import Trashed


def rankings_of(sql: Connection, board_uid: int) -> list[StoredRanking]:
    its = (rankings_table.c.board_id == board_uid, rankings_table.c.state.in_(IN_REDIS))
    return sorted(rankings.where(sql, *its))


def entries(sql: Connection, ids: list[int], after_player: bytes, limit: int) -> Sequence[Row[Any]]:
    query = select(scores).where(scores.c.ranking_id.in_(ids), scores.c.player > after_player)
    return sql.execute(query.order_by(scores.c.ranking_id, scores.c.player).limit(limit)).all()


def at_odds_with_bans(sql: Connection, ids: list[int]) -> list[tuple[int, bytes]]:
    """The ranking and the player of each entry that a ban, or its end, has yet to reach."""
    allow_long_queries(sql)
    is_banned = exists().where(bans.c.player == scores.c.player)
    query = select(scores.c.ranking_id, scores.c.player).where(scores.c.hidden != is_banned)
    found = (sql.execute(query.where(scores.c.ranking_id.in_(some))) for some in in_pieces(ids))
    return [(ranking_id, player) for rows in found for ranking_id, player in rows]


def reopen(sql: Connection, trashed: Trashed, board: Board, now: int) -> None:
    """Its webhook hears only of the periods that are sealed from now on."""
    installation.change(sql)
    trash.take_out(sql, board.uid)
    boards.update_dropped(sql, board.uid, name=trashed.name, seal_at=0 if board.has_periods else None)
    definition = structs.replace(board.definition, webhook=webhooks.decode(trashed.webhook))
    through = max(board.sealed_through, board.last_over(now))
    webhooks.save(sql, replace(board, definition=definition, sealed_through=through))
