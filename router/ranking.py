"""Reads of a ranking that lies on one shard. Each is atomic, except that long lists go in pieces."""

from asyncio import Future
from collections.abc import Awaitable, Sequence
from operator import itemgetter
from typing import Any

from boards.commands import Detail
from boards.pages import Found, Page, Profiles, Standing
from router.reader import Reader
from router.scripts import COUNT, DISTINCT, FIND, PROFILES, WINDOW

_RANK_COST = 20
# What one script may take, since writes wait for it.
_MAX_PLAYERS = 200
_MAX_PROBES = 400
_TOTAL_AND_COUNTS = itemgetter(1, 2)
_DISTINCT_SCORES = itemgetter(3)


class ShardRanking:
    __slots__ = ("_joins_profiles", "_name", "_reader")

    def __init__(self, reader: Reader, name: str, joins_profiles: bool = False) -> None:
        self._joins_profiles = joins_profiles
        self._reader = reader
        self._name = name

    @property
    def identity(self) -> tuple[Reader, str]:
        return self._reader, self._name

    def window(
        self, anchor: bytes, shift: int, count: int, detail: Detail, probes: tuple[bytes, ...] = ()
    ) -> Future[Page]:
        query = (WINDOW, self._name, self._joins_profiles, anchor, shift, count, detail, probes)
        return self._reader.ask(query, _parse_window, _RANK_COST * (1 + len(probes)) + count)

    def find(self, players: Sequence[bytes], detail: Detail, around: int | None = None) -> Awaitable[Found]:
        if len(players) > _MAX_PLAYERS:
            return self._find_in_pieces(players, detail)
        size = 0 if around is None else 2 * around + 1
        query = (FIND, self._name, self._joins_profiles, tuple(players), detail, around or 0, size)
        return self._reader.ask(query, _parse_found, _RANK_COST * len(players) + size)

    async def _find_in_pieces(self, players: Sequence[bytes], detail: Detail) -> Found:
        first = await self.find(players[:_MAX_PLAYERS], detail)
        rest = await self.find(players[_MAX_PLAYERS:], detail)
        profiles = None if first.profiles is None or rest.profiles is None else first.profiles | rest.profiles
        # The larger total, so that no rank exceeds it.
        total = max(first.total, rest.total)
        return Found(first.sealed and rest.sealed, total, first.standings + rest.standings, None, profiles)

    def count_above(self, probes: tuple[bytes, ...]) -> Awaitable[tuple[int, list[int]]]:
        """The total, and how many entries stand above each of these keys."""
        if len(probes) > _MAX_PROBES:
            return self._count_in_pieces(probes)
        return self._reader.ask((COUNT, self._name, probes), _TOTAL_AND_COUNTS, _RANK_COST * len(probes) + 1)

    async def _count_in_pieces(self, probes: tuple[bytes, ...]) -> tuple[int, list[int]]:
        total, first = await self.count_above(probes[:_MAX_PROBES])
        later_total, rest = await self.count_above(probes[_MAX_PROBES:])
        return max(total, later_total), [*first, *rest]

    def distinct_above(self, score: bytes) -> Future[int]:
        return self._reader.ask((DISTINCT, self._name, score), _DISTINCT_SCORES, _RANK_COST)


def read_profiles(reader: Reader, players: tuple[bytes, ...]) -> Future[list[bytes | None]]:
    return reader.ask((PROFILES, players), _parse_documents, len(players))


def _parse_documents(documents: list[Any]) -> list[bytes | None]:
    return [document or None for document in documents]


def _profiles(joined: Any) -> Profiles:
    # Lua cannot tell an empty map from an empty list.
    return None if joined is False else joined or {}


def _page(sealed: bool, total: int, answer: list[Any]) -> Page:
    start, keys, ties, distinct, metadata = answer
    return Page(sealed, total, start, keys, ties, distinct, _parse_documents(metadata) if metadata else None)


def _parse_window(answer: list[Any]) -> Page:
    sealed, total, above, rows, probes, profiles = answer
    page = _page(sealed, total, rows)
    page.above, page.probes, page.profiles = above, probes, _profiles(profiles)
    return page


def _parse_found(answer: list[Any]) -> Found:
    sealed, total, rows, around, profiles = answer
    standings = [Standing(*row) if row else None for row in rows]
    for standing in filter(None, standings):
        standing.metadata = standing.metadata or None
    page = _page(sealed, total, around) if around else None
    return Found(sealed, total, standings, page, _profiles(profiles))
