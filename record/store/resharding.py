"""The one transaction that moves an installation to a new layout.

Scores and profiles are stored with their player's hash, not their shard, so they stay where they
are. Only facts and update ids are dealt out again. Every shard is then rebuilt.
"""

from collections import defaultdict

from sqlalchemy import Connection, func, select

from boards.board import Board
from boards.commands import DIGEST_BYTES, digest_owner, pack, unpack
from boards.facts import PLAYER_SCOPES, SOURCE
from boards.ranking_names import uid_of
from record.bulk import upsert
from record.server.connections import allow_long_queries
from record.store import boards, installation, shards, team_sums
from record.store.tables import facts, update_ids


def switch(sql: Connection, version: int, shard_count: int, spread: tuple[int, int] | None) -> None:
    """`spread` is a board's uid and its new number of shards. Does nothing if `version` is reached."""
    allow_long_queries(sql)
    old = installation.lock(sql).layout
    if old.version >= version:
        return
    _share_facts(sql, old.shards, shard_count)
    boards.narrow_dropped(sql, shard_count)
    if spread and (board := boards.by_uid(sql, spread[0])):
        board.definition.shards = spread[1]
        boards.save(sql, board)
        team_sums.drop_all(sql, board.uid)
    shards.create(sql, shard_count)
    shards.request_rebuild(sql, list(range(max(old.shards, shard_count))))
    clock = max(record.clock for record in shards.get_all(sql))
    for shard in range(shard_count):
        shards.update(sql, shard, clock=clock, may_overwrite=False)
    _deal_update_ids(sql, shard_count, boards.kept(sql))
    installation.change(sql, layout=version, shards=shard_count, resharding=False)


def _share_facts(sql: Connection, old_count: int, shard_count: int) -> None:
    """Gives every shard every fact. Shards agree on them, but for watermarks and sources' offsets."""
    held: defaultdict[tuple[str, bytes], dict[int, bytes]] = defaultdict(dict)
    for shard, scope, name, value in sql.execute(select(facts)).all():
        held[scope, name][shard] = value
    merged = {}
    for (scope, name), values in held.items():
        if scope not in PLAYER_SCOPES and name.startswith(SOURCE.encode()):
            if board := boards.by_uid(sql, uid_of(scope)):
                merged[scope, name] = _inherit_offsets([values.get(home) for home in board.shards(old_count)])
        else:
            merged[scope, name] = max(values.values(), key=lambda value: int(value) if value.isdigit() else 0)
    sql.execute(facts.delete())
    upsert(
        sql, facts, [(shard, *key, value) for shard in range(shard_count) for key, value in merged.items()]
    )


def _inherit_offsets(by_part: list[bytes | None]) -> bytes:
    """An append to several partitions can be cut short, so each shard's offset is kept: see `sources.lua`."""
    lists = [unpack(value) if value else [[-1]] for value in by_part]
    latest = [offsets[0][0] for offsets in lists]
    earlier = [offsets for offsets in max(lists, key=len)[1:] if max(offsets) > min(latest)]
    return pack([[-1], latest, *earlier])


def _deal_update_ids(sql: Connection, shard_count: int, owners: dict[int, Board]) -> None:
    old = update_ids.c.id <= (sql.scalar(select(func.max(update_ids.c.id))) or 0)
    while rows := sql.execute(select(update_ids).where(old).order_by(update_ids.c.id).limit(20)).all():
        dealt: defaultdict[tuple[int, int], bytearray] = defaultdict(bytearray)
        for row in rows:
            for start in range(0, len(row.digests), DIGEST_BYTES):
                digest = row.digests[start : start + DIGEST_BYTES]
                uid, route = digest_owner(digest)
                if uid in owners:
                    dealt[owners[uid].shard_of(route, shard_count), row.expires_at] += digest
        for (shard, expires_at), digests in dealt.items():
            sql.execute(
                update_ids.insert().values(shard=shard, expires_at=expires_at, digests=bytes(digests))
            )
        sql.execute(update_ids.delete().where(update_ids.c.id <= rows[-1].id))
