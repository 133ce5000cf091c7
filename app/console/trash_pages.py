"""The trash: restoring a dropped board, or deleting it for good."""

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from app.console.bridge import bridge, run
from app.console.context import convert, done, done_already, page_start, refused
from app.console.filters import instant
from app.operators import browsing, trash
from boards.errors import Conflict, PlatesError

pages = Blueprint("trash", __name__)


@pages.get("/trash")
def index() -> str:
    query = convert({"limit": browsing.PAGE, "before": page_start()}, trash.TrashQuery)
    listed = run(trash.listed(bridge.engine, bridge.database, query))
    drops = run(browsing.drops_of(bridge.database, [each.board for each in listed.boards]))
    return render_template("console/trash.html", listed=listed, drops=drops)


def _is_as_shown(board: str) -> bool:
    """Both actions go by name, and another board of that name may have been dropped or restored since."""
    drops = run(browsing.drops_of(bridge.database, [board]))[board]
    if drops and instant(drops[0]) != request.args.get("dropped_at"):
        raise Conflict(
            f"Nothing was changed: the last “{board}” in the trash is no longer the one on that page."
        )
    return bool(drops)


@pages.post("/trash/<board>/restore")
def restore(board: str) -> ResponseReturnValue:
    try:
        if not _is_as_shown(board):
            return done_already("not_in_trash", "trash.index")
        outcome = run(trash.restore(bridge.engine, bridge.database, board, g.key))
    except PlatesError as error:
        return refused(error, index)
    return done(outcome, "restored", "trash.index")


@pages.post("/trash/<board>/purge")
def purge(board: str) -> ResponseReturnValue:
    try:
        if not _is_as_shown(board):
            return done_already("not_in_trash", "trash.index")
        run(trash.purge(bridge.database, board))
    except PlatesError as error:
        return refused(error, index)
    return done(None, "purged", "trash.index")
