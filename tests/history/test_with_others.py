"""Where the history meets leagues and the trash."""

import pytest

from tests.history.steps import ARENA, create, history, ok, post, top, undo_one

LEAGUE = {
    "operator": "increment",
    "reset": {"every": "day"},
    "groups": {"size": 2, "divisions": ["bronze", "silver"], "promote": 1},
}


def groups(service, period="current"):
    found = ok(service.call("GET", f"{ARENA}/groups?period={period}"))["groups"]
    return [(it["division"], [(entry["player"], entry["score"]) for entry in it["entries"]]) for it in found]


def play_a_day(service):
    create(service, **LEAGUE)
    for player, score in (("ann", 5), ("bob", 9), ("cy", 900), ("di", 7), ("cy", 3)):
        ok(post(service, player, score))


def next_day(service):
    """Each player's division."""
    service.clock.advance(days=1)
    service.seal()
    return divisions(service)


def divisions(service):
    for player in ("ann", "bob", "cy", "di"):
        ok(post(service, player, 1))
    return {player: division for division, entries in groups(service) for player, _ in entries}


def drop_and_restore(service):
    ok(service.call("DELETE", ARENA))
    ok(service.call("POST", f"{ARENA}/restore"))


def history_rows(service):
    with service.core.database.reading() as sql:
        tables = ("histories", "history_chunks")
        return [sql.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() for table in tables]


def test_in_a_league_an_undo_and_a_correction_keep_the_group(service):
    play_a_day(service)
    ok(undo_one(service, "cy", 900))
    ok(service.call("PUT", f"{ARENA}/players/ann", {"score": 300}))
    service.rebuild()
    assert groups(service) == [("bronze", [("ann", 300), ("bob", 9)]), ("bronze", [("di", 7), ("cy", 3)])]
    assert [(it["value"], it["score"]) for it in history(service, "cy")] == [(3, 903), (900, 900)]
    assert [(it["value"], it["score"]) for it in history(service, "ann")] == [(300, 300), (5, 5)]
    assert next_day(service) == {"ann": "silver", "di": "silver", "bob": "bronze", "cy": "bronze"}


def test_in_a_league_an_undo_of_all_of_a_players_updates_frees_no_seat(service):
    play_a_day(service)
    ok(undo_one(service, "ann", 5))
    post(service, "ed", 1)
    assert [entries for _, entries in groups(service)] == [
        [("bob", 9)],
        [("cy", 903), ("di", 7)],
        [("ed", 1)],
    ]


def test_mending_a_finished_period_leaves_the_divisions_as_they_were_decided(service):
    play_a_day(service)
    service.clock.advance(days=1)
    service.seal()
    ok(undo_one(service, "cy", 900))
    ok(service.call("PUT", f"{ARENA}/players/ann?period=previous", {"score": 300}))
    assert groups(service, "previous") == [
        ("bronze", [("ann", 300), ("bob", 9)]),
        ("bronze", [("di", 7), ("cy", 3)]),
    ]
    assert divisions(service) == {"bob": "silver", "cy": "silver", "ann": "bronze", "di": "bronze"}


@pytest.mark.parametrize("days", [0, 1, 2])
def test_a_league_comes_back_from_the_trash_with_its_seats_and_divisions(service, days):
    play_a_day(service)
    post(service, "ed", 1)
    for _ in range(days):
        service.clock.advance(days=1)
        service.seal()
    before = groups(service, "2030-01-07")
    drop_and_restore(service)
    assert groups(service, "2030-01-07") == before
    if not days:
        post(service, "flo", 2)
        assert groups(service)[-1] == ("bronze", [("flo", 2), ("ed", 1)])
    assert next_day(service) == {"bob": "silver", "cy": "silver", "ann": "bronze", "di": "bronze"}
    assert ok(service.call("POST", f"{ARENA}/verify"))["ok"]


def test_an_undo_reaches_across_a_restore(service):
    create(service, operator="increment")
    create(service, "/v1/boards/guilds", teams_of="arena")
    post(service, "ann", 1, segment="de", team="owls")
    post(service, "ann", 900, segment="de", team="owls")
    ok(service.call("DELETE", "/v1/boards/guilds"))
    drop_and_restore(service)
    ok(service.call("POST", "/v1/boards/guilds/restore"))
    post(service, "ann", 20, segment="de", team="owls")
    ok(undo_one(service, "ann", 900))
    assert top(service) == top(service, query="segment=de") == [("ann", 21)]
    assert top(service, "/v1/boards/guilds") == [("owls", 21)]
    assert [(it["value"], it["segments"]) for it in history(service, "ann")] == [
        (value, ["de"]) for value in (20, 900, 1)
    ]


def test_an_erasure_reaches_the_history_of_a_board_in_the_trash(service):
    create(service)
    post(service, "ann", 1)
    post(service, "bob", 2)
    ok(service.call("DELETE", ARENA))
    ok(service.call("DELETE", "/v1/players/ann"))
    ok(service.call("POST", f"{ARENA}/restore"))
    assert [it["player"] for it in ok(service.call("GET", f"{ARENA}/history"))["updates"]] == ["bob"]


@pytest.mark.parametrize("way", ["forever", "purged", "expired"])
def test_the_history_goes_with_its_board(service, way):
    create(service)
    post(service, "ann", 1)
    ok(service.call("DELETE", f"{ARENA}?forever={str(way == 'forever').lower()}"))
    if way != "forever":
        assert history_rows(service) == [1, 1]
    if way == "purged":
        ok(service.call("DELETE", "/v1/trash/arena"))
    service.clock.advance(days=8 if way == "expired" else 0)
    service.run(service._jobs())
    assert history_rows(service) == [0, 0]


def test_a_board_keeps_its_name_and_its_history_while_an_undo_waits(service, monkeypatch):
    create(service)
    post(service, "ann", 5)
    post(service, "ann", 900)
    service.attending = ("persister",)
    monkeypatch.setattr(service.engine, "finished", lambda job, *_: service.core.finished(job, 0))
    assert undo_one(service, "ann", 900).status == 202
    changes = (
        ("DELETE", ARENA),
        ("PUT", ARENA, {"history": False}),
        ("POST", "/v1/boards", {"boards": {"arena": {"history": False}}}),
    )
    assert [service.call(*change).json["code"] for change in changes] == ["under_repair"] * 3
    create(service, keep=3)
    service.run(service._jobs())
    assert top(service) == [("ann", 5)]
    ok(service.call("DELETE", ARENA))
