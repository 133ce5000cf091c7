"""The endpoints that games and players call."""

from typing import Any

from app.api.conditions import tagged
from app.api.endpoints import Call, Endpoint, HttpAnswer
from app.games import groups, periods, player_ranks, players, rankings, scores, shapes, stats, updates
from app.games.live import LiveQuery
from app.games.shapes import Accepted
from app.games.shares import RANK_COST, ROW_COST, SMALL_COST
from app.operators import boards, versions
from boards import leagues
from boards.access import allows, require
from boards.errors import Invalid
from boards.views import ScoreStyle, Selection

BOARD = "/v1/boards/<board>"
_EVENT_STREAM = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class PostQuery(ScoreStyle, frozen=True, kw_only=True):
    previous: bool = False


class ScoresQuery(PostQuery, frozen=True, kw_only=True):
    ranks: bool = False


def _one_rank(_query: Any, _body: bytes) -> float:
    return RANK_COST


def _page_cost(query: rankings.PageQuery, _body: bytes) -> float:
    return query.limit * ROW_COST


def _player_cost(query: rankings.PlayerQuery, _body: bytes) -> float:
    return RANK_COST + 2 * (query.around or 0) * ROW_COST


def _lookup_cost(_query: Any, body: bytes) -> float:
    """From the raw body, because decoding a large one is part of the cost."""
    players = min(body.count(b",") + 1, shapes.MAX_PAGE)
    return max(players, len(body) / 1000) * RANK_COST


def _ranks_cost(query: Any, body: bytes) -> float:
    return 3 * _lookup_cost(query, body)


def _group_cost(_query: Any, _body: bytes) -> float:
    return RANK_COST + 50 * ROW_COST


def _groups_cost(query: groups.GroupsQuery, _body: bytes) -> float:
    return min(query.limit * leagues.MAX_SIZE, groups.MAX_SEATS_A_PAGE) * ROW_COST


def _stats_cost(query: stats.StatsQuery, _body: bytes) -> float:
    return SMALL_COST + query.bins * RANK_COST


def _periods_cost(query: periods.PeriodsQuery, _body: bytes) -> float:
    return SMALL_COST + query.limit * RANK_COST


def _idempotency_key(call: Call) -> str | None:
    key = call.headers.get(b"idempotency-key")
    if key is not None and not 1 <= len(key) <= updates.MAX_ID_LENGTH:
        raise Invalid(f"Idempotency-Key: expected 1 to {updates.MAX_ID_LENGTH} bytes")
    return key.decode("latin-1") if key else None


@Endpoint(
    "POST",
    f"{BOARD}/scores",
    scope="write",
    query=PostQuery,
    body=updates.Update,
    answer=(scores.Result, Accepted),
)
async def post_score(call: Call, board: str) -> scores.Result | Accepted:
    """Post one score, and get the player's rank."""
    found = call.engine.catalog.boards.get(board) or await call.engine.catalog.board(board)
    as_text = call.query.scores == "string"
    return await scores.post_score(
        call.engine, call.caller, found, call.body, _idempotency_key(call), as_text, call.query.previous
    )


@Endpoint(
    "POST",
    "/v1/scores",
    scope="write",
    any_board=True,
    query=ScoresQuery,
    body=scores.Updates,
    answer=(scores.Results, Accepted),
)
async def post_scores(call: Call) -> scores.Results | Accepted:
    """Post up to 1,000 updates for any boards, applied in order."""
    options = (_idempotency_key(call), call.query.ranks, call.query.scores == "string", call.query.previous)
    return await scores.post_scores(call.engine, call.caller, call.body, *options)


@Endpoint("GET", BOARD, scope=None, query=Selection, answer=boards.BoardInfo, cost=_one_rank)
async def get_board(call: Call, board: str) -> boards.BoardInfo | HttpAnswer:
    """A board's definition, its period and its number of players."""
    found = await call.engine.catalog.board(board)
    info = await boards.describe(call.engine, await call.view(board), call.key)
    return tagged(info, versions.of_definition(found)) if allows(call.key, "admin", board) else info


@Endpoint(
    "GET",
    f"{BOARD}/top",
    scope=None,
    query=rankings.PageQuery,
    answer=shapes.RankingPage,
    cost=_page_cost,
    etag=True,
)
async def get_top(call: Call, board: str) -> shapes.RankingPage:
    """A page of the ranking, by offset or by cursor."""
    return await rankings.top(call.engine, await call.view(board), call.query)


@Endpoint(
    "GET",
    f"{BOARD}/range",
    scope=None,
    query=rankings.RangeQuery,
    answer=shapes.RankingPage,
    cost=_page_cost,
    etag=True,
)
async def get_range(call: Call, board: str) -> shapes.RankingPage:
    """A page of the players whose score lies from `min` to `max`."""
    return await rankings.score_range(call.engine, await call.view(board), call.query)


@Endpoint(
    "GET",
    f"{BOARD}/players/<player>",
    scope=None,
    query=rankings.PlayerQuery,
    answer=shapes.PlayerStanding,
    cost=_player_cost,
)
async def get_player(call: Call, board: str, player: str) -> shapes.PlayerStanding:
    """A player's exact rank and, with `around`, their neighbours. `explain` needs an admin key."""
    if call.query.explain:
        require(call.key, "admin", board)
    return await rankings.player(call.engine, await call.view(board), player, call.query)


@Endpoint(
    "GET",
    f"{BOARD}/players/<player>/group",
    scope=None,
    query=groups.GroupQuery,
    answer=groups.PlayerGroup,
    cost=_group_cost,
)
async def get_group(call: Call, board: str, player: str) -> groups.PlayerGroup:
    """In a league, all of a player's group."""
    return await groups.of_player(call.engine, await call.view(board, call.query.selection), player)


@Endpoint(
    "GET", f"{BOARD}/groups", scope=None, query=groups.GroupsQuery, answer=groups.GroupList, cost=_groups_cost
)
async def get_groups(call: Call, board: str) -> groups.GroupList:
    """A page of a league's groups, with their entries."""
    return await groups.listed(call.engine, await call.view(board, call.query.selection), call.query)


@Endpoint(
    "DELETE",
    f"{BOARD}/players/<player>",
    scope="write",
    query=Selection,
    answer=(players.Removed, Accepted),
)
async def remove_player(call: Call, board: str, player: str) -> players.Removed | Accepted:
    """Remove a player from a period, or from one segment. A sealed period needs an admin key."""
    return await players.remove(call.engine, call.database, await call.view(board), player, call.caller)


@Endpoint(
    "POST",
    f"{BOARD}/lookup",
    scope=None,
    query=Selection,
    body=rankings.Friends,
    answer=shapes.Lookup,
    cost=_lookup_cost,
)
async def lookup(call: Call, board: str) -> shapes.Lookup:
    """Up to 1,000 players in rank order, each with their place among the others."""
    return await rankings.lookup(call.engine, await call.view(board), call.body)


@Endpoint(
    "GET", f"{BOARD}/rank", scope=None, query=rankings.ScoreQuery, answer=shapes.RankOfScore, cost=_one_rank
)
async def get_rank(call: Call, board: str) -> shapes.RankOfScore:
    """The rank that a score would take now."""
    return await rankings.rank_of_score(call.engine, await call.view(board), call.query)


@Endpoint(
    "GET",
    f"{BOARD}/stats",
    scope=None,
    query=stats.StatsQuery,
    answer=stats.Stats,
    cost=_stats_cost,
    etag=True,
)
async def get_stats(call: Call, board: str) -> stats.Stats:
    """Exact quantiles and a histogram of the first column."""
    return await stats.stats(call.engine, await call.view(board), call.query)


@Endpoint(
    "GET",
    f"{BOARD}/periods",
    scope=None,
    query=periods.PeriodsQuery,
    answer=periods.PeriodList,
    cost=_periods_cost,
    etag=True,
)
async def get_periods(call: Call, board: str) -> periods.PeriodList:
    """The board's periods, newest first."""
    return await periods.listed(call.engine, call.database, await call.view(board, Selection()), call.query)


@Endpoint("GET", f"{BOARD}/live", scope=None, query=LiveQuery, answer=str, media_type="text/event-stream")
async def get_live(call: Call, board: str) -> HttpAnswer:
    """Server-sent events: `top` at once and on each change, and `sealed` when a period is."""
    view = await call.view(board)
    if view.board.groups and not view.group:
        raise leagues.needs_group(board)
    call.feeds.check_room(board, call.key_digest, call.query)
    return HttpAnswer(200, list(_EVENT_STREAM), stream=call.feeds.follow(board, call.key_digest, call.query))


@Endpoint(
    "PUT",
    "/v1/players/<player>",
    scope="write",
    body=dict[str, Any],
    answer=(players.Profile, Accepted),
)
async def put_profile(call: Call, player: str) -> players.Profile | Accepted:
    """Replace a player's profile. Without a key, a ranking shows only its public fields."""
    return await players.put_profile(call.engine, call.database, player, call.body)


@Endpoint(
    "POST",
    "/v1/players/<player>/ranks",
    scope=None,
    query=ScoreStyle,
    body=player_ranks.Boards,
    answer=player_ranks.Ranks,
    cost=_ranks_cost,
)
async def get_ranks(call: Call, player: str) -> player_ranks.Ranks:
    """A player's rank in the current period of up to 1,000 boards."""
    return await player_ranks.on_boards(call.engine, call.key, player, call.body, call.query)


@Endpoint("GET", "/v1/players/<player>", scope="read", answer=players.Profile)
async def get_profile(call: Call, player: str) -> players.Profile:
    """A player's profile."""
    return await players.get_profile(call.engine, player)
