"""One player across all boards, a page at a time. The record says where to look; Redis gives the ranks."""

from asyncio import gather
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from app.games import rankings
from app.games.shapes import PlayerStanding, Score
from app.operators.browsing import PAGE, Leaf, Listing, paged
from boards import leagues
from boards.access import ADMIN_KEY
from boards.errors import NotFound, Unavailable
from boards.order_keys import STAMP_BYTES, decode_score
from boards.periods import NEVER
from boards.players import parse_player
from boards.teams import team_of
from boards.times import to_datetime
from boards.views import Selection, View, authorise
from engine.interface import Engine
from record.database import Database
from record.store import bans, browsing, holdings
from record.store.bans import StoredBan

# A page waits no longer for the record, and says so if that is still behind.
RECORD_SECONDS = 0.1


@dataclass(frozen=True)
class Summary:
    player: str
    # As JSON.
    profile: str | None
    ban: StoredBan | None
    entries: int
    boards: int
    is_current: bool

    @property
    def is_known(self) -> bool:
        return bool(self.profile or self.ban or self.entries)


@dataclass(frozen=True)
class Place:
    """In the current period or, failing that, in the latest one that the player has a score in."""

    view: View
    entries: int
    # None while the player is banned, or Redis is away.
    standing: PlayerStanding | None


@dataclass(frozen=True)
class Result:
    period: str
    segment: str | None
    team: str | None
    score: Score
    reached_at: datetime


async def summary(engine: Engine, database: Database, player: str) -> Summary:
    parse_player(player)
    is_current = await engine.caught_up(seconds=RECORD_SECONDS)

    def read(sql: Any) -> Summary:
        counts = browsing.count_held(sql, player)
        return Summary(player, holdings.profile_of(sql, player), bans.find(sql, player), *counts, is_current)

    return await database.read(read)


async def places(engine: Engine, database: Database, player: str, leaf: Leaf) -> Listing[Place]:
    held = paged(leaf, await database.read(browsing.boards_of, leaf.of_boards(), player), lambda on: on.board)
    found = await gather(*(place_on(engine, player, *on) for on in held.rows))
    return Listing(list(filter(None, found)), held.previous, held.next)


async def place_on(
    engine: Engine, player: str, name: str, entries: int = 0, latest_period: int = NEVER
) -> Place | None:
    try:
        board = await engine.catalog.board(name)
    except NotFound:
        return None
    view, standing = authorise(board, ADMIN_KEY, Selection(scores="string"), engine.clock()), None
    if latest_period < view.period.start:
        view = view.of_period(board.calendar.starting(latest_period))
    with suppress(NotFound, Unavailable):
        standing = await rankings.player(engine, view, player, rankings.PlayerQuery())
    return Place(view, entries, standing)


async def results(database: Database, view: View, player: str) -> list[Result]:
    """The player's latest entries on one board, from the view's period back, also under a ban."""
    board = view.board

    def result(held: browsing.Held) -> Result:
        key = leagues.split(held.order_key)[1] if board.groups else held.order_key
        values, end = decode_score(key, board.directions)
        reached_at = to_datetime(int.from_bytes(key[end : end + STAMP_BYTES]))
        period, team = board.calendar.starting(held.period).name, team_of(held.segment)
        return Result(period, None if team else held.segment or None, team, board.show(values), reached_at)

    return list(
        map(result, await database.read(browsing.held_on, player, board.name, view.period.start, PAGE))
    )
