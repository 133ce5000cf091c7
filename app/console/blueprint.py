"""Puts the console together: its pages, its guard, its headers and its error page."""

from flask import Blueprint, Response, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.console import access, auditing, board_pages, filters, player_pages, service_pages, tuning_pages
from boards.errors import PlatesError, Unauthorized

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
    for module in (access, board_pages, tuning_pages, player_pages, service_pages):
        console.register_blueprint(module.pages)
    console.add_url_rule("/", "home", lambda: redirect(url_for("console.boards.index")))
    console.before_request(access.guard)
    console.before_request(auditing.begin)
    console.after_request(auditing.end)
    console.after_request(_add_headers)
    console.context_processor(lambda: {"csrf_token": access.csrf_token, "link": filters.link})
    console.register_error_handler(PlatesError, _error_page)
    for show in (filters.number, filters.score, filters.moment, filters.size, filters.document):
        console.add_app_template_filter(show)
    return console


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _error_page(error: PlatesError) -> ResponseReturnValue:
    is_fragment = "X-Fragment" in request.headers
    if isinstance(error, Unauthorized) and not is_fragment:
        address = request.full_path.rstrip("?")
        wanted = address if request.method == "GET" and len(address) <= _MAX_ADDRESS else None
        return redirect(url_for("console.access.sign_in", next=wanted), 303)
    g.error = error
    page = render_template("console/notice.html" if is_fragment else "console/error.html")
    return page, error.status, {"Retry-After": "1"} if error.status == 503 else {}
