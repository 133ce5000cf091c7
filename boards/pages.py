"""What can be asked of a ranking, wherever it is kept. Offsets count from 0."""

from collections.abc import Awaitable, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from boards.commands import Detail

# By order key, for the entries that have one. None if the read did not join them.
Profiles = dict[bytes, bytes] | None


class Page(Struct):
    sealed: bool
    total: int
    start: int
    keys: list[bytes]
    # For the first key: the entries with a better score, and the distinct better scores.
    ties: int = 0
    distinct: int = 0
    metadata: list[bytes | None] | None = None
    # How many entries stand above the anchor, and above each probe.
    above: int = 0
    probes: list[int] = []
    profiles: Profiles = None
    # Identical reads share a page, and so can share what is made from it.
    rendered: dict[Any, Any] = {}


class Standing(Struct):
    key: bytes
    offset: int
    ties: int
    distinct: int
    metadata: bytes | None = None
    # In a league, the counts are within the group, which has this many entries.
    total: int = 0
    group: int = 0


class Found(Struct):
    sealed: bool
    total: int
    standings: list[Standing | None]
    around: Page | None = None
    profiles: Profiles = None


class Band(NamedTuple):
    bound: bytes
    players: int
    plates: int
    # Whether a pin holds the boundary with the band before.
    pinned: bool
    thin_pairs: int
    # False for an empty band, or unless asked for.
    first_key: bytes
    last_key: bytes
    writes: int
    writes_since: int


class Ranking(Protocol):
    def window(
        self, anchor: bytes, shift: int, count: int, detail: Detail, probes: tuple[bytes, ...] = ()
    ) -> Awaitable[Page]:
        """Up to `count` entries, from `shift` places after where the key `anchor` would stand."""

    def find(self, players: Sequence[bytes], detail: Detail, around: int | None = None) -> Awaitable[Found]:
        """Each packed player's standing and, if asked, the first one's neighbours on either side.

        In a league's whole ranking, those neighbours are only sure to include all of the player's group.
        """

    def distinct_above(self, score: bytes) -> Awaitable[int]:
        """On a dense board, how many distinct scores are better."""


class RankingGone(Exception):
    """The ranking has left Redis since the caller last looked at its board."""

    def __init__(self, archived: bool) -> None:
        self.archived = archived


def around_start(offset: int, around: int, total: int) -> int:
    """Where a player's neighbours begin, shifted at either end of the board so as to stay full."""
    return max(min(offset - around, total - 2 * around - 1), 0)
