"""The servers and hosts of one run, wired so that each can be taken away."""

import secrets
import sqlite3
import time
from contextlib import ExitStack, closing, suppress

import psycopg
import redis

from testbed import ClusterRedis, Kafka, Postgres, RedisServer, SentinelRedis, wait_until
from tests.chaos.host import Host, OnlyHost

SHARDS = {"sqlite": 2, "postgres-kafka": 2, "sentinel": 2, "cluster": 3}
MOST_SHARDS = 4
LOG_TOPIC = "plates-log"
SETUPS = tuple(SHARDS)
# A rebuild loads every id in the window, so this keeps a long run as quick as a short one.
ID_WINDOW_SECONDS = 90
# By then a Cluster has spread all that it is going to.
GOSSIP_SECONDS = 3


class Stage(ExitStack):
    """sqlite: one Redis and SQLite. postgres-kafka: one Redis, the record in PostgreSQL, the log in Kafka.

    sentinel: both in PostgreSQL. cluster: three primaries with replicas, and SQLite.
    Those on PostgreSQL have two hosts. `plates` is the first host's.
    """

    def __init__(self, setup):
        super().__init__()
        self.setup = setup
        self.shards = SHARDS[setup]
        self.redis = self.redis_group = self.postgres = self.kafka = None
        self.hosts = []
        self.old_snapshots = []
        self.slots_mended = 0

    def start(self):
        self._start_servers()
        shared = {
            "shards": self.shards,
            "admin_key": secrets.token_urlsafe(24),
            "id_window_seconds": ID_WINDOW_SECONDS,
        }
        for host in [Host("east"), Host("west")] if self.postgres else [OnlyHost("only")]:
            self.hosts.append(self.enter_context(host))
            host.start(shared | self._wire_up(host))
        self.plates = self.hosts[0].plates

    def _start_servers(self):
        if self.setup in ("sentinel", "cluster"):
            group = SentinelRedis() if self.setup == "sentinel" else ClusterRedis(replicas=True)
            self.redis_group = self.enter_context(group)
        else:
            self.redis = self.enter_context(RedisServer())
        if self.setup in ("postgres-kafka", "sentinel"):
            self.postgres = self.enter_context(Postgres())
            self.database_url = self.postgres.new_database()
        if self.setup == "postgres-kafka":
            self.kafka = self.enter_context(Kafka(brokers=3))

    def _wire_up(self, host):
        settings = {"redis_url": self._redis_url(host)}
        if self.postgres:
            settings["database_url"] = host.wire_up("sql", self.database_url, [self.postgres.port])
        if self.kafka:
            ports = [broker.ports["DIRECT"] for broker in self.kafka.brokers]
            settings["kafka_bootstrap"] = host.wire_up(
                "kafka", self.kafka.bootstrap, ports, lambda port: b"127.0.0.1" + port.to_bytes(4)
            )
        return settings

    def _redis_url(self, host):
        if self.redis:
            return host.wire_up("redis", self.redis.url, [self.redis.port])
        if self.setup == "cluster":
            return self.redis_group.url
        ports = [member.port for member in self.redis_group.members]
        return host.wire_up("redis", self.redis_group.url, ports, lambda port: b"port\r\n$5\r\n%d" % port)

    def log_leader(self, random):
        """The broker that leads one of the log's partitions, once the cluster can spare it."""
        self.kafka.wait_in_sync()
        return self.kafka.leader(LOG_TOPIC, random.randrange(self.shards))

    def primaries(self):
        """The Redis primaries that hold data."""
        nodes = self.redis_group.primaries() if self.redis_group else [self.redis]
        return [node for node in nodes if node.client.dbsize()] or nodes

    def await_healthy_redis(self):
        """Redis 7.0.15 can lose a slot for good at the failover that follows its migration.

        The new primary yields it to the deposed one, which drops it on becoming a replica.
        """
        group = self.redis_group
        with suppress(TimeoutError):
            wait_until(group.is_healthy, "the gossip", GOSSIP_SECONDS, redis.RedisError)
            return group
        if self.setup == "cluster" and (lost := group.lost_slots()):
            self.slots_mended += len(lost)
            group.manage("fix")
        return group.wait_healthy()

    def heal(self):
        """Undoes whatever a fault that failed may have left behind."""
        servers = [self.postgres] if self.postgres else []
        servers += self.redis_group.members if self.redis_group else [self.redis]
        servers += self.kafka.brokers if self.kafka else []
        for host in self.hosts:
            host.heal()
        for server in servers:
            server.thaw()
            server.start()
        if self.setup == "cluster":
            self.redis_group.manage("fix")

    def query(self, statement):
        """Rows of the record."""
        if self.postgres:
            connection = psycopg.connect(self.database_url)
        else:
            connection = sqlite3.connect(self.plates.data / "record.db", timeout=30)
        with closing(connection):
            return connection.execute(statement).fetchall()

    def wait_for_work(self):
        """Until each `plates work` has checked in, so that a fault does not meet one that is starting."""

        def all_in():
            since = max(time.time() - 2, *(host.work_killed_at for host in self.hosts))
            seen = self.query(f"SELECT id FROM members WHERE seen_at > {since * 1e6:.0f}")
            return len(seen) >= len(self.hosts)

        wait_until(all_in, "every `plates work` to check in")

    def shard_states(self):
        answer = self.plates.call("GET", "/v1/status", timeout=5)
        return answer.json["shards"] if answer.status == 200 else []

    def switch_off_follower(self):
        """Sabotage: the same service, as `plates web` and a `plates work` that lacks this one role."""
        self.plates.stop()
        self.plates.work("persister", "rebalancer", "jobs")
        self.plates.web(wait=False, port=self.plates.port)
        # /readyz itself would miss the follower.
        wait_until(
            lambda: self.plates.call("GET", "/readyz?for=writes").status == 200,
            "the web",
            ignoring=self.plates.not_ready_errors,
        )
