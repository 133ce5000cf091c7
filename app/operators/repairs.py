"""Mending scores: taking updates back, and correcting a player."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import astuple, replace

from app.games.players import has_amended, open_windows, wait_for_record
from app.games.rankings import unranked
from app.games.shapes import Accepted, PlayerId, Score
from app.games.updates import out_of_bounds
from app.operators.history import Moment
from boards import ranking_names, teams
from boards.access import ApiKey, require
from boards.board import Board
from boards.commands import Correct
from boards.errors import Conflict, Invalid, NotFound
from boards.history import BUCKETS, Undo
from boards.players import pack_player, parse_player
from boards.times import to_datetime, to_micros
from boards.views import ScoreStyle, View
from engine.interface import Engine
from record.database import Database
from record.store import boards, holdings, installation, jobs
from record.store.history import chunks, reading, undoing
from record.store.history.undoing import Survey

MAX_REPLAY = 1_000_000
_EVENTS_A_STEP = 30_000


class UndoQuery(Struct, forbid_unknown_fields=True, frozen=True):
    dry_run: bool = False


class Mistake(Struct, forbid_unknown_fields=True):
    """The updates that match all that is given. Both times count as inside."""

    player: PlayerId = None
    key: (
        Annotated[str, Meta(max_length=256, description="The name of the API key that sent them.")] | None
    ) = None
    start: Moment | None = field(name="from", default=None)
    to: Moment | None = None


class Undone(Struct):
    updates: int
    players: int
    done: Annotated[bool, Meta(description="False for a dry run, and while a large undo goes on.")]


class PeriodQuery(ScoreStyle, frozen=True, kw_only=True):
    period: str = "current"


class Correction(Struct, forbid_unknown_fields=True):
    score: Score


class Corrected(Struct):
    board: str
    period: str
    player: str
    score: Score


async def undo(
    engine: Engine, database: Database, board: Board, key: ApiKey, mistake: Mistake, dry_run: bool
) -> Undone:
    task = _task(board, key, mistake)
    await wait_for_record(engine, [board])
    await database.read(_check_reach, board, task)
    found = await database.read_aside(lambda sql: undoing.survey(sql, task))
    if found.longest > MAX_REPLAY:
        raise Conflict(
            f"from: a player has {found.longest:,} updates since then, and an undo replays at most "
            f"{MAX_REPLAY:,}; correct that player's score instead",
            "undo_too_long",
        )

    def begin(sql: Any) -> int | None:
        # Each takes a lock, so that no drop, archiving or trim slips in before the job is there to stop it.
        _check_history(_still_there(sql, board))
        _check_archives(board, found, undoing.first_changeable(sql, board.uid))
        chunks.lock(sql, board.uid)
        _check_reach(sql, board, task)
        return None if dry_run else jobs.add(sql, "undo", *astuple(_in_steps(board, task, found)))

    job = await database.write(begin) if found.updates else None
    return Undone(found.updates, found.players, await engine.finished(job) if job else not dry_run)


def _task(board: Board, key: ApiKey, mistake: Mistake) -> Undo:
    if mistake == Mistake():
        raise Invalid('body: give at least one of "player", "key", "from" and "to"')
    if mistake.player is None:
        require(key, "admin", board.name)
    if mistake.start and mistake.to and mistake.to < mistake.start:
        raise Invalid("to: it is before from")
    if board.source:
        raise teams.is_summed(board.name)
    _check_history(board)
    return Undo(
        board.uid,
        max(to_micros(mistake.start) - 1, 0) if mistake.start else 0,
        to_micros(mistake.to) if mistake.to else chunks.NO_TIME,
        None if mistake.player is None else pack_player(parse_player(mistake.player)),
        None if mistake.key is None else mistake.key.encode(),
    )


def _check_history(board: Board) -> None:
    if not board.definition.history:
        raise Conflict(f'board "{board.name}" keeps no history; correct a score instead', "beyond_history")


def _still_there(sql: Any, board: Board) -> Board:
    installation.lock(sql)
    stored = boards.named(sql, board.name)
    if not stored or stored.token != board.token:
        raise NotFound(f'board "{board.name}" has just been dropped', "board_not_found")
    return stored


def _stamp(micros: int) -> str:
    moment: datetime = to_datetime(micros)
    return moment.isoformat().replace("+00:00", "Z")


def _check_reach(sql: Any, board: Board, task: Undo) -> None:
    if (lost := reading.lost_through(sql, board.uid)) > task.after:
        raise Conflict(
            f'from: the history of board "{board.name}" reaches back to {_stamp(lost + 1)}; '
            "give that or a later time",
            "beyond_history",
        )


def _rankings(board: Board, found: Survey) -> dict[str, int]:
    return {board.token + name.decode(): latest for name, latest in found.rankings.items()}


def _check_archives(board: Board, found: Survey, first_changeable: int) -> None:
    periods = ((ranking_names.parse(name).period, latest) for name, latest in _rankings(board, found).items())
    if archived := [(latest, period) for period, latest in periods if period < first_changeable]:
        latest, period = max(archived)
        raise Conflict(
            f"from: period {board.calendar.starting(period).name} is archived, so this undo can reach back "
            f"to {_stamp(latest + 1)}; give that or a later time",
            "period_archived",
        )


def _in_steps(board: Board, task: Undo, found: Survey) -> Undo:
    """Only over the updates that were counted, so it takes back no more than it said, and reads less."""
    names = _rankings(board, found)
    return replace(
        task,
        after=found.earliest - 1,
        through=found.latest,
        buckets_a_step=BUCKETS
        if task.player
        else min(max(BUCKETS * _EVENTS_A_STEP // found.events, 1), BUCKETS),
        shares=sorted(name for name in names if teams.team_of(ranking_names.parse(name).segment)),
    )


def _check_bounds(board: Board, value: int) -> None:
    """A slip of the finger must not give a score that no update could."""
    limits = [("total", board.min_total, board.max_total)]
    if board.result_bounds:
        limits.append(("score", board.lowest, board.highest))
    for kind, low, high in limits:
        if low is not None and value < low:
            raise out_of_bounds(board, value, f"below min_{kind}", low)
        if high is not None and value > high:
            raise out_of_bounds(board, value, f"above max_{kind}", high)


async def correct(
    engine: Engine, database: Database, view: View, key: ApiKey, player: str, correction: Correction
) -> Corrected | Accepted:
    board, period = view.board, view.period
    if board.source:
        raise teams.is_summed(board.name)
    packed, values = pack_player(parse_player(player)), board.parse(correction.score)
    _check_bounds(board, values[0])
    score = board.encode(values)
    corrected = Corrected(board.name, period.name, player, board.show(values, view.as_text))
    if not board.is_over(period, view.now):
        names = (board.ranking(each.start) for each in open_windows(view))
        signature = board.signature(key.name)
        replies = await engine.submit(
            [(board, Correct(name, packed, score, False, None, signature)) for name in names]
        )
        if replies is None:
            return Accepted()
        if has_amended(replies, player, view):
            return corrected
    # Sealed standings may be on their way to the archive, so the change takes its turn among the jobs.
    await wait_for_record(engine, [board])

    def begin(sql: Any) -> int:
        _still_there(sql, board)
        if period.start < undoing.first_changeable(sql, board.uid):
            detail = f"period: {period.name} is archived; a player can be removed from it, but not corrected"
            raise Conflict(detail, "period_archived")
        if not holdings.within(holdings.in_redis(sql, [player]), board.uid, period.start, None):
            raise unranked(player, view)
        return jobs.add(sql, "correct", board.uid, period.start, packed, score, key.name)

    return corrected if await engine.finished(await database.write(begin)) else Accepted()
