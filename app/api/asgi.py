"""The entry point of every request: limits, CORS, request ids and metrics, around two paths.

It matches against Flask's own URL map. Hot endpoints are awaited here, on the event loop; all else
goes through Flask in a thread.
"""

import asyncio
import logging
import os
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from functools import lru_cache
from itertools import count
from time import perf_counter
from typing import Any

from a2wsgi import WSGIMiddleware
from flask import Flask
from werkzeug.exceptions import HTTPException
from werkzeug.routing import RequestRedirect

from app.api.bridge import Bridge
from app.api.dispatch import dispatch, problem_for
from app.api.endpoints import ENDPOINTS, Endpoint, Headers, Reply
from app.api.flask_app import decode_segment, http_problem
from app.service.timings import RequestTimings
from boards.errors import TooLarge, Unavailable

log = logging.getLogger("plates.requests")

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

MAX_BODY_BYTES = 4 * 1024 * 1024
_MAX_BUFFERED_BYTES = 32 * MAX_BODY_BYTES
_FLASK_THREADS = 32
_NAMED_PATH = re.compile(r"/v1/boards/([^/]+)(?:/players/([^/]+)|(.*))")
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
    def __init__(self, flask_app: Flask, bridge: Bridge) -> None:
        flask_app.extensions["plates"] = bridge
        self._service, self._feeds = bridge.service, bridge.feeds
        self._flask: Any = WSGIMiddleware(flask_app, workers=_FLASK_THREADS)  # type: ignore[arg-type]
        self._match_whole = lru_cache(maxsize=4096)(flask_app.url_map.bind("").match)
        self._match_recent = lru_cache(maxsize=256)(self._match)
        self._timings = RequestTimings()
        self._max_in_flight = bridge.service.settings.max_requests_in_flight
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
        name, body, status = "unknown", b"", 0
        self._in_flight += 1
        try:
            if method == "OPTIONS" and b"access-control-request-method" in headers:
                reply = self._preflight(path, headers[b"access-control-request-method"].decode("latin-1"))
            else:
                name, path_values = (self._match if "/players/" in path else self._match_recent)(path, method)
                endpoint = ENDPOINTS.get(name)
                if method != "GET":
                    body = await self._read_body(headers, receive)
                if self._in_flight > self._max_in_flight:
                    raise Unavailable("too many requests are in progress; retry shortly", "overloaded")
                if endpoint and endpoint.hot:
                    query = scope["query_string"]
                    reply = await dispatch(
                        self._service, self._feeds, endpoint, path_values, query, headers, body
                    )
                else:
                    status = await self._through_flask(
                        scope | {"path": path, "request_id": request_id}, body, send
                    )
        except _Disconnected:
            return
        except RequestRedirect:
            reply = Reply(308, [(b"location", scope["raw_path"] + b"/")])
        except HTTPException as error:
            reply = http_problem(error)
        except Exception as error:
            reply = problem_for(error, request_id)
        finally:
            self._in_flight -= 1
            self._buffered -= len(body)

        if not status:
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
            method != "GET" and (endpoint.scope == "admin" if endpoint else name.startswith("console."))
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

    def _match(self, path: str, method: str) -> tuple[str, Mapping[str, Any]]:
        """Boards and players are too many to cache, and the route does not depend on which they are."""
        named = _NAMED_PATH.fullmatch(path)
        if not named:
            return self._match_whole(path, method)
        board, player, rest = named.groups()
        name, values = self._match_whole(f"/v1/boards/-{'/players/-' if player else rest}", method)
        values = {**values, "board": decode_segment(board)}
        if player:
            values["player"] = decode_segment(player)
        return name, values

    def _preflight(self, path: str, method: str) -> Reply:
        endpoint = ENDPOINTS.get(self._match(path, method)[0])
        return Reply(204, list(_PREFLIGHT) if endpoint and endpoint.allows_any_origin else [])

    async def _read_body(self, headers: dict[bytes, bytes], receive: Receive) -> bytes:
        """Returns a body that counts as buffered until the caller says otherwise."""
        size = 0
        # A client whose body never comes must not hold a place.
        self._in_flight -= 1
        try:
            declared = int(headers.get(b"content-length", 0))
            parts: list[bytes] = []
            while max(declared, size) <= MAX_BODY_BYTES:
                if self._buffered > _MAX_BUFFERED_BYTES:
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

    async def _through_flask(self, scope: Message, body: bytes, send: Send) -> int:
        status = 500
        kept: Headers = [h for h in scope["headers"] if h[0] not in (b"content-length", b"transfer-encoding")]
        scope["headers"] = [*kept, (b"content-length", b"%d" % len(body))]

        async def replay() -> Message:
            return {"type": "http.request", "body": body, "more_body": False}

        async def send_on(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                extra = [_ANY_ORIGIN] if scope["path"] == "/openapi.json" else []
                message["headers"] = [
                    *message["headers"],
                    *extra,
                    (b"x-request-id", scope["request_id"].encode()),
                ]
            await send(message)

        await self._flask(scope, replay, send_on)
        return status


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
