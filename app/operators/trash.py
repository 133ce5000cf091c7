"""The trash: listing dropped boards, restoring one, and getting rid of one early."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from app.games.shapes import Accepted, Limit
from app.operators.boards import BoardInfo, describe, lock_boards
from boards import teams
from boards.access import ApiKey, require
from boards.board import Board
from boards.definition import check_board_name
from boards.errors import Conflict, Invalid, NotFound, Unavailable
from boards.times import to_datetime
from boards.views import Selection, authorise
from engine.interface import Engine
from record.database import Database
from record.store import boards, installation, jobs, restoring, trash


class TrashQuery(Struct, forbid_unknown_fields=True, frozen=True):
    limit: Limit = 100
    before: Annotated[int, Meta(ge=1, le=2**53, description="`next` of the page before.")] = 2**53


class TrashedBoard(Struct):
    board: str
    dropped_at: datetime
    expires_at: datetime
    restoring: bool


class TrashList(Struct):
    boards: list[TrashedBoard]
    next: int | None


class Purged(Struct):
    board: str
    purged: Annotated[int, Meta(description="How many boards of that name the trash held.")]


async def listed(engine: Engine, database: Database, query: TrashQuery) -> TrashList:
    found = await database.read(trash.listed, query.before, query.limit + 1)
    page = found[: query.limit]
    shown = [
        TrashedBoard(
            each.name,
            to_datetime(each.dropped_at),
            to_datetime(each.dropped_at + engine.trash_time),
            each.restore_job is not None,
        )
        for each in page
    ]
    return TrashList(shown, page[-1].drop_job if len(found) > len(page) else None)


async def restore(engine: Engine, database: Database, name: str, key: ApiKey | None) -> BoardInfo | Accepted:
    uid, job = await database.write(_begin, check_board_name(name), key, engine.clock(), engine.trash_time)
    if job and not await engine.finished(job):
        return Accepted()
    if uid in [each.board_id for each in await database.read(trash.named, name)]:
        raise Unavailable(
            f'board "{name}" does not fit in Redis, and stays in the trash; raise its maxmemory', "redis_full"
        )
    await engine.catalog.settled()
    await engine.catalog.renew()
    try:
        board = await engine.catalog.board(name)
        return await describe(engine, authorise(board, key, Selection(), engine.clock()), key)
    except (NotFound, Unavailable):
        return Accepted()


def _not_there(name: str) -> NotFound:
    return NotFound(f'the trash has no board "{name}"; GET /v1/trash lists what it has', "board_not_found")


def _begin(sql: Any, name: str, key: ApiKey | None, now: int, trash_time: int) -> tuple[int, int | None]:
    """Returns the board's uid, and the job to wait for."""
    lock_boards(sql)
    if boards.named(sql, name):
        raise Conflict(f'there is a board "{name}"; drop it first, with ?forever=true', "board_exists")
    last = next(iter(trash.named(sql, name)), None)
    if last and last.restore_job:
        return last.board_id, last.restore_job
    if not last or last.dropped_at + trash_time <= now or not (board := boards.by_uid(sql, last.board_id)):
        raise _not_there(name)
    if source := board.definition.teams_of:
        # It is only a view, so there is nothing to load.
        require(key, "admin", source)
        boards.update(sql, _free_source(sql, board, source).uid, team_board=name)
        restoring.reopen(sql, last, board, now)
        return board.uid, None
    job = jobs.add(sql, "restore", board.restores + 1)
    trash.update(sql, board.uid, restore_job=job)
    return board.uid, job


def _free_source(sql: Any, board: Board, name: str) -> Board:
    source = boards.named(sql, name)
    if not source or source.definition.decimals != board.definition.decimals:
        raise Conflict(f'it ranks the teams of a board "{name}" that has been dropped; restore that first')
    if source.team_board:
        raise Conflict(f'board "{source.team_board}" ranks those teams now; drop it first', "board_has_teams")
    try:
        teams.check_source(name, source.definition)
    except Invalid as error:
        raise Conflict(error.detail) from None
    return source


async def purge(database: Database, name: str) -> Purged:
    def commit(sql: Any) -> int:
        installation.lock(sql)
        if not (doomed := [each for each in trash.named(sql, name) if not each.restore_job]):
            raise _not_there(name)
        trash.purge(sql, doomed)
        return len(doomed)

    check_board_name(name)
    return Purged(name, await database.write(commit))
