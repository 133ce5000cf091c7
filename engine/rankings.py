"""Reads a ranking from wherever it is kept: Redis or, once its period has gone there, the archive."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from boards.board import Board
from boards.errors import NotFound
from boards.group_pages import LeagueRanking
from boards.pages import Ranking, RankingGone
from boards.views import View
from engine.core import Core
from record.store.archive import ArchivedRanking

T = TypeVar("T")


async def read(core: Core, view: View, query: Callable[[Ranking], Awaitable[T]]) -> T:
    board, start = view.board, view.period.start
    if group_size := board.groups.size if board.groups else 0:
        query = _within_groups(query, view, group_size)
    if start > board.archived_through:
        try:
            return await query(core.router.ranking(board, view.name, core.catalog.shows_profiles(board)))
        except RankingGone as gone:
            if not gone.archived:
                raise NotFound(f'board "{board.name}" has been dropped', "board_not_found") from None
    return await query(
        ArchivedRanking(core.database, board.uid, start, view.stored_segment or "", group_size)
    )


def _within_groups(
    query: Callable[[Ranking], Awaitable[T]], view: View, size: int
) -> Callable[[Ranking], Awaitable[T]]:
    return lambda whole: query(LeagueRanking(whole, view, size))


async def periods_in_redis(core: Core, board: Board) -> set[int]:
    shards = core.router.shards_of(board)
    return {start for shard in shards for start in await shard.periods_of(board.token)}
