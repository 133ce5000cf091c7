"""Reads of a league. A group is small, so it is fetched whole, at one instant, and then read as a list."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from boards import leagues
from boards.commands import Detail
from boards.order_keys import AFTER, encode_number, score_length
from boards.pages import Found, Page, Profiles, Ranking, Standing, around_start
from boards.views import View

_ROWS_A_READ = 1000


class Group(Struct):
    id: int
    # All of its entries. Their order keys are without the group.
    page: Page


def _without_groups(profiles: Profiles) -> Profiles:
    return profiles and {leagues.split(key)[1]: profile for key, profile in profiles.items()}


def _group_in(page: Page, group: int, profiles: Profiles) -> Group:
    prefix = encode_number(group)
    first, end, cut = bisect_left(page.keys, prefix), bisect_left(page.keys, prefix + AFTER), len(prefix)
    keys = page.keys[first:end]
    whole = Page(page.sealed, end - first, 0, [key[cut:] for key in keys])
    whole.metadata = page.metadata and page.metadata[first:end]
    whole.profiles = profiles and {key[cut:]: profiles[key] for key in keys if key in profiles}
    return Group(group, whole)


def _groups_in(page: Page) -> Iterator[Group]:
    passed = 0
    while passed < len(page.keys):
        group = _group_in(page, leagues.split(page.keys[passed])[0], page.profiles)
        passed += group.page.total
        yield group


class LeagueRanking:
    """Shows the view's group, or each player's own, as if it were a ranking by itself."""

    def __init__(self, whole: Ranking, view: View, size: int) -> None:
        self._whole = whole
        self._view = view
        self._size = size
        self._group: Group | None = None

    async def window(
        self, anchor: bytes, shift: int, count: int, detail: Detail, probes: tuple[bytes, ...] = ()
    ) -> Page:
        group = self._view.group
        if group is None:
            if anchor or count or probes:
                raise leagues.needs_group(self._view.board.name)
            return await self._whole.window(b"", 0, 0, detail)
        if self._group is None:
            fetched = await self._whole.window(encode_number(group), 0, self._size, Detail.SCORE)
            self._group = _group_in(fetched, group, fetched.profiles)
        whole = self._group.page
        above = bisect_left(whole.keys, anchor)
        page = self._part(whole, above + shift, above + shift + count)
        page.above, page.probes = above, [bisect_left(whole.keys, probe) for probe in probes]
        return page

    async def find(self, players: Sequence[bytes], detail: Detail, around: int | None = None) -> Found:
        if around is None:
            found = await self._whole.find(players, detail)
            standings = list(map(self._in_group, found.standings))
            return Found(found.sealed, found.total, standings, None, _without_groups(found.profiles))
        own, group = await self._with_group(players[0], detail)
        if not (own and group):
            return Found(False, 0, [None])
        start = around_start(own.offset, around, own.total)
        page = self._part(group.page, start, start + 2 * around + 1)
        return Found(page.sealed, own.total, [own], page, page.profiles)

    async def distinct_above(self, score: bytes) -> int:
        raise AssertionError("a league has no dense ranks")

    async def group_of(self, player: bytes) -> Group | None:
        return (await self._with_group(player, Detail.SCORE))[1]

    async def groups(self, ids: range, count: int) -> tuple[Page, list[Group]]:
        """Up to `count` of those that have entries, and the last page read, for its state and total."""
        groups: list[Group] = []
        first = ids.start
        while True:
            # One row more than whole groups take, which shows whether the last one is whole.
            rows = min((count - len(groups)) * self._size, _ROWS_A_READ) + 1
            page = await self._whole.window(encode_number(first), 0, rows, Detail.SCORE)
            found = list(_groups_in(page))
            first = found.pop().id if len(page.keys) == rows else ids.stop
            groups += (group for group in found if group.id < ids.stop)
            if first >= ids.stop or len(groups) >= count:
                return page, groups[:count]

    async def _with_group(self, player: bytes, detail: Detail) -> tuple[Standing | None, Group | None]:
        found = await self._whole.find((player,), detail, self._size - 1)
        own = self._in_group(found.standings[0])
        return own, _group_in(found.around, own.group, found.profiles) if own and found.around else None

    def _in_group(self, standing: Standing | None) -> Standing | None:
        if standing is None:
            return None
        group, key = leagues.split(standing.key)
        return replace(standing, key=key, group=group) if self._view.group in (None, group) else None

    def _part(self, whole: Page, start: int, end: int) -> Page:
        start, end = min(max(start, 0), whole.total), max(end, 0)
        page = Page(whole.sealed, whole.total, start, whole.keys[start:end], profiles=whole.profiles)
        page.metadata = whole.metadata and whole.metadata[start:end]
        if start and page.keys:
            top = page.keys[0]
            page.ties = bisect_left(whole.keys, top[: score_length(top, len(self._view.board.directions))])
        return page
