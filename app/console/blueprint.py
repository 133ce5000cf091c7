"""Puts the console together: its pages, its guard, its headers and its error page."""

from typing import NoReturn

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.console import (
    access,
    auditing,
    board_pages,
    cookies,
    definition_pages,
    period_pages,
    player_pages,
    ranking_pages,
    service_pages,
    trash_pages,
    tuning_pages,
    undo_pages,
)
from app.console.context import note
from app.console.filters import FILTERS
from app.console.forms import Field
from app.console.links import RANKING_PAGES, SELECTORS, link
from boards.errors import NotFound, PlatesError, Unauthorized

_PAGES = (
    access,
    board_pages,
    definition_pages,
    period_pages,
    player_pages,
    ranking_pages,
    service_pages,
    trash_pages,
    tuning_pages,
    undo_pages,
)
_FOR_TEMPLATES = {
    "csrf_token": access.csrf_token,
    "may": access.may,
    "may_remove": access.may_remove,
    "link": link,
    "take_notice": cookies.take_notice,
    "ranking_pages": RANKING_PAGES,
}
# The controls that any page may have.
_FIELDS = (*(Field(name, name.title()) for name in (*SELECTORS, "shard", "division")), tuning_pages.PINS)
# Python's URL parser keeps the addresses of recent redirects, however long they are.
_MAX_ADDRESS = 2048
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_console() -> Blueprint:
    console = Blueprint(
        "console", __name__, url_prefix="/console", template_folder="templates", static_folder="static"
    )
    for module in _PAGES:
        console.register_blueprint(module.pages)
    console.add_url_rule("/", "home", lambda: redirect(url_for("console.boards.index")))
    console.add_url_rule("/<path:address>", "unknown", _unknown, methods=["GET", "POST"])
    console.before_request(access.guard)
    console.before_request(auditing.begin)
    console.after_request(auditing.end)
    console.after_request(_add_headers)
    console.context_processor(lambda: _FOR_TEMPLATES)
    console.register_error_handler(PlatesError, error_page)
    for show in FILTERS:
        console.add_app_template_filter(show)
    return console


def _unknown(address: str) -> NoReturn:
    raise NotFound("the console has no page at this address")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def error_page(error: PlatesError) -> ResponseReturnValue:
    is_fragment = "X-Fragment" in request.headers
    if isinstance(error, Unauthorized) and not is_fragment:
        address = request.full_path.rstrip("?")
        wanted = address if request.method == "GET" and len(address) <= _MAX_ADDRESS else None
        return redirect(url_for("console.access.sign_in", next=wanted), 303)
    note(error, _FIELDS)
    page = render_template("console/notice.html" if is_fragment else "console/error.html")
    return page, error.status, {"Retry-After": "1"} if error.status == 503 else {}
