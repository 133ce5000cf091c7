"""Reads share calls to Redis, and each still gets its own answer."""

import asyncio

import pytest

from testbed import ClusterRedis, RedisServer
from tests.harness import Harness

PLAYERS = 250


@pytest.fixture(scope="module")
def cluster():
    with ClusterRedis() as servers:
        yield servers


@pytest.fixture
def spread(cluster, tmp_path):
    """Player n has the score n // 2, so players are tied in pairs."""
    with Harness(cluster.url, tmp_path, shards=6, attending=()) as service:
        service.call("PUT", "/v1/boards/arena", {"shards": 6, "ranks": "competition"})
        updates = [{"board": "arena", "player": n, "score": n // 2} for n in range(PLAYERS)]
        assert service.call("POST", "/v1/scores", {"updates": updates}).status == 200
        yield service


def rank(service, player):
    return service.call("GET", f"/v1/boards/arena/players/{player}").json["rank"]


def script_calls(*nodes):
    return sum(node.client.info("commandstats")["cmdstat_fcall"]["calls"] for node in nodes)


def test_concurrent_ranks_on_a_spread_board_share_rounds(spread, cluster):
    async def ask_all():
        paths = (f"/v1/boards/arena/players/{n}" for n in range(PLAYERS + 1))
        return await asyncio.gather(*(spread.request("GET", path, key=None) for path in paths))

    before = script_calls(*cluster.nodes)
    *ranked, unranked = spread.run(ask_all())
    assert [(a.json["rank"], a.json["total"]) for a in ranked] == [
        (PLAYERS - 1 - n // 2 * 2, PLAYERS) for n in range(PLAYERS)
    ]
    assert unranked.json["code"] == "player_unranked"
    assert script_calls(*cluster.nodes) - before < PLAYERS / 4


def test_a_cluster_that_closed_idle_connections_or_forgot_scripts_fails_no_read(spread, cluster):
    assert rank(spread, 0) == PLAYERS - 1
    for node in cluster.nodes:
        node.client.client_kill_filter(_type="normal", skipme=True)
        node.client.function_flush()
    spread.run(asyncio.sleep(0.05))
    assert rank(spread, 0) == PLAYERS - 1


def test_on_one_shard_profiles_come_in_the_same_call_as_the_ranks(tmp_path):
    with RedisServer() as redis, Harness(redis.url, tmp_path, attending=()) as service:
        service.call("PUT", "/v1/boards/arena", {})
        for player, score in (("ann", 70_000), ("bob", 3), ("42", -1)):
            service.call("POST", "/v1/boards/arena/scores", {"player": player, "score": score})
        for player in ("ann", "42"):
            service.call("PUT", f"/v1/players/{player}", {"name": player})
        rank(service, "ann")
        before = script_calls(redis)
        entries = service.call("GET", "/v1/boards/arena/top").json["entries"]
        assert [entry.get("profile") for entry in entries] == [{"name": "ann"}, None, {"name": "42"}]
        assert script_calls(redis) - before == 1
