"""Boards' definitions, pins and progress through their periods."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, select

from boards import exact_json
from boards.board import Board
from boards.definition import Definition, PastRules
from record.store import webhooks
from record.store.pieces import in_pieces
from record.store.tables import board_webhooks, boards, trash

_DEFINITION = exact_json.decoder_for(Definition)
_PAST_RULES = exact_json.decoder_for(list[PastRules])
_LIVE = boards.c.name.is_not(None)
_IN_TRASH = exists().where(trash.c.board_id == boards.c.id)
# Built once, since an idle service keeps asking them.
_ALL = select(boards, board_webhooks.c.target).outerjoin(
    board_webhooks, board_webhooks.c.board_id == boards.c.id
)
_SOME = _ALL.limit(bindparam("limit"))
_DUE_TO_SEAL = _SOME.where(boards.c.seal_at <= bindparam("now")).order_by(boards.c.seal_at)
_DUE_TO_ARCHIVE = _SOME.where(boards.c.archive_through >= 0).order_by(boards.c.archive_through)


def _board(row: Row[Any]) -> Board:
    return Board(
        uid=row.id,
        name=row.name or "",
        definition=replace(_DEFINITION.decode(row.definition), webhook=webhooks.decode(row.target)),
        created_at=row.created_at,
        pins=msgspec.json.decode(row.pins),
        auto=row.auto,
        sealed_through=row.sealed_through,
        archived_through=row.archived_through,
        past_rules=_PAST_RULES.decode(row.past_rules or b"[]"),
        cuts=msgspec.json.decode(row.cuts) if row.cuts else [],
        closed_at=row.closed_at or 0,
        team_board=row.team_board,
        restores=row.restores or 0,
    )


def _where(sql: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Board]:
    return [_board(row) for row in sql.execute(_ALL.where(*conditions).order_by(boards.c.name).limit(limit))]


def named(sql: Connection, name: str) -> Board | None:
    return next(iter(_where(sql, boards.c.name == name)), None)


def with_names(sql: Connection, names: Iterable[str]) -> dict[str, Board]:
    return {board.name: as_read(sql, board) for board in _where(sql, boards.c.name.in_(names))}


def as_read(sql: Connection, board: Board) -> Board:
    """A board of teams as a view of its source, and any other as it is."""
    source = board.definition.teams_of and named(sql, board.definition.teams_of)
    return board.over(source) if source else board


def by_uid(sql: Connection, uid: int) -> Board | None:
    """A dropped board is found too, with an empty name, until its rows are swept."""
    return next(iter(_where(sql, boards.c.id == uid)), None)


def by_uids(sql: Connection, uids: Iterable[int]) -> dict[int, Board]:
    return {board.uid: board for some in in_pieces(set(uids)) for board in _where(sql, boards.c.id.in_(some))}


def listed(sql: Connection, after: str = "", limit: int | None = None) -> list[Board]:
    return _where(sql, boards.c.name > after, limit=limit)


def kept(sql: Connection) -> dict[int, Board]:
    """All but those that are dropped for good, by uid."""
    return {board.uid: board for board in _where(sql, _LIVE | _IN_TRASH)}


def resting_in_trash(sql: Connection) -> list[Board]:
    return _where(sql, _IN_TRASH.where(trash.c.restore_job.is_(None)))


def due_to_seal(sql: Connection, now: int, limit: int) -> list[Board]:
    return [_board(row) for row in sql.execute(_DUE_TO_SEAL, {"now": now, "limit": limit})]


def due_to_archive(sql: Connection, limit: int) -> list[tuple[Board, int]]:
    return [(_board(row), row.archive_through) for row in sql.execute(_DUE_TO_ARCHIVE, {"limit": limit})]


def _stored(board: Board) -> dict[str, Any]:
    return {
        "definition": exact_json.encode(replace(board.definition, webhook=None)).decode(),
        "pins": exact_json.encode(board.pins).decode(),
        "auto": board.auto,
        "past_rules": exact_json.encode(board.past_rules),
        "cuts": exact_json.encode(board.cuts),
        "closed_at": board.closed_at,
    }


def insert(sql: Connection, board: Board) -> None:
    seal_at = board.seal_due_after(board.sealed_through)
    progress = {"sealed_through": board.sealed_through, "archived_through": board.archived_through}
    named_as = {"id": board.uid, "name": board.name, "created_at": board.created_at}
    sql.execute(boards.insert().values(seal_at=seal_at, **named_as, **progress, **_stored(board)))
    webhooks.save(sql, board)


def save(sql: Connection, board: Board) -> None:
    """Saves what operators set. A board with periods is then due, as its grace or `keep` may have changed."""
    update(sql, board.uid, seal_at=0 if board.has_periods else None, **_stored(board))
    webhooks.save(sql, board)


def update(sql: Connection, uid: int, **values: Any) -> None:
    sql.execute(boards.update().where(boards.c.id == uid, _LIVE).values(**values))


def update_dropped(sql: Connection, uid: int, **values: Any) -> None:
    sql.execute(boards.update().where(boards.c.id == uid, ~_LIVE).values(**values))


def narrow_dropped(sql: Connection, shard_count: int) -> None:
    """A board in the trash does not stand in the way of a reshard."""
    for board in _where(sql, _IN_TRASH):
        if board.definition.shards > shard_count:
            board.definition.shards = shard_count
            update_dropped(sql, board.uid, **_stored(board))


def finish_archiving(sql: Connection, uid: int, through: int) -> None:
    this = boards.update().where(boards.c.id == uid)
    sql.execute(this.where(boards.c.archived_through < through).values(archived_through=through))
    sql.execute(this.where(boards.c.archive_through <= through).values(archive_through=None))


def forget(sql: Connection, uid: int) -> None:
    sql.execute(boards.delete().where(boards.c.id == uid, ~_LIVE, ~_IN_TRASH))
