"""The Flask app. It declares every route, and serves the console and the docs. `asgi.py` serves the API."""

import json
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

from flask import Flask, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_swagger_ui import get_swaggerui_blueprint
from werkzeug.exceptions import HTTPException
from werkzeug.routing import BaseConverter

from app.api import (  # noqa: F401
    apply_routes,
    game_routes,
    hold_routes,
    openapi,
    operator_routes,
    repair_routes,
    support_routes,
)
from app.api.dispatch import problem, problem_for
from app.api.endpoints import ENDPOINTS, HttpAnswer
from app.console.blueprint import create_console, error_page
from boards import exact_json
from boards.errors import Invalid, PlatesError

# The docs hold the key that was typed into them, so Back must not bring the page back as it was left.
_FORGET_KEY = """<script>
addEventListener("pagehide", () => document.body.replaceChildren());
addEventListener("pageshow", (event) => event.persisted && location.reload());
</script>"""


def decode_segment(raw: str) -> str:
    try:
        return unquote(raw, errors="strict") if "%" in raw else raw
    except UnicodeDecodeError:
        # Browsers and .NET drop the segments "." and "..", even encoded, so these have a second spelling.
        if raw.upper() in ("%FF.", "%FF.."):
            return raw[3:]
        raise Invalid("path: expected percent-encoded UTF-8") from None


class RawSegment(BaseConverter):
    """Paths are matched before they are decoded, so that the player `a%2Fb` is one segment."""

    def to_python(self, value: str) -> str:
        return decode_segment(value)

    def to_url(self, value: Any) -> str:
        return quote(str(value), safe="")


def create_flask_app() -> Flask:
    app = Flask("app", static_folder=None)
    app.url_map.converters["default"] = RawSegment
    app.url_map.merge_slashes = False
    for name, endpoint in ENDPOINTS.items():
        app.add_url_rule(endpoint.rule, name, methods=[endpoint.method], provide_automatic_options=False)
    app.add_url_rule("/", "home", lambda: redirect(f"{request.script_root}/console"))
    app.add_url_rule("/openapi.json", "openapi", _openapi)
    # The blueprint gives the files. Its own page would not know of a proxy's prefix.
    for rule in ("/docs", "/docs/", "/docs/index.html"):
        app.add_url_rule(rule, "docs", _docs)
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.json"))
    app.register_blueprint(create_console())
    app.register_error_handler(Exception, _as_problem)
    return app


_document = cache(openapi.document)


def _openapi() -> Response:
    servers = {"servers": [{"url": request.script_root}]} if request.script_root else {}
    return Response(exact_json.encode(_document() | servers), mimetype="application/json")


def _docs() -> ResponseReturnValue:
    root = request.script_root
    config = {"url": f"{root}/openapi.json", "dom_id": "#swagger-ui", "layout": "StandaloneLayout"}
    config_json = exact_json.encode(config | {"deepLinking": True, "validatorUrl": None}).decode()
    page = render_template(
        "index.template.html", base_url=f"{root}/docs", app_name="Plates", config_json=config_json
    )
    return page.replace("</body>", f"{_FORGET_KEY}</body>"), {"Cache-Control": "no-store"}


def http_problem(error: HTTPException) -> HttpAnswer:
    reply = problem(
        error.code or 500, error.name.lower().replace(" ", "_"), f"{error.name}; /docs lists the requests"
    )
    if methods := getattr(error, "valid_methods", None):
        reply.headers.append((b"allow", ", ".join(sorted(methods)).encode()))
    return reply


def _as_problem(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        reply = http_problem(error)
    else:
        reply = problem_for(error, request.environ["asgi.scope"]["request_id"])
    if "console" not in request.blueprints:
        return _response(reply)
    shown = PlatesError(json.loads(reply.body)["detail"])
    shown.status = reply.status
    return error_page(shown)


def _response(reply: HttpAnswer) -> Response:
    return Response(
        reply.body, reply.status, [(name.decode(), value.decode()) for name, value in reply.headers]
    )
