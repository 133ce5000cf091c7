"""Copies a Redis sorted set into requests whose numbers stay valid when the set is read again."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import groupby
from typing import Any

from app.cli.importing.layout import Row
from app.cli.importing.spool import UPDATES_PER_REQUEST, Request
from boards.errors import Invalid

_SLOT_BITS = 24
# On average. The fullest bucket stays more than ten standard deviations short of a full request.
_MAX_BUCKET_MEMBERS = 700


class ZsetCopy:
    """Each member once, sorted by hash, in a temporary database on disk."""

    def __init__(self, members: Iterable[tuple[bytes, float]]) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE scanned (slot INTEGER, member BLOB, score REAL)")
        self._database.executemany(
            "INSERT INTO scanned VALUES (?, ?, ?)",
            ((_slot(member), member, score) for member, score in members),
        )
        self._database.execute(
            "CREATE TABLE members AS SELECT slot, member, score, max(rowid) FROM scanned"
            " GROUP BY slot, member ORDER BY slot, member"
        )

    def close(self) -> None:
        self._database.close()

    def _members(self) -> Iterator[tuple[bytes, float]]:
        return self._database.execute("SELECT member, score FROM members ORDER BY rowid")

    def same_as(self, other: "ZsetCopy") -> bool:
        return len(self) == len(other) and all(map(tuple.__eq__, self._members(), other._members()))

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM members").fetchone()[0])

    def rows(self) -> Iterator[Row]:
        for member, score in self._members():
            try:
                player = member.decode()
            except UnicodeDecodeError:
                raise Invalid(f"member {member[:40]!r}: a player id must be UTF-8 text") from None
            # repr gives the digits that were meant: 0.1, where the double is 0.1000000000000000055...
            exact = int(score) if score.is_integer() else Decimal(repr(score))
            yield f"member {player[:40]}", (player, exact, None, None, None, None, None)

    def requests(self, updates: Iterable[dict[str, Any]]) -> Iterator[Request]:
        """One request per range of hashes, numbered so that it ends where its range does.

        Numbering by position would shift when the set gains a member, and count a neighbour twice.
        This way a range that has been sent lies below the source's mark, whatever it holds later.
        """
        free_bits = _SLOT_BITS - (len(self) // _MAX_BUCKET_MEMBERS).bit_length()
        for bucket, members in groupby(updates, lambda update: _slot(update["player"].encode()) >> free_bits):
            chunk = list(members)
            yield ((bucket + 1) << free_bits) * UPDATES_PER_REQUEST - len(chunk), chunk


def _slot(member: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(member, digest_size=_SLOT_BITS // 8).digest())
