"""The log as a SQL table. A counter row, raised in the same transaction, keeps positions free of gaps."""

import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import BigInteger, Column, Connection, Integer, MetaData, Table, func, select

from record.bulk import upsert
from record.columns import BLOB, ascii_text
from record.database import Database
from record.migrations import migrate
from record.pacing import Pacer

metadata = MetaData()
identity = Table(
    "log_identity",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("identity", ascii_text(64), nullable=False),
)
heads = Table(
    "log_heads",
    metadata,
    Column("shard", Integer, primary_key=True, autoincrement=False),
    Column("head", BigInteger, nullable=False),
)
batches = Table(
    "log_batches",
    metadata,
    Column("shard", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("batch", BLOB, nullable=False),
)

_TRIM_STEP = 40
_HEADS = select(heads.c.head).order_by(heads.c.shard)
# Well within any server's limit on a message, unless one batch alone is larger.
_BYTES_A_COMMIT = 2**20
# The log is rewritten to shrink it, which holds up appends, so only when it is this nearly empty.
_REWRITE_BYTES = 2**20
_ADVANCE = "UPDATE log_heads SET head = head + %s WHERE shard = %s"
_INSERT = "INSERT INTO log_batches SELECT shard, head, %s FROM log_heads WHERE shard = %s"
_POSITION = "SELECT head FROM log_heads WHERE shard = %s"
_TRIAL = [
    ("INSERT INTO log_batches VALUES (-1, 0, '')", ()),
    ("DELETE FROM log_batches WHERE shard = -1", ()),
]
Statement = tuple[str, tuple[Any, ...]]


class SqlLog:
    def __init__(self, url: str) -> None:
        self._database = Database(url, "log")
        self.file = self._database.file
        self._advance, self._insert, self._position = (
            text.replace("%s", "?") if self.file else text for text in (_ADVANCE, _INSERT, _POSITION)
        )

    def prepare(self, shards: int) -> str:
        def make_room(sql: Connection) -> None:
            upsert(sql, identity, [(1, f"sql:{uuid.uuid4().hex}")], replace=False)
            upsert(sql, heads, [(shard, 0) for shard in range(known, shards)], replace=False)

        migrate(self._database, "log")
        # Most starts write nothing, and so cannot hold up the appends of other processes.
        if (known := len(self.heads(shards))) < shards:
            self._database.transact(make_room)
        with self._database.reading() as sql:
            return str(sql.scalar(select(identity.c.identity)))

    def append(self, new: Sequence[tuple[int, bytes]], /) -> list[int]:
        if not new:
            self._try_appending()
            return []
        # Every writer locks the counters in the same order.
        in_order = sorted(new)
        positions: list[int] = []
        statements: list[Statement] = []
        size = 0
        for shard, batch in in_order:
            if statements and size + len(batch) > _BYTES_A_COMMIT:
                positions += self._database.commit_at_once(statements)
                statements, size = [], 0
            size += len(batch)
            statements += (
                (self._advance, (1, shard)),
                (self._insert, (batch, shard)),
                (self._position, (shard,)),
            )
        positions += self._database.commit_at_once(statements)
        by_shard = {shard: position for (shard, _), position in zip(in_order, positions, strict=True)}
        return [by_shard[shard] for shard, _ in new]

    def _try_appending(self) -> None:
        """Needs the connection, the locks, the rights and the disk that an append needs."""
        with self._database.reading() as sql:
            shards = sql.scalars(select(heads.c.shard).order_by(heads.c.shard)).all()
        self._database.commit_at_once([*((self._advance, (0, shard)) for shard in shards), *_TRIAL])

    def read(self, shard: int, after: int, limit: int) -> list[tuple[int, bytes]]:
        query = select(batches.c.position, batches.c.batch).order_by(batches.c.position).limit(limit)
        with self._database.reading() as sql:
            rows = sql.execute(query.where(batches.c.shard == shard, batches.c.position > after))
            return [(position, batch) for position, batch in rows]

    def heads(self, shards: int) -> list[int]:
        with self._database.reading() as sql:
            return list(sql.scalars(_HEADS))[:shards]

    def trim(self, shard: int, through: int) -> None:
        of_shard = batches.c.shard == shard
        with self._database.reading() as sql:
            oldest = sql.scalar(select(func.min(batches.c.position)).where(of_shard))
        # In short transactions, since on SQLite each one holds up the appends.
        for some in Pacer(0.3).pieces(range(oldest or through + 1, through + 1), _TRIM_STEP):
            with self._database.writing() as sql:
                sql.execute(batches.delete().where(of_shard, batches.c.position <= some[-1]))
        self._database.shrink(_REWRITE_BYTES)

    def scrub(self) -> bool:
        return self._database.scrub()

    def close(self) -> None:
        self._database.close()
