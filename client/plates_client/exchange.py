"""A request, and what to make of its answer. Nothing here does I/O, so both clients share it."""

import contextlib
import functools
import random
import re
import time
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

import msgspec
import urllib3
from msgspec import Struct, field

from plates_client.errors import PlatesError, Unavailable
from plates_client.models import Player, Refusal, Update

T = TypeVar("T")

# Three of a live feed's heartbeats, and well over the 10 s that the service waits for a job.
SLOW_SECONDS = 45
_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 2.0
_FIRST_UPDATE = re.compile(r"^updates\[0\]\.")
decoder: Callable[[Any], msgspec.json.Decoder[Any]] = functools.cache(
    functools.partial(msgspec.json.Decoder, float_hook=Decimal)
)
encode = msgspec.json.Encoder(decimal_format="number").encode


def _same(answer: Any) -> Any:
    return answer


class Request(Struct, Generic[T]):
    method: str
    path: str
    shape: Any
    body: Any = None
    # Those that are None or False are left out.
    query: dict[str, Any] = field(default_factory=dict)
    # Makes the call's result from the decoded answer.
    then: Callable[[Any], T] = _same
    # An error with this code is an answer: `then` gets None.
    tolerates: str | None = None
    if_match: str | None = None
    # The result is then a pair.
    with_etag: bool = False
    # A repeat would answer wrongly or do more, so there is none.
    once: bool = False
    # The service may rightly be silent for longer than the client's timeout.
    is_slow: bool = False
    updates: Sequence[Update] = ()
    is_submit: bool = False
    # Saves asking.
    known_answer: bytes | None = None

    def target(self) -> str:
        given = {name: "true" if value is True else value for name, value in self.query.items()}
        text = urlencode([pair for pair in given.items() if pair[1] is not None and pair[1] is not False])
        return f"{self.path}?{text}" if text else self.path

    def payload(self) -> bytes | None:
        return None if self.body is None else encode(self.body)

    def headers(self) -> dict[str, str]:
        return {} if self.if_match is None else {"If-Match": self.if_match}

    def result(self, body: bytes, headers: Mapping[str, str]) -> T:
        answer = decoder(self.shape).decode(body)
        return self.then((answer, _etag(headers)) if self.with_etag else answer)

    def give_up(self, error: PlatesError) -> T:
        if error.code == self.tolerates:
            return self.then(None)
        raise about(error, self.updates, self.is_submit)


def _etag(headers: Mapping[str, str]) -> str:
    if "ETag" not in headers:
        raise PlatesError(403, "forbidden", "only an admin key gets a board's ETag")
    return headers["ETag"]


def about(error: PlatesError, updates: Sequence[Update], is_submit: bool) -> PlatesError:
    """A copy of the error for the caller who sent these updates."""
    detail = _FIRST_UPDATE.sub("", error.detail) if is_submit else error.detail
    own = type(error)(error.status, error.code, detail)
    if isinstance(own, Unavailable):
        own.updates = updates
    return own


class Retries:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._pause = _FIRST_PAUSE

    def wait_after(self, error: PlatesError) -> float | None:
        """Seconds until the next attempt, or None if there is to be none."""
        if not isinstance(error, Unavailable):
            return None
        # Jitter keeps a fleet of game servers from returning all at once.
        wait = error.retry_after + random.uniform(self._pause / 2, self._pause)
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        return None if time.monotonic() + wait > self._deadline else wait


def refusal(status: int, headers: Mapping[str, str], body: bytes) -> PlatesError:
    try:
        problem = decoder(Refusal).decode(body)
    except ValueError:  # A proxy's own error page.
        problem = Refusal("http_error", f"HTTP {status}")
    if status < 500 and status not in (408, 429):
        return PlatesError(status, problem.code, problem.detail)
    error = Unavailable(status, problem.code, problem.detail)
    with contextlib.suppress(urllib3.exceptions.InvalidHeader):
        error.retry_after = urllib3.Retry().parse_retry_after(headers.get("Retry-After", "0"))
    return error


def no_answer(cause: Exception) -> Unavailable:
    return Unavailable(None, "no_answer", str(cause) or type(cause).__name__)


def checked_url(url: str) -> urllib3.util.Url:
    address = urllib3.util.parse_url(url)
    if address.scheme not in ("http", "https"):
        raise ValueError("url: write it like http://127.0.0.1:8080")
    return urllib3.util.Url(
        address.scheme, None, address.host, address.port, (address.path or "").rstrip("/")
    )


def headers_for(key: str | None) -> dict[str, str]:
    if key and not (key.isascii() and key.isprintable()):
        raise ValueError("key: it holds a line break or another character that no key has")
    return {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})


def path(*segments: Player) -> str:
    # Dots too, or a player named ".." is a step up the path to any proxy on the way.
    return "/v1/" + "/".join(quote(str(segment), safe="").replace(".", "%2E") for segment in segments)
