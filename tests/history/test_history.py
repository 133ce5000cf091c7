"""What the history keeps, for how long, and what it tells of old ids."""

import os

import pytest

from record.store.history import reading
from tests.harness import Harness
from tests.history.steps import ARENA, create, history, ok, post, top, undo_one

OTHER = "/v1/boards/other"


def test_the_history_shows_how_a_score_came_about(service):
    create(service, decimals=1)
    post(service, "ann", 7.5, id=17, segment="de", metadata={"lap": 1})
    post(service, "ann", 2, at="2030-01-07T11:00:00Z")
    post(service, "ann", 7.5, id=17)
    post(service, "bob", 1)
    ok(service.call("DELETE", f"{ARENA}/players/ann"))
    answer = ok(service.call("GET", f"{ARENA}/players/ann/history?scores=string"))
    common = {"key": "admin", "undone": False, "period": "all", "id": None}
    assert answer["updates"][1:] == [
        common
        | {"received_at": "2030-01-07T12:00:02Z", "at": "2030-01-07T11:00:00Z"}
        | {"operator": "best", "value": "2.0", "score": "7.5"},
        common
        | {"received_at": "2030-01-07T12:00:01Z", "at": "2030-01-07T12:00:01Z", "id": "17"}
        | {"operator": "best", "value": "7.5", "score": "7.5", "segments": ["de"], "metadata": {"lap": 1}},
    ]
    assert [answer["updates"][0][field] for field in ("operator", "value", "score")] == ["remove", None, None]
    assert (answer["since"], answer["before"]) == (None, None)


@pytest.mark.parametrize("database", ["sqlite", "postgres", "mariadb", "mysql"])
def test_pages_hold_each_update_once_however_it_is_packed(
    request, redis, tmp_path, tiny_chunks, monkeypatch, database
):
    monkeypatch.setattr(reading, "_EVENTS_A_STRETCH", 7)
    url = None if database == "sqlite" else request.getfixturevalue(database).new_database()
    with Harness(redis.url, tmp_path, database_url=url) as service:
        create(service, operator="increment")
        for start in range(0, 45, 5):
            updates = [{"board": "arena", "player": f"p{n % 3}", "score": n} for n in range(start, start + 5)]
            ok(service.call("POST", "/v1/scores", {"updates": updates}))
            service.persist()
            if start < 40:
                service.tidy_histories()

        def paged(path, cursor):
            pages = [ok(service.call("GET", path))]
            while pages[-1][cursor]:
                pages.append(ok(service.call("GET", f"{path}&{cursor}={pages[-1][cursor]}")))
            assert len(pages) > 2
            return [update["value"] for page in pages for update in page["updates"]]

        assert paged(f"{ARENA}/players/p1/history?limit=4", "before") == list(range(43, 0, -3))
        assert paged(f"{ARENA}/history?scores=number", "after") == list(range(45))
        ok(undo_one(service, "p0", 3))
        ok(service.call("DELETE", "/v1/players/p1"))
        assert top(service) == [("p2", 345), ("p0", 312)]
        assert paged(f"{ARENA}/history?scores=number", "after") == [n for n in range(45) if n % 3 != 1]
        service.clock.advance(days=31)
        service.tidy_histories()
        assert ok(service.call("GET", "/v1/status"))["history"]["bytes"] == 0


def test_updates_go_by_age_and_an_undo_says_how_far_it_can_reach(service):
    create(service, operator="increment")
    post(service, "ann", 1)
    service.clock.advance(days=20)
    post(service, "ann", 20)
    post(service, "ann", 300)
    service.persist()
    service.clock.advance(days=11)
    service.tidy_histories()
    answer = ok(service.call("GET", f"{ARENA}/players/ann/history"))
    assert [update["value"] for update in answer["updates"]] == [300, 20]
    refused = service.call("POST", f"{ARENA}/undo", {"player": "ann"}).json
    assert refused["code"] == "beyond_history"
    assert f"reaches back to {answer['since']};" in refused["detail"]
    assert ok(service.call("GET", "/v1/status"))["history"]["whole_since"] == answer["since"]
    ok(service.call("POST", f"{ARENA}/undo", {"player": "ann", "from": answer["since"]}))
    assert top(service) == [("ann", 1)]


def test_an_undo_does_not_bring_back_what_an_earlier_one_took_and_the_history_has_lost(service):
    create(service, operator="increment")
    post(service, "ann", 900)
    service.persist()
    service.clock.advance(days=20)
    post(service, "ann", 20)
    post(service, "ann", 3)
    ok(undo_one(service, "ann", 900))
    service.clock.advance(days=11)
    service.tidy_histories()
    ok(undo_one(service, "ann", 20))
    assert top(service) == [("ann", 3)]


def test_the_largest_board_loses_its_oldest_first(redis, tmp_path):
    with Harness(redis.url, tmp_path, history_megabytes=1) as service:
        create(service, OTHER)
        post(service, "ann", 1, OTHER)
        create(service)
        for score in range(12):
            updates = [
                {"board": "arena", "player": n, "score": score, "id": os.urandom(128).hex()}
                for n in range(500)
            ]
            ok(service.call("POST", "/v1/scores", {"updates": updates}))
            service.persist()
        service.tidy_histories()
        assert 700_000 < ok(service.call("GET", "/v1/status"))["history"]["bytes"] <= 1_000_000
        kept = [update["value"] for update in history(service, 7)]
        assert kept == list(range(11, 11 - len(kept), -1))
        assert 3 < len(kept) < 12
        assert len(history(service, "ann", OTHER)) == 1


def test_no_undo_reaches_across_a_time_without_history(service):
    create(service, operator="increment")
    post(service, "ann", 1)
    create(service, history=False)
    post(service, "ann", 20)
    assert service.call("POST", f"{ARENA}/undo", {"player": "ann"}).json["code"] == "beyond_history"
    create(service, history=True)
    post(service, "ann", 300)
    assert undo_one(service, "ann", 1).json["code"] == "beyond_history"
    ok(undo_one(service, "ann", 300))
    service.tidy_histories()
    assert (top(service), [it["value"] for it in history(service, "ann")]) == ([("ann", 21)], [300])


def backfill(service, ids):
    updates = [
        {"board": "arena", "player": "ann", "score": 1, "id": it, "at": "2030-01-01T00:00:00Z"} for it in ids
    ]
    results = ok(service.call("POST", "/v1/scores", {"updates": updates}))["results"]
    return [
        it["error"]["code"] if "error" in it else "duplicate" if it.get("duplicate") else "new"
        for it in results
    ]


def test_a_backfill_that_is_run_again_after_the_id_window_counts_once(service):
    create(service, operator="increment")
    post(service, "ann", 1, id="live")
    assert backfill(service, ["a", "b"]) == ["new", "new"]
    service.clock.advance(hours=3)
    assert backfill(service, ["b", "c", "a", "c", "live"]) == [
        "duplicate",
        "new",
        "duplicate",
        "duplicate",
        "duplicate",
    ]
    assert ok(post(service, "ann", 1, id="a", at="2030-01-01T00:00:00Z"))["duplicate"]
    assert top(service) == [("ann", 4)]


def test_a_backfill_without_times_is_looked_for_in_all_of_its_period(service):
    def send(board):
        body = {"updates": [{"board": board, "player": "ann", "score": 1, "id": "a"}], "backfill": True}
        (result,) = ok(service.call("POST", "/v1/scores", body))["results"]
        return result["error"]["code"] if "error" in result else result.get("duplicate", False)

    create(service, operator="increment")
    ok(service.call("PUT", "/v1/boards/daily", {"operator": "increment", "reset": {"every": "day"}}))
    assert (send("arena"), send("daily")) == (False, False)
    service.clock.advance(hours=3)
    assert (send("arena"), send("daily")) == (True, True)
    service.clock.advance(days=32)
    service.tidy_histories()
    assert (send("arena"), send("daily")) == ("too_old", False)


@pytest.mark.parametrize("cause", ["trimmed", "never kept"])
def test_an_old_increment_is_refused_only_where_the_history_cannot_tell(service, cause):
    create(service, operator="increment", history=cause == "trimmed")
    assert backfill(service, ["a"]) == ["new"]
    service.persist()
    assert backfill(service, ["a"]) == ["duplicate"]
    service.clock.advance(days=31)
    service.tidy_histories()
    assert backfill(service, ["a", "b"]) == ["too_old", "too_old"]
    assert ok(post(service, "ann", 1, id="c", at="2030-01-20T00:00:00Z"))["score"] == 2
    assert ok(post(service, "ann", 9, id="d", at="2030-01-01T00:00:00Z", operator="best"))["score"] == 9
