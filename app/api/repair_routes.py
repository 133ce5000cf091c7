"""The endpoints with which support sees how a score came about, and mends it."""

from app.api.endpoints import Call, Endpoint
from app.api.game_routes import BOARD
from app.games.shapes import Accepted
from app.operators import history, repairs
from boards.views import Selection


@Endpoint(
    "GET",
    f"{BOARD}/players/<player>/history",
    scope="support",
    query=history.HistoryQuery,
    answer=history.PlayerHistory,
)
async def get_history(call: Call, board: str, player: str) -> history.PlayerHistory:
    """A player's accepted updates, removals and corrections, newest first."""
    found = await call.engine.catalog.board(board)
    return await history.of_player(call.engine, call.database, found, player, call.query)


@Endpoint("GET", f"{BOARD}/history", scope="support", query=history.ExportQuery, answer=history.BoardHistory)
async def get_board_history(call: Call, board: str) -> history.BoardHistory:
    """Every player's history, oldest first, in large pages."""
    return await history.of_board(
        call.engine, call.database, await call.engine.catalog.board(board), call.query
    )


@Endpoint(
    "POST",
    f"{BOARD}/undo",
    scope="support",
    query=repairs.UndoQuery,
    body=repairs.Mistake,
    answer=repairs.Undone,
)
async def undo(call: Call, board: str) -> repairs.Undone:
    """Take updates back, as if they had never come. It answers 202 while a large undo goes on."""
    found, dry_run = await call.engine.catalog.board(board), call.query.dry_run
    undone = await repairs.undo(call.engine, call.database, found, call.caller, call.body, dry_run)
    call.status = 200 if undone.done or dry_run else 202
    return undone


@Endpoint(
    "PUT",
    f"{BOARD}/players/<player>",
    scope="support",
    query=repairs.PeriodQuery,
    body=repairs.Correction,
    answer=(repairs.Corrected, Accepted),
)
async def correct(call: Call, board: str, player: str) -> repairs.Corrected | Accepted:
    """Correct a player's score, also in a sealed period. No segment keeps a better one."""
    view = await call.view(board, Selection(period=call.query.period, scores=call.query.scores))
    return await repairs.correct(call.engine, call.database, view, call.caller, player, call.body)
