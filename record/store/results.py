"""Turns what `apply` emitted into rows of the record."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam

from boards import ranking_names
from boards.commands import unpack
from boards.names import of_profile
from boards.order_keys import decode_score
from boards.players import player_hash, unpack_player
from boards.times import SECOND
from record.bulk import upsert
from record.pacing import UNPACED, Pacer
from record.store import boards, rankings, shards
from record.store.history.arrivals import Arrivals
from record.store.tables import facts, profiles, refusals, scores, update_ids

_NO_EXTRAS: list[Any] = [None, False, None, None]


class Target(NamedTuple):
    ranking_id: int
    directions: list[bool]
    has_groups: bool


class Changes:
    """The net effect of a run of batches: only the last change of each thing is kept."""

    def __init__(self, results: Iterable[bytes]) -> None:
        self.clock = 0
        self.entries: defaultdict[bytes, dict[bytes, list[Any]]] = defaultdict(dict)
        self.facts: dict[tuple[str, bytes], bytes | bool] = {}
        self.profiles: dict[bytes, bytes | bool] = {}
        self.digests: defaultdict[int, list[bytes]] = defaultdict(list)
        self.refusals: dict[tuple[bytes, int], int] = {}
        self.history = Arrivals()
        for result in results:
            self.clock, rows, changed_facts, changed_profiles, expiry, digests, refused, *rest = unpack(
                result
            )
            earlier, events, gaps = rest
            self.refusals.update(((source, offset), outcome) for source, offset, outcome in refused)
            for some_rows, some_events in (*map(unpack, earlier), (rows, events)):
                for row in some_rows:
                    self.entries[row[0]][row[1]] = row
                self.history.add(some_events, gaps)
            for scope, name, value in changed_facts:
                self.facts[scope.decode(), name] = value
            self.profiles.update(changed_profiles)
            if digests:
                self.digests[expiry].append(digests)


def find_targets(sql: Connection, names: Iterable[bytes]) -> dict[bytes, Target]:
    """A board that is gone has no target: only a persister that is about to be fenced can meet one."""
    parsed = {name: ranking_names.parse(name.decode()) for name in names}
    owners = boards.by_uids(sql, (ranking.board_uid for ranking in parsed.values()))
    owned = {name: ranking for name, ranking in parsed.items() if ranking.board_uid in owners}
    ids = rankings.ensure(sql, owned.values())
    shapes = {uid: (board.directions, bool(board.groups)) for uid, board in owners.items()}
    return {name: Target(ids[ranking], *shapes[ranking.board_uid]) for name, ranking in owned.items()}


def score_rows(
    changes: Changes, targets: dict[bytes, Target], pacer: Pacer = UNPACED
) -> tuple[list[Any], list[Any]]:
    """The rows to write, in the table's order so that each page is visited once, and the keys to delete."""
    written: list[tuple[Any, ...]] = []
    removed = []
    for name in sorted(changes.entries.keys() & targets.keys(), key=targets.__getitem__):
        ranking_id, directions, has_groups = targets[name]
        directions = [False, *directions] if has_groups else directions
        rows, pieces = {}, pacer.pieces(list(changes.entries[name].values()), 400)
        for _, packed, hashed, value, *extra in chain.from_iterable(pieces):
            player = unpack_player(packed).encode()
            if not value:
                removed.append((ranking_id, player))
                continue
            values, end = decode_score(value, directions)
            if has_groups:
                del values[0]
            metadata, hidden, confirmed_at, attempts = extra or _NO_EXTRAS
            rows[player] = (
                ranking_id,
                player,
                values[0],
                int.from_bytes(value[end:]),
                hidden,
                hashed,
                value + packed,
                len(value),
                str(values[1:]) if len(values) > 1 else None,
                metadata.decode() if metadata else None,
                confirmed_at or None,
                attempts or None,
            )
        written += map(rows.__getitem__, sorted(rows))
    return written, removed


def write(
    sql: Connection,
    shard: int,
    epoch: int,
    span: tuple[int, int],
    changes: Changes,
    rows: tuple[list[Any], list[Any]],
    pacer: Pacer,
) -> bool:
    """Moves the checkpoint over `span` together with its changes. False if the persister is fenced."""
    if not shards.advance(sql, shard, epoch, *span, changes.clock):
        return False
    upsert(sql, scores, rows[0], pacer=pacer)
    _delete(sql, scores, rows[1])
    upsert(sql, facts, [(shard, *key, value) for key, value in changes.facts.items() if value])
    _delete(sql, facts, [(shard, *key) for key, value in changes.facts.items() if not value])
    _write_profiles(sql, changes.profiles)
    changes.history.write(sql)
    upsert(sql, refusals, [(*place, outcome) for place, outcome in changes.refusals.items()])
    if changes.digests:
        remembered = [
            {"shard": shard, "expires_at": expiry * SECOND, "digests": b"".join(digests)}
            for expiry, digests in changes.digests.items()
        ]
        sql.execute(update_ids.insert(), remembered)
    sql.execute(
        update_ids.delete().where(update_ids.c.shard == shard, update_ids.c.expires_at <= changes.clock)
    )
    return True


def _write_profiles(sql: Connection, changed: dict[bytes, bytes | bool]) -> None:
    written, removed = [], []
    for packed, document in changed.items():
        player = unpack_player(packed).encode()
        if isinstance(document, bytes):
            written.append((player, player_hash(packed), document.decode(), of_profile(document)))
        else:
            removed.append((player,))
    upsert(sql, profiles, written)
    _delete(sql, profiles, removed)


def _delete(sql: Connection, table: Table, keys: list[Any]) -> None:
    if keys:
        names = [f"key_{column.name}" for column in table.primary_key]
        matches = (column == bindparam(name) for column, name in zip(table.primary_key, names, strict=True))
        sql.execute(table.delete().where(*matches), [dict(zip(names, key, strict=True)) for key in keys])
