"""What the console's views share: reading parameters, and answering a form."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec
from flask import g, redirect, request
from flask.typing import ResponseReturnValue
from msgspec import Struct

from app.console import cookies
from app.console.bridge import bridge, run
from app.console.forms import Field, explain
from app.console.links import link
from app.games.shapes import Accepted
from boards.access import ApiKey
from boards.board import Board
from boards.definition import invalid_shape
from boards.errors import Conflict, PlatesError
from boards.views import Selection, View, authorise

S = TypeVar("S", bound=Struct)


def convert(values: Mapping[str, Any], shape: type[S]) -> S:
    """A field that a form leaves blank keeps its default."""
    given = {name: values[name] for name in shape.__struct_fields__ if values.get(name)}
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise invalid_shape(error) from None


def open_board(name: str) -> Board:
    """From here on, pages and errors appear under this board's heading."""
    board = g.board = run(bridge.engine.catalog.board(name))
    if request.values.get("board_uid", board.uid, int) != board.uid:
        raise Conflict(f'the board on that page was dropped, and "{name}" is another; nothing was changed')
    return board


def open_view(name: str, asked: Mapping[str, Any] | None = None) -> View:
    """The ranking that the address names, unless another is `asked` for."""
    board = open_board(name)
    selection = convert(request.args if asked is None else asked, Selection)
    selection = msgspec.structs.replace(selection, period=selection.period.strip(), scores="string")

    async def on_the_loop(key: ApiKey, now: int) -> View:
        # A board's calendar keeps state that only the event loop may touch.
        return authorise(board, key, selection, now)

    view = g.view = run(on_the_loop(g.key, bridge.engine.clock()))
    return view


def page_start() -> str | None:
    """For a list that only goes one way, the address holds where each page so far began."""
    return next(reversed(request.args.getlist("page")), None)


def expected_version() -> list[str]:
    return [request.form.get("version", "")]


def done(outcome: object, notice: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    """`notice` names one of the fixed messages in notice.html."""
    cookies.put(cookies.NOTICE, "accepted" if isinstance(outcome, Accepted) else notice)
    return redirect(link(endpoint, **values), 303)


def done_already(notice: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    """A repeated form is no failure to its sender, and no change to the audit trail."""
    g.changed_nothing = True
    return done(None, notice, endpoint, **values)


def note(error: PlatesError, fields: Iterable[Field] = ()) -> None:
    """The page will show the error in its form's words, and mark the control at fault."""
    g.error = error
    g.culprit, g.problem = explain(error.detail, fields)


def refused(error: PlatesError, page: Callable[[], str], fields: Iterable[Field] = ()) -> ResponseReturnValue:
    """The form again, with what was typed and what is wrong with it."""
    note(error, fields)
    return page(), error.status
