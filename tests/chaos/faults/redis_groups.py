"""Failovers of Sentinel and Cluster, and slots on the move."""

from contextlib import contextmanager

import redis

from testbed import wait_until
from tests.chaos.faults.kinds import REDIS_GROUPS, fault


@contextmanager
def _failover(stage, random, take_away, bring_back):
    group = stage.await_healthy_redis()
    victim = random.choice(stage.primaries())
    replicas = [node for node in group.nodes if not node.is_primary()]
    take_away(victim)
    try:
        wait_until(
            lambda: any(node.is_primary() for node in replicas), "a promotion", ignoring=redis.RedisError
        )
        yield victim
    finally:
        bring_back(victim)
    stage.await_healthy_redis()


@fault(REDIS_GROUPS, failover=True)
def kill_primary(stage, random):
    with _failover(stage, random, lambda node: node.kill9(), lambda node: node.start()):
        yield


@fault(REDIS_GROUPS, failover=True)
def freeze_primary(stage, random):
    """It wakes up believing that it is still the primary."""
    with _failover(stage, random, lambda node: node.freeze(), lambda node: node.thaw()):
        yield


@fault(["cluster"], failover=True)
def migrate_slots(stage, random):
    """`redis-cli --cluster reshard` takes a node's lowest slots: move enough to take a shard along."""
    cluster = stage.await_healthy_redis()
    count, source = min(
        ((len(slots_up_to_data(cluster, node)), node) for node in stage.primaries()), key=lambda x: x[0]
    )
    target = random.choice([node for node in cluster.primaries() if node is not source])
    options = {
        "from": cluster.node_id(source),
        "to": cluster.node_id(target),
        "slots": count,
        "pipeline": 100,
    }
    cluster.manage("reshard", *(word for name in options for word in (f"--cluster-{name}", options[name])))
    yield


def slots_up_to_data(cluster, node):
    slots, counts = cluster.slots(node), node.client.pipeline(transaction=False)
    for slot in slots:
        counts.execute_command("CLUSTER", "COUNTKEYSINSLOT", slot)
    return slots[: next(number for number, keys in enumerate(counts.execute(), 1) if keys)]
