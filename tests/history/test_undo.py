"""Undo and corrections, by example."""

import pytest

from engine.jobs.undoing import Undoing
from record.store import facts
from router.scripts import Sizes
from tests.harness import Harness
from tests.history.steps import ARENA, create, history, ok, post, top, undo_one

DAILY = {"every": "day"}


def test_undoing_a_cheat_leaves_the_honest_best_at_its_first_time(service):
    create(service)
    first = ok(post(service, "ann", 700, metadata={"lap": 1}))
    post(service, "ann", 999_999, metadata={"lap": 2})
    post(service, "ann", 105)
    assert ok(undo_one(service, "ann", 999_999)) == {"updates": 1, "players": 1, "done": True}
    now = ok(service.call("GET", f"{ARENA}/players/ann"))
    assert (now["score"], now["reached_at"], now["metadata"]) == (700, first["reached_at"], {"lap": 1})
    assert [(it["value"], it["undone"]) for it in history(service, "ann")] == [
        (105, False),
        (999_999, True),
        (700, False),
    ]


def test_a_dry_run_counts_and_changes_nothing(service):
    create(service, operator="increment")
    game = ok(service.call("POST", "/v1/keys", {"name": "build 7", "scope": "write"}))["key"]
    post(service, "ann", 1)
    for player in ("ann", "ann", "bob"):
        ok(service.call("POST", f"{ARENA}/scores", {"player": player, "score": 10}, key=game))
    asked = ok(service.call("POST", f"{ARENA}/undo?dry_run=true", {"key": "build 7"}))
    assert (asked, top(service)) == ({"updates": 3, "players": 2, "done": False}, [("ann", 21), ("bob", 10)])
    ok(service.call("POST", f"{ARENA}/undo", {"key": "build 7"}))
    assert top(service) == [("ann", 1)]
    assert ok(service.call("POST", f"{ARENA}/undo", {"key": "build 7"}))["updates"] == 0


@pytest.mark.parametrize(
    ("body", "field"),
    [({}, "body"), ({"from": "2030-01-02T00:00:00Z", "to": "2030-01-01T00:00:00Z"}, "to"), ({"who": 1}, "")],
)
def test_an_undo_that_makes_no_sense_is_refused(service, body, field):
    create(service)
    answer = service.call("POST", f"{ARENA}/undo", body)
    assert answer.status == 400
    assert answer.json["detail"].startswith(field)


@pytest.mark.parametrize("rebuilt", [False, True])
def test_attempts_and_ids_are_released_and_refused_updates_stay_refused(service, rebuilt):
    create(service, operator="increment", max_attempts=2)
    post(service, "ann", 1, id="a")
    post(service, "ann", 20, id="b")
    assert post(service, "ann", 300, id="c").json["code"] == "no_attempts_left"
    ok(undo_one(service, "ann", 20))
    if rebuilt:
        service.rebuild()
    assert top(service) == [("ann", 1)]
    assert ok(post(service, "ann", 1, id="a"))["duplicate"]
    again = ok(post(service, "ann", 20, id="b"))
    assert (again["score"], again["attempts_left"]) == (21, 0)
    service.persist()
    service.rebuild()
    assert ok(post(service, "ann", 20, id="b"))["duplicate"]


def test_an_undo_reaches_a_sealed_period_but_not_an_archive(service):
    create(service, operator="increment", reset=DAILY, keep=1)
    for _ in range(2):
        post(service, "ann", 5)
        post(service, "bob", 7)
        service.clock.advance(days=1)
    service.clock.advance(hours=1)
    service.seal()
    service.archive()
    refused = service.call("POST", f"{ARENA}/undo", {"player": "bob"}).json
    assert refused["code"] == "period_archived"
    assert "reach back to 2030-01-07T12:00:02.000001Z" in refused["detail"]
    assert top(service, query="period=2030-01-08") == [("bob", 7), ("ann", 5)]
    ok(service.call("POST", f"{ARENA}/undo", {"player": "bob", "from": "2030-01-07T12:00:02.000001Z"}))
    assert top(service, query="period=2030-01-08") == [("ann", 5)]
    assert top(service, query="period=2030-01-07") == [("bob", 7), ("ann", 5)]


def test_a_period_is_not_archived_while_an_undo_waits(service, monkeypatch):
    create(service, reset=DAILY, keep=0)
    post(service, "ann", 5)
    post(service, "ann", 900)
    service.attending = ("persister",)
    monkeypatch.setattr(service.engine, "finished", lambda job: service.core.finished(job, 0))
    assert undo_one(service, "ann", 900).status == 202
    service.clock.advance(days=2)
    service.seal()
    service.archive()
    service.attending = ("jobs", "persister")
    service.run(service.core.finished(service.run(service.core.database.read(last_job))))
    service.archive()
    assert ok(service.call("GET", f"{ARENA}/periods"))["periods"][-1]["archived"]
    assert top(service, query="period=2030-01-07") == [("ann", 5)]


def last_job(sql):
    return sql.exec_driver_sql("SELECT max(id) FROM jobs").scalar()


def test_a_banned_player_stays_hidden_through_an_undo(service):
    create(service)
    post(service, "ann", 5)
    post(service, "ann", 900)
    ok(service.call("PUT", "/v1/bans/ann"))
    ok(undo_one(service, "ann", 900))
    assert top(service) == []
    ok(service.call("DELETE", "/v1/bans/ann"))
    assert top(service) == [("ann", 5)]


def test_more_racing_updates_than_a_step_keeps_are_not_lost(redis, tmp_path, monkeypatch):
    log, races = Undoing._log, [5, 2]
    with Harness(redis.url, tmp_path, sizes=Sizes(raced_steps=3)) as service:

        async def raced(self, *arguments):
            for _ in range(races.pop(0)):
                ok(await service.request("POST", f"{ARENA}/scores", {"player": "ann", "score": 1}))
            return await log(self, *arguments)

        monkeypatch.setattr(Undoing, "_log", raced)
        create(service, operator="increment")
        post(service, "ann", 900)
        ok(undo_one(service, "ann", 900))
        service.persist()
        assert (top(service), races) == ([("ann", 7)], [])
        assert service.run(service.core.database.read(facts.of_board, "1c1", 1)) == []


def test_an_erasure_during_an_undo_is_not_taken_back(service, monkeypatch):
    log, erasures = Undoing._log, ["ann"]

    async def raced(self, *arguments):
        while erasures:
            await service.engine.begin_erasure(erasures.pop())
            ok(await service.request("POST", f"{ARENA}/scores", {"player": "ann", "score": 1}))
        return await log(self, *arguments)

    monkeypatch.setattr(Undoing, "_log", raced)
    create(service, operator="increment")
    post(service, "ann", 50)
    post(service, "ann", 900)
    ok(undo_one(service, "ann", 900))
    assert top(service) == [("ann", 1)]


@pytest.mark.parametrize("sealed", [False, True])
def test_a_correction_takes_a_better_score_from_every_segment(service, sealed):
    create(service, reset=DAILY)
    post(service, "ann", 999_999, segment="de")
    post(service, "ann", 300, segment="fr")
    post(service, "bob", 800, segment="de")
    if sealed:
        service.clock.advance(days=1)
        service.seal()
    day = "period=2030-01-07"
    corrected = ok(service.call("PUT", f"{ARENA}/players/ann?{day}", {"score": 700}))
    assert corrected == {"board": "arena", "period": "2030-01-07", "player": "ann", "score": 700}
    service.rebuild()
    assert top(service, query=day) == top(service, query=f"{day}&segment=de") == [("bob", 800), ("ann", 700)]
    assert top(service, query=f"{day}&segment=fr") == [("ann", 300)]
    assert (history(service, "ann")[0]["operator"], history(service, "ann")[0]["key"]) == ("correct", "admin")
    assert service.call("PUT", f"{ARENA}/players/cy?{day}", {"score": 1}).json["code"] == "player_unranked"


@pytest.mark.parametrize(
    ("definition", "allowed", "refused", "limit"),
    [
        ({"max_score": 100}, 100, 101, "above max_score"),
        ({"order": "asc", "min_score": 60}, 60, 0, "below min_score"),
        ({"operator": "increment", "max_score": 100, "max_total": 500}, 500, 501, "above max_total"),
        ({"operator": "increment", "min_score": 1, "min_total": 0}, 0, -1, "below min_total"),
    ],
)
def test_a_correction_stays_within_what_updates_can_reach(service, definition, allowed, refused, limit):
    create(service, **definition)
    post(service, "ann", 80)
    ok(service.call("PUT", f"{ARENA}/players/ann", {"score": allowed}))
    answer = service.call("PUT", f"{ARENA}/players/ann", {"score": refused}).json
    assert answer["code"] == "score_out_of_bounds"
    assert answer["detail"].startswith(f"score: {refused} is {limit}, which is {allowed} ")
    assert top(service) == [("ann", allowed)]


@pytest.mark.parametrize("time", ["yesterday", "2030-01-07", "2030-01-07T10:00:00"])
def test_a_time_that_cannot_be_read_is_answered_with_an_example(service, time):
    create(service)
    answer = service.call("POST", f"{ARENA}/undo", {"from": time}).json
    assert answer["detail"] == "from: expected a time with its offset, such as 2030-01-31T18:00:00Z"


def test_a_correction_covers_future_windows_and_is_refused_in_an_archive(service):
    create(service, reset=DAILY | {"window": 3}, keep=0)
    post(service, "ann", 999_999)
    ok(service.call("PUT", f"{ARENA}/players/ann", {"score": 700}))
    service.clock.advance(days=2)
    service.seal()
    service.archive()
    assert top(service) == [("ann", 700)]
    assert (
        service.call("PUT", f"{ARENA}/players/ann?period=2030-01-07", {"score": 1}).json["code"]
        == "period_archived"
    )
