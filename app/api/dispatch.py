"""What happens to every request to the API: check its key, decode it, run it, and encode the outcome."""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial
from hashlib import sha1
from http import HTTPStatus
from time import monotonic
from typing import Any

from msgspec import Struct

from app.api.auditing import run_audited
from app.api.caches import ShortTextCache
from app.api.endpoints import Backend, Call, Endpoint, Headers, HttpAnswer, parse_body
from app.games.shapes import Accepted
from app.games.shares import SMALL_COST, SMALL_READS, LargeReads, Pace
from boards import exact_json
from boards.access import digest_of, require
from boards.errors import PlatesError, Unauthorized
from boards.views import Selection
from engine.interface import Engine

log = logging.getLogger(__name__)

_JSON = (b"content-type", b"application/json")
_PROBLEM = (b"content-type", b"application/problem+json")
_NO_STORE = (b"cache-control", b"no-store")
_REVALIDATE = (b"cache-control", b"no-cache")
_COST_AN_ANSWER_BYTE = 10e-9
_EXTRA_HEADERS = {401: (b"www-authenticate", b"Bearer"), 503: (b"retry-after", b"1")}


class ProblemDetails(Struct):
    """RFC 9457. `code` is stable; `detail` names the field and the fix."""

    type: str
    title: str
    status: int
    code: str
    detail: str


def problem(status: int, code: str, detail: str) -> HttpAnswer:
    headers = [_PROBLEM, _EXTRA_HEADERS[status]] if status in _EXTRA_HEADERS else [_PROBLEM]
    body = ProblemDetails("about:blank", HTTPStatus(status).phrase, status, code, detail)
    return HttpAnswer(status, headers, exact_json.encode(body))


def problem_for(error: Exception, request_id: str) -> HttpAnswer:
    if isinstance(error, PlatesError):
        return problem(error.status, error.code, error.detail)
    log.error("a request failed", exc_info=error, extra={"request_id": request_id})
    return problem(500, "internal_error", f"the service failed; its log has the cause under {request_id}")


def _digest_in(authorization: bytes) -> str:
    scheme, _, secret = authorization.partition(b" ")
    if scheme.lower() != b"bearer":
        raise Unauthorized("send the key as `Authorization: Bearer KEY`")
    return digest_of(secret.strip())


_digests = ShortTextCache(_digest_in, 64)


async def has_key(engine: Engine, headers: dict[bytes, bytes]) -> bool:
    """Raises for a key that is not valid."""
    if authorization := headers.get(b"authorization"):
        await engine.catalog.identify(_digests[authorization])
    return bool(authorization)


class Strangers:
    """The turns that reads without a key take in one worker."""

    def __init__(self, engine: Engine, workers: int) -> None:
        self.small = Pace(engine, workers, SMALL_READS)
        self.large: LargeReads[HttpAnswer] = LargeReads(engine, workers)


async def dispatch(
    backend: Backend,
    endpoint: Endpoint,
    path_values: Mapping[str, Any],
    raw_query: bytes,
    headers: dict[bytes, bytes],
    body: bytes,
    strangers: Strangers | None = None,
) -> HttpAnswer:
    """Raises PlatesError for whatever the caller should be told."""
    engine = backend.engine
    if monotonic() >= engine.catalog.renew_at:
        await engine.catalog.renew()
    key = digest = None
    if authorization := headers.get(b"authorization"):
        digest = _digests[authorization]
        key = await engine.catalog.identify(digest)
    if endpoint.scope:
        board = min(key.boards) if endpoint.any_board and key and key.boards else path_values.get("board")
        require(key, endpoint.scope, board)
    call = Call(
        engine, backend.database, backend.feeds, headers, key, digest, endpoint.queries[raw_query], None
    )
    if key is None and endpoint.cost and strangers:
        cost = endpoint.cost(call.query, body)
        known = engine.catalog.boards.get(path_values.get("board", ""))
        # Once a board has ended, its current period can be archived too.
        if getattr(call.query, "period", "current") != "current" or (known and known.definition.ends_at):
            cost = await _cost_in_period(call, path_values["board"], cost)
        if cost > SMALL_COST:
            identity = (endpoint, *path_values.values(), raw_query, body, headers.get(b"if-none-match"))
            read = partial(_run_large, strangers.large, endpoint, call, path_values, body)
            shared = await strangers.large.answer(identity, cost, read)
            return HttpAnswer(shared.status, list(shared.headers), shared.body)
        if (wait := strangers.small.charge(cost)) > 0:
            await asyncio.sleep(wait)
            await engine.catalog.renew()
    if endpoint.cost and strangers:
        strangers.large.other_reads += 1
    if body or endpoint.decoder:
        call.body = parse_body(endpoint, body)
    if endpoint.is_audited:
        return _reply(endpoint, call, await run_audited(endpoint, call, path_values))
    return _reply(endpoint, call, await endpoint.handler(call, **path_values))


async def _cost_in_period(call: Call, board: str, cost: float) -> float:
    view = await call.view(board, call.query if isinstance(call.query, Selection) else Selection())
    # An archive is read from SQL, by searches that take many queries.
    return cost if view.period.start > view.board.archived_through else SMALL_COST + 5 * cost


async def _run_large(
    line: LargeReads[HttpAnswer], endpoint: Endpoint, call: Call, path_values: Mapping[str, Any], body: bytes
) -> HttpAnswer:
    # The board may have become private while this waited.
    await call.engine.catalog.renew()
    call.body = parse_body(endpoint, body)
    reply = _reply(endpoint, call, await endpoint.handler(call, **path_values))
    line.add_cost(len(reply.body) * _COST_AN_ANSWER_BYTE)
    return reply


def _reply(endpoint: Endpoint, call: Call, answer: Any) -> HttpAnswer:
    if type(answer) is HttpAnswer:
        return answer
    if endpoint.etag:
        return _cacheable(call, *_tagger.encode(answer))
    is_secret = call.key and (endpoint.method == "GET" or endpoint.scope not in (None, "write"))
    sent = [_JSON, _NO_STORE] if is_secret else [_JSON]
    return HttpAnswer(202 if type(answer) is Accepted else call.status, sent, exact_json.encode(answer))


class _Tagger:
    """Requests that shared an answer come here one after the other, so it is encoded only once."""

    def __init__(self) -> None:
        self._answer: object = None
        self._encoded = (b"", b"")

    def encode(self, answer: object) -> tuple[bytes, bytes]:
        if answer is not self._answer:
            body = exact_json.encode(answer)
            etag = b'"%s"' % sha1(body, usedforsecurity=False).hexdigest()[:20].encode()
            self._answer, self._encoded = answer, (body, etag)
        return self._encoded


_tagger = _Tagger()


def _cacheable(call: Call, body: bytes, etag: bytes) -> HttpAnswer:
    headers: Headers = [(b"etag", etag)]
    if call.key:
        headers.append((b"cache-control", b"private, no-cache"))
    elif call.cache_seconds:
        # Key holders see more, so a shared cache must not give them the public answer.
        headers += (b"cache-control", b"public, max-age=%d" % call.cache_seconds), (b"vary", b"Authorization")
    else:
        headers.append(_REVALIDATE)
    held = call.headers.get(b"if-none-match")
    if held and (etag in held or held == b"*"):
        return HttpAnswer(304, headers)
    headers.append(_JSON)
    return HttpAnswer(200, headers, body)
