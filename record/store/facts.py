"""The record's copy of the facts in Redis."""

from typing import Any

from sqlalchemy import Connection, select

from boards.facts import DroppedBoards
from record.bulk import upsert
from record.store.tables import facts


def of_board(
    sql: Connection, token: str, shard_count: int, prefix: bytes = b""
) -> list[tuple[int, bytes, bytes]]:
    """Each one's shard, name and value, for the names that start with this ASCII."""
    its: tuple[Any, ...] = (facts.c.shard.in_(range(shard_count)), facts.c.scope == token)
    its += (facts.c.name >= prefix, facts.c.name < prefix[:-1] + bytes([prefix[-1] + 1])) if prefix else ()
    return [(row.shard, row.name, row.value) for row in sql.execute(select(facts).where(*its))]


def dropped_on(sql: Connection, shard: int) -> DroppedBoards:
    query = select(facts.c.name, facts.c.value).where(facts.c.shard == shard, facts.c.scope == "dropped")
    return DroppedBoards({row.name: row.value for row in sql.execute(query)})


def note_dropped(sql: Connection, shard: int, tokens: list[str]) -> None:
    dropped = dropped_on(sql, shard)
    for token in tokens:
        dropped.add(token)
    upsert(sql, facts, [(shard, "dropped", *fact) for fact in dropped.letters.items()])
