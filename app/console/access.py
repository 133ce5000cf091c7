"""Signing in and out, and the guard that stands before every console route."""

import hmac
import re

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.console import cookies
from app.console.bridge import bridge, run
from app.console.context import refused
from app.operators import sessions
from boards.access import allows
from boards.errors import Forbidden, Unauthorized
from boards.views import View

pages = Blueprint("access", __name__)

# Every other page needs an admin key.
_FOR_SUPPORT = {
    *("home", "unknown", "access.sign_out", "boards.index", "periods.index", "periods.event"),
    *("rankings.top", "rankings.groups", "rankings.player", "rankings.remove", "rankings.correct"),
    *("players.find", "players.show", "players.bans", "players.ban", "players.unban", "players.erase"),
    *("undo.show", "undo.take_back"),
}
_CONSOLE_ADDRESS = re.compile(r"/console(?:[/?][!-~]*)?")


def csrf_token() -> str:
    """Only a page of ours can know it, as no script can read the cookie that it comes from."""
    return hmac.new(g.token.encode(), b"csrf", "sha256").hexdigest()


def may(endpoint: str) -> bool:
    """Whether this session may use a page. Links to the others are left out."""
    return allows(g.get("key"), "support" if endpoint in _FOR_SUPPORT else "admin", None)


def may_remove(view: View) -> bool:
    """Only an admin removes a score from a period that is over."""
    return allows(g.key, "admin", None) or not view.board.is_over(view.period, view.now)


def guard() -> None:
    if request.endpoint == "console.static":
        return
    # Before sign-in the cookie names no session, and only anchors the form's CSRF token.
    g.token = request.cookies.get(cookies.SESSION) or sessions.new_token()
    run(bridge.engine.catalog.renew())
    if request.endpoint != "console.access.sign_in":
        g.key = run(sessions.identify(bridge.engine, bridge.database, g.token))
        if not may(str(request.endpoint).removeprefix("console.")):
            raise Forbidden("this needs an admin key, and you are signed in with a support key")
    if request.method == "POST":
        is_ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if not (
            is_ours and hmac.compare_digest(request.form.get("csrf", "").encode(), csrf_token().encode())
        ):
            raise Forbidden("this form is out of date or came from another site; reload the page", "csrf")


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        try:
            token = run(sessions.begin(bridge.engine, bridge.database, request.form.get("key", "")))
        except (Unauthorized, Forbidden) as error:
            return refused(error, lambda: render_template("console/sign_in.html"))
        cookies.put(cookies.SESSION, token)
        wanted = request.args.get("next", "")
        return redirect(
            request.script_root + (wanted if _CONSOLE_ADDRESS.fullmatch(wanted) else "/console"), 303
        )
    if not request.cookies.get(cookies.SESSION):
        cookies.put(cookies.SESSION, g.token)
    return render_template("console/sign_in.html")


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    run(sessions.end(bridge.database, g.token))
    # A browser drops the pages that it keeps for Back when their cookie changes.
    cookies.put(cookies.SESSION, None)
    return redirect(url_for("console.access.sign_in"), 303)
