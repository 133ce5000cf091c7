"""Signing in and out, and the guard that stands before every console route."""

import hmac
import re

from flask import Blueprint, g, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from app.console import rights
from app.console.bridge import bridge, run
from app.operators import sessions
from boards.errors import Forbidden, Unauthorized

pages = Blueprint("access", __name__)

_COOKIE = "plates_console"
_CONSOLE_ADDRESS = re.compile(r"/console(?:[/?][!-~]*)?")


def csrf_token() -> str:
    """Only a page of ours can know it, as no script can read the cookie that it comes from."""
    return hmac.new(g.token.encode(), b"csrf", "sha256").hexdigest()


def guard() -> None:
    if request.endpoint == "console.static":
        return
    # Before sign-in the cookie names no session, and only anchors the form's CSRF token.
    g.token = request.cookies.get(_COOKIE) or sessions.new_token()
    run(bridge.engine.catalog.renew())
    if request.endpoint != "console.access.sign_in":
        g.key = run(sessions.identify(bridge.engine, bridge.database, g.token))
        rights.check()
    if request.method == "POST":
        is_ours = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if not (
            is_ours and hmac.compare_digest(request.form.get("csrf", "").encode(), csrf_token().encode())
        ):
            raise Forbidden("this form is out of date or came from another site; reload the page", "csrf")


def _with_cookie(response: Response, token: str) -> Response:
    secure = request.is_secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")
    path = url_for("console.boards.index")
    response.set_cookie(_COOKIE, token, path=path, secure=secure, httponly=True, samesite="Lax")
    return response


@pages.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        try:
            token = run(sessions.begin(bridge.engine, bridge.database, request.form.get("key", "")))
        except (Unauthorized, Forbidden) as error:
            g.error = error
            return render_template("console/sign_in.html"), error.status
        wanted = request.args.get("next", "")
        target = request.script_root + (wanted if _CONSOLE_ADDRESS.fullmatch(wanted) else "/console")
        return _with_cookie(redirect(target, 303), token)
    page = make_response(render_template("console/sign_in.html"))
    return page if request.cookies.get(_COOKIE) else _with_cookie(page, g.token)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    run(sessions.end(bridge.database, g.token))
    return redirect(url_for("console.access.sign_in"), 303)
