"""Redis under Sentinel, and Redis Cluster."""

import subprocess

import redis

from testbed.certificate import Certificate
from testbed.process import Server, free_port, program, wait_until
from testbed.redis_server import PASSWORD, USER, RedisServer, redis_url

SERVICE = "plates"
SLOTS = 16_384
FAILURE_DETECTION_MS = 1000


class _Group(Server):
    """`nodes` hold the data; `members` are all the processes."""

    def __init__(self, secure):
        super().__init__()
        self.certificate = Certificate(self.folder) if secure else None
        self.nodes = []
        self.members = []

    def start(self):
        for member in self.members:
            member.start()
        self.introduce()
        return self.wait_healthy()

    def introduce(self):
        pass

    def wait_healthy(self):
        """Wait until every node is in its place, so that a failover could succeed."""
        wait_until(self.is_healthy, f"a healthy {type(self).__name__}", ignoring=redis.RedisError)
        return self

    def describe(self):
        """Each member's own view of the group, for when it does not heal."""
        lines = []
        for member in self.members:
            try:
                lines.append(f"{member.port} sees {self.view_of(member)}")
            except redis.RedisError as error:
                lines.append(f"{member.port} does not answer: {error}")
        return "\n".join(lines)

    def primaries(self):
        return [node for node in self.nodes if node.running and node.is_primary()]

    def stop(self):
        for member in reversed(self.members):
            member.stop()

    def kill9(self):
        for member in self.members:
            member.kill9()

    def close(self):
        for member in self.members:
            member.close()
        super().close()


class _Sentinel(RedisServer):
    def __init__(self, flavour, primary):
        self.primary_port = primary.port
        super().__init__(flavour, "--sentinel", certificate=primary.certificate)

    def config_lines(self):
        return [
            f"sentinel monitor {SERVICE} 127.0.0.1 {self.primary_port} 2",
            f"sentinel down-after-milliseconds {SERVICE} {FAILURE_DETECTION_MS}",
            f"sentinel failover-timeout {SERVICE} {2 * FAILURE_DETECTION_MS}",
            *super().config_lines(),
        ]

    def login_lines(self):
        return [f"sentinel auth-user {SERVICE} {USER}", f"sentinel auth-pass {SERVICE} {PASSWORD}"]

    def view(self):
        return self.client.sentinel_master(SERVICE)

    def can_fail_over(self):
        replicas = self.client.sentinel_slaves(SERVICE)
        return (
            self.view()["num-other-sentinels"] == 2
            and self.view()["flags"] == "master"
            and [(one["flags"], one["master-link-status"]) for one in replicas] == [("slave", "ok")]
        )


class SentinelRedis(_Group):
    """A primary, a replica and three sentinels."""

    def __init__(self, flavour="redis", *extra_args, secure=False):
        super().__init__(secure)
        self.nodes = [RedisServer(flavour, *extra_args, certificate=self.certificate) for _ in range(2)]
        with self.nodes[1].config_file.open("a") as config:
            config.write(f"replicaof 127.0.0.1 {self.nodes[0].port}\n")
        self.sentinels = [_Sentinel(flavour, self.nodes[0]) for _ in range(3)]
        self.members = [*self.nodes, *self.sentinels]
        self.url = redis_url("+sentinel", self.sentinels, f"/{SERVICE}/0")

    def start(self):
        # A sentinel that misses the replica at its first look takes ten seconds to look again.
        for node in self.nodes:
            node.start()
        wait_until(lambda: all(node.is_synced() for node in self.nodes), "the replica to sync")
        return super().start()

    def introduce(self):
        # At their usual pace, sentinels take twenty seconds to turn a deposed primary into a replica.
        for sentinel in self.sentinels:
            sentinel.client.execute_command("SENTINEL", "DEBUG", "INFO-PERIOD", 500, "PUBLISH-PERIOD", 500)

    def view_of(self, member):
        return member.client.info("sentinel" if member in self.sentinels else "replication")

    def primary(self):
        """The node that the first sentinel names."""
        port = self.sentinels[0].view()["port"]
        return next(node for node in self.nodes if node.port == port)

    def is_healthy(self):
        return (
            self.primaries() == [self.primary()]
            and all(node.is_synced() for node in self.nodes)
            and all(sentinel.can_fail_over() for sentinel in self.sentinels)
        )


class ClusterRedis(_Group):
    """Three primaries; with `replicas=True`, a replica for each."""

    def __init__(self, flavour="redis", *extra_args, replicas=False, secure=False):
        super().__init__(secure)
        self.bus_ports = [free_port() for _ in range(6 if replicas else 3)]
        options = (
            f"--cluster-enabled yes --cluster-node-timeout {FAILURE_DETECTION_MS}"
            " --cluster-replica-validity-factor 0 --cluster-allow-replica-migration no"
            " --repl-ping-replica-period 1 --cluster-port"
        ).split()
        self.nodes = self.members = [
            RedisServer(flavour, *options, bus_port, *extra_args, certificate=self.certificate)
            for bus_port in self.bus_ports
        ]
        self.url = redis_url("+cluster", self.nodes[:3])

    @staticmethod
    def command(node, *words):
        """The reply to a CLUSTER subcommand, as the server sent it."""
        return node.client.execute_command("CLUSTER", *words)

    def node_id(self, node):
        return self.command(node, "MYID").decode()

    def layout(self, node):
        """This node's view: each node's port, flags and slot ranges."""
        lines = [line.split() for line in self.command(node, "NODES").decode().splitlines()]
        return sorted(
            (int(words[1].split("@")[0].split(":")[1]), words[2].removeprefix("myself,"), words[8:])
            for words in lines
        )

    view_of = layout

    def slots(self, node):
        """Those that the node itself claims."""
        ranges = next(ranges for port, _, ranges in self.layout(node) if port == node.port)
        # A slot on the move is listed once more, in brackets.
        bounds = [[int(bound) for bound in text.split("-")] for text in ranges if text[0] != "["]
        return [slot for bound in bounds for slot in range(bound[0], bound[-1] + 1)]

    def lost_slots(self):
        return set(range(SLOTS)).difference(*map(self.slots, self.primaries()))

    def manage(self, subcommand, *options):
        """Runs `redis-cli --cluster`, and says yes to its questions."""
        address = f"127.0.0.1:{self.nodes[0].port}"
        command = [program("redis-cli"), "--cluster", subcommand, address, *map(str, options)]
        done = subprocess.run(command, input="yes\n" * 3, capture_output=True, text=True, timeout=300)
        if done.returncode:
            raise RuntimeError(f"redis-cli --cluster {subcommand}: {done.stdout[-1000:]}{done.stderr}")

    def introduce(self):
        if len(self.layout(self.nodes[0])) > 1:
            return
        for number, node in enumerate(self.nodes):
            self.command(node, "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(self.nodes[:3]):
            self.command(node, "ADDSLOTSRANGE", number * SLOTS // 3, (number + 1) * SLOTS // 3 - 1)
        for node, bus_port in zip(self.nodes[1:], self.bus_ports[1:], strict=True):
            self.command(self.nodes[0], "MEET", "127.0.0.1", node.port, bus_port)
        wait_until(self._all_agree, "the nodes to meet")
        for replica, primary in zip(self.nodes[3:], self.nodes, strict=False):
            self.command(replica, "REPLICATE", self.node_id(primary))

    def _all_agree(self):
        first, *others = map(self.layout, self.nodes)
        return (
            len(first) == len(self.nodes)
            and all(flags in ("master", "slave") for _, flags, _ in first)
            and all(other == first for other in others)
        )

    def is_healthy(self):
        return (
            self._all_agree()
            and len(self.primaries()) == 3
            and all(b"cluster_state:ok" in self.command(node, "INFO") for node in self.nodes)
            and all(node.is_synced() for node in self.nodes)
        )
