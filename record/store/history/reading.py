"""Reads a board's history in order, a stretch of time at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, func, select

from boards.commands import unpack
from boards.history import BUCKET_SHIFT, BUCKETS, Event, Span
from boards.players import player_hash
from record.store.history import chunks
from record.store.history.chunks import LOOSE, NO_TIME, Chunk
from record.store.tables import histories, history_chunks

_EVENTS_A_STRETCH = 20_000
_c = history_chunks.c


class Extent(NamedTuple):
    size: int
    oldest: int | None
    # The latest time of which any board has lost an update.
    lost_through: int


def lost_through(sql: Connection, board_uid: int) -> int:
    """All that the board has received after this is kept. It is 0 if nothing has been lost."""
    return sql.scalar(select(histories.c.lost_through).where(histories.c.board_id == board_uid)) or 0


def extent(sql: Connection) -> Extent:
    its = histories.c
    size, oldest, lost = sql.execute(
        select(func.sum(its.size), func.min(its.oldest), func.max(its.lost_through))
    ).one()
    return Extent(int(size or 0), None if oldest == NO_TIME else oldest, lost or 0)


def holding(span: Span) -> list[ColumnElement[bool]]:
    """The conditions for the chunks that can hold an event of the span."""
    buckets = {player_hash(it) >> BUCKET_SHIFT for it in span.players} if span.players else span.buckets
    conditions = [_c.board_id == span.board_uid, _c.latest > span.after, _c.earliest <= span.through]
    return conditions if len(buckets) == BUCKETS else [*conditions, _c.bucket.in_([*LOOSE, *buckets])]


def stretches(sql: Connection, span: Span) -> list[Span]:
    """Cuts the span into parts that fit in memory, oldest first."""
    parts, after, count = [], span.after, 0
    for latest, events in sorted(sql.execute(select(_c.latest, _c.events).where(*holding(span)))):
        count += events
        if count >= _EVENTS_A_STRETCH and after < latest < span.through:
            parts.append(replace(span, after=after, through=latest))
            after, count = latest, 0
    return [*parts, replace(span, after=after)]


def within(sql: Connection, stretch: Span) -> list[tuple[bytes, Event]]:
    """Its players and events. One query, so that none is missed while its chunk is being packed."""
    found = []
    for data in sql.scalars(select(_c.data).where(*holding(stretch))).all():
        found += _picked(chunks.decode(data), stretch)
    found.sort()
    return [(player, Event(*unpack(event))) for event, player in found]


def _picked(chunk: Chunk, span: Span) -> list[tuple[bytes, bytes]]:
    players, buckets = span.players, span.buckets
    if players and players.isdisjoint(chunk.players):
        return []
    each: Any = zip(chunk.buckets, chunk.players, chunk.events, strict=True)
    return [
        (event, player)
        for bucket, player, event in each
        if (player in players if players else bucket in buckets)
        and span.after < chunks.received(event) <= span.through
    ]


def oldest_first(sql: Connection, span: Span) -> Iterator[tuple[bytes, Event]]:
    for stretch in stretches(sql, span):
        yield from within(sql, stretch)


def newest_first(sql: Connection, span: Span) -> Iterator[tuple[bytes, Event]]:
    for stretch in reversed(stretches(sql, span)):
        yield from reversed(within(sql, stretch))
