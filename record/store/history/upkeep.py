"""Packs boards' histories, and keeps them within their limits. Each call is one short transaction."""

from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate, chain
from typing import NamedTuple

from sqlalchemy import Connection, func, or_, select

from boards.times import SECOND
from record.pacing import Pacer
from record.store.history import chunks
from record.store.history.chunks import LOOSE, MERGED, RAW, Chunk
from record.store.tables import histories, history_chunks

RAW_CHUNKS = 64
LOOSE_EVENTS = 32_000
_BYTES_AT_ONCE = 16 * 2**20
_CHUNKS_AT_ONCE = 256
_BOARDS_AT_ONCE = 100
_PACED_SECONDS = 0.2
# So that a chunk which spans days is not written again for each event that comes of age.
_AGE_SLACK = 3600 * SECOND
_c, _its = history_chunks.c, histories.c


class Limits(NamedTuple):
    age: int
    size: int


def due_to_pack(sql: Connection) -> list[int]:
    is_due = or_(_its.raw_chunks >= RAW_CHUNKS, _its.loose_events >= LOOSE_EVENTS)
    return list(sql.scalars(select(_its.board_id).where(is_due).limit(_BOARDS_AT_ONCE)))


def pack(sql: Connection, board_uid: int, must_deal: bool = False) -> None:
    if not (counts := chunks.lock(sql, board_uid)):
        return
    deals = must_deal or counts.loose_events >= LOOSE_EVENTS
    its = (_c.board_id == board_uid, _c.bucket.in_(LOOSE if deals else [RAW]))
    listed = sql.execute(select(_c.id, _c.size).where(*its).order_by(_c.latest).limit(4096)).all()
    before = accumulate((size for _, size in listed), initial=0)
    old = chunks.load(
        sql, (row.id for row, size in zip(listed, before, strict=False) if size < _BYTES_AT_ONCE)
    )
    if not old:
        return
    buckets, players, events = zip(*(chunks.decode(row.data) for row in old), strict=True)
    whole = Chunk(b"".join(buckets), list(chain(*players)), list(chain(*events)))
    indexes = defaultdict(list)
    for index, bucket in enumerate(whole.buckets):
        indexes[bucket if deals else MERGED].append(index)
    in_turn = chain.from_iterable(Pacer(0 if must_deal else _PACED_SECONDS).pieces(list(indexes.items()), 8))
    new = [chunks.encode(board_uid, bucket, whole.keeping(some)) for bucket, some in in_turn]
    chunks.exchange(sql, board_uid, old, new)


def due_to_trim(sql: Connection, limits: Limits, now: int) -> list[tuple[int, int]]:
    """Boards, each with the time through which its history is to go."""
    too_old = now - limits.age
    is_due = or_(_its.oldest <= _its.lost_through, _its.oldest < too_old - _AGE_SLACK)
    query = select(_its.board_id, _its.lost_through).where(is_due).limit(_BOARDS_AT_ONCE)
    if due := sql.execute(query).all():
        return [(uid, max(lost, too_old)) for uid, lost in due]
    if (sql.scalar(select(func.sum(_its.size))) or 0) <= limits.size:
        return []
    largest = sql.execute(select(_its.board_id).order_by(_its.size.desc()).limit(1)).scalar_one()
    oldest = select(_c.latest, _c.size).where(_c.board_id == largest).order_by(_c.latest)
    through = freed = 0
    for through, size in sql.execute(oldest.limit(_CHUNKS_AT_ONCE)).all():  # noqa: B007 - the last one counts
        if (freed := freed + size) >= limits.size // 100:
            break
    return [(largest, through)] if through else []


def trim(sql: Connection, board_uid: int, through: int) -> None:
    """Deletes some of what was received up to then. The board stays due until all of it is gone."""
    if not (counts := chunks.lock(sql, board_uid)):
        return
    its = (_c.board_id == board_uid, _c.earliest <= through)
    query = select(_c.id, _c.bucket, _c.events, _c.size, _c.latest).where(*its).order_by(_c.latest)
    rows = sql.execute(query.limit(_CHUNKS_AT_ONCE)).all()
    chunks.exchange(sql, board_uid, [row for row in rows if row.latest <= through], [])

    def later(chunk: Chunk) -> Chunk:
        return chunk.keeping([i for i, event in enumerate(chunk.events) if chunks.received(event) > through])

    chunks.rewrite(sql, board_uid, (row.id for row in rows if row.latest > through), later)
    lost = max([counts.lost_through, *(min(row.latest, through) for row in rows)])
    sql.execute(histories.update().where(_its.board_id == board_uid).values(lost_through=lost))
    chunks.note_oldest(sql, board_uid)


def ahead_of(sql: Connection, now: int) -> list[int]:
    """The boards whose history a clock that was ahead has written to."""
    is_ahead = select(_c.id).where(_c.board_id == _its.board_id, _c.latest > now).exists()
    return list(sql.scalars(select(_its.board_id).where(or_(is_ahead, _its.lost_through > now))))


def discard(sql: Connection, board_uid: int, now: int | None = None) -> bool:
    """Deletes some of a board's history, and returns whether there is more. With `now`, the board goes on."""
    chunks.lock(sql, board_uid)
    query = select(_c.id, _c.bucket, _c.events, _c.size).where(_c.board_id == board_uid).order_by(_c.latest)
    if rows := sql.execute(query.limit(_CHUNKS_AT_ONCE)).all():
        chunks.exchange(sql, board_uid, rows, [])
    if now is not None:
        sql.execute(histories.update().where(_its.board_id == board_uid).values(lost_through=now))
    elif not rows:
        sql.execute(histories.delete().where(_its.board_id == board_uid))
    return bool(rows)


def chunks_after(sql: Connection, buckets: Collection[int], after: int) -> list[int]:
    """The ids of the newer chunks that can hold a player from these buckets."""
    return sorted(sql.scalars(select(_c.id).where(_c.bucket.in_([*LOOSE, *buckets]), _c.id > after)))


def holders(
    sql: Connection, ids: Collection[int], players: Collection[bytes]
) -> tuple[list[tuple[int, int]], bool]:
    """The board and the id of each of these chunks that holds one of the players, and whether all exist."""
    wanted, held, found = set(players), [], 0
    for row in sql.execute(select(history_chunks).where(_c.id.in_(ids))):
        found += 1
        if not wanted.isdisjoint(chunks.decode(row.data).players):
            held.append((row.board_id, row.id))
    return held, found == len(ids)


def erase(sql: Connection, held: Collection[tuple[int, int]], players: Collection[bytes]) -> bool:
    """Returns whether all the chunks were still there."""

    def without(chunk: Chunk) -> Chunk:
        return chunk.keeping([i for i, player in enumerate(chunk.players) if player not in players])

    changed = 0
    for board_uid in sorted({uid for uid, _ in held}):
        chunks.lock(sql, board_uid)
        changed += chunks.rewrite(sql, board_uid, (chunk for uid, chunk in held if uid == board_uid), without)
    return changed == len(held)
