"""Taking updates back: a dry run first, and then exactly what it counted."""

from datetime import timedelta

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from app.console import auditing
from app.console.bridge import bridge, run
from app.console.context import done, done_already, open_board, refused
from app.console.forms import Field
from app.games.shapes import Accepted
from app.operators import repairs
from boards.errors import Conflict, Invalid
from boards.times import to_datetime

pages = Blueprint("undo", __name__)

_FROM = Field("from", "Received from", "instant", "In UTC, as 2030-01-31 18:00.")
_TO = Field("to", "Received until", "instant", "Blank is now.")
_FIELDS = (
    Field("player", "Player id"),
    Field("key", "Key's name", hint="The key that sent the updates."),
    _FROM,
    _TO,
)
_REST_OF_A_SECOND = timedelta(microseconds=999_999)


def _mistake() -> repairs.Mistake:
    start, to = (field.read(request.args.get(field.name, "").strip()) for field in (_FROM, _TO))
    # Pages show times to the second, so such an end takes in all of its second.
    if to and "." not in request.args["to"] and to.year < to.max.year:
        to += _REST_OF_A_SECOND
    return repairs.Mistake(request.args.get("player") or None, request.args.get("key") or None, start, to)


def _page(mistake: repairs.Mistake | None = None, found: repairs.Undone | None = None) -> str:
    return render_template("console/undo.html", fields=_FIELDS, mistake=mistake, found=found)


@pages.get("/boards/<board>/undo")
def show(board: str) -> ResponseReturnValue:
    opened, now = open_board(board), to_datetime(bridge.engine.clock())
    try:
        if (mistake := _mistake()) == repairs.Mistake():
            return _page()
        if not (mistake.player or g.key.scope == "admin"):
            raise Invalid("player: give one; only an admin key can undo for every player")
        # What arrives after the dry run has not been counted, so it stays.
        mistake = replace(mistake, to=min(mistake.to or now, now))
        if mistake.start and mistake.start > now:
            raise Invalid("from: it is in the future; times here are in UTC")
        return _page(mistake, run(repairs.undo(bridge.engine, bridge.database, opened, g.key, mistake, True)))
    except (Invalid, Conflict) as error:
        return refused(error, _page, _FIELDS)


@pages.post("/boards/<board>/undo")
def take_back(board: str) -> ResponseReturnValue:
    opened = open_board(board)
    try:
        mistake = _mistake()
        undone = run(repairs.undo(bridge.engine, bridge.database, opened, g.key, mistake, False))
    except (Invalid, Conflict) as error:
        return refused(error, _page, _FIELDS)
    auditing.add_details(updates_undone=undone.updates)
    back, player = "players.show" if mistake.player else "rankings.top", mistake.player
    if not undone.updates:
        return done_already("gone", back, board=board, player=player)
    return done(undone if undone.done else Accepted(), "undone", back, board=board, player=player)
