"""What is dropped, emptied or archived leaves no keys behind."""

import pytest

from tests.harness import Harness

# Of a board, only its set of periods may stay.
SHARD_KEYS = ("state", "results", "changed", "ids", "facts", "profiles", "periods:")
DEFINITIONS = [{"ranks": "dense"}, {"shards": 2}]


@pytest.fixture(params=DEFINITIONS, ids=str)
def service(request, redis, tmp_path):
    redis.client.flushall()
    with Harness(redis.url, tmp_path, shards=2) as service:
        service.call("PUT", "/v1/boards/b", request.param | {"reset": {"every": "day"}, "keep": 0})
        service.call("PUT", "/v1/boards/b/bands", {"pins": [5, 1000]})
        updates = [
            {"board": "b", "player": n, "score": n % 20, "segment": f"s{n % 2}", "metadata": [n]}
            for n in range(60)
        ]
        service.call("POST", "/v1/scores", {"updates": updates})
        service.call("PUT", "/v1/bans/3")
        assert len(ranking_keys(redis)) > 50
        yield service


def keys(redis):
    return [key.decode().partition("}:")[2] for key in redis.client.scan_iter()]


def ranking_keys(redis):
    return [key for key in keys(redis) if not key.startswith(SHARD_KEYS)]


def test_a_dropped_board_leaves_no_key_and_no_fact_of_its_own(service, redis):
    assert service.call("DELETE", "/v1/boards/b?forever=true").status == 200
    service.rebalance()
    assert ranking_keys(redis) == []
    assert not [key for key in keys(redis) if key.startswith("periods:")]
    assert [
        fact for key in redis.client.keys("*facts") for fact in redis.client.hkeys(key) if fact[:1] == b"1"
    ] == []


def test_an_emptied_ranking_leaves_no_keys(service, redis):
    for player in range(60):
        assert service.call("DELETE", f"/v1/boards/b/players/{player}").status == 200
    assert ranking_keys(redis) == []


def test_an_archived_period_leaves_no_keys_and_still_reads(service, redis):
    before = service.call("GET", "/v1/boards/b/top?limit=100").json["entries"]
    service.clock.advance(days=1)
    service.seal()
    service.archive()
    service.rebalance()
    assert ranking_keys(redis) == []
    assert not [key for key in keys(redis) if key.startswith("periods:")]
    assert len(before) == 59
    assert service.call("GET", "/v1/boards/b/top?limit=100&period=previous").json["entries"] == before
