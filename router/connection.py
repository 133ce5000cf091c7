"""One URL picks the topology: standalone, Sentinel or Cluster."""

import asyncio
import logging
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.cluster import LoadBalancingStrategy
from redis.exceptions import OutOfMemoryError, ReadOnlyError, RedisClusterException, RedisError, ResponseError

from boards.errors import Misconfigured, Unavailable
from router.linker import with_file_names
from router.pipelining import PipelinedCluster
from router.pools import RenewingPool, RenewingSentinelPool
from router.scripts import Script

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 2.0
_SCHEME = re.compile(r"(rediss?)\+(sentinel|cluster)")
_FAILURES = (RedisError, RedisClusterException, OSError)
_SCRIPT_FAULT = re.compile(r"plates damaged|WRONGTYPE|user_function")
_TOO_OLD = re.compile(r"unknown command")
_FORBIDDEN = re.compile(r"NoPermissionError|ACL failure|The user executing the script can't")
_UNDECLARED_KEY = re.compile(r"undeclared key")


class ShardUnavailable(Unavailable):
    def __init__(self, reason: str) -> None:
        explanation = "Redis cannot be reached" if reason == "away" else f"a shard in Redis is {reason}"
        super().__init__(f"{explanation}; retry shortly, and see /v1/status if it lasts")
        self.reason = reason


class NoRoom(ShardUnavailable):
    def __init__(self) -> None:
        super().__init__("out of memory")


class Unsuitable(ShardUnavailable):
    """The server answers, but cannot run Plates until an operator changes it."""

    def __init__(self, problem: str) -> None:
        super().__init__("unsuitable")
        self.problem = problem


class Connection:
    def __init__(self, url: str, replica_reads: bool = False) -> None:
        try:
            self._primary, self._replicas = _clients(url)
        except (ValueError, TypeError, RedisClusterException) as error:
            # The error's text could quote the password.
            raise Misconfigured(
                f"redis_url: {type(error).__name__}; expected redis://, rediss://, unix://, "
                "redis+sentinel://HOST:PORT,HOST:PORT/SERVICE or redis+cluster://HOST:PORT,HOST:PORT"
            ) from None
        if replica_reads and self._replicas is None:
            raise Misconfigured("redis_replica_reads: it needs a Sentinel or Cluster redis_url")
        self.replica_reads = replica_reads
        is_cluster = isinstance(self._primary, RedisCluster)
        self._for_scripts = (
            PipelinedCluster(self._primary, TIMEOUT_SECONDS) if is_cluster else self._primary.connection_pool
        )
        self._last_failure = ""

    async def run(self, script: Script, keys: tuple[bytes, bytes], *args: Any, replica: bool = False) -> Any:
        client = self._replicas if replica else self._primary
        try:
            if replica:
                if isinstance(client, RedisCluster):
                    await _expect_replica(client, keys[0])
                return await client.execute_command("FCALL_RO", script.function, 2, *keys, *args)
            command = ("FCALL", script.function, 2, *keys, *args)
            try:
                return await self._for_scripts.execute_command(*command)
            except ReadOnlyError:
                # The server was demoted and ran nothing. Its address may lead to the new primary by now.
                _renew(client)
            except ResponseError as error:
                if "Function not found" not in str(error):
                    raise
                await self._install(script.library.source)
            return await self._for_scripts.execute_command(*command)
        except _FAILURES as error:
            raise await self._unavailable(client, error, script.library.source) from error

    async def _install(self, library: bytes) -> None:
        """On every primary that can be reached, since a slot may be on its way to another."""
        is_cluster = isinstance(self._primary, RedisCluster)
        servers = self._primary.get_primaries() if is_cluster else [self._primary]
        loads = (server.execute_command("FUNCTION", "LOAD", "REPLACE", library) for server in servers)
        outcomes = await asyncio.gather(*loads, return_exceptions=True)
        if outcomes and all(isinstance(outcome, Exception) for outcome in outcomes):
            raise outcomes[0]

    async def wait_for_entry(self, stream: bytes, after: int, milliseconds: int) -> dict[bytes, bytes]:
        """The fields of the stream's first entry above this position; none if the time runs out."""
        try:
            found = await self._primary.xread({stream: f"{after}-0"}, count=1, block=milliseconds)
        except _FAILURES as error:
            raise await self._unavailable(self._primary, error) from error
        return dict(found[0][1][0][1]) if found else {}

    def node_of(self, key: bytes) -> str:
        """The same for keys that share one server's memory, as far as is known."""
        if isinstance(self._primary, RedisCluster):
            with suppress(*_FAILURES):
                return getattr(self._primary.get_node_from_key(key.decode()), "name", "")
        return ""

    async def _unavailable(self, client: Any, error: Exception, source: bytes = b"") -> ShardUnavailable:
        failure = f"{type(error).__name__}: {error}"
        if failure != self._last_failure:
            log.warning("Redis failed: %s", with_file_names(failure, source.decode())[:400])
            self._last_failure = failure
        if isinstance(error, OutOfMemoryError):
            return NoRoom()
        if _TOO_OLD.search(failure):
            return Unsuitable(
                f"Redis is version {await self._version()}, and Plates needs 7.0 or later, with Functions; "
                "upgrade it, or point redis_url at a newer Redis or at Valkey"
            )
        if _FORBIDDEN.search(failure):
            return Unsuitable(
                "Redis's ACL forbids a command or a key that Plates needs; "
                "give its user the rules under Redis users in docs/scaling.md"
            )
        if _UNDECLARED_KEY.search(failure):
            return Unsuitable("this server does not let scripts build their key names; use Redis or Valkey")
        if _SCRIPT_FAULT.search(failure):
            return ShardUnavailable("damaged")
        _renew(client)
        return ShardUnavailable("away")

    async def _version(self) -> str:
        with suppress(*_FAILURES, KeyError):
            return str((await self._primary.info("server"))["redis_version"])
        return "6 or older"

    async def close(self) -> None:
        for client in (self._primary, self._replicas):
            if client is not None:
                await client.aclose()


def _renew(client: Any) -> None:
    """What befell one connection has befallen the others. A Cluster's client looks after its own."""
    if isinstance(pool := getattr(client, "connection_pool", None), RenewingPool):
        pool.renew()


async def _expect_replica(cluster: Any, key: bytes) -> None:
    """Left alone, the client would read from the primary, and never learn of a replica that joins later."""
    await cluster.initialize()
    if cluster.get_node_from_key(key, replica=True) is None:
        await cluster.nodes_manager.initialize()
        raise ShardUnavailable("away")


def _clients(url: str) -> tuple[Any, Any]:
    options: dict[str, Any] = {
        # By default redis-py sends a script again after a timeout.
        "retry": Retry(NoBackoff(), 0),
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": 1.0,
        "max_connections": 1000,
        "protocol": 2,
    }
    parts = urlsplit(url)
    topology = _SCHEME.fullmatch(parts.scheme)
    if not topology:
        return Redis.from_pool(RenewingPool.from_url(url, **options)), None

    credentials, at, hosts = parts.netloc.rpartition("@")
    default_port = 26379 if topology[2] == "sentinel" else 6379
    addresses = [
        (a.hostname or "", a.port or default_port) for a in (urlsplit(f"//{h}") for h in hosts.split(","))
    ]
    given: dict[str, Any] = dict(parse_url(f"redis://{credentials}{at}?{parts.query}"))
    options |= given | ({"ssl": True} if topology[1] == "rediss" else {})
    if topology[2] == "cluster":

        def cluster(**more: Any) -> RedisCluster:
            nodes = [ClusterNode(host, port) for host, port in addresses]
            # The seeds are kept, because every node that they named may come back at another address.
            return RedisCluster(
                startup_nodes=nodes,
                dynamic_startup_nodes=False,
                require_full_coverage=False,
                **options,
                **more,
            )

        return cluster(), cluster(load_balancing_strategy=LoadBalancingStrategy.ROUND_ROBIN_REPLICAS)

    service, _, database = parts.path.strip("/").partition("/")
    if not service:
        raise ValueError
    for_sentinels = {name: value for name, value in options.items() if name.startswith(("ssl", "protocol"))}
    for_sentinels |= {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    for_sentinels |= {"socket_timeout": 0.5, "socket_connect_timeout": 0.5}
    sentinel = Sentinel(addresses, sentinel_kwargs=for_sentinels, db=int(database or 0), **options)
    pool: dict[str, Any] = {"connection_pool_class": RenewingSentinelPool}
    return sentinel.master_for(service, **pool), sentinel.slave_for(service, **pool)
