"""An update, from HTTP or Kafka, on its way to the log as a self-contained command."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import astuple

from app.games.shapes import PlayerId, Score
from boards import commands, exact_json, leagues, teams
from boards.board import Board, check_segment
from boards.commands import Detail, Operation, Source, update_digest
from boards.definition import Operator
from boards.errors import Conflict, Invalid
from boards.order_keys import encode_delta
from boards.periods import NEVER, Period
from boards.players import pack_player, parse_player, player_hash
from boards.ranking_names import segment_bytes
from boards.times import MAX_AHEAD, SECOND, to_datetime, to_micros
from boards.views import check_team

MAX_ID_LENGTH = 256
MAX_SEGMENTS_AN_UPDATE = 8
MAX_COPIED_BYTES = 32 * 1024
_OPERATIONS = {"best": Operation.BEST, "set": Operation.SET, "increment": Operation.INCREMENT}


class Update(Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    player: PlayerId
    score: Score
    operator: Operator | None = None
    id: Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int | None = None
    at: Annotated[datetime, Meta(tz=True)] | None = None
    metadata: Any = None
    segment: str | Annotated[list[str], Meta(max_length=MAX_SEGMENTS_AN_UPDATE)] | None = None
    segment_only: Annotated[bool, Meta(description="Leaves the whole board as it is.")] = False
    team: PlayerId = None


class BoardUpdate(Update, kw_only=True, gc=False):
    board: str


class Planned(Struct, gc=False):
    board: Board
    player: str
    period: Period
    command: commands.Score


def plan_update(
    board: Board,
    update: Update,
    now: int,
    key_name: str,
    detail: Detail = Detail.SCORE,
    fallback_id: str | None = None,
    source: Source | None = None,
    previous: bool = False,
) -> Planned:
    """Raises Invalid for a malformed update, and Conflict for one that the board's rules refuse."""
    player = parse_player(update.player)
    values = board.parse(update.score)
    segment, metadata, at = update.segment, update.metadata, update.at
    is_rich = (
        board.has_rules or previous or update.segment_only or update.team is not None or type(segment) is list
    )
    segments = _segments(board, update) if is_rich else None
    segment = check_segment(segment) if type(segment) is str and not is_rich else None
    if metadata is not None:
        metadata = exact_json.encode_document(metadata, exact_json.MAX_METADATA_BYTES, "metadata")
    update_id = fallback_id if update.id is None else str(update.id)
    operator = update.operator or board.definition.operator
    operation = _OPERATIONS[operator]
    stamp = now if at is None else to_micros(at)
    if not 0 <= stamp <= now + MAX_AHEAD:
        raise Invalid("at: expected a time from 1970 up to 5 minutes from now")
    if board.starts_at and min(stamp, now) < board.starts_at:
        start = to_datetime(board.starts_at).isoformat()
        raise Conflict(f'board "{board.name}" takes scores from {start}', "not_started")
    period, later = board.calendar.at(stamp), None
    if board.groups:
        if now < period.start * SECOND:
            raise Conflict(f"at: period {period.name} has not begun; leave out `at`", "not_started")
    elif is_rich:
        windows = board.windows_from(period)
        period, *later = [window for window in windows if not board.is_over(window, now)] or windows[-1:]
    if stamp >= board.ends_at or (at is not None and board.is_over(period, now)):
        if update_id is None and source is None:
            raise _too_late(board, period, stamp)
        # It may be the retry of one that counted in time, and only Redis knows.
        operation, board = Operation.TOO_LATE, board.as_of(period)
    elif at is not None and operator == "set" and update.operator is None:
        operation = Operation.SET_IF_LATEST
    if board.lowest is not None and values[0] < board.lowest:
        raise out_of_bounds(board, values[0], "below min_score", board.lowest)
    if board.highest is not None and values[0] > board.highest:
        raise out_of_bounds(board, values[0], "above max_score", board.highest)

    is_step = operator == "increment"
    if is_rich and not is_step and board.total_limits:
        values[0] = board.within_totals(values[0])
    score = board.encode(values)
    packed = pack_player(player)
    hashed = player_hash(packed)
    command = commands.Score(
        board.ranking(period.start),
        packed,
        hashed,
        operation,
        (board.encode(values, encode_delta), score) if is_step else score,
        stamp,
        at is not None,
        detail,
        update_digest(board.uid, packed, hashed, update_id) if update_id else None,
        metadata,
        board.ranking(period.start, segment) if segment else None,
        source,
        board.result_bounds if is_step else None,
        key_name if board.definition.history else None,
        update_id,
    )
    if segments is not None:
        command = _enriched(command, board, update, period, segments, later or [], previous)
    return Planned(board, player, period, command)


def _segments(board: Board, update: Update) -> list[str]:
    """Its own segments, then its team's."""
    if board.source:
        raise teams.is_summed(board.name)
    given = [update.segment] if isinstance(update.segment, str) else update.segment or []
    segments = [segment for segment in dict.fromkeys(given) if check_segment(segment)]
    if segments and board.groups:
        raise leagues.no_segments()
    if update.segment_only and (len(segments) != 1 or update.team is not None):
        raise Invalid("segment_only: it goes with exactly one segment, and no team")
    if update.segment_only and board.definition.max_attempts:
        raise Invalid("segment_only: it would get round this board's max_attempts; leave it out")
    if update.team is not None:
        segments.append(teams.shares_of(check_team(board, update.team)))
        if update.operator not in (None, "increment"):
            raise Invalid("team: only increments are earned for a team; leave out the team or the operator")
    return segments


def _enriched(
    command: commands.Score,
    board: Board,
    update: Update,
    period: Period,
    segments: list[str],
    later: list[Period],
    previous: bool,
) -> commands.RichScore:
    if update.segment_only:
        command.ranking = board.ranking(period.start, segments.pop())
    is_ranked = type(update.segment) is list and command.detail != Detail.SCORE
    kind = _league_score(board, board.groups, period) if board.groups else commands.RichScore
    rich = kind(
        *astuple(command),
        segments=[segment_bytes(segment).hex() for segment in segments],
        later_periods=[window.start for window in later],
        max_attempts=board.definition.max_attempts,
        total_limits=board.total_limits,
        ranked_segments=len(segments) - (update.team is not None) if is_ranked else 0,
        previous=board.detail if previous else None,
    )
    if rich.metadata and len(rich.metadata) * rich.rankings > MAX_COPIED_BYTES:
        limit = MAX_COPIED_BYTES // rich.rankings
        raise Invalid(f"metadata: it is copied to {rich.rankings} rankings, so its limit is {limit} bytes")
    return rich


def _league_score(board: Board, groups: leagues.Groups, period: Period) -> Callable[..., commands.RichScore]:
    rules = (groups.size, groups.promote, groups.relegate, groups.highest, board.ties_share_rank)
    # The board's own end can still move, so Redis must not count on it.
    next_period = period.end if period.end < board.calendar.end else NEVER
    return partial(commands.LeagueScore, rules=rules, next_period=next_period)


def _too_late(board: Board, period: Period, stamp: int) -> Conflict:
    if stamp >= board.ends_at:
        return Conflict(
            f'board "{board.name}" ended at {to_datetime(board.ends_at).isoformat()}', "period_sealed"
        )
    return Conflict(f"at: period {period.name} is sealed, and its standings are final", "period_sealed")


def out_of_bounds(board: Board, value: int, side: str, bound: int) -> Conflict:
    shown, limit = board.show_first(value, True), board.show_first(bound, True)
    return Conflict(
        f'score: {shown} is {side}, which is {limit} on board "{board.name}"', "score_out_of_bounds"
    )
