"""Reading a league's groups: one player's, or all of them."""

from asyncio import gather
from typing import Annotated, cast

from msgspec import Meta, Struct
from msgspec.structs import replace

from app.games.entries import add_profiles, header, of_page
from app.games.rankings import unranked
from app.games.shapes import Entry, Limit, RankingHeader
from boards import leagues
from boards.group_pages import LeagueRanking
from boards.players import pack_player, parse_player
from boards.views import ScoreStyle, Selection, View
from engine.interface import Engine

MAX_SEATS_A_PAGE = 6000


class GroupQuery(ScoreStyle, frozen=True, kw_only=True):
    period: str = "current"

    @property
    def selection(self) -> Selection:
        return Selection(period=self.period, scores=self.scores)


class GroupsQuery(GroupQuery, frozen=True, kw_only=True):
    division: str | None = None
    limit: Limit = 100
    after: Annotated[int, Meta(ge=0, le=2**50, description="The `next` of the page before.")] = 0


class PlayerGroup(RankingHeader, kw_only=True):
    entries: list[Entry]


class ListedGroup(Struct):
    division: str | None
    group: int
    total: int
    entries: list[Entry]


class GroupList(RankingHeader, kw_only=True):
    groups: list[ListedGroup]
    next: int | None


def _rules(view: View) -> leagues.Groups:
    if not view.board.groups:
        raise leagues.no_groups(view.board.name)
    return view.board.groups


async def of_player(engine: Engine, view: View, player: str) -> PlayerGroup:
    _rules(view)
    packed = pack_player(parse_player(player))
    group = await engine.read(view, lambda ranking: cast(LeagueRanking, ranking).group_of(packed))
    if group is None:
        raise unranked(player, view)
    view, page = replace(view, group=group.id), group.page
    entries = of_page(view, page)
    if fetching := add_profiles(engine, view, entries, page.keys, page.profiles):
        await fetching
    return PlayerGroup(**header(view, page.sealed, page.total), entries=entries)


async def listed(engine: Engine, view: View, query: GroupsQuery) -> GroupList:
    rules = _rules(view)
    ids, limit = rules.ids_in(query.division), min(query.limit, MAX_SEATS_A_PAGE // rules.size)
    ids = range(max(ids.start, query.after + 1), ids.stop)
    last, found = await engine.read(view, lambda ranking: cast(LeagueRanking, ranking).groups(ids, limit + 1))
    groups, fetching = [], []
    for group in found[:limit]:
        page = group.page
        entries = of_page(replace(view, group=group.id), page)
        fetching.append(add_profiles(engine, view, entries, page.keys, page.profiles))
        groups.append(ListedGroup(rules.division_of(group.id), group.id, page.total, entries))
    await gather(*filter(None, fetching))
    following = groups[-1].group if len(found) > limit else None
    return GroupList(**header(view, last.sealed, last.total), groups=groups, next=following)
