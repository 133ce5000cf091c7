"""What a game sees at the service's limits, and while Redis is away."""

import select
import socket
import time
from contextlib import ExitStack

import pytest

from testbed import Plates, RedisServer, wait_until
from testbed.visitor import Visitor
from tests.api.support import Board, ok, refused
from tests.api.wire import Wire, request

LIMITS = {"max_requests_in_flight": 8, "max_live_clients": 1, "id_window_seconds": 1}


@pytest.fixture(scope="module")
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="module")
def plates(redis):
    with Plates(redis_url=redis.url, workers=1, shards=3, **LIMITS) as service:
        yield service


def test_clients_whose_body_never_comes_do_not_crowd_out_others(plates, board):
    head = (
        f"POST {board.path}/lookup HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n"
    )
    with ExitStack() as stalled:
        for _ in range(8):
            connection = stalled.enter_context(socket.create_connection(("127.0.0.1", plates.port), 30))
            connection.sendall(head.encode())
            assert b"100 Continue" in connection.recv(100)
        assert board.post("ann", 1)["rank"] == 1


def test_a_live_client_over_the_limit_waits_for_a_free_place(board):
    with board.live() as events:
        next(events)
        refused(board.call("GET", "/live"), 503, "overloaded")
    wait_until(lambda: board.call("HEAD", "/live").status == 200, "a free place")


def test_a_live_client_that_had_sent_another_request_frees_its_place_too(plates, board):
    with Wire(plates) as wire:
        wire.sendall(request("GET", f"{board.path}/live") + request("GET", "/healthz"))
        assert wire.answer().status == 200
    wait_until(lambda: board.call("HEAD", "/live").status == 200, "a free place", 30)


def test_requests_without_a_key_leave_places_for_those_with_one(plates, board, redis):
    board.post("ann", 1)
    with ExitStack() as opened:
        wires = [opened.enter_context(Wire(plates)) for _ in range(9)]
        redis.freeze()
        opened.callback(redis.thaw)
        for wire in wires:
            wire.sendall(request("GET", f"{board.path}/top"))
        refused(wires[-1].answer(), 503, "overloaded")
        assert plates.call("GET", "/v1/keys").status == 200


def test_requests_that_wait_for_a_job_do_not_hold_up_the_revoking_of_a_key(redis):
    """With no `plates work`, an erasure waits for all of its 10 seconds."""
    web = Plates("web", redis_url=redis.url, redis_prefix="idle", workers=1)
    with ExitStack() as opened:
        opened.callback(web.close)
        work = web.work()
        key = ok(web.start().call("POST", "/v1/keys", {"scope": "write"}), 201)
        visitor = Visitor(web).sign_in()
        work.stop()
        form = f"csrf={visitor.csrf}&unseen=on".encode()
        headers = {"Content_Type": "application/x-www-form-urlencoded", "Content_Length": len(form)}
        wires = [opened.enter_context(Wire(web)) for _ in range(80)]
        for n, wire in enumerate(wires[:40]):
            wire.sendall(request("DELETE", f"/v1/players/p{n}", Authorization=f"Bearer {web.admin_key}"))
        for n, wire in enumerate(wires[40:]):
            wire.sendall(
                request("POST", f"/console/bans/add?player=p{n}", Cookie=visitor.cookie, **headers) + form
            )
        time.sleep(1)
        ok(web.call("DELETE", f"/v1/keys/{key['id']}"))
        assert select.select(wires[:40], [], [], 0)[0] == []


def test_an_id_counts_again_after_its_window(make):
    board = make(operator="increment")
    board.post("ann", 1, id="m")
    wait_until(lambda: board.post("ann", 1, id="m")["changed"], "the id to expire", 20)
    assert board.top() == [(1, "ann", 2)]


def test_ties_keep_the_order_of_a_request_across_shards(make):
    players = list("qwertyuiopasdfghjklzxcvbnm")
    board = make(shards=3).fill(dict.fromkeys(players, 1))
    assert [row[1] for row in board.everyone()] == players


def test_while_redis_is_away_writes_are_accepted_and_reads_refused(plates, redis):
    board = Board.create(plates, operator="increment")
    board.post("ann", 1)
    redis.kill9()
    assert ok(board.try_post("ann", 2), 202) == {"accepted": True}
    read = board.call("GET", "/top")
    refused(read, 503, "unavailable")
    assert read.headers["Retry-After"] == "1"
    probes = ("/healthz", "/readyz?for=writes", "/readyz")
    assert [plates.call("GET", probe, key=None).status for probe in probes] == [200, 200, 503]
    redis.start()
    plates.wait_ready()
    wait_until(lambda: board.top() == [(1, "ann", 3)], "the accepted write")  # Ready means no more 503s.
