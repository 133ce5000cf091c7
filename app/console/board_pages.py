"""Boards: the list, and making a new one."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from app.console.bridge import bridge, run
from app.console.context import convert, done, refused
from app.console.definition_fields import NAME
from app.console.definition_form import DefinitionForm
from app.console.forms import Texts
from app.operators import boards, browsing
from boards.board import Board
from boards.definition import revise
from boards.errors import Invalid, PlatesError

pages = Blueprint("boards", __name__)


@pages.get("")
def index() -> str:
    listing = run(browsing.boards(bridge.engine, bridge.database, convert(request.args, browsing.Leaf)))
    return render_template("console/boards.html", listing=listing)


def _blank_form() -> DefinitionForm:
    return DefinitionForm(None, of_teams="teams_of" in request.args)


@pages.get("/new-board")
def new(edits: Texts | None = None) -> str:
    form = _blank_form()
    texts = form.shown | (edits or {NAME.name: "", "teams_of": request.args.get("teams_of", "")})
    return render_template("console/definition.html", form=form, texts=texts, name_field=NAME)


@pages.post("/new-board")
def create() -> ResponseReturnValue:
    form, name = _blank_form(), NAME.typed()
    edits = form.edits(form.shown)
    try:
        run(boards.put(bridge.engine, bridge.database, name, form.changes(edits), may_change=False))
    except PlatesError as error:
        if error.code == "board_exists":
            error.detail = f"{NAME.name}: {error.detail}"
        return refused(error, lambda: new(edits | {NAME.name: name}), [NAME, *form.fields])
    return done(None, "created", "tuning.show", board=name)


@pages.post("/new-board/next-reset")
def next_reset() -> str:
    """A reset cannot be changed later, so the form shows what it means while it is typed."""
    form = _blank_form()
    edits = {name: text for name, text in form.edits(form.shown).items() if name.startswith("reset.")}
    try:
        board = Board(0, "", revise(None, form.changes(edits), 1))
    except Invalid:
        return ""
    period = board.period_named("current", bridge.engine.clock())
    return render_template("console/next_reset.html", board=board, period=period)
