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

from app.service.core import Service
from app.service.scores import MAX_UPDATES
from app.service.updates import BoardUpdate, Planned, plan_update, refusal, submit
from boards import exact_json
from boards.board import Board
from boards.commands import Origin
from boards.errors import Invalid, Misconfigured, NotFound, PlatesError, TooLarge, Unavailable
from record.events import MAX_EVENT_BYTES, Event, EventSource, Rejection

log = logging.getLogger(__name__)
_RETRY_SECONDS = 0.5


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


async def consume_events(service: Service, source: EventSource) -> None:
    """Runs until it is cancelled, and waits out any outage."""
    loop = asyncio.get_running_loop()
    thread = ThreadPoolExecutor(1, "kafka-events")
    try:
        while True:
            try:
                if events := await loop.run_in_executor(thread, source.poll):
                    rejections: list[Rejection] = []
                    for start in range(0, len(events), MAX_UPDATES):
                        rejections += await _count_at_last(service, events[start : start + MAX_UPDATES])
                    await loop.run_in_executor(thread, source.finish, events, rejections)
            except (Unavailable, Misconfigured) as error:
                log.warning("events are waiting: %s", error.detail)
                await asyncio.sleep(_RETRY_SECONDS)
    finally:
        # Also after a crash: the source must forget how far it had read, or events would be skipped.
        await loop.run_in_executor(thread, source.close)
        thread.shutdown(wait=False)


async def _count_at_last(service: Service, events: Sequence[Event]) -> list[Rejection]:
    reason = None
    while True:
        try:
            return await _count(service, events)
        except (Unavailable, Misconfigured) as error:
            if error.detail != reason:
                log.warning("events are waiting: %s", error.detail)
            reason = error.detail
            await asyncio.sleep(_RETRY_SECONDS)


async def _count(service: Service, events: Sequence[Event]) -> list[Rejection]:
    """Makes the good events durable, and returns the others."""
    await service.catalog.renew()
    boards: dict[str, Board | NotFound] = {}
    planned: list[Planned] = []
    taken: list[Event] = []
    rejections: list[Rejection] = []
    now = service.clock()
    for event in events:
        try:
            update = parse_event(event.value)
            if update.board not in boards:
                boards[update.board] = await _find_board(service, update.board)
            if isinstance(board := boards[update.board], NotFound):
                rejections.append(_rejection(event, board))
                continue
            planned.append(plan_update(board, update, now, origin=Origin(event.origin, event.offset)))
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
    if replies := await submit(service, planned):
        refused = (
            (event, reply) for event, reply in zip(taken, replies, strict=True) if type(reply) is bytes
        )
        rejections += [_rejection(event, refusal(reply)) for event, reply in refused]
    return rejections


async def _find_board(service: Service, name: str) -> Board | NotFound:
    try:
        return await service.catalog.board(name)
    except NotFound as error:
        return error


def _rejection(event: Event, error: PlatesError) -> Rejection:
    return Rejection(event, error.code, error.detail)
