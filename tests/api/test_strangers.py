"""Callers without a key can fill neither a worker's memory nor the time that writes need."""

import asyncio
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest
from sqlalchemy import event

from router.reader import Reader
from router.scripts import COUNT, FIND
from testbed import Plates, RedisServer, wait_until
from testbed.probes import process_mib, sampling
from testbed.visitor import Visitor
from tests.api.support import Board, new_key, ok, refused, rows
from tests.api.wire import Wire, request
from tests.harness import Harness

PLAYERS = [f"p{n}" for n in range(1000)]


@pytest.fixture(scope="module")
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="module")
def plates(redis):
    with Plates(redis_url=redis.url, workers=2) as service:
        yield service


@pytest.fixture(scope="module")
def lone(plates):
    """One more host, on which all connections meet in one worker."""
    return plates.web(workers=1)


@pytest.fixture(scope="module")
def heavy(plates):
    """A page of 1,000 takes 2 MB."""
    board = Board.create(plates, public_metadata=True)
    return board.fill({player: n for n, player in enumerate(PLAYERS)}, metadata={"pad": "x" * 2000})


@pytest.fixture(scope="module")
def dense(plates):
    return Board.create(plates, ranks="dense").fill({player: n // 2 for n, player in enumerate(PLAYERS)})


@contextmanager
def growing_by_under(service, mib):
    def has_settled():
        # The service is ready before its last worker has started.
        earlier = process_mib(service)
        time.sleep(0.3)
        return process_mib(service) - earlier < 5

    wait_until(has_settled, "every process to start")
    before = process_mib(service)
    with sampling(lambda: process_mib(service), 0.1) as samples:
        yield
        samples.append(process_mib(service))
    assert max(samples) - before < mib


@contextmanager
def wires(service, count):
    with ExitStack() as opened:
        yield [opened.enter_context(Wire(service)) for _ in range(count)]


def test_long_paths_queries_and_headers_are_not_kept(plates, board):
    with growing_by_under(plates, 50), ExitStack() as idle:
        for n in range(300):
            wire = idle.enter_context(Wire(plates))
            long = f"{n}{'x' * 60_000}"
            for sent, status in (
                (request("GET", f"/v1/players/{long}"), 401),
                (request("GET", f"{board.path}/top?segment={long}"), 400),
                (request("GET", f"/v1/boards/{long}/top"), 404),
                (request("GET", "/v1/keys", Authorization=f"Bearer {long}"), 401),
                (request("GET", f"/console?{long}"), 303),
            ):
                wire.sendall(sent)
                assert wire.answer().status == status


@pytest.mark.parametrize("has_key", [False, True])
def test_answers_that_nobody_reads_are_not_all_kept(plates, heavy, has_key):
    key = {"Authorization": f"Bearer {plates.admin_key}"} if has_key else {}
    with growing_by_under(plates, 400), wires(plates, 400) as deaf:
        for n, wire in enumerate(deaf):
            wire.sendall(request("GET", f"{heavy.path}/top?limit={1000 - n % 200}", **key) * 5)
        for wire in deaf:
            with suppress(ConnectionResetError):
                wire.recv(1)
        assert [len(heavy.top(limit=1000)) for _ in range(5)] == [1000] * 5


def test_a_client_that_reads_late_gets_all_its_large_answers(plates, heavy):
    with Wire(plates) as wire:
        wire.sendall(b"".join(request("GET", f"{heavy.path}/top?limit={n}") for n in range(995, 1001)))
        time.sleep(0.5)
        assert [len(wire.answer().json["entries"]) for _ in range(6)] == [995, 996, 997, 998, 999, 1000]


@pytest.mark.parametrize(
    "flood",
    [b"GET /healthz HTTP/1.1\r\n\r\n" * 10_000, b"a:b\r\n" * 12_000],
    ids=["pipelined requests", "unfinished headers"],
)
def test_input_that_cannot_be_answered_yet_is_not_all_kept(plates, board, flood):
    opening = (
        request("GET", f"{board.path}/live") + b"GET / HTTP/1.1\r\n" + b"\r\n" * flood.startswith(b"GET")
    )
    with growing_by_under(plates, 100), wires(plates, 150) as many:
        for wire in many:
            with suppress(ConnectionError):
                wire.sendall(opening + flood)
        for wire in many:
            with suppress(ConnectionError):
                wire.recv(1)
        assert board.post("ann", 1)["rank"] == 1


def test_unread_files_do_not_hold_up_the_console(plates):
    with wires(plates, 100) as deaf:
        for wire in deaf:
            wire.sendall(request("GET", "/docs/swagger-ui-bundle.js") * 8)
        Visitor(plates).sign_in()


def test_bodies_without_a_key_leave_room_for_those_with_one(lone, board):
    unfinished = request("POST", f"{board.path}/lookup", Content_Length=4_000_001) + b" " * 4_000_000
    with wires(lone, 12) as many:
        for wire in many:
            wire.sendall(unfinished)
        answered = select.select(many, [], [], 30)[0]
        assert answered
        refused(answered[0].answer(), 503, "overloaded")
        padded = b'{"player": "ann", "score": 1}' + b" " * 4_000_000
        assert ok(lone.call("POST", f"{board.path}/scores", body=padded))["rank"] == 1


def test_a_long_lookup_is_exact_though_it_takes_several_scripts(dense):
    answer = ok(dense.call("POST", "/lookup", {"players": ["nobody", *PLAYERS[1:]]}, key=None))
    assert sorted(rows(answer["entries"])) == sorted((500 - n // 2, f"p{n}", n // 2) for n in range(1, 1000))
    assert (answer["missing"], answer["total"]) == (["nobody"], 1000)


@pytest.mark.parametrize("other", ["writes", "small reads"])
def test_large_reads_give_way_to_others(lone, dense, other):
    """With equal turns, there would be more lookups than other requests."""
    done, lookups, board = threading.Event(), [], Board.create(lone)

    def look_up(number):
        with Wire(lone) as wire:
            while not done.is_set():
                wire.sendall(request("POST", f"{dense.path}/lookup", {"players": PLAYERS[number:]}))
                lookups.append(wire.answer().status)

    with ThreadPoolExecutor(8) as pool:
        loops = [pool.submit(look_up, number) for number in range(8)]
        try:
            wait_until(lambda: len(lookups) >= 8, "the lookups to begin")
            before, rounds = len(lookups), 0
            while len(lookups) - before < 8:
                rounds += 1
                board.post("ann", rounds) if other == "writes" else board.get("/top")
        finally:
            done.set()
    assert ([loop.result() for loop in loops], set(lookups)) == ([None] * 8, {200})
    assert rounds > 2 * 8


def test_too_many_different_live_lists_are_refused_without_a_key(lone, heavy):
    paths = [
        f"{heavy.path}/live?limit={limit}&period={period}&scores={scores}"
        for limit in range(100, 30, -1)
        for period in ("current", "all")
        for scores in ("number", "string")
    ]
    with ExitStack() as opened:
        for path in paths:
            wire = opened.enter_context(Wire(lone))
            wire.sendall(request("GET", path))
            if (answer := wire.answer()).status != 200:
                break
            wire.incoming.readline()
        refused(answer, 503, "overloaded")
        assert lone.call("HEAD", paths[0], key=None).status == 200
        assert lone.call("HEAD", paths[-1]).status == 200


def test_unknown_boards_and_keys_and_probes_share_their_queries(redis, tmp_path):
    with Harness(redis.url, tmp_path, attending=()) as service:
        service.call("PUT", "/v1/boards/arena", {})
        key, statements = new_key(service, "read"), []
        event.listen(service.core.database.engine, "before_execute", lambda *_: statements.append(1))

        async def ask_all():
            return await asyncio.gather(
                *(service.request("GET", f"/v1/boards/no-{n}/top", key=None) for n in range(300)),
                *(service.request("GET", "/v1/keys", key=f"no-{n}") for n in range(300)),
                *(service.request("GET", "/readyz?for=all", key=None) for n in range(300)),
                service.request("GET", "/v1/boards/arena/top", key=key),
            )

        assert [answer.status for answer in service.run(ask_all())] == [404] * 300 + [401] * 300 + [200] * 301
        assert len(statements) < 100


def test_no_script_looks_up_more_than_200_players(redis, tmp_path, monkeypatch):
    queries, ask = [], Reader.ask
    monkeypatch.setattr(
        Reader, "ask", lambda self, query, *rest: queries.append(query) or ask(self, query, *rest)
    )
    with Harness(redis.url, tmp_path, attending=(), shards=2) as service:
        service.call("PUT", "/v1/boards/arena", {"shards": 2, "ranks": "competition"})
        updates = [{"board": "arena", "player": player, "score": n // 2} for n, player in enumerate(PLAYERS)]
        ok(service.call("POST", "/v1/scores", {"updates": updates}))
        entries = ok(service.call("POST", "/v1/boards/arena/lookup", {"players": PLAYERS}))["entries"]
    assert [entry["rank"] for entry in entries] == [n // 2 * 2 + 1 for n in range(1000)]
    assert max(len(query[3]) for query in queries if query[0] == FIND) == 200
    assert max(len(query[2]) for query in queries if query[0] == COUNT) == 400
