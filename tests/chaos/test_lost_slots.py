"""A Cluster that does not heal by itself."""

from tests.chaos.driver import Plan, run
from tests.chaos.faults import FAULTS
from tests.chaos.faults.kinds import Fault
from tests.chaos.faults.redis_groups import slots_up_to_data


def run_with(monkeypatch, inject, say=lambda line: None):
    monkeypatch.setitem(FAULTS, "drop", Fault(inject, ("cluster",), False, False, False))
    report = run(Plan("cluster", faults=1, only=("drop",)), say)
    assert report.entries_compared["record"] > 0
    assert report.boards_verified == 7
    return report


def drop_a_shards_slot(stage):
    cluster, node = stage.redis_group, stage.primaries()[0]
    cluster.command(node, "DELSLOTS", slots_up_to_data(cluster, node)[-1])
    node.client.flushall()


def test_a_shard_whose_slot_was_lost_is_rebuilt_once_the_cluster_is_mended(monkeypatch):
    def inject(stage, random):
        drop_a_shards_slot(stage)
        stage.await_healthy_redis()

    report = run_with(monkeypatch, inject)
    assert report.problems == []
    assert report.events["slots that Redis lost, mended"] == 1


def test_a_run_that_gives_up_waiting_is_described_healed_and_audited(monkeypatch):
    def inject(stage, random):
        drop_a_shards_slot(stage)
        raise TimeoutError("waited for a slot")

    said = []
    report = run_with(monkeypatch, inject, said.append)
    assert report.problems == ["the service did not recover: waited for a slot"]
    assert said[-1].count(" sees ") == 6
