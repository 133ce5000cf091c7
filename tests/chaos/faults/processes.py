"""Plates' own processes, killed or frozen."""

import time
from concurrent.futures import ThreadPoolExecutor
from operator import gt

from record.file_lock import locked
from testbed import wait_until
from tests.chaos.faults.kinds import NO_ANSWER, ON_SQLITE, Missed, a_while, fault, happens
from tests.chaos.faults.one_redis import flushall, redis_back_empty
from tests.chaos.outage import TAKEOVER_SECONDS
from tests.chaos.stage import MOST_SHARDS


@fault()
def kill_worker(stage, random):
    random.choice(wait_until(random.choice(stage.hosts).process("web").children, "a worker")).kill()


@fault()
def kill_work(stage, random):
    random.choice(stage.hosts).kill_work()


@fault()
def kill_host(stage, random):
    random.choice(stage.hosts).kill()


def _kill_all_work(stage, random):
    for host in stage.hosts:
        host.kill_work()


@fault()
def kill_during_rebuild(stage, random):
    stage.wait_for_work()
    flushall(stage, random)
    caught = happens(lambda: any(shard["state"] == "rebuilding" for shard in stage.shard_states()), 3)
    random.choice([_kill_all_work, redis_back_empty if stage.redis else flushall])(stage, random)
    if not caught:
        raise Missed


@fault(ON_SQLITE)
def two_persisters(stage, random):
    """The first is frozen until the second has moved every checkpoint, and wakes up with stale work."""

    def checkpoints():
        return [shard["checkpoint"] for shard in stage.shard_states()]

    def all_moved():
        now = checkpoints()
        return now and all(map(gt, now, before))

    stage.wait_for_work()
    first, second = stage.hosts[0].process("work"), stage.plates.work("persister")
    try:
        # Frozen with a file's write lock, it would keep the second out. So it is frozen waiting for one.
        with locked(stage.plates.data / "record.db-lock"), locked(stage.plates.data / "log.db-lock"):
            time.sleep(0.1)
            first.suspend()
            time.sleep(0.2)
        before = wait_until(checkpoints, "the status", ignoring=NO_ANSWER)
        took_over = happens(all_moved, TAKEOVER_SECONDS)
    finally:
        first.resume()
    a_while(random)
    second.close()
    if not took_over:
        raise Missed


@fault()
def interrupted_reshard(stage, random):
    def resharding():
        return stage.plates.call("GET", "/v1/status").json.get("resharding")

    stage.wait_for_work()
    count = len(wait_until(stage.shard_states, "the status", ignoring=NO_ANSWER))
    if random.random() < 0.5:
        request = {"shards": random.choice([n for n in range(stage.shards, MOST_SHARDS + 1) if n != count])}
    else:
        spread = stage.plates.call("GET", "/v1/boards/spread").json.get("shards")
        request = {"board": "spread", "shards": 1 if spread == stage.shards else stage.shards}
    # The request waits for the end, and the kill must come before that.
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(stage.plates.call, "POST", "/v1/reshard", request)
        wait_until(lambda: asking.done() or resharding(), "the reshard to begin")
        time.sleep(random.uniform(0, 0.3))
        caught = resharding()
        _kill_all_work(stage, random)
    wait_until(lambda: resharding() is False, "the reshard to finish", 120, NO_ANSWER)
    if not caught:
        raise Missed
