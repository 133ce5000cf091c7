"""One declaration gives an endpoint its route, its checks and its place in the OpenAPI document."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct

from app.api.caches import ShortTextCache
from app.games.live import LiveFeeds
from boards import exact_json
from boards.access import ApiKey, Scope
from boards.definition import invalid_shape
from boards.errors import Invalid
from boards.views import View, authorise
from engine.interface import Engine
from record.database import Database

Headers = list[tuple[bytes, bytes]]
# The seconds that a read will take, from its query and its raw body.
Cost = Callable[[Any, bytes], float]
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])
_ANY_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw] | None)


class NoQuery(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class HttpAnswer(Struct, gc=False):
    status: int
    headers: Headers
    body: bytes = b""
    stream: AsyncGenerator[bytes, None] | None = None


class Backend(Struct, frozen=True):
    """What one worker's endpoints hand to the use cases."""

    engine: Engine
    database: Database
    feeds: LiveFeeds


class Call(Struct, gc=False):
    """A request that has passed its endpoint's checks."""

    engine: Engine
    database: Database
    feeds: LiveFeeds
    headers: dict[bytes, bytes]
    key: ApiKey | None
    key_digest: str | None
    query: Any
    body: Any
    # A handler may change these two.
    status: int = 200
    cache_seconds: int = 0

    @property
    def caller(self) -> ApiKey:
        """The key, for an endpoint that has a scope."""
        assert self.key
        return self.key

    async def view(self, board: str, selection: Any = None) -> View:
        catalog = self.engine.catalog
        found = catalog.boards.get(board) or await catalog.board(board)
        if self.key is None:
            self.cache_seconds = found.definition.cache_seconds
        return authorise(found, self.key, selection or self.query, self.engine.clock())


@dataclass(eq=False)
class Endpoint:
    """Decorates a handler."""

    method: str
    rule: str
    # None for a public one. A key limited to boards must name the one in the path, unless `any_board`.
    scope: Scope | None
    answer: Any
    any_board: bool = False
    query: type[Struct] = NoQuery
    body: Any = None
    body_is_optional: bool = False
    body_schema: Any = None
    media_type: str = "application/json"
    # Every read of a board that needs no key has one.
    cost: Cost | None = None
    etag: bool = False
    # Keeps it out of the audit trail, though it is no GET.
    changes_nothing: bool = False

    def __call__(self, handler: Handler) -> Handler:
        self.handler: Callable[..., Awaitable[Any]] = handler
        self.name, self.body_schema = handler.__name__, self.body_schema or self.body
        self.allows_any_origin = self.scope in (None, "read")
        is_for_operators = self.scope in ("support", "admin") or self.method == "DELETE"
        self.is_audited = is_for_operators and self.method != "GET" and not self.changes_nothing
        self.decoder = exact_json.decoder_for(self.body) if self.body else None
        # Parsed, by their raw text.
        self.queries = ShortTextCache(partial(_parse_query, self.query), 256)
        ENDPOINTS[self.name] = self
        return handler


ENDPOINTS: dict[str, Endpoint] = {}


def parse_body(endpoint: Endpoint, body: bytes) -> Any:
    if endpoint.decoder is None:
        _check_says_nothing(body)
        return None
    if endpoint.body_is_optional and body.strip() in (b"", b"null"):
        body = b"{}"
    if not body:
        raise Invalid("body: expected a JSON object, such as {}")
    return exact_json.decode(endpoint.decoder, body)


def _check_says_nothing(body: bytes) -> None:
    try:
        fields = exact_json.decode(_ANY_FIELDS, body.strip() or b"null")
    except Invalid:
        raise Invalid("body: this request takes no body; leave it out") from None
    if fields:
        raise Invalid(f"{next(iter(fields))[:64]}: unknown field; this request takes no body")


def _parse_query(shape: type[Struct], raw: bytes) -> Struct:
    try:
        pairs = parse_qsl(raw.decode(), keep_blank_values=True, errors="strict", max_num_fields=32)
    except ValueError:
        raise Invalid("query: expected at most 32 parameters, in UTF-8") from None
    values = dict(pairs)
    if len(values) < len(pairs):
        names = [name for name, _ in pairs]
        raise Invalid(f"{next(name for name in names if names.count(name) > 1)[:64]}: it is given twice")
    if unknown := values.keys() - shape.__struct_encode_fields__:
        known = ", ".join(shape.__struct_encode_fields__) or "none"
        raise Invalid(f"{min(unknown)[:64]}: unknown parameter; this request takes {known}")
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        raise invalid_shape(error) from None
