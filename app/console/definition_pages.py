"""Changing and dropping a board."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from app.console import auditing
from app.console.bridge import bridge, run
from app.console.context import done, done_already, expected_version, open_board, open_view, refused
from app.console.definition_form import DefinitionForm
from app.console.forms import Field, Texts
from app.operators import boards, versions
from boards import exact_json
from boards.errors import Conflict, Invalid, NotFound, PlatesError
from boards.times import SECOND

pages = Blueprint("definition", __name__)

_CONFIRM = Field("confirm", "Type its name")
_FOREVER = Field("forever", "For good: skip the trash", "switch")
_TEXTS = exact_json.decoder_for(Texts)


def _form(name: str) -> DefinitionForm:
    board = open_board(name)
    return DefinitionForm(board, of_teams=bool(board.source))


@pages.get("/boards/<board>/definition")
def show(board: str, edits: Texts | None = None, seen: tuple[Texts, str] | None = None) -> str:
    """`seen` is the texts and the version that the edits were made from, if not those of today."""
    view, form = open_view(board, {}), _form(board)
    shown, version = seen or (form.shown, versions.of_definition(open_board(board)))
    return render_template(
        "console/definition.html",
        form=form,
        texts=form.shown | shown | (edits or {}),
        shown=exact_json.encode(shown).decode(),
        version=version,
        period=view.period,
        confirm=_CONFIRM,
        forever=_FOREVER,
        trash_days=bridge.engine.trash_time / (86_400 * SECOND),
    )


@pages.post("/boards/<board>/definition")
def edit(board: str) -> ResponseReturnValue:
    form, expected = _form(board), expected_version()
    shown = exact_json.decode(_TEXTS, request.form.get("shown", "{}"))
    edits = form.edits(shown)
    try:
        changes = form.changes(edits)
        run(boards.put(bridge.engine, bridge.database, board, changes, may_create=False, expected=expected))
    except versions.Stale:
        run(bridge.catch_up())
        return refused(_overtaken(_form(board), shown), lambda: show(board, edits))
    except PlatesError as error:
        return refused(error, lambda: show(board, edits, (shown, expected[0])), form.fields)
    return done(None, "saved", "definition.show")


def _overtaken(form: DefinitionForm, shown: Texts) -> Conflict:
    changed = [f"“{each.label}”" for each in form.fields if form.shown[each.name] != shown.get(each.name)]
    return Conflict(
        f"Not saved: somebody changed {', '.join(changed) or 'the definition'} after you opened this page. "
        "The form now has their changes, with yours on top. Check it, and save again."
    )


@pages.post("/boards/<board>/drop")
def drop(board: str) -> ResponseReturnValue:
    if _CONFIRM.typed() != board:
        error = Invalid("confirm: to drop this board, type its name exactly")
        return refused(error, lambda: show(board), [_CONFIRM])
    forever = _FOREVER.read(_FOREVER.typed())
    auditing.add_details(forever=forever)
    try:
        dropped = run(boards.drop(bridge.engine, bridge.database, open_board(board).name, forever=forever))
    except NotFound:
        return done_already("gone", "boards.index")
    return done(None, "trashed" if dropped.restorable_until else "dropped", "boards.index")
