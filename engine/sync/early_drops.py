"""Leaves a board that has gone to the trash out of a rebuild, even before its job has reached the shard.

Dropping a board is the way out when a rebuild does not fit, and the job cannot run until one does.
"""

from typing import Any

from engine.sync.stores import ShardStores
from record.store import boards, facts, shards
from record.store.shards import ShardRecord

_BATCHES_A_READ = 100


async def note(stores: ShardStores, record: ShardRecord) -> None:
    """Not a board that the log still has updates for: those must reach its rows, for a restore."""
    tokens = await stores.database.read(_not_yet_dropped, stores.number)
    position, head = record.checkpoint, await stores.head() if tokens else 0
    while tokens and position < head:
        batches = await stores.log.read(stores.number, position, _BATCHES_A_READ)
        if not batches:
            return
        position = batches[-1][0]
        # Every command that changes an entry names a ranking, and a false match only loads a board.
        tokens = [token for token in tokens if not any(f"{token}.".encode() in b for _, b in batches)]
    if tokens:
        await stores.database.write(_drop, record, tokens)


def _not_yet_dropped(sql: Any, shard: int) -> list[str]:
    dropped = facts.dropped_on(sql, shard)
    return [board.token for board in boards.resting_in_trash(sql) if board.token not in dropped]


def _drop(sql: Any, record: ShardRecord, tokens: list[str]) -> None:
    if shards.advance(sql, record.shard, record.epoch, record.checkpoint, record.checkpoint, record.clock):
        facts.note_dropped(sql, record.shard, tokens)
