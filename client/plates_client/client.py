"""The blocking client."""

import math
import time
from collections.abc import Iterator
from typing import Self, TypeVar, Unpack

import urllib3

from plates_client.errors import PlatesError
from plates_client.exchange import (
    SLOW_SECONDS,
    Request,
    Retries,
    checked_url,
    headers_for,
    no_answer,
    refusal,
)
from plates_client.game_calls import EntriesSelection, GameCalls, Selection, first_page, turn_page
from plates_client.live import Feed, OnSealed, feed_request
from plates_client.models import Entry, Page
from plates_client.support_calls import SupportCalls

T = TypeVar("T")


class Client(GameCalls, SupportCalls):
    """Safe to share between threads. Make it after forking, and keep it: it holds the connections.

    A call tries again for `retry_for` seconds, which must stay below the service's id window.
    """

    def __init__(
        self,
        url: str,
        key: str | None = None,
        *,
        timeout: float = 5,
        retry_for: float = 30,
        connections: int = 10,
    ) -> None:
        self._prefix = checked_url(url).path or ""
        self._headers = headers_for(key)
        self._timeout = urllib3.Timeout(connect=timeout, read=timeout)
        self._slow_timeout = urllib3.Timeout(connect=timeout, read=max(timeout, SLOW_SECONDS))
        self._retry_for = retry_for
        self._pool = urllib3.connection_from_url(url, maxsize=connections, retries=urllib3.Retry(False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()

    def entries(self, board: str, **selection: Unpack[EntriesSelection]) -> Iterator[Entry]:
        """Every entry, or those within a range of scores, best first. Pages are fetched as needed."""
        request, has_more = first_page(board, selection), True
        while has_more:
            page = self._run(request)
            yield from page.entries
            has_more = turn_page(request, page)

    def live(
        self,
        board: str,
        limit: int = 10,
        *,
        on_sealed: OnSealed | None = None,
        **selection: Unpack[Selection],
    ) -> Iterator[Page]:
        """The top, now and at each change. It reconnects until it is refused."""
        request, retries = feed_request(board, limit, selection), Retries(math.inf)
        while True:
            try:
                with self._open(request, None, is_feed=True) as response:
                    feed = Feed(on_sealed)
                    while chunk := response.read1():
                        retries = Retries(math.inf)
                        yield from feed.pages(chunk)
                error: PlatesError = no_answer(EOFError())
            except urllib3.exceptions.HTTPError as cause:
                error = no_answer(cause)
            except PlatesError as caught:
                error = caught
            if (wait := retries.wait_after(error)) is None:
                raise error
            time.sleep(wait)

    def _run(self, request: Request[T]) -> T:
        if request.known_answer:
            return request.result(request.known_answer, {})
        body, retries = request.payload(), Retries(0 if request.once else self._retry_for)
        while True:
            try:
                response = self._open(request, body)
            except PlatesError as caught:
                error = caught
            else:
                return request.result(response.data, response.headers)
            if (wait := retries.wait_after(error)) is None:
                return request.give_up(error)
            time.sleep(wait)

    def _open(
        self, request: Request[T], body: bytes | None, is_feed: bool = False
    ) -> urllib3.BaseHTTPResponse:
        try:
            response = self._pool.urlopen(
                request.method,
                self._prefix + request.target(),
                body,
                self._headers | request.headers(),
                redirect=False,
                timeout=self._slow_timeout if request.is_slow else self._timeout,
                preload_content=not is_feed,
            )
        except urllib3.exceptions.ClosedPoolError:
            raise ValueError("the client is closed") from None
        except urllib3.exceptions.HTTPError as cause:
            raise no_answer(cause) from None
        if response.status >= 300:
            raise refusal(response.status, response.headers, response.data)
        return response
