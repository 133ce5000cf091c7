"""The record's copy of the facts in Redis."""

from typing import Any

from sqlalchemy import Connection, select

from record.store.tables import facts


def of_board(sql: Connection, token: str, shard_count: int, prefix: bytes = b"") -> list[tuple[int, bytes]]:
    """Each one's shard and name, for the names that start with this ASCII."""
    its: tuple[Any, ...] = (facts.c.shard.in_(range(shard_count)), facts.c.scope == token)
    its += (facts.c.name >= prefix, facts.c.name < prefix[:-1] + bytes([prefix[-1] + 1])) if prefix else ()
    return [(shard, name) for shard, name in sql.execute(select(facts.c.shard, facts.c.name).where(*its))]
