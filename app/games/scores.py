"""Posting scores, one or many, and the results that they are answered with."""

from datetime import datetime
from itertools import starmap
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from app.games.entries import percentile, rank_of
from app.games.shapes import Accepted
from app.games.updates import BoardUpdate, Planned, Update, plan_update
from boards import commands, leagues
from boards.access import ApiKey, require
from boards.board import Board
from boards.commands import Detail
from boards.errors import Conflict, Invalid, PlatesError
from boards.order_keys import decode_score
from boards.outcomes import FIRST_REFUSAL, Outcome, Reply, refusal
from boards.times import to_datetime
from engine.interface import Engine

MAX_UPDATES = 1000
MAX_SOURCE_BYTES = 128
_CHANGED = int(Outcome.CHANGED)


class Source(Struct, forbid_unknown_fields=True):
    """Numbers the updates from `offset`. For each board and name, a number counts once, for good."""

    name: Annotated[str, Meta(min_length=1, max_length=MAX_SOURCE_BYTES)]
    offset: Annotated[int, Meta(ge=0, le=2**50)]


class Updates(Struct, forbid_unknown_fields=True):
    updates: Annotated[list[BoardUpdate], Meta(max_length=MAX_UPDATES)]
    source: Source | None = None
    backfill: Annotated[bool, Meta(description="Looks for ids in the history, also without an `at`.")] = False


class SegmentRank(Struct):
    rank: int
    total: int


class Result(Struct, omit_defaults=True, gc=False):
    board: str
    player: str
    # Null for a repeat whose player has since left the ranking.
    score: Any
    changed: bool
    duplicate: bool = False
    # At or below its source's highest offset, so it was not looked at. It may or may not have counted before.
    skipped: bool = False
    # The entry has been set at a later time.
    stale: bool = False
    period: str | None = None
    rank: int | None = None
    total: int | None = None
    percentile: float | None = None
    reached_at: datetime | None = None
    tier: str | None = None
    attempts_left: int | None = None
    segments: dict[str, SegmentRank] | None = None
    # Null for a newcomer.
    previous_score: Any = UNSET
    previous_rank: int | UnsetType | None = UNSET
    division: str | None = None
    group: int | None = None


class Problem(Struct):
    code: str
    detail: str


class Refused(Struct):
    error: Problem


class Results(Struct):
    results: Annotated[list[Any], Meta(description="A Result or a Refused for each update, in order.")]


async def post_score(
    engine: Engine,
    key: ApiKey,
    board: Board,
    update: Update,
    idempotency_key: str | None,
    as_text: bool,
    previous: bool,
) -> Result | Accepted:
    now = engine.clock()
    fallback_id = idempotency_key and f"{idempotency_key}#0"
    plan = plan_update(board, update, now, key.name, board.detail, fallback_id, None, previous)
    addressed = ((board, plan.command),)
    if update.at:
        await engine.judge_old_ids(addressed)
    replies = await engine.submit(addressed)
    if replies is None:
        return Accepted()
    if replies[0].outcome >= FIRST_REFUSAL:
        raise refusal(replies[0].outcome)
    return _result(plan, replies[0], as_text)


async def post_scores(
    engine: Engine,
    key: ApiKey,
    request: Updates,
    idempotency_key: str | None,
    ranks: bool,
    as_text: bool,
    previous: bool,
) -> Results | Accepted:
    boards = await _boards_of(engine, key, request.updates)
    now, source = engine.clock(), request.source
    if source and len(source.name.encode()) > MAX_SOURCE_BYTES:
        raise Invalid(f"source.name: it is over the limit of {MAX_SOURCE_BYTES} bytes")
    planned: list[Planned] = []
    refused: dict[int, PlatesError] = {}
    for index, update in enumerate(request.updates):
        board = boards[update.board]
        detail = board.detail if ranks else Detail.SCORE
        fallback_id = idempotency_key and f"{idempotency_key}#{index}"
        place = commands.Source(f"http:{source.name}", source.offset + index) if source else None
        try:
            planned.append(plan_update(board, update, now, key.name, detail, fallback_id, place, previous))
        except Conflict as error:
            refused[index] = error
        except Invalid as error:
            raise Invalid(f"updates[{index}].{error.detail}") from None
    addressed = [(plan.board, plan.command) for plan in planned]
    await engine.judge_old_ids(addressed, request.backfill)
    replies = await engine.submit(addressed)
    if replies is None:
        return Accepted()
    results: list[Any] = [
        _refused(refusal(reply.outcome)) if reply.outcome >= FIRST_REFUSAL else _result(plan, reply, as_text)
        for plan, reply in zip(planned, replies, strict=True)
    ]
    for index, reason in refused.items():
        results.insert(index, _refused(reason))
    return Results(results)


async def _boards_of(engine: Engine, key: ApiKey | None, updates: list[BoardUpdate]) -> dict[str, Board]:
    boards: dict[str, Board] = {}
    for index, update in enumerate(updates):
        if update.board not in boards:
            try:
                require(key, "write", update.board)
                boards[update.board] = await engine.catalog.board(update.board)
            except PlatesError as error:
                raise type(error)(f"updates[{index}].board: {error.detail}", error.code) from None
    return boards


def _refused(error: PlatesError) -> Refused:
    return Refused(Problem(error.code, error.detail))


def _result(plan: Planned, reply: Reply, as_text: bool) -> Result:
    board, outcome, value = plan.board, reply.outcome, reply.value
    result = Result(board.name, plan.player, None, outcome == _CHANGED)
    if outcome > _CHANGED:
        result.duplicate, result.skipped = outcome == Outcome.DUPLICATE, outcome == Outcome.SKIPPED
        result.stale = outcome == Outcome.STALE
    if reply.period:
        plan.period = board.calendar.starting(reply.period)
    if reply.segments is not None:
        _enrich(result, plan, reply, as_text)
        if value and board.groups:
            result.group, value = leagues.split(value)
            result.division = board.groups.division_of(result.group)
    if not value:
        result.period = plan.period.name
        return result
    values, end = decode_score(value, board.directions)
    result.score = values[0] if board.plain and not as_text else board.show(values, as_text)
    if total := reply.total:
        rank, percent_rank = rank_of(board, reply.offset, reply.ties, reply.distinct)
        result.period, result.rank, result.total = plan.period.name, rank, total
        result.percentile = percentile(percent_rank, total)
        result.reached_at = to_datetime(int.from_bytes(value[end:]))
        if board.definition.tiers:
            result.tier = board.tier(values[0], rank, percent_rank, total)
    return result


def _enrich(result: Result, plan: Planned, reply: Reply, as_text: bool) -> None:
    board, command = plan.board, plan.command
    assert isinstance(command, commands.RichScore)

    def rank(standing: Reply) -> int:
        return rank_of(board, standing.offset, standing.ties, standing.distinct)[0]

    if command.max_attempts:
        result.attempts_left = max(command.max_attempts - reply.attempts, 0)
    if reply.previous:
        before = Reply(*reply.previous)
        result.previous_score = result.previous_rank = None
        if before.value:
            value = leagues.split(before.value)[1] if board.groups else before.value
            result.previous_score = board.show(decode_score(value, board.directions)[0], as_text)
            result.previous_rank = rank(before)
    if reply.segments:
        standings = zip(command.segments, starmap(Reply, reply.segments), strict=False)
        result.segments = {
            bytes.fromhex(name).decode(): SegmentRank(rank(standing), standing.total)
            for name, standing in standings
            if standing.total
        }
