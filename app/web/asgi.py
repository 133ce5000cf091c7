"""The entry point of every request: limits, CORS, request ids and metrics, around two paths.

It matches against Flask's own URL map. The API is awaited here, on the event loop, so a request that
waits holds no thread. The console and the docs go through Flask, in threads.
"""

import asyncio
import logging
import os
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any

from a2wsgi import WSGIMiddleware
from flask import Flask
from werkzeug.exceptions import HTTPException
from werkzeug.routing import RequestRedirect

from app.api.caches import ShortTextCache
from app.api.dispatch import Strangers, dispatch, has_key, problem_for
from app.api.endpoints import ENDPOINTS, Backend, Endpoint, Headers, HttpAnswer
from app.operators.timings import RequestTimings
from app.web.flask_app import decode_segment, http_problem
from app.web.prefix import prefix_of
from boards.errors import TooLarge, Unavailable
from config.settings import Settings

log = logging.getLogger("plates.requests")

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

MAX_BODY_BYTES = 4 * 1024 * 1024
_MAX_BUFFERED_BYTES = 32 * MAX_BODY_BYTES
# Beyond these, the room that is left is for requests with a key.
_STRANGERS_BUFFERED_BYTES = 8 * MAX_BODY_BYTES
_STRANGERS_SHARE_OF_REQUESTS = 0.75
_FLASK_THREADS = 32
_NAMED_PATH = re.compile(r"/v1/boards/([^/]+)(?:/players/([^/]+)|(.*))")
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")
_ANY_ORIGIN = (b"access-control-allow-origin", b"*")
_CORS = [_ANY_ORIGIN, (b"access-control-expose-headers", b"ETag, Retry-After, X-Request-Id")]
_PREFLIGHT = [
    _ANY_ORIGIN,
    (b"access-control-allow-methods", b"GET, POST"),
    (b"access-control-allow-headers", b"Authorization, Content-Type, If-None-Match, Last-Event-ID"),
    (b"access-control-max-age", b"86400"),
]


class _Disconnected(Exception):
    pass


class HttpEntry:
    def __init__(self, flask_app: Flask, backend: Backend, settings: Settings) -> None:
        self._backend, self._engine = backend, backend.engine
        self._flask: Any = WSGIMiddleware(flask_app, workers=_FLASK_THREADS)  # type: ignore[arg-type]
        self._strangers = Strangers(backend.engine, settings.workers)
        match = flask_app.url_map.bind("").match
        # By method, and then by path.
        self._rules = ShortTextCache(lambda method: ShortTextCache(partial(match, method=method), 512), 64)
        self._recent = ShortTextCache(lambda method: ShortTextCache(partial(self._match, method), 256), 64)
        self._timings = RequestTimings()
        self._max_in_flight = settings.max_requests_in_flight
        self._crowd = int(self._max_in_flight * _STRANGERS_SHARE_OF_REQUESTS) or 1
        self._in_flight = 0
        self._buffered = 0
        self._id_prefix = os.urandom(6).hex()
        self._request_numbers = count(1)
        self._logs_all = log.isEnabledFor(logging.DEBUG)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        started = perf_counter()
        request_id = f"{self._id_prefix}-{next(self._request_numbers)}"
        method, path, headers = scope["method"], scope["raw_path"].decode(), dict(scope["headers"])
        endpoint: Endpoint | None = None
        name, body = "unknown", b""
        self._in_flight += 1
        try:
            if method == "OPTIONS" and b"access-control-request-method" in headers:
                reply = self._preflight(path, headers[b"access-control-request-method"].decode("latin-1"))
            else:
                name, path_values = (
                    self._match(method, path) if "/players/" in path else self._recent[method][path]
                )
                endpoint = ENDPOINTS.get(name)
                if method != "GET" or b"content-length" in headers or b"transfer-encoding" in headers:
                    body = await self._read_body(headers, receive)
                if self._in_flight > self._crowd and (
                    self._in_flight > self._max_in_flight or not await has_key(self._engine, headers)
                ):
                    raise Unavailable("too many requests are in progress; retry shortly", "overloaded")
                if endpoint:
                    query, strangers = scope["query_string"], self._strangers
                    reply = await dispatch(
                        self._backend, endpoint, path_values, query, headers, body, strangers
                    )
                else:
                    prefix = prefix_of(headers)
                    mounted = {"root_path": prefix, "path": prefix + path, "request_id": request_id}
                    reply = await self._through_flask(scope | mounted, body)
                    if name == "openapi":
                        reply.headers.append(_ANY_ORIGIN)
        except _Disconnected:
            return
        except RequestRedirect:
            # Relative, so that it stays under a proxy's prefix.
            reply = HttpAnswer(308, [(b"location", b"./%s/" % scope["raw_path"].rpartition(b"/")[2])])
        except HTTPException as error:
            reply = http_problem(error)
        except Exception as error:
            reply = problem_for(error, request_id)
        finally:
            self._in_flight -= 1
            self._buffered -= len(body)

        status, sent = reply.status, reply.headers
        sent.append((b"x-request-id", request_id.encode()))
        if endpoint and endpoint.allows_any_origin:
            sent += _CORS if b"origin" in headers or endpoint.etag else (_ANY_ORIGIN,)
        if reply.stream is None and status not in (204, 304):
            sent.append((b"content-length", b"%d" % len(reply.body)))
        await send({"type": "http.response.start", "status": status, "headers": sent})
        if reply.stream is None or method == "HEAD":
            await send({"type": "http.response.body", "body": reply.body})
        seconds = perf_counter() - started
        self._timings.note(name, status, seconds)
        if self._logs_all or (
            method != "GET"
            and (endpoint.scope in ("support", "admin") if endpoint else name.startswith("console."))
        ):
            facts = {
                "request_id": request_id,
                "endpoint": name,
                "status": status,
                "ms": round(seconds * 1000, 1),
            }
            log.info("request", extra=facts)
        if name == "get_live" and reply.stream and method == "GET":
            await _stream(reply.stream, receive, send)

    def _match(self, method: str, path: str) -> tuple[str, Mapping[str, Any]]:
        """Boards and players are too many to cache, and the route does not depend on which they are."""
        named = _NAMED_PATH.fullmatch(path)
        board, player, rest = named.groups() if named else (None, None, None)
        rule = f"/v1/boards/-{'/players/-' if player else rest}" if board else path
        name, values = self._rules[method][rule]
        if not board:
            return name, values
        values = {**values, "board": decode_segment(board)}
        if player:
            values["player"] = decode_segment(player)
        return name, values

    def _preflight(self, path: str, method: str) -> HttpAnswer:
        if method not in _METHODS:
            return HttpAnswer(204, [])
        endpoint = ENDPOINTS.get(self._match(method, path)[0])
        return HttpAnswer(204, list(_PREFLIGHT) if endpoint and endpoint.allows_any_origin else [])

    async def _read_body(self, headers: dict[bytes, bytes], receive: Receive) -> bytes:
        """Returns a body that counts as buffered until the caller says otherwise."""
        size = 0
        # A client whose body never comes must not hold a place.
        self._in_flight -= 1
        try:
            declared = int(headers.get(b"content-length", 0))
            parts: list[bytes] = []
            while max(declared, size) <= MAX_BODY_BYTES:
                if self._buffered > _STRANGERS_BUFFERED_BYTES and (
                    self._buffered > _MAX_BUFFERED_BYTES or not await has_key(self._engine, headers)
                ):
                    raise Unavailable("too many large requests are in progress; retry shortly", "overloaded")
                message = await receive()
                if message["type"] != "http.request":
                    raise _Disconnected
                parts.append(message["body"])
                size += len(parts[-1])
                self._buffered += len(parts[-1])
                if not message["more_body"] and size <= MAX_BODY_BYTES:
                    size = 0
                    return b"".join(parts)
            raise TooLarge(
                f"body: it is over the limit of {MAX_BODY_BYTES} bytes; send fewer updates at a time"
            )
        finally:
            self._in_flight += 1
            self._buffered -= size

    async def _through_flask(self, scope: Message, body: bytes) -> HttpAnswer:
        """Takes the whole answer, so that a client that does not read it holds no thread."""
        messages: list[Message] = []
        kept: Headers = [h for h in scope["headers"] if h[0] not in (b"content-length", b"transfer-encoding")]
        scope["headers"] = [*kept, (b"content-length", b"%d" % len(body))]
        if scope["method"] == "HEAD":
            # The length comes from the body, which uvicorn then leaves out.
            scope["method"] = "GET"

        async def replay() -> Message:
            return {"type": "http.request", "body": body, "more_body": False}

        async def collect(message: Message) -> None:
            messages.append(message)

        await self._flask(scope, replay, collect)
        start, *pieces = messages
        headers = [header for header in start["headers"] if header[0] != b"content-length"]
        return HttpAnswer(start["status"], headers, b"".join(piece["body"] for piece in pieces))


async def _stream(events: AsyncGenerator[bytes, None], receive: Receive, send: Send) -> None:
    async def pump() -> None:
        async with aclosing(events):
            async for frames in events:
                await send({"type": "http.response.body", "body": frames, "more_body": True})
        await send({"type": "http.response.body", "body": b""})

    pumping = asyncio.create_task(pump())
    try:
        # This also ends when the response does.
        while (await receive())["type"] != "http.disconnect":
            pass
    finally:
        pumping.cancel()
