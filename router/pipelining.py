"""Sends a Cluster node, in one write, the commands that one turn of the loop has for its shards."""

import asyncio
from time import monotonic
from typing import Any

from redis.asyncio import RedisCluster
from redis.asyncio.cluster import ClusterNode, PipelineCommand
from redis.exceptions import AskError, ClusterDownError, NoScriptError, SlotNotCoveredError, TryAgainError

# The command was not run, and the client knows where or when to send it again.
_REDIRECTS = (AskError, TryAgainError, ClusterDownError, SlotNotCoveredError)
_REST_SECONDS = 10.0


class PipelinedCluster:
    """Stands in for the client in script calls, whose first key follows the script and the key count."""

    def __init__(self, cluster: RedisCluster) -> None:
        self._cluster = cluster
        self._waiting: dict[ClusterNode, list[tuple[PipelineCommand, asyncio.Future[Any]]]] = {}
        self._senders: set[asyncio.Task[None]] = set()
        self._rests_until = 0.0

    async def execute_command(self, *command: Any) -> Any:
        if monotonic() >= self._rests_until:
            try:
                return await self._queue(command)
            except _REDIRECTS:
                pass
            except NoScriptError:
                raise
            except Exception:
                # Only a failure that the client meets itself makes it look for a new primary.
                self._rests_until = monotonic() + _REST_SECONDS
                raise
        return await self._cluster.execute_command(*command)

    def _queue(self, command: tuple[Any, ...]) -> asyncio.Future[Any]:
        node: Any = self._cluster.get_node_from_key(command[3])
        loop = asyncio.get_running_loop()
        if node not in self._waiting:
            self._waiting[node] = []
            sender = loop.create_task(self._send(node))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        reply = loop.create_future()
        self._waiting[node].append((PipelineCommand(0, *command), reply))
        return reply

    async def _send(self, node: ClusterNode) -> None:
        calls = self._waiting.pop(node)
        try:
            await node.execute_pipeline([command for command, _ in calls])
            outcomes = [command.result for command, _ in calls]
        except Exception as error:
            outcomes = [error] * len(calls)
        for (_, reply), outcome in zip(calls, outcomes, strict=True):
            if not reply.done():
                reply.set_exception(outcome) if isinstance(outcome, Exception) else reply.set_result(outcome)
