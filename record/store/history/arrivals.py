"""The events of one of the persister's rounds."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, bindparam, case

from boards.history import BUCKET_SHIFT
from boards.ranking_names import uid_of
from record.bulk import upsert
from record.store.history import chunks
from record.store.history.chunks import NO_TIME, RAW, Chunk
from record.store.tables import histories, history_chunks

_c = histories.c
_LOST, _OLDEST = bindparam("lost", type_=_c.oldest.type), bindparam("earliest", type_=_c.oldest.type)
_COUNT = (
    histories.update()
    .where(_c.board_id == bindparam("board"))
    .values(
        lost_through=case((_c.lost_through < _LOST, _LOST), else_=_c.lost_through),
        oldest=case((_c.oldest > _OLDEST, _OLDEST), else_=_c.oldest),
        size=_c.size + bindparam("added"),
        raw_chunks=_c.raw_chunks + bindparam("chunks"),
        loose_events=_c.loose_events + bindparam("events"),
    )
)
_NOTHING = {"earliest": NO_TIME, "size": 0, "events": 0}


class Arrivals:
    def __init__(self) -> None:
        # By board token: a hash, a player and an event, over and over.
        self._events: defaultdict[bytes, list[Any]] = defaultdict(list)
        self._gaps: dict[bytes, int] = {}

    def add(self, events: Any, gaps: Any) -> None:
        """Each is a map by board token, which Lua packs as a list when it is empty."""
        for token, some in dict(events).items():
            self._events[token] += some
        self._gaps.update(gaps)

    def write(self, sql: Connection) -> None:
        rows, counts = [], []
        for token in sorted(self._events.keys() | self._gaps.keys(), key=lambda it: uid_of(it.decode())):
            uid, row = uid_of(token.decode()), _NOTHING
            if flat := self._events.get(token):
                buckets = bytes([hashed >> BUCKET_SHIFT for hashed in flat[::3]])
                rows.append(row := chunks.encode(uid, RAW, Chunk(buckets, flat[1::3], flat[2::3])))
            added = {"added": row["size"], "chunks": int(bool(flat)), "events": row["events"]}
            counts.append(
                {"board": uid, "lost": self._gaps.get(token, 0), "earliest": row["earliest"], **added}
            )
        if counts:
            upsert(sql, histories, [(it["board"], 0, NO_TIME, 0, 0, 0, 0) for it in counts], replace=False)
            sql.execute(_COUNT, counts)
        if rows:
            sql.execute(history_chunks.insert(), rows)
