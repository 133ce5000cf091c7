"""Scores that arrive through Kafka.

Each update carries its partition and offset, and a board ignores whatever is at or below the last
offset it has seen. So events may be sent again freely, as long as none is sent ahead of its turn.
"""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from msgspec import UNSET, Struct

from app.games.scores import MAX_UPDATES
from app.games.updates import BoardUpdate, Planned, plan_update
from boards import exact_json
from boards.board import Board
from boards.commands import Source
from boards.errors import Invalid, Misconfigured, NotFound, PlatesError, TooLarge, Unavailable
from boards.history import KAFKA_KEY
from boards.outcomes import FIRST_REFUSAL, Outcome, refusal
from engine.interface import Engine
from record.database import Database
from record.events import MAX_EVENT_BYTES, Event, EventSource, Rejection
from record.store import refusals

log = logging.getLogger(__name__)
_RETRY_SECONDS = 0.5
# In offsets. A commit can fail, and whoever reads the events again must still find their refusals.
_REFUSALS_KEPT = 20_000


class _Shape(Struct, gc=False):
    leaderboard_id: Any = UNSET


class ScoreEvent(Struct, gc=False):
    """The shape of games' own event streams. Other consumers read those too, so more fields are allowed."""

    leaderboard_id: str | int
    player_id: Any
    event_type: Literal["set", "increment"]
    new_score: Any = None
    delta: Any = None


_SHAPE = exact_json.decoder_for(_Shape)
_SCORE_EVENT = exact_json.decoder_for(ScoreEvent)
_UPDATE = exact_json.decoder_for(BoardUpdate)


def parse_event(value: bytes) -> BoardUpdate:
    if len(value) > MAX_EVENT_BYTES:
        raise TooLarge(f"the event has {len(value)} bytes, and the limit is {MAX_EVENT_BYTES}")
    if exact_json.decode(_SHAPE, value).leaderboard_id is UNSET:
        return exact_json.decode(_UPDATE, value)
    event = exact_json.decode(_SCORE_EVENT, value)
    is_set = event.event_type == "set"
    field, score = ("new_score", event.new_score) if is_set else ("delta", event.delta)
    if score is None:
        raise Invalid(f'{field}: it is required when event_type is "{event.event_type}"')
    return BoardUpdate(
        board=str(event.leaderboard_id),
        player=event.player_id,
        score=score,
        operator="best" if is_set else "increment",
    )


async def consume_events(engine: Engine, database: Database, source: EventSource) -> None:
    """Runs until it is cancelled, and waits out any outage."""
    loop = asyncio.get_running_loop()
    thread = ThreadPoolExecutor(1, "kafka-events")
    try:
        while True:
            try:
                if events := await loop.run_in_executor(thread, source.poll):
                    rejections: list[Rejection] = []
                    for start in range(0, len(events), MAX_UPDATES):
                        rejections += await _count_at_last(
                            engine, database, events[start : start + MAX_UPDATES]
                        )
                    await loop.run_in_executor(thread, source.finish, events, rejections)
                    if rejections:
                        await database.write(_forget_earlier_refusals, events)
            except (Unavailable, Misconfigured) as error:
                log.warning("events are waiting: %s", error.detail)
                await asyncio.sleep(_RETRY_SECONDS)
    finally:
        # Also after a crash: the source must forget how far it had read, or events would be skipped.
        await loop.run_in_executor(thread, source.close)
        thread.shutdown(wait=False)


async def _count_at_last(engine: Engine, database: Database, events: Sequence[Event]) -> list[Rejection]:
    reason = None
    while True:
        try:
            return await _count(engine, database, events)
        except (Unavailable, Misconfigured) as error:
            if error.detail != reason:
                log.warning("events are waiting: %s", error.detail)
            reason = error.detail
            await asyncio.sleep(_RETRY_SECONDS)


async def _count(engine: Engine, database: Database, events: Sequence[Event]) -> list[Rejection]:
    """Makes the good events durable, and returns the others."""
    await engine.catalog.renew()
    boards: dict[str, Board | NotFound] = {}
    planned: list[Planned] = []
    taken: list[Event] = []
    rejections: list[Rejection] = []
    now = engine.clock()
    for event in events:
        try:
            update = parse_event(event.value)
            if update.board not in boards:
                boards[update.board] = await _find_board(engine, update.board)
            if isinstance(board := boards[update.board], NotFound):
                rejections.append(_rejection(event, board))
                continue
            planned.append(
                plan_update(
                    board, update, now, KAFKA_KEY, source=Source(event.source_name, event.offset, True)
                )
            )
            taken.append(event)
        except (Unavailable, Misconfigured):
            raise
        except PlatesError as error:
            rejections.append(_rejection(event, error))
        except Exception:
            # Trying it again would fail again, and hold up its partition for good.
            log.exception("event %d of partition %d could not be read", event.offset, event.partition)
            rejections.append(
                Rejection(event, PlatesError.code, "it could not be read; see the service's log")
            )
    addressed = [(plan.board, plan.command) for plan in planned]
    await engine.judge_old_ids(addressed)
    replies = await engine.submit(addressed)
    if replies is None or any(reply.outcome == Outcome.SKIPPED for reply in replies):
        # Redis has judged them, or will, out of our hearing. They stay uncommitted until the record tells.
        await engine.caught_up(plan.board for plan in planned)
        outcomes = await database.read(_recorded_outcomes, taken)
    else:
        outcomes = [reply.outcome for reply in replies]
    refused = (
        (event, outcome) for event, outcome in zip(taken, outcomes, strict=True) if outcome >= FIRST_REFUSAL
    )
    return rejections + [_rejection(event, refusal(outcome)) for event, outcome in refused]


def _first_offsets(events: Sequence[Event]) -> dict[str, int]:
    return {event.source_name: event.offset for event in reversed(events)}


def _recorded_outcomes(sql: Any, events: Sequence[Event]) -> list[int]:
    refused = {source: refusals.since(sql, source, first) for source, first in _first_offsets(events).items()}
    return [refused[event.source_name].get(event.offset, Outcome.SKIPPED) for event in events]


def _forget_earlier_refusals(sql: Any, events: Sequence[Event]) -> None:
    for source, first in _first_offsets(events).items():
        refusals.forget_before(sql, source, first - _REFUSALS_KEPT)


async def _find_board(engine: Engine, name: str) -> Board | NotFound:
    try:
        return await engine.catalog.board(name)
    except NotFound as error:
        return error


def _rejection(event: Event, error: PlatesError) -> Rejection:
    return Rejection(event, error.code, error.detail)
