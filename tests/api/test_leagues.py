from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.support import ending_in, from_now, ok, refused, rows, unique

RULES = {"size": 30, "divisions": ["bronze", "silver"], "promote": 7, "relegate": 5}


def test_61_concurrent_newcomers_make_groups_of_30_30_and_1(make):
    board = make(groups=RULES)
    with ThreadPoolExecutor(61) as pool:
        answers = list(pool.map(lambda number: board.post(f"new-{number}", number), range(61)))
    assert Counter(answer["group"] for answer in answers) == {1: 30, 2: 30, 3: 1}
    listed = [(g["division"], g["group"], len(g["entries"])) for g in board.get("/groups")["groups"]]
    assert listed == [("bronze", 1, 30), ("bronze", 2, 30), ("bronze", 3, 1)]
    assert board.get()["total"] == 61


@pytest.mark.parametrize(
    ("definition", "field"),
    [
        ({"groups": RULES | {"relegate": 24}}, "groups: promote and relegate"),
        ({"groups": {"size": 201}}, "groups.size"),
        ({"groups": {"size": 0}}, "groups.size"),
        ({"groups": {}}, "size"),
        ({"groups": {"size": 5, "promote": 1}}, "groups.divisions"),
        ({"groups": {"size": 5, "divisions": ["a", "a"]}}, "groups.divisions"),
        ({"ranks": "dense"}, "ranks:"),
        ({"shards": 2}, "lives on one shard"),
        ({"grace_seconds": 1}, "grace_seconds:"),
        ({"reset": {"every": "day", "window": 7}}, "reset.window:"),
    ],
)
def test_a_league_that_makes_no_sense_is_refused(plates, definition, field):
    answer = plates.call("PUT", f"/v1/boards/{unique('league')}", {"groups": RULES} | definition)
    refused(answer, 400, "invalid", field)


def test_what_a_league_cannot_do_is_refused_with_the_fix(plates, make):
    board, plain = make(groups=RULES, operator="increment"), make()
    board.post("lea", 1)
    for path in ("/top", "/range", "/stats", "/live"):
        refused(board.call("GET", path), 400, "invalid", "such as group=1")
    refused(board.call("GET", "/rank", score=1), 400, "invalid", "such as group=1")
    refused(board.call("GET", "/top", group=20_000_001), 400, "invalid", "no such division")
    refused(board.call("GET", "/groups", division="gold"), 400, "invalid", "bronze, silver")
    refused(board.call("GET", "/players/nobody/group"), 404, "player_unranked")
    refused(board.call("GET", "/players/lea", group=2), 404, "player_unranked")
    refused(board.call("DELETE", "/players/lea", group=2), 400, "invalid", "group:")
    refused(board.call("GET", "/top", group=1, segment="eu"), 400, "invalid", "segment:")
    refused(board.try_post("lea", 1, segment="eu"), 400, "invalid", "segment:")
    refused(board.call("PUT", "/bands", {"pins": [5]}), 400, "invalid", "pins:")
    refused(plates.call("PUT", f"{board.path}-teams", {"teams_of": board.name}), 400, "invalid", "has groups")
    refused(
        plates.call("POST", "/v1/reshard", {"shards": 2, "board": board.name}), 400, "invalid", "one shard"
    )
    for change in ({"groups": {"size": 31}}, {"groups": None}, {"ranks": "competition"}):
        refused(board.put(**change), 409, "definition_fixed")
    for path, query in (("/top", {"group": 1}), ("/groups", {}), ("/players/lea/group", {})):
        refused(plain.call("GET", path, **query), 400, "invalid", "has no groups")
    assert ok(board.put(groups=RULES, keep=2))["grace_seconds"] == 0


def test_an_at_in_another_period_is_refused(make):
    board = make(groups=RULES, reset=ending_in(200))
    refused(board.try_post("lea", 1, at=from_now(seconds=250)), 409, "not_started", "at:")
    refused(board.try_post("lea", 1, at=from_now(days=-1)), 409, "period_sealed")
    refused(board.try_post("lea", 1, at=from_now(days=-1), id="late"), 409, "period_sealed")
    assert board.post("lea", 1, at=from_now(seconds=-5))["group"] == 1


def test_a_removal_frees_no_seat_and_a_ban_keeps_one(plates, make):
    board, cheat = make(groups={"size": 2}), unique("cheat")
    board.fill({"left": 1, cheat: 2})
    ok(board.call("DELETE", "/players/left"))
    ok(plates.call("PUT", f"/v1/bans/{cheat}"))
    assert [board.post(player, 1)["group"] for player in ("new", "left")] == [2, 2]
    ok(plates.call("DELETE", f"/v1/bans/{cheat}"))
    assert board.post(cheat, 3)["group"] == 1
    (held,) = ok(plates.call("GET", f"/v1/players/{cheat}/entries"))["entries"]
    assert (held["score"], held["group"]) == (3, 1)


def test_a_live_feed_follows_one_group(make):
    board = make(groups={"size": 2}).fill({"a": 1, "b": 2, "c": 3})
    with board.live("?group=2") as events:
        assert rows(next(events)[1]["entries"]) == [(1, "c", 3)]
        board.post("d", 4)
        assert rows(next(events)[1]["entries"]) == [(1, "d", 4), (2, "c", 3)]
