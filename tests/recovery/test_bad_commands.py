"""One command, whatever it holds, harms neither its batch nor its shard."""

import asyncio

import pytest
from msgspec.structs import replace as altered

from boards import commands
from boards.outcomes import Outcome
from router.linker import Library
from router.scripts import Script, Sizes
from tests.harness import Harness
from tests.recovery.steps import add, append, apply, follow, increment, scores, shard_status

GOOD = increment("bob", 9)


@pytest.mark.parametrize(
    "bad",
    [
        (),
        (99, "no such kind"),
        (commands.Score.KIND, "1c1.0."),
        altered(GOOD, ranking="not a ranking"),
        altered(GOOD, segment="1c1.0.not hex"),
        altered(GOOD, player=7),
        altered(GOOD, operation=9),
        altered(GOOD, score=b"\x81\x01"),
        altered(GOOD, score=(b"\x84\x01", b"")),
        altered(GOOD, operation=commands.Operation.SET, score=b"\x81\x01\x81\x01"),
        altered(GOOD, time=-1),
        altered(GOOD, source=("import",)),
        commands.Remove("", b"ann", True, False),
        commands.Seal("1c1", "soon"),
    ],
    ids=lambda bad: str(bad)[:120],
)
def test_a_command_that_cannot_be_used_is_refused_alone(service, bad):
    applied = apply(service, append(service, increment("ann", 1), bad, increment("ann", 2)))
    outcomes = [reply[0] for reply in commands.unpack(applied.replies)]
    assert outcomes == [Outcome.CHANGED, Outcome.UNUSABLE, Outcome.CHANGED]
    service.persist()
    service.rebuild()
    assert scores(service) == [("ann", 3)]


@pytest.mark.parametrize(
    "reset", [{"every": "week"}, {"every": "day", "timezone": "Asia/Tokyo"}, {"cron": "0 6 * * MON"}]
)
def test_an_update_from_1970_is_refused_as_sealed(service, reset):
    service.call("PUT", "/v1/boards/weekly", {"reset": reset})
    update = {"player": "bob", "score": 1, "id": "m1", "at": "1970-01-01T00:00:00Z"}
    assert service.call("POST", "/v1/boards/weekly/scores", update).json["code"] == "period_sealed"
    assert add(service, "ann").status == 200


def test_a_command_that_always_fails_halts_the_shard_and_its_skip_spares_the_neighbours(service):
    scripts = service.core.router.shard(0, 1).scripts
    opening = b"function updates.apply(c)"
    name, source = scripts.apply.library
    faulty = source.replace(opening, opening + b' assert(c.player ~= "bob")').replace(
        name.encode(), b"faulty"
    )
    scripts.apply = Script(b"faulty_apply", Library("faulty", faulty))
    position, _ = append(service, increment("ann", 1), GOOD, increment("cat", 4), GOOD)
    append(service, increment("ann", 1))
    for command in (2, 4):
        follow(service)
        status = shard_status(service)
        assert status["state"] == "halted"
        assert f"command {command} of the batch at {position}" in status["detail"]
        assert f"plates skip 0 {position}" in status["detail"]
        assert add(service, "ann", 1).json["code"] == "halted"
        assert service.call("POST", "/v1/shards/0/skip", {"position": position + 1}).status == 409
        assert service.call("POST", "/v1/shards/0/skip", {"position": position}).status == 200
    follow(service)
    assert scores(service) == [("cat", 4), ("ann", 2)]
    service.rebuild()
    assert (scores(service), shard_status(service)["state"]) == ([("cat", 4), ("ann", 2)], "ready")


def most_commands_in_a_script(redis, work):
    """Counted by Redis's MONITOR, which lists a script's commands after the call that ran them."""
    with redis.client.monitor() as monitor:
        work()
        redis.client.echo("done")
        counts = [0]
        while (seen := monitor.connection.read_response()).rfind(b'"ECHO" "done"') < 0:
            counts += [counts.pop() + 1] if b"lua]" in seen[:40] else [0]
        return max(counts)


@pytest.mark.parametrize("segments_each", [1, 20])
def test_removals_among_many_segments_make_no_longer_a_script_than_updates_do(redis, tmp_path, segments_each):
    with Harness(redis.url, tmp_path, sizes=Sizes(), attending=()) as service:
        service.call("PUT", "/v1/boards/arena", {})
        updates = [
            {"board": "arena", "player": n % 500, "score": n, "segment": f"s{(n + n // 500) % 500}"}
            for n in range(500 * segments_each)
        ]
        for start in range(0, len(updates), 1000):
            service.call("POST", "/v1/scores", {"updates": updates[start : start + 1000]})

        async def remove():
            requests = (service.request("DELETE", f"/v1/boards/arena/players/{n}") for n in range(250))
            assert {answer.status for answer in await asyncio.gather(*requests)} == {200}

        # A full batch of moves takes about 2,000 commands.
        assert most_commands_in_a_script(redis, lambda: service.run(remove())) < 10_000
        assert service.call("GET", "/v1/boards/arena").json["total"] == 250
        assert service.call("GET", "/v1/boards/arena/players/7?segment=s7").status == 404


def test_a_period_s_segments_are_capped(redis, tmp_path):
    with Harness(redis.url, tmp_path, sizes=Sizes(segments=3), attending=()) as service:
        service.call("PUT", "/v1/boards/arena", {})
        assert [add(service, n, segment=str(n)).status for n in (1, 2, 3, 4)] == [200, 200, 200, 409]
        assert (add(service, 4, segment="3").status, len(scores(service))) == (200, 4)
