"""A ranking's name in Redis and in the log: `<board token>.<period>.<segment in hex>`.

A token is the board's uid, then `d` for dense ranks, `g` for groups or else `c`, then its number of columns.
The group is one of those. Each restore from the trash adds `BOARD_UIDS` to the uid there.
"""

import re
from typing import NamedTuple

from boards.commands import RankingName

# Python and Lua read this pattern alike. The last group marks a dense ranking's twin.
GRAMMAR = "^([0-9]+([cdg])([1-6]))[.]([-]?[0-9]+)[.]([0-9a-f]*)([.]?d?)$"
BOARD_UIDS = 2**32


class RankingId(NamedTuple):
    board_uid: int
    period: int
    segment: str


def token_of(uid: int, dense: bool, columns: int, restores: int, has_groups: bool) -> str:
    shape = f"g{columns + 1}" if has_groups else f"{'d' if dense else 'c'}{columns}"
    return f"{uid + restores * BOARD_UIDS}{shape}"


def uid_of(token: str) -> int:
    return int(token[:-2]) % BOARD_UIDS


def segment_bytes(segment: str) -> bytes:
    """Teams' segments are not UTF-8."""
    return segment.encode(errors="surrogateescape")


def segment_text(segment: bytes) -> str:
    return segment.decode(errors="surrogateescape")


def name_of(token: str, period: int, segment: str | None) -> RankingName:
    """A segment is users' text, so it goes in as hex."""
    return RankingName(
        f"{token}.{period}.{segment_bytes(segment).hex()}" if segment else f"{token}.{period}."
    )


def twin_of(name: RankingName) -> RankingName:
    return RankingName(f"{name}.d")


def parse(name: str) -> RankingId:
    parts = re.match(GRAMMAR, name)
    assert parts, name
    return RankingId(uid_of(parts[1]), int(parts[4]), segment_text(bytes.fromhex(parts[5])))
