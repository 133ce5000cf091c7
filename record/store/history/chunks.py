"""A chunk's format, and the changes to chunks that keep their board's counts true."""

import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from boards.commands import pack, unpack
from record.store.pieces import in_pieces
from record.store.tables import histories, history_chunks

# In place of a bucket.
RAW, MERGED = -2, -1
LOOSE = (RAW, MERGED)
NO_TIME = 2**62
_c = history_chunks.c


class Chunk(NamedTuple):
    """For each event: its player's bucket, its player, and the packed `Event`."""

    buckets: bytes
    players: Sequence[bytes]
    events: Sequence[bytes]

    def keeping(self, indexes: Sequence[int]) -> "Chunk":
        buckets, players, events = (list(map(column.__getitem__, indexes)) for column in self)
        return Chunk(bytes(buckets), players, events)  # type: ignore[arg-type]


def received(event: bytes) -> int:
    """An event opens with a list's header of 3 bytes, and a number of 9."""
    return int.from_bytes(event[4:12])


def decode(data: bytes) -> Chunk:
    return Chunk(*unpack(zlib.decompress(data)))


def encode(board_uid: int, bucket: int, chunk: Chunk) -> dict[str, Any]:
    # A raw one is read only a few times before it is packed.
    data = zlib.compress(pack(chunk), 0 if bucket == RAW else 1)
    times = {"earliest": received(min(chunk.events)), "latest": received(max(chunk.events))}
    sizes = {"events": len(chunk.events), "size": len(data)}
    return {"board_id": board_uid, "bucket": bucket, "data": data, **times, **sizes}


def lock(sql: Connection, board_uid: int) -> Any:
    """Whoever changes a board's chunks holds its row. Returns that, if it has one."""
    return sql.execute(select(histories).where(histories.c.board_id == board_uid).with_for_update()).first()


def load(sql: Connection, ids: Iterable[int]) -> list[Any]:
    pieces = in_pieces(sorted(ids))
    return [row for some in pieces for row in sql.execute(select(history_chunks).where(_c.id.in_(some)))]


def exchange(sql: Connection, board_uid: int, old: Collection[Any], new: Sequence[dict[str, Any]]) -> None:
    """Deletes rows and adds others, under the board's lock. A changed chunk gets a new, higher id."""
    for some in in_pieces([row.id for row in old]):
        sql.execute(history_chunks.delete().where(_c.id.in_(some)))
    if new:
        sql.execute(history_chunks.insert(), list(new))
    signed = [(-1, row.bucket, row.events, row.size) for row in old]
    signed += [(1, row["bucket"], row["events"], row["size"]) for row in new]
    its = histories.c
    sql.execute(
        histories.update()
        .where(its.board_id == board_uid)
        .values(
            size=its.size + sum(sign * size for sign, _, _, size in signed),
            raw_chunks=its.raw_chunks + sum(sign for sign, bucket, _, _ in signed if bucket == RAW),
            loose_events=its.loose_events + sum(sign * n for sign, bucket, n, _ in signed if bucket in LOOSE),
        )
    )


def rewrite(sql: Connection, board_uid: int, ids: Iterable[int], change: Callable[[Chunk], Chunk]) -> int:
    """Under the board's lock. `change` returns the same chunk to leave it. Returns how many changed."""
    old, new = [], []
    for row in load(sql, ids):
        chunk = decode(row.data)
        if (changed := change(chunk)) is not chunk:
            old.append(row)
            new += [encode(board_uid, row.bucket, changed)] if changed.events else []
    if old:
        exchange(sql, board_uid, old, new)
    return len(old)


def note_oldest(sql: Connection, board_uid: int) -> None:
    oldest = select(func.coalesce(func.min(_c.earliest), NO_TIME)).where(_c.board_id == board_uid)
    sql.execute(histories.update().where(histories.c.board_id == board_uid).values(oldest=sql.scalar(oldest)))
