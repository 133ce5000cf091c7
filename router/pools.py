"""Calls to one server on connections kept at hand: redis-py's own path costs more than Redis does."""

import asyncio
from math import inf
from time import monotonic
from typing import Any

from hiredis import pack_command
from redis.asyncio import ConnectionPool, SentinelConnectionPool
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import RedisError

# Reads alone never learn that their server was demoted, nor an idle connection that a firewall forgot it.
_LIFE_SECONDS = 30.0


class RenewingPool(ConnectionPool):
    """It does not stay with a server which its address no longer leads to.

    It reopens a connection as that is taken, so that no call in flight is cut off.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._good_until: dict[Any, float] = {}
        self._at_hand: list[AbstractConnection] = []

    def renew(self) -> None:
        self._good_until.clear()

    async def ensure_connection(self, connection: Any) -> None:
        if (now := monotonic()) >= self._good_until.get(connection, 0):
            self._good_until[connection] = now + _LIFE_SECONDS
            await connection.disconnect(nowait=True)
        await super().ensure_connection(connection)

    async def execute_command(self, *command: Any) -> Any:
        """Stands in for the client's."""
        connection = self._at_hand.pop() if self._at_hand else await self.get_connection()  # type: ignore[no-untyped-call]
        try:
            # One timer for the whole call. A connection that is interrupted closes itself.
            async with asyncio.timeout(self.connection_kwargs["socket_timeout"]):
                connection.socket_timeout = None
                if monotonic() >= self._good_until.get(connection, 0) or await was_closed(connection):
                    await self.ensure_connection(connection)
                await connection.send_packed_command(pack_command(command), check_health=False)
                return await connection.read_response(timeout=inf)
        finally:
            self._at_hand.append(connection)


class RenewingSentinelPool(RenewingPool, SentinelConnectionPool):
    pass


async def was_closed(idle: AbstractConnection) -> bool:
    try:
        return bool(await idle.can_read())
    except RedisError:
        return True
