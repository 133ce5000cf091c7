"""An erasure is one step, leaves no trace, and holds up no ban."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from redis import Redis

from testbed import Plates, RedisServer, wait_until
from tests.api.support import Board, from_now, ok, refused, unique


def test_an_erasure_says_what_it_erased(plates, make):
    player = unique("ann")
    nothing = {"player": player, "erased": False, "entries": 0, "profile": False}
    assert ok(plates.call("DELETE", f"/v1/players/{player}")) == nothing
    make().post(player, 1, segment="eu")
    ok(plates.call("PUT", f"/v1/players/{player}", {"name": "Ann"}))
    found = {"erased": True, "entries": 2, "profile": True}
    assert ok(plates.call("DELETE", f"/v1/players/{player}")) == nothing | found
    ok(make().fill({player: 1}).call("DELETE"))
    assert ok(plates.call("DELETE", f"/v1/players/{player}")) == nothing | {"erased": True}


@pytest.mark.parametrize("attempt", range(4))
def test_increments_that_race_with_an_erasure_count_on_board_and_segment_alike(plates, make, attempt):
    board, player, stop = make(operator="increment"), unique("ann"), threading.Event()

    def keep_scoring():
        for number in range(100_000):
            if stop.is_set():
                return
            board.post(player, 1, segment=f"s{number // 20}")

    with ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(keep_scoring)
        time.sleep(0.2)
        ok(plates.call("DELETE", f"/v1/players/{player}"))
        time.sleep(0.1)
        stop.set()
        scoring.result()
    entries = ok(plates.call("GET", f"/v1/players/{player}/entries"))["entries"]
    (whole,) = [entry["score"] for entry in entries if entry["segment"] is None]
    assert sum(entry["score"] for entry in entries if entry["segment"]) == whole


def test_an_erased_player_leaves_no_trace_in_redis_or_in_the_files():
    with Plates(workers=1) as service:
        board = Board.create(service, operator="set")
        # Tied to the microsecond, so that only whole ids can part the plates.
        players = [f"erased-{chr(0x100 + n)}" for n in range(130)]
        board.fill(dict.fromkeys(players, 1), at=from_now(), segment="eu", metadata="erased-metadata")
        board.post("stays", 1)
        ok(service.call("PUT", f"/v1/players/{players[0]}", {"email": "erased-address"}))
        ok(service.call("PUT", f"/v1/players/{players[1]}", {"name": "Erased-Name"}))
        ok(service.call("PUT", f"/v1/bans/{players[1]}", {"reason": "erased-reason"}))
        ok(service.call("DELETE", f"/v1/bans/{players[1]}"))
        trashed = Board.create(service).fill(dict.fromkeys(players[:5], 1), metadata="erased-trash")
        ok(trashed.call("DELETE"))
        with ThreadPoolExecutor(20) as pool:
            leaving = [*players[:10], *players[60:70]]
            list(pool.map(lambda player: ok(service.call("DELETE", f"/v1/players/{player}")), leaving))
        redis = Redis(unix_socket_path=str(service.data / "redis.sock"))
        redis.config_set("rdbcompression", "no")
        redis.save()
        held = b"".join(file.read_bytes() for file in service.data.rglob("*") if file.is_file())
        assert players[30].encode() in held
        traces = (*leaving, "erased-address", "erased-name", "erased-reason", "erased-trash")
        assert [trace for trace in traces if trace.encode() in held] == []
        assert ok(board.call("POST", "/verify"))["ok"]


@pytest.fixture
def apart():
    """A service whose background roles the test starts by itself."""
    with RedisServer() as redis:
        web = Plates("web", redis_url=redis.url, workers=1)

        def takes_reads():
            with suppress(*web.not_ready_errors):
                return web.call("GET", "/v1/status").json["shards"][0]["state"] == "ready"

        try:
            web.start(wait=False)
            web.work("follower", "persister")
            wait_until(takes_reads, "the service", 60)
            yield web
        finally:
            web.close()


def test_an_erasure_that_is_finished_late_spares_a_score_acknowledged_meanwhile(apart):
    board = Board.create(apart, operator="increment")
    board.post("ann", 100, segment="eu")
    with ThreadPoolExecutor(1) as pool:
        head = ok(apart.call("GET", "/v1/status"))["shards"][0]["head"]
        erasing = pool.submit(apart.call, "DELETE", "/v1/players/ann")
        wait_until(lambda: ok(apart.call("GET", "/v1/status"))["shards"][0]["head"] > head, "it to begin", 8)
        assert board.post("ann", 5)["score"] == 5
        apart.work("jobs")
        wait_until(lambda: ok(apart.call("GET", "/v1/status"))["jobs"] == 0, "it to finish", 60)
        assert erasing.result().status in (200, 202)
    assert (board.top(), board.top(segment="eu")) == ([(1, "ann", 5)], [])


def test_a_ban_lifts_by_itself_and_keeps_its_reason(plates, board):
    player, until = unique("ann"), from_now(seconds=6)
    board.post(player, 5)
    refused(
        plates.call("PUT", f"/v1/bans/{player}", {"until": from_now(seconds=-1)}), 400, "invalid", "until"
    )
    ok(plates.call("PUT", f"/v1/bans/{player}", {"reason": "speed hack", "until": until}))
    assert board.top() == []
    (listed,) = ok(plates.call("GET", f"/v1/bans?after={player[:-1]}&limit=1"))["bans"]
    assert (listed["player"], listed["reason"], listed["until"][:19]) == (player, "speed hack", until[:19])
    wait_until(lambda: board.top() == [(1, player, 5)], "the ban to end")


def test_a_new_ban_replaces_reason_and_end_and_an_erasure_forgets_the_reason(plates):
    player, until = unique("ann"), from_now(days=1)

    def terms():
        ban = ok(plates.call("GET", f"/v1/players/{player}/entries"))["ban"]
        return ban.get("reason"), ban.get("until", "")[:19]

    ok(plates.call("PUT", f"/v1/bans/{player}", {"reason": "first", "until": from_now(hours=1)}))
    ok(plates.call("PUT", f"/v1/bans/{player}"))
    assert terms() == (None, "")
    ok(plates.call("PUT", f"/v1/bans/{player}", {"reason": "lives at 1 Elm St", "until": until}))
    assert terms() == ("lives at 1 Elm St", until[:19])
    ok(plates.call("DELETE", f"/v1/players/{player}"))
    assert terms() == (None, until[:19])
