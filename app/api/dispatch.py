"""What both HTTP paths do with a request: check its key, decode it, run it, and encode the outcome."""

import logging
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha1
from http import HTTPStatus
from time import monotonic
from typing import Any

from msgspec import Struct

from app.api.endpoints import Call, Endpoint, Headers, Reply, parse_query
from app.service import keys
from app.service.core import Service
from app.service.live import LiveFeeds
from app.service.shapes import Accepted
from boards import exact_json
from boards.access import require
from boards.errors import Invalid, PlatesError, Unauthorized

log = logging.getLogger(__name__)

_JSON = (b"content-type", b"application/json")
_PROBLEM = (b"content-type", b"application/problem+json")
_NO_STORE = (b"cache-control", b"no-store")
_REVALIDATE = (b"cache-control", b"no-cache")
_EXTRA_HEADERS = {401: (b"www-authenticate", b"Bearer"), 503: (b"retry-after", b"1")}


class ProblemDetails(Struct):
    """RFC 9457. `code` is stable; `detail` names the field and the fix."""

    type: str
    title: str
    status: int
    code: str
    detail: str


def problem(status: int, code: str, detail: str) -> Reply:
    headers = [_PROBLEM, _EXTRA_HEADERS[status]] if status in _EXTRA_HEADERS else [_PROBLEM]
    body = ProblemDetails("about:blank", HTTPStatus(status).phrase, status, code, detail)
    return Reply(status, headers, exact_json.encode(body))


def problem_for(error: Exception, request_id: str) -> Reply:
    if isinstance(error, PlatesError):
        return problem(error.status, error.code, error.detail)
    log.error("a request failed", exc_info=error, extra={"request_id": request_id})
    return problem(500, "internal_error", f"the service failed; its log has the cause under {request_id}")


@lru_cache(maxsize=64)
def _digest_in(authorization: bytes) -> str:
    scheme, _, secret = authorization.partition(b" ")
    if scheme.lower() != b"bearer":
        raise Unauthorized("send the key as `Authorization: Bearer KEY`")
    return keys.digest_of(secret.strip())


async def dispatch(
    service: Service,
    feeds: LiveFeeds,
    endpoint: Endpoint,
    path_values: Mapping[str, Any],
    raw_query: bytes,
    headers: dict[bytes, bytes],
    body: bytes,
) -> Reply:
    """Raises PlatesError for whatever the caller should be told."""
    if monotonic() >= service.catalog.renew_at:
        await service.catalog.renew()
    key = digest = None
    if authorization := headers.get(b"authorization"):
        digest = _digest_in(authorization)
        key = await keys.identify(service, digest)
    if endpoint.scope:
        board = min(key.boards) if endpoint.any_board and key and key.boards else path_values.get("board")
        require(key, endpoint.scope, board)
    query = parse_query(endpoint.query, raw_query)
    decoded = None
    if endpoint.decoder:
        if not body:
            raise Invalid("body: expected a JSON object, such as {}")
        decoded = exact_json.decode(endpoint.decoder, body)
    call = Call(service, feeds, headers, key, digest, query, decoded)
    answer = await endpoint.handler(call, **path_values)
    if type(answer) is Reply:
        return answer
    if endpoint.etag:
        return _cacheable(call, *_tagger.encode(answer))
    sent = [_JSON, _NO_STORE] if key and (endpoint.method == "GET" or not endpoint.hot) else [_JSON]
    return Reply(202 if type(answer) is Accepted else call.status, sent, exact_json.encode(answer))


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


def _cacheable(call: Call, body: bytes, etag: bytes) -> Reply:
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
        return Reply(304, headers)
    headers.append(_JSON)
    return Reply(200, headers, body)
