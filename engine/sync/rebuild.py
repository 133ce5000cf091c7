"""Loads a shard's Redis state from the record, as of its checkpoint."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from operator import itemgetter
from typing import Any

from boards.errors import Unavailable
from boards.order_keys import STAMP_BYTES
from boards.players import pack_player
from engine.sync import early_drops, room
from engine.sync.stores import ShardStores
from record.scan import Scan
from record.store import installation, shards, snapshot
from router.connection import NoRoom
from router.loader import Loader
from router.shard import ShardState

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
_CHANGED = "the record changed under a rebuild, which will start over"


def _take_over(sql: Any, stores: ShardStores, seen: int, epoch: int) -> shards.ShardRecord | None:
    if installation.lock(sql).layout != stores.layout or not shards.raise_epoch(
        sql, stores.number, seen, epoch
    ):
        return None
    return shards.get(sql, stores.number)


class Rebuild:
    def __init__(self, stores: ShardStores) -> None:
        self._stores = stores
        self._total = 0

    async def run(self, state: ShardState, seen_epoch: int, turn: asyncio.Lock) -> None:
        """Gives way if another process has raised the epoch. `turn` runs this one's loads one by one."""
        stores, started = self._stores, time.monotonic()
        epoch = max(seen_epoch, state.epoch) + 1
        record = await stores.database.write(_take_over, stores, seen_epoch, epoch)
        if record is None:
            return
        await stores.redis.reset("begin", epoch, state.owner, state.epoch, 0)
        if record.may_overwrite:
            await stores.database.write(shards.update, stores.number, may_overwrite=False)
        before = await room.conditions(stores)
        beating = asyncio.create_task(self._beat(epoch))
        loader = Loader(stores.redis, epoch, stores.router.sizes)
        try:
            async with turn:
                await early_drops.note(stores, record)
                await self._load(loader, epoch)
                await loader.finish(record.checkpoint, record.clock, stores.layout.version)
        except NoRoom:
            await room.give_up(stores, epoch, before, time.monotonic() - started)
            return
        finally:
            beating.cancel()
            loader.abandon()
        log.info(
            "shard %d: loaded %d entries in %.1f s", stores.number, self._total, time.monotonic() - started
        )

    async def _beat(self, epoch: int) -> None:
        while True:
            try:
                await self._stores.redis.reset("beat", epoch, self._total)
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("a rebuild's heartbeat failed")
            await asyncio.sleep(BEAT_SECONDS)

    async def _load(self, loader: Loader, epoch: int) -> None:
        stores, database = self._stores, self._stores.database
        _, groups = await asyncio.gather(
            stores.redis.wipe(epoch), database.read(snapshot.groups, stores.number, stores.layout)
        )
        self._total = sum(part.visible for group in groups for part in group.parts)
        # Facts come first, because rankings are cut at their board's pins.
        with Scan(database, snapshot.facts_of(stores.number), list) as facts:
            async for rows in facts:
                for row in rows:
                    await loader.add("fact", *row)
        for group in groups:
            await self._load_rankings(loader, group)
        with Scan(
            database, snapshot.profiles_of(stores.number, stores.layout), _packed_profiles, 1000
        ) as profiles:
            async for documents in profiles:
                await loader.profiles(documents)
        count = await database.read(snapshot.count_update_ids, stores.number)
        with Scan(database, snapshot.update_ids_of(stores.number), list, 16) as update_ids:
            await loader.update_ids(count, update_ids)

    async def _load_rankings(self, loader: Loader, group: snapshot.Group) -> None:
        database = self._stores.database
        with (
            _Portions(database, group.sorted_keys(), list) as keys,
            _Portions(database, group.by_hash(), list) as index,
            _Portions(database, group.special_rows(), list, 1000) as special,
        ):
            for _, board, name, count, special_count in group.parts:
                dense_columns = len(board.decimals) if board.dense else 0
                await loader.plates(name, count, keys.take(count, _first_column), dense_columns)
                await loader.index(name, count, index.take(count, _columns), len(board.pins))
                async for rows in special.take(special_count, list):
                    for player, value, hidden, attempts, confirmed_at, metadata in rows:
                        suffix = attempts.to_bytes(4) if attempts else b""
                        suffix += confirmed_at.to_bytes(STAMP_BYTES) if confirmed_at else b""
                        await loader.add(
                            "extras", name, player, value + suffix, bool(suffix), hidden, metadata
                        )
            for scan in (keys, index, special):
                await scan.expect_end()


class _Portions(Scan[list[Any]]):
    """Deals a scan's rows out by their counts, which saves each row naming its ranking."""

    _rows: Sequence[Any] = ()
    _taken = 0

    async def take(self, count: int, shape: Callable[[Sequence[Any]], Any]) -> AsyncIterator[Any]:
        while count:
            if self._taken == len(self._rows):
                self._rows, self._taken = await anext(self, []), 0
            rows = self._rows[self._taken : self._taken + count]
            if not rows:
                raise Unavailable(_CHANGED)
            self._taken += len(rows)
            count -= len(rows)
            yield shape(rows)

    async def expect_end(self) -> None:
        more: list[Any] = await anext(self, [])
        if more or self._taken < len(self._rows):
            raise Unavailable(_CHANGED)


def _first_column(rows: Sequence[Any]) -> list[bytes]:
    return list(map(itemgetter(0), rows))


def _columns(rows: Sequence[Any]) -> Any:
    return tuple(zip(*rows, strict=True))


def _packed_profiles(rows: Sequence[Any]) -> list[tuple[bytes, bytes]]:
    return [(pack_player(player.decode()), profile.encode()) for player, profile in rows]
