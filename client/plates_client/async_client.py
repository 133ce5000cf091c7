"""The client for asyncio."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self, TypeVar, Unpack

import aiohttp
from yarl import URL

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
from plates_client.gathering import Gatherer
from plates_client.live import Feed, OnSealed, feed_request
from plates_client.models import Entry, Page
from plates_client.support_calls import SupportCalls

T = TypeVar("T")


class AsyncClient(GameCalls, SupportCalls):
    """`Client`'s calls, to be awaited on one event loop. Concurrent submits share requests."""

    def __init__(
        self,
        url: str,
        key: str | None = None,
        *,
        timeout: float = 5,
        retry_for: float = 30,
        connections: int = 10,
    ) -> None:
        self._url = checked_url(url).url
        self._headers = headers_for(key)
        self._timeout = aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout)
        self._slow_timeout = aiohttp.ClientTimeout(sock_connect=timeout, sock_read=max(timeout, SLOW_SECONDS))
        self._retry_for = retry_for
        self._connections = connections
        # One for calls, and one for feeds, which would otherwise use up the connections.
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._is_closed = False
        self._gatherer = Gatherer(self._send, retry_for)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Waits for the submits that are under way."""
        await self._gatherer.drain()
        self._is_closed = True
        for session in self._sessions.values():
            await session.close()

    async def entries(self, board: str, **selection: Unpack[EntriesSelection]) -> AsyncGenerator[Entry, None]:
        """Every entry, or those within a range of scores, best first. Pages are fetched as needed."""
        request, has_more = first_page(board, selection), True
        while has_more:
            page = await self._run(request)
            for entry in page.entries:
                yield entry
            has_more = turn_page(request, page)

    async def live(
        self,
        board: str,
        limit: int = 10,
        *,
        on_sealed: OnSealed | None = None,
        **selection: Unpack[Selection],
    ) -> AsyncGenerator[Page, None]:
        """The top, now and at each change. It reconnects until it is refused."""
        request, retries = feed_request(board, limit, selection), Retries(math.inf)
        while True:
            try:
                async with self._open(request, None, is_feed=True) as response:
                    feed = Feed(on_sealed)
                    while chunk := await response.content.readany():
                        retries = Retries(math.inf)
                        for page in feed.pages(chunk):
                            yield page
                error: PlatesError = no_answer(EOFError())
            except PlatesError as caught:
                error = caught
            if (wait := retries.wait_after(error)) is None:
                raise error
            await asyncio.sleep(wait)

    async def _run(self, request: Request[Any]) -> Any:
        if request.is_submit:
            return await self._gatherer.submit(request.updates[0], request.query["previous"])
        if request.known_answer:
            return request.result(request.known_answer, {})
        return await self._send(request, 0 if request.once else self._retry_for)

    async def _send(self, request: Request[T], retry_for: float) -> T:
        body, retries = request.payload(), Retries(retry_for)
        while True:
            try:
                async with self._open(request, body) as response:
                    answer = await response.read()
            except PlatesError as caught:
                error = caught
            else:
                return request.result(answer, response.headers)
            if (wait := retries.wait_after(error)) is None:
                return request.give_up(error)
            await asyncio.sleep(wait)

    @asynccontextmanager
    async def _open(
        self, request: Request[T], body: bytes | None, is_feed: bool = False
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session(is_feed).request(
                request.method,
                URL(self._url + request.target(), encoded=True),
                data=body,
                headers=request.headers(),
                allow_redirects=False,
                timeout=self._slow_timeout if request.is_slow else self._timeout,
            ) as response:
                if response.status >= 300:
                    raise refusal(response.status, response.headers, await response.read())
                yield response
        except aiohttp.ClientError as cause:
            raise no_answer(cause) from None

    def _session(self, is_feed: bool) -> aiohttp.ClientSession:
        """Made at first use, since it needs a running loop and the constructor may have none."""
        if self._is_closed:
            raise ValueError("the client is closed")
        if is_feed not in self._sessions:
            self._sessions[is_feed] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0 if is_feed else self._connections),
                headers=self._headers,
                middlewares=[_without_own_retry],
            )
        return self._sessions[is_feed]


async def _without_own_retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp would repeat a PUT or DELETE whose reply was lost, also one that must be sent once."""
    try:
        return await send(request)
    except aiohttp.ClientError as cause:
        raise no_answer(cause) from None
