"""Creating, changing, listing and dropping boards."""

from asyncio import gather
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from app.games.shapes import Limit
from app.operators import versions
from app.operators.versions import Expected
from boards import exact_json, teams
from boards.access import ADMIN_KEY, ApiKey, allows, require
from boards.board import Board
from boards.commands import Detail
from boards.definition import MAX_INFO_BYTES, Definition, OptionalNumber, check_board_name, revise
from boards.errors import Conflict, Invalid, NotFound, Unavailable
from boards.layout import Layout
from boards.times import MAX_AHEAD, SECOND, Clock, to_datetime, to_micros
from boards.views import Selection, View, authorise
from boards.webhooks import check_change
from engine.interface import Engine
from record.database import Database
from record.store import boards, installation, jobs, trash, webhooks
from record.store.history import undoing

# In seconds: an end that is meant as "now" has passed by the time that it arrives.
_JUST_NOW = 60


class WebhookInfo(Struct):
    """Its secret is never shown."""

    url: str


class BoardInfo(Definition, kw_only=True):
    board: str
    # Null only in the answer to a PUT, while Redis is away.
    total: int | None
    period: str
    period_starts_at: datetime | None
    period_ends_at: datetime | None
    # These three are left out for those who may not see them.
    min_score: OptionalNumber = msgspec.UNSET
    max_score: OptionalNumber = msgspec.UNSET
    webhook: WebhookInfo | msgspec.UnsetType | None = msgspec.UNSET  # type: ignore[assignment]


# A PUT passes over these, so that an answer can be sent back.
_READ_ONLY = set(BoardInfo.__struct_fields__) - set(Definition.__struct_fields__)
_JSON_OBJECT = exact_json.decoder_for(dict[str, Any])


class Saved(NamedTuple):
    info: BoardInfo
    created: bool
    version: str


class BoardsQuery(Struct, forbid_unknown_fields=True, frozen=True):
    limit: Limit = 100
    after: Annotated[str, Meta(max_length=64, pattern="^[A-Za-z0-9_.:-]*$")] = ""


class BoardList(Struct):
    boards: list[BoardInfo]
    next: str | None


class Dropped(Struct):
    board: str
    dropped: bool = True
    restorable_until: datetime | None = None


class DropQuery(Struct, forbid_unknown_fields=True, frozen=True):
    forever: Annotated[bool, Meta(description="Skip the trash.")] = False


async def describe(engine: Engine, view: View, key: ApiKey | None) -> BoardInfo:
    page = await engine.read(view, lambda ranking: ranking.window(b"", 0, 0, Detail.SCORE))
    return _info(view, key, page.total)


def _info(view: View, key: ApiKey | None, total: int | None) -> BoardInfo:
    board, period = view.board, view.period
    fields = msgspec.structs.asdict(board.definition)
    if not allows(key, "admin", board.name):
        del fields["webhook"]
    elif webhook := board.definition.webhook:
        fields["webhook"] = WebhookInfo(webhook.url)
    if not view.has_key:
        del fields["min_score"], fields["max_score"]
    fields |= {"period_starts_at": board.start_of(period), "period_ends_at": board.end_of(period)}
    return BoardInfo(board=board.name, total=total, period=period.name, **fields)


async def listed(engine: Engine, database: Database, query: BoardsQuery) -> BoardList:
    found = await database.read(
        lambda sql: [boards.as_read(sql, board) for board in boards.listed(sql, query.after, query.limit + 1)]
    )
    page = found[: query.limit]
    for board in page:
        board.layout = engine.catalog.installation.layout
    described = await gather(
        *(
            describe(engine, authorise(board, ADMIN_KEY, Selection(), engine.clock()), ADMIN_KEY)
            for board in page
        )
    )
    return BoardList(described, page[-1].name if len(found) > len(page) else None)


async def put(
    engine: Engine,
    database: Database,
    name: str,
    changes: dict[str, Any],
    may_create: bool = True,
    may_change: bool = True,
    key: ApiKey | None = ADMIN_KEY,
    expected: Expected = None,
) -> Saved:
    """`expected` holds the `versions.of_definition` that the change was made from."""
    board, created, changed = await database.write(
        save, check_board_name(name), changes, engine.clock, may_create, may_change, key, expected
    )
    if changed:
        await engine.catalog.settled()
    view = authorise(board, ADMIN_KEY, Selection(), engine.clock())
    try:
        is_empty = created and not board.source
        info = _info(view, ADMIN_KEY, 0) if is_empty else await describe(engine, view, ADMIN_KEY)
    except Unavailable:
        info = _info(view, ADMIN_KEY, None)
    return Saved(info, created, versions.of_definition(board))


def save(
    sql: Any,
    name: str,
    changes: dict[str, Any],
    clock: Clock,
    may_create: bool = True,
    may_change: bool = True,
    key: ApiKey | None = ADMIN_KEY,
    expected: Expected = None,
) -> tuple[Board, bool, bool]:
    """`put`'s part of a transaction. Returns the board, whether it is new, and whether caches are stale."""
    layout, now = lock_boards(sql), clock()
    changes = {field: value for field, value in changes.items() if field not in _READ_ONLY}
    board = boards.named(sql, name)
    if board and not may_change:
        raise Conflict(
            f'there is a board "{name}" already; update it, or choose another name', "board_exists"
        )
    if not board and (not may_create or expected is not None):
        raise NotFound(f'there is no board "{name}"; create it first', "board_not_found")
    if not board and any(each.restore_job for each in trash.named(sql, name)):
        raise Conflict(f'board "{name}" is being restored; wait for it, or choose another name', "restoring")
    source = _source_of_teams(sql, board, changes, key)
    if board:
        _check_version(sql, board, expected)
        changes = _with_kept_secret(changes, board.definition)
    if source:
        changes = _own_fields(changes, source) | {"decimals": source.definition.decimals}
    definition = revise(board.definition if board else None, changes, layout.shards)
    exact_json.encode_document(definition.info, MAX_INFO_BYTES, "info")
    check_change(key, board.definition.webhook if board else None, definition.webhook)
    created = board is None
    if board is None:
        board = Board(installation.next_board_uid(sql), name, definition, now)
        board.sealed_through, changed = board.last_over(now), bool(source)
        boards.insert(sql, board)
        if source:
            boards.update(sql, source.uid, team_board=name)
    elif changed := exact_json.encode(definition) != exact_json.encode(board.definition):
        _check_change(board, definition, now)
        if board.definition.history and not definition.history:
            _check_no_repair(sql, board)
        past_rules = (board.over(source) if source else board).revised(definition, now).past_rules
        board = replace(board, definition=definition, past_rules=past_rules)
        boards.save(sql, board)
    if changed:
        installation.change(sql)
    board = board.over(source) if source else board
    board.layout = layout
    return board, created, changed


def _check_version(sql: Any, board: Board, expected: Expected) -> None:
    versions.check(expected, versions.of_definition(boards.as_read(sql, board)), "the board's definition")


def _check_no_repair(sql: Any, board: Board) -> None:
    if board.uid in undoing.under_repair(sql):
        detail = f'board "{board.name}" has an undo or a correction under way; retry when that is over'
        raise Conflict(detail, "under_repair")


def _with_kept_secret(changes: dict[str, Any], current: Definition) -> dict[str, Any]:
    if current.webhook and isinstance(changes.get("webhook"), dict):
        return changes | {"webhook": {"secret": current.webhook.secret} | changes["webhook"]}
    return changes


def _own_fields(changes: dict[str, Any], source: Board) -> dict[str, Any]:
    """A board of teams shows its source's fields too, and these may come back as they are."""
    shown = as_json(teams.merged(Definition(), source.definition))
    inherited = [(field, value) for field, value in shown.items() if field not in teams.OWN_FIELDS]
    own = {field: value for field, value in changes.items() if (field, value) not in inherited}
    teams.check_fields(own)
    return own


def as_json(definition: Definition) -> dict[str, Any]:
    return _JSON_OBJECT.decode(exact_json.encode(definition))


def lock_boards(sql: Any) -> Layout:
    known = installation.lock(sql)
    if known.resharding:
        raise Unavailable("boards cannot change during a reshard; retry when it is over", "resharding")
    return known.layout


def _source_of_teams(
    sql: Any, board: Board | None, changes: dict[str, Any], key: ApiKey | None
) -> Board | None:
    name = board.definition.teams_of if board else changes.get("teams_of")
    if not isinstance(name, str):
        return None
    require(key, "admin", check_board_name(name, "teams_of"))
    if not (source := boards.named(sql, name)):
        raise Invalid(f'teams_of: there is no board "{name}"; create it first')
    teams.check_source(name, source.definition)
    if source.team_board and not board:
        raise Conflict(f'teams_of: board "{source.team_board}" ranks those teams already', "board_has_teams")
    return source


def _check_change(board: Board, new: Definition, now: int) -> None:
    old = board.definition
    if board.team_board and new.operator != "increment":
        raise teams.has_teams(board.name)
    if (old.starts_at, old.ends_at) == (new.starts_at, new.ends_at):
        return
    end = board.calendar.end
    if old.ends_at and (board.closed_at >= end or board.is_over(board.calendar.starting(end), now)):
        raise Conflict("starts_at, ends_at: the end is sealed; create another board", "period_sealed")
    begun = max([board.calendar.at(now).start, *board.cuts[-1:]])
    if new.ends_at and new.ends_at.timestamp() <= begun:
        raise Invalid("ends_at: it must be after the start of the current period")
    if old.ends_at == new.ends_at:
        return
    if new.ends_at and to_micros(new.ends_at) + (new.grace_seconds + _JUST_NOW) * SECOND < now:
        raise Invalid(
            "ends_at: it has passed, and would seal the board for good; to do that, give the time now"
        )
    if old.window > 1 and now >= board.starts_at:
        # Updates have gone to the windows before the old end, and to no others.
        endless = replace(board, definition=msgspec.structs.replace(old, ends_at=None))
        last = endless.windows_from(endless.calendar.at(now + MAX_AHEAD))[-1]
        if any(end and end.timestamp() <= last.start for end in (old.ends_at, new.ends_at)):
            raise Conflict(
                f"ends_at: scores already count in the window {last.name}, so an end cannot move to or from "
                "a time before that"
            )


async def drop(
    engine: Engine,
    database: Database,
    name: str,
    key: ApiKey | None = ADMIN_KEY,
    expected: Expected = None,
    forever: bool = False,
) -> Dropped:
    now, is_kept = engine.clock(), bool(engine.trash_time) and not forever

    def commit(sql: Any, seen: Board) -> int:
        installation.change(sql)
        board = boards.named(sql, name) if seen.source else boards.by_uid(sql, seen.uid)
        if not board or not board.name or board.definition.teams_of != seen.definition.teams_of:
            raise NotFound(f'board "{name}" has already been dropped', "board_not_found")
        _check_version(sql, board, expected)
        _check_no_repair(sql, board)
        if board.team_board:
            raise teams.has_teams(name)
        if seen.source:
            require(key, "admin", seen.source.name)
            boards.update(sql, seen.source.uid, team_board=None)
        uid = board.uid
        boards.update(sql, uid, name=None, seal_at=None, archive_through=None)
        webhooks.forget(sql, uid)
        return trash.add(sql, board, now) if is_kept else jobs.add(sql, "drop", uid, board.token)

    job = await database.write(commit, await engine.catalog.board(name))
    await engine.catalog.settled()
    # The name is gone for every reader already; the job only frees what the board held.
    await engine.finished(job, 1)
    return Dropped(name, True, to_datetime(now + engine.trash_time) if is_kept else None)
