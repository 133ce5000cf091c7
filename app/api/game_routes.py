"""The endpoints that games and players call."""

from typing import Any

from app.api.endpoints import Call, Reply, endpoint
from app.service import boards, periods, players, rankings, scores, shapes, stats, updates
from app.service.live import LiveQuery
from app.service.shapes import Accepted
from app.service.views import ScoreStyle, Selection
from boards.access import require
from boards.errors import Invalid

BOARD = "/v1/boards/<board>"
_EVENT_STREAM = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class ScoresQuery(ScoreStyle, frozen=True, kw_only=True):
    ranks: bool = False


def _idempotency_key(call: Call) -> str | None:
    key = call.headers.get(b"idempotency-key")
    if key is not None and not 1 <= len(key) <= updates.MAX_ID_LENGTH:
        raise Invalid(f"Idempotency-Key: expected 1 to {updates.MAX_ID_LENGTH} bytes")
    return key.decode("latin-1") if key else None


@endpoint(
    "POST",
    f"{BOARD}/scores",
    scope="write",
    query=ScoreStyle,
    body=updates.Update,
    answer=(scores.Result, Accepted),
    hot=True,
)
async def post_score(call: Call, board: str) -> scores.Result | Accepted:
    """Post one score, and get the player's rank."""
    found = call.service.catalog.boards.get(board) or await call.service.catalog.board(board)
    as_text = call.query.scores == "string"
    return await scores.post_score(call.service, found, call.body, _idempotency_key(call), as_text)


@endpoint(
    "POST",
    "/v1/scores",
    scope="write",
    any_board=True,
    query=ScoresQuery,
    body=scores.Updates,
    answer=(scores.Results, Accepted),
    hot=True,
)
async def post_scores(call: Call) -> scores.Results | Accepted:
    """Post up to 1,000 updates for any boards, applied in order."""
    options = (_idempotency_key(call), call.query.ranks, call.query.scores == "string")
    return await scores.post_scores(call.service, call.key, call.body, *options)


@endpoint("GET", BOARD, scope=None, query=Selection, answer=boards.BoardInfo, hot=True)
async def get_board(call: Call, board: str) -> boards.BoardInfo:
    """A board's definition, its period and its number of players."""
    return await boards.describe(await call.view(board), call.key)


@endpoint(
    "GET",
    f"{BOARD}/top",
    scope=None,
    query=rankings.PageQuery,
    answer=shapes.RankingPage,
    hot=True,
    etag=True,
)
async def get_top(call: Call, board: str) -> shapes.RankingPage:
    """A page of the ranking, by offset or by cursor."""
    return await rankings.top(await call.view(board), call.query)


@endpoint(
    "GET",
    f"{BOARD}/range",
    scope=None,
    query=rankings.RangeQuery,
    answer=shapes.RankingPage,
    hot=True,
    etag=True,
)
async def get_range(call: Call, board: str) -> shapes.RankingPage:
    """A page of the players whose score lies from `min` to `max`."""
    return await rankings.score_range(await call.view(board), call.query)


@endpoint(
    "GET",
    f"{BOARD}/players/<player>",
    scope=None,
    query=rankings.PlayerQuery,
    answer=shapes.PlayerStanding,
    hot=True,
)
async def get_player(call: Call, board: str, player: str) -> shapes.PlayerStanding:
    """A player's exact rank and, with `around`, their neighbours. `explain` needs an admin key."""
    if call.query.explain:
        require(call.key, "admin", board)
    return await rankings.player(await call.view(board), player, call.query)


@endpoint(
    "DELETE",
    f"{BOARD}/players/<player>",
    scope="write",
    query=Selection,
    answer=(players.Removed, Accepted),
    hot=True,
)
async def remove_player(call: Call, board: str, player: str) -> players.Removed | Accepted:
    """Remove a player from a period, or from one segment. A sealed period needs an admin key."""
    return await players.remove(await call.view(board), player, call.key)


@endpoint(
    "POST",
    f"{BOARD}/lookup",
    scope=None,
    query=Selection,
    body=rankings.Friends,
    answer=shapes.Lookup,
    hot=True,
)
async def lookup(call: Call, board: str) -> shapes.Lookup:
    """Up to 1,000 players in rank order, each with their place among the others."""
    return await rankings.lookup(await call.view(board), call.body)


@endpoint("GET", f"{BOARD}/rank", scope=None, query=rankings.ScoreQuery, answer=shapes.RankOfScore, hot=True)
async def get_rank(call: Call, board: str) -> shapes.RankOfScore:
    """The rank that a score would take now."""
    return await rankings.rank_of_score(await call.view(board), call.query)


@endpoint(
    "GET", f"{BOARD}/stats", scope=None, query=stats.StatsQuery, answer=stats.Stats, hot=True, etag=True
)
async def get_stats(call: Call, board: str) -> stats.Stats:
    """Exact quantiles and a histogram of the first column."""
    return await stats.stats(await call.view(board), call.query)


@endpoint(
    "GET",
    f"{BOARD}/periods",
    scope=None,
    query=periods.PeriodsQuery,
    answer=periods.PeriodList,
    hot=True,
    etag=True,
)
async def get_periods(call: Call, board: str) -> periods.PeriodList:
    """The board's periods, newest first."""
    return await periods.listed(await call.view(board, Selection()), call.query)


@endpoint(
    "GET", f"{BOARD}/live", scope=None, query=LiveQuery, answer=str, media_type="text/event-stream", hot=True
)
async def get_live(call: Call, board: str) -> Reply:
    """Server-sent events: `top` at once and on each change, and `sealed` when a period is."""
    await call.view(board)
    call.feeds.check_room()
    return Reply(200, list(_EVENT_STREAM), stream=call.feeds.follow(board, call.key_digest, call.query))


@endpoint(
    "PUT",
    "/v1/players/<player>",
    scope="write",
    body=dict[str, Any],
    answer=(players.Profile, Accepted),
    hot=True,
)
async def put_profile(call: Call, player: str) -> players.Profile | Accepted:
    """Replace a player's profile. Whoever can read a ranking sees the profiles in it."""
    return await players.put_profile(call.service, player, call.body)


@endpoint("GET", "/v1/players/<player>", scope="read", answer=players.Profile, hot=True)
async def get_profile(call: Call, player: str) -> players.Profile:
    """A player's profile."""
    return await players.get_profile(call.service, player)
