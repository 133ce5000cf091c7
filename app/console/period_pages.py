"""A board over time: its periods, its event, and ending either by hand."""

from datetime import datetime

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from app.console.bridge import bridge, run
from app.console.context import convert, done, expected_version, open_board, open_view, page_start, refused
from app.console.filters import zone_of
from app.console.forms import Field
from app.games import periods
from app.operators import boards, seals, versions
from boards.errors import Conflict, Invalid, PlatesError
from boards.times import SECOND, to_datetime

pages = Blueprint("periods", __name__)

_PAGE = 50
_END = Field("ends_at", "New end", "time")


@pages.get("/boards/<board>/periods")
def index(board: str) -> str:
    view, query = open_view(board, {}), periods.PeriodsQuery(_PAGE + 1, page_start())
    found = run(periods.listed(bridge.engine, bridge.database, view, query)).periods
    older = found[_PAGE - 1].period if len(found) > _PAGE else None
    return render_template("console/periods.html", periods=found[:_PAGE], older=older)


@pages.post("/boards/<board>/seal")
def seal(board: str) -> ResponseReturnValue:
    opened = open_board(board)
    outcome = run(seals.seal(bridge.engine, bridge.database, opened, convert(request.args, seals.SealQuery)))
    return done(outcome, "sealed", "periods.event" if opened.definition.ends_at else "periods.index")


@pages.get("/boards/<board>/event")
def event(board: str) -> str:
    view, opened = open_view(board, {}), open_board(board)
    listed = run(periods.listed(bridge.engine, bridge.database, view, periods.PeriodsQuery(2))).periods
    state = next((each.state for each in listed if each.period == view.period.name), "scheduled")
    end = _END.typed() or _END.write(opened.definition.ends_at, zone_of(opened.definition))
    version = versions.of_definition(opened)
    return render_template("console/event.html", state=state, field=_END, end=end, version=version)


@pages.post("/boards/<board>/event/extend")
def extend(board: str) -> ResponseReturnValue:
    definition = open_board(board).definition
    try:
        end = _END.read(_END.typed(), zone_of(definition))
        if not (end and definition.ends_at and end > definition.ends_at):
            raise Invalid("ends_at: choose a time after the present end; Definition can bring that forward")
        _move_end(board, end)
    except PlatesError as error:
        return refused(error, lambda: event(board), [_END])
    return done(None, "extended", "periods.event")


@pages.post("/boards/<board>/event/end")
def end(board: str) -> ResponseReturnValue:
    """For an event that a seal would not end, such as a series of periods."""
    now, ends_at = bridge.engine.clock(), open_board(board).ends_at
    if now < ends_at:
        try:
            _move_end(board, to_datetime((now // SECOND + 1) * SECOND))
        except PlatesError as error:
            return refused(error, lambda: event(board))
    return done(None, "ended", "periods.event")


def _move_end(board: str, end: datetime) -> None:
    changes, expected = {"ends_at": end}, expected_version()
    try:
        run(boards.put(bridge.engine, bridge.database, board, changes, may_create=False, expected=expected))
    except versions.Stale:
        run(bridge.catch_up())
        raise Conflict(
            "Not saved: somebody changed this board after you opened the page. Check, and retry."
        ) from None
