"""Sends a Cluster node, in one write, the commands that one turn of the loop has for its shards."""

import asyncio
from math import inf
from time import monotonic
from typing import Any

from hiredis import pack_command
from redis.asyncio import RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.exceptions import (
    AskError,
    ClusterDownError,
    ResponseError,
    SlotNotCoveredError,
    TryAgainError,
)

from router.pools import was_closed
from router.waiting import settle

# The command was not run, and the client knows where or when to send it again.
_REDIRECTS = (AskError, TryAgainError, ClusterDownError, SlotNotCoveredError)
_REST_SECONDS = 10.0


class PipelinedCluster:
    """Stands in for the client in script calls, whose first key follows the script and the key count."""

    def __init__(self, cluster: RedisCluster, timeout_seconds: float) -> None:
        self._cluster = cluster
        self._timeout_seconds = timeout_seconds
        self._waiting: dict[ClusterNode, list[tuple[bytes, asyncio.Future[Any]]]] = {}
        self._senders: set[asyncio.Task[None]] = set()
        self._rests_until = 0.0

    async def execute_command(self, *command: Any) -> Any:
        if monotonic() >= self._rests_until:
            try:
                return await self._queue(command)
            except _REDIRECTS:
                pass
        return await self._cluster.execute_command(*command)

    def _queue(self, command: tuple[Any, ...]) -> asyncio.Future[Any]:
        node: Any = self._cluster.get_node_from_key(command[3])
        loop, packed = asyncio.get_running_loop(), pack_command(command)
        if node not in self._waiting:
            self._waiting[node] = []
            sender = loop.create_task(self._send(node))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        reply = loop.create_future()
        self._waiting[node].append((packed, reply))
        return reply

    async def _send(self, node: ClusterNode) -> None:
        commands, replies = zip(*self._waiting.pop(node), strict=True)
        outcomes: list[Any] = []
        try:
            await self._exchange(node, commands, outcomes)
        except Exception as error:
            # Only a failure that the client meets itself makes it look for a new primary.
            self._rests_until = monotonic() + _REST_SECONDS
            outcomes += [error] * (len(replies) - len(outcomes))
        settle(replies, outcomes)

    async def _exchange(self, node: ClusterNode, commands: tuple[bytes, ...], outcomes: list[Any]) -> None:
        connection = node.acquire_connection()
        own_timeout, connection.socket_timeout = connection.socket_timeout, None
        try:
            # One timer for all the replies. A connection that is interrupted closes itself.
            async with asyncio.timeout(self._timeout_seconds):
                if connection.is_connected and await was_closed(connection):
                    await connection.disconnect(nowait=True)
                await connection.send_packed_command(b"".join(commands), check_health=False)
                for _ in commands:
                    try:
                        outcomes.append(await connection.read_response(timeout=inf))
                    except ResponseError as error:
                        outcomes.append(error)
        finally:
            connection.socket_timeout = own_timeout
            node.release(connection)
