"""Redis stays within its maxmemory, and a rebuild that does not fit says so and waits for room."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from testbed import Plates, wait_until
from testbed.proxy import Proxy
from testbed.redis_server import as_user
from tests.harness import Harness
from tests.recovery.steps import add, follow, look_around, scores, shard_status

MB = 2**20
PLAYERS = count()


def heavy(updates=100, board="arena", **more):
    each = {"board": board, "score": 1, "metadata": {"replay": "x" * 2000}, **more}
    return {"updates": [each | {"player": next(PLAYERS)} for _ in range(updates)]}


def fill(*workers, **more):
    """Posts through each in turn until all refuse, and returns how many updates they took."""
    taken = 0
    for _ in range(150):
        answers = [worker.call("POST", "/v1/scores", heavy(**more)) for worker in workers]
        if all(answer.status == 503 for answer in answers):
            assert {answer.json["code"] for answer in answers} == {"redis_full"}
            return taken
        taken += 100 * sum(answer.status != 503 for answer in answers)
    raise AssertionError("nothing was refused")


def used(redis):
    return redis.client.info("memory")["used_memory"]


def total(service):
    return service.call("GET", "/v1/boards/arena/top?limit=1").json["total"]


@pytest.mark.parametrize("more", [{}, {"segment": "eu"}])
def test_scores_are_refused_before_the_limit_and_not_long_before(service, redis, more):
    redis.client.config_set("maxmemory", 16 * MB)
    look_around(service)
    assert fill(service, **more) == total(service)
    assert 12 * MB < used(redis) < 15 * MB
    assert add(service, "ann").status == 200


def test_workers_that_all_post_at_once_stay_within_the_limit(redis):
    redis.client.config_set("maxmemory", 30 * MB)
    with Plates(redis_url=redis.url, workers=3) as plates, ThreadPoolExecutor(12) as clients:
        plates.call("PUT", "/v1/boards/arena", {})
        answers = list(clients.map(lambda _: plates.call("POST", "/v1/scores", heavy(250)), range(72)))
        assert redis.client.info("memory")["used_memory_peak"] < 30 * MB
        assert {answer.json["code"] for answer in answers if answer.status == 503} == {"redis_full"}
        taken = 250 * sum(answer.status != 503 for answer in answers)
        assert taken >= 2000
        wait_until(lambda: total(plates) == taken, "every accepted update")


def test_room_that_one_worker_has_claimed_is_not_given_to_another(service, redis):
    async def stall(*_):
        await asyncio.sleep(3600)

    async def post_and_hang():
        hanging = asyncio.create_task(service.request("POST", "/v1/scores", heavy(1000)))
        await asyncio.wait([hanging], timeout=0.5)
        return hanging

    redis.client.config_set("maxmemory", 26 * MB)
    look_around(service)
    with Harness(redis.url, service.settings.data, attending=(), redis_prefix="p") as other:
        service.core.log.append = stall
        assert not service.run(post_and_hang()).done()
        assert other.call("POST", "/v1/scores", heavy(1000)).json["code"] == "redis_full"
        assert other.call("POST", "/v1/scores", heavy(100)).status == 200


@pytest.mark.parametrize("outage", ["away", "empty"])
def test_what_all_workers_accept_during_an_outage_fits_afterwards(redis, tmp_path, outage):
    redis.client.config_set("maxmemory", 20 * MB)
    with Proxy(redis.port) as proxy, ExitStack() as stack:
        url = f"redis://127.0.0.1:{proxy.port}"
        workers = [
            stack.enter_context(Harness(url, tmp_path, attending=(), redis_prefix="p")) for _ in range(3)
        ]
        workers[0].call("PUT", "/v1/boards/arena", {})
        workers[0].call("POST", "/v1/scores", heavy(1000))
        for worker in workers:
            look_around(worker)
        proxy.go_away() if outage == "away" else redis.client.flushall()
        taken = fill(*workers)
        proxy.come_back()
        follow(workers[0])
        assert taken >= 300
        assert total(workers[0]) == 1000 + taken
        assert used(redis) < 19 * MB
        assert workers[1].call("POST", "/v1/scores", heavy()).status in (200, 202)


def test_without_a_limit_writes_do_not_ask_after_memory(service, redis):
    redis.client.config_resetstat()
    for _ in range(20):
        assert service.call("POST", "/v1/scores", heavy()).status == 200
    assert redis.client.info("commandstats").get("cmdstat_info", {"calls": 0})["calls"] < 20
    assert redis.client.keys("*claims") == []


def test_a_user_who_may_not_run_info_is_told_and_the_limit_still_holds(redis, tmp_path, caplog):
    redis.client.config_set("maxmemory", 8 * MB)
    with Harness(as_user(redis, "~* +@all -@dangerous"), tmp_path, attending=()) as service:
        service.call("PUT", "/v1/boards/arena", {})
        assert "add +info" in caplog.text
        assert "add +info" in shard_status(service)["detail"]
        assert fill(service) > 500
        assert used(redis) < 9 * MB
        redis.client.config_set("maxmemory", 0)
        look_around(service)
        assert add(service, "ann").status == 200


@pytest.mark.parametrize("way_out", ["raise the limit", "drop a board", "free other data"])
def test_a_rebuild_that_does_not_fit_says_so_and_waits_for_room(service, redis, way_out):
    service.call("PUT", "/v1/boards/bulky", {})
    add(service, "ann", 7)
    for _ in range(4):
        service.call("POST", "/v1/scores", heavy(1000, "bulky"))
    service.persist()
    redis.client.flushall()
    redis.client.setrange("other", 12 * MB, "x")
    redis.client.config_set("maxmemory", used(redis) + 4 * MB)

    follow(service)
    stalled = shard_status(service)
    assert stalled["state"] == "rebuilding"
    assert "does not fit in Redis; raise its maxmemory, or drop a board" in stalled["detail"]
    assert add(service, "bob").json["code"] == "redis_full"
    # A follower that has seen the last heartbeat waits it out first.
    for _ in range(2):
        follow(service)
        service.run(asyncio.sleep(1.6))
    follow(service)
    assert shard_status(service)["epoch"] == stalled["epoch"]

    if way_out == "raise the limit":
        redis.client.config_set("maxmemory", 100 * MB)
    elif way_out == "free other data":
        redis.client.delete("other")
    else:
        assert service.call("DELETE", "/v1/boards/bulky").status == 200
    follow(service)
    assert (scores(service), shard_status(service)["detail"]) == ([("ann", 7)], None)
    assert add(service, "bob").status == 200
