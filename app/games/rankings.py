"""Reading rankings: pages, one player, friends, and the rank of a score."""

import asyncio
from bisect import bisect_left
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from app.games.cursors import Cursor
from app.games.entries import add_profiles, header, of_page, of_standings, percentile, rank_of
from app.games.shapes import (
    MAX_PAGE,
    Limit,
    Lookup,
    PlayerId,
    PlayerStanding,
    RankingPage,
    RankOfScore,
)
from boards.commands import Detail
from boards.errors import Invalid, NotFound
from boards.order_keys import AFTER
from boards.pages import Page, Ranking
from boards.players import pack_player, parse_player
from boards.views import Selection, View
from engine.interface import Engine


class PageQuery(Selection, frozen=True, kw_only=True):
    limit: Limit = 10
    offset: Annotated[int, Meta(ge=0, le=2**50)] = 0
    cursor: Annotated[str, Meta(max_length=400)] | None = None


class RangeQuery(PageQuery, frozen=True, kw_only=True):
    min: str | None = None
    max: str | None = None


class PlayerQuery(Selection, frozen=True, kw_only=True):
    around: Annotated[int, Meta(ge=0, le=100)] | None = None
    explain: bool = False


class ScoreQuery(Selection, frozen=True, kw_only=True):
    score: Annotated[str, Meta(description="On a board with columns, the values with commas between them.")]


class Friends(Struct, forbid_unknown_fields=True):
    players: Annotated[list[PlayerId], Meta(max_length=MAX_PAGE)]


async def score_range(engine: Engine, view: View, query: RangeQuery) -> RankingPage:
    board = view.board
    low, high = (
        None if text is None else board.parse_first(text, name)
        for text, name in ((query.min, "min"), (query.max, "max"))
    )
    if low is not None and high is not None and low > high:
        raise Invalid("min: it is above max")
    return await top(engine, view, query, board.span(low, high))


async def top(engine: Engine, view: View, query: PageQuery, bounds: tuple[bytes, ...] = ()) -> RankingPage:
    first, end = bounds or (b"", AFTER)
    anchor, shift = first, query.offset
    if query.cursor is not None:
        view, cursor = _follow(view, query, query.cursor)
        anchor, shift = min(max(cursor.anchor, first), end), 0 if cursor.forward else -query.limit
    page = await engine.read(
        view, lambda ranking: ranking.window(anchor, shift, query.limit, view.board.detail, bounds)
    )
    # Everyone who shared the page shares the answer made from it.
    seen_as = (id(view.board), view.as_text, view.has_key)
    shared = page.rendered.get(seen_as)
    if shared is None:
        answer, keys = _render(view, page, bounds)
        shared = page.rendered[seen_as] = (
            answer,
            add_profiles(engine, view, answer.entries, keys, page.profiles),
        )
    if shared[1]:
        await asyncio.shield(shared[1])
    rendered: RankingPage = shared[0]
    return rendered


def _follow(view: View, query: PageQuery, text: str) -> tuple[View, Cursor]:
    if query.offset:
        raise Invalid("cursor: give either a cursor or an offset")
    cursor = Cursor.decode(text)
    if cursor.period != view.period.start:
        period = view.board.calendar.starting(cursor.period)
        if period.start != cursor.period or query.period not in ("current", "previous"):
            raise Invalid("cursor: it belongs to another board or period")
        view = view.of_period(period)
    return view, cursor


def _render(view: View, page: Page, bounds: tuple[bytes, ...]) -> tuple[RankingPage, list[bytes]]:
    entries, keys, start = of_page(view, page), page.keys, page.start
    floor, ceiling = page.probes or (0, page.total)
    if bounds:
        inside = slice(bisect_left(keys, bounds[0]), bisect_left(keys, bounds[1]))
        entries, keys, start = entries[inside], keys[inside], start + inside.start
    period = view.period.start
    after = Cursor(True, period, keys[-1] + b"\0" if keys else b"")
    before = Cursor(False, period, keys[0] if keys else AFTER)
    answer = RankingPage(
        **header(view, page.sealed, page.total),
        entries=entries,
        next=after.encode() if start + len(keys) < ceiling else None,
        previous=before.encode() if min(start, ceiling) > floor else None,
        count=ceiling - floor if bounds else None,
    )
    return answer, keys


async def player(engine: Engine, view: View, player_id: str, query: PlayerQuery) -> PlayerStanding:
    packed = pack_player(parse_player(player_id))
    found = await engine.read(view, lambda ranking: ranking.find((packed,), view.board.detail, query.around))
    own, total, board = found.standings[0], found.total, view.board
    if own is None:
        raise unranked(player_id, view)
    if own.group:
        view, total = replace(view, group=own.group), own.total
    shown, keys = (
        (of_page(view, found.around), found.around.keys)
        if found.around
        else (of_standings(view, (own,), total), [own.key])
    )
    entry = shown[keys.index(own.key)]
    if fetching := add_profiles(engine, view, shown, keys, found.profiles):
        await fetching
    percent_rank = rank_of(board, own.offset, own.ties, own.distinct)[1]
    return PlayerStanding(
        entry.rank,
        entry.player,
        entry.score,
        entry.reached_at,
        entry.tier,
        entry.profile,
        entry.metadata,
        zone=entry.zone,
        percentile=percentile(percent_rank, total),
        top_percent=max(round(percent_rank / total * 100, 1), 0.1),
        around=shown if found.around else None,
        explain=await engine.explain(view, packed, own.offset) if query.explain else None,
        **header(view, found.sealed, total),
    )


def unranked(player_id: str, view: View) -> NotFound:
    where = f'board "{view.board.name}" in period {view.period.name}'
    return NotFound(f'player "{player_id}" has no score on {where}', "player_unranked")


async def lookup(engine: Engine, view: View, friends: Friends) -> Lookup:
    names = list(dict.fromkeys(parse_player(name, f"players[{i}]") for i, name in enumerate(friends.players)))
    found = await engine.read(
        view, lambda ranking: ranking.find(list(map(pack_player, names)), view.board.detail)
    )
    ranked = sorted((standing for standing in found.standings if standing), key=lambda standing: standing.key)
    entries = of_standings(view, ranked, found.total)
    place = 0
    for index, entry in enumerate(entries):
        if not (index and view.board.ties_share_rank and entry.score == entries[index - 1].score):
            place = place + 1 if view.board.dense else index + 1
        entry.place = place
    if fetching := add_profiles(engine, view, entries, [standing.key for standing in ranked], found.profiles):
        await fetching
    missing = [name for name, standing in zip(names, found.standings, strict=True) if not standing]
    return Lookup(**header(view, found.sealed, found.total), entries=entries, missing=missing)


async def rank_of_score(engine: Engine, view: View, query: ScoreQuery) -> RankOfScore:
    board = view.board
    parts = [part.strip() for part in query.score.strip("[]").split(",")]
    if board.definition.columns and len(parts) > 1:
        score = board.encode(board.parse(parts))
    else:
        score = board.encode(
            [board.parse_first(parts[0] if board.definition.columns else query.score, "score")]
        )

    async def count(ranking: Ranking) -> RankOfScore:
        # A newcomer is listed after those who already have the score.
        window = ranking.window(score if board.ties_share_rank else score + AFTER, 0, 0, Detail.SCORE)
        if board.dense:
            page, above = await asyncio.gather(window, ranking.distinct_above(score))
        else:
            page = await window
            above = page.above
        return RankOfScore(**header(view, page.sealed, page.total), rank=above + 1)

    return await engine.read(view, count)
