"""The console's two cookies: the session, and the notice that the next page shows once."""

from flask import after_this_request, request, url_for
from werkzeug import Response

SESSION = "plates_console"
NOTICE = "plates_notice"
_NOTICE_SECONDS = 60


def put(name: str, value: str | None) -> None:
    """None deletes the cookie."""

    @after_this_request
    def send(response: Response) -> Response:
        response.set_cookie(
            name,
            value or "",
            max_age=0 if value is None else _NOTICE_SECONDS if name == NOTICE else None,
            path=url_for("console.boards.index"),
            secure=request.is_secure or request.headers.get("X-Forwarded-Proto", "").startswith("https"),
            httponly=True,
            samesite="Lax",
        )
        return response


def take_notice() -> str | None:
    if notice := request.cookies.get(NOTICE):
        put(NOTICE, None)
    return notice
