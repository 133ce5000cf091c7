import hmac
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed import wait_until
from tests.api.support import Board, new_key, ok, refused, unique

DEFAULTS = {
    "order": "desc",
    "operator": "best",
    "ranks": "ordinal",
    "decimals": 0,
    "columns": None,
    "min_score": None,
    "max_score": None,
    "reset": None,
    "grace_seconds": 300,
    "keep": 4,
    "tiers": [],
    "private": False,
    "public_metadata": False,
    "shards": 1,
    "total": 0,
    "period": "all",
    "period_starts_at": None,
    "period_ends_at": None,
}


def test_an_empty_definition_gives_the_defaults(board, keys):
    shown = board.get(key=keys["read"])
    assert {name: shown[name] for name in DEFAULTS} == DEFAULTS


def test_omitted_fields_keep_their_values_and_null_clears_one(make):
    board = make(order="asc", decimals=2, min_score=1.5, reset={"every": "week"}).fill({"ann": 2})
    changed = ok(board.put(operator="set"))
    assert [changed[f] for f in ("order", "operator", "min_score", "total")] == ["asc", "set", 1.5, 1]
    assert ok(board.put(min_score=None))["min_score"] is None
    assert board.post("bob", 1)["rank"] == 1


def test_the_same_definition_can_be_sent_again(make):
    definition = {
        "columns": [{"name": "points"}, {"name": "time", "order": "asc", "decimals": 3}],
        "reset": {"days": 21, "starts_at": "2026-01-05T00:00:00-05:00", "timezone": "America/New_York"},
        "tiers": [{"name": "gold", "top_percent": 0.5}, {"name": "all", "top_percent": 100}],
    }
    board = make(**definition)
    assert ok(board.put(**definition)) == board.created


@pytest.mark.parametrize(
    "change",
    [
        {"order": "asc"},
        {"decimals": 1},
        {"columns": [{"name": "a"}]},
        {"reset": {"every": "day"}},
        {"shards": 2},
        {"ranks": "dense"},
    ],
)
def test_a_fixed_field_cannot_change_and_nothing_else_does(board, change):
    refused(board.put(keep=9, **change), 409, "definition_fixed", *change)
    assert board.get()["keep"] == 4


def test_ordinal_ranks_can_become_competition_ranks(board):
    ok(board.fill({"a": 5, "b": 5}).put(ranks="competition"))
    assert board.top() == [(1, "a", 5), (1, "b", 5)]


@pytest.mark.parametrize(
    ("definition", "field"),
    [
        ({"sort": "asc"}, "sort"),
        ({"order": "up"}, "order"),
        ({"decimals": 10}, "decimals"),
        ({"columns": [{"name": str(n)} for n in range(6)]}, "columns"),
        ({"columns": [{"name": "a"}, {"name": "a"}]}, "columns"),
        ({"min_score": 2, "max_score": 1}, "min_score"),
        ({"min_score": 0.5}, "min_score"),
        ({"reset": {}}, "reset"),
        ({"reset": {"every": "day", "timezone": "Mars/Olympus"}}, "timezone"),
        ({"reset": {"every": "day", "timezone": "America"}}, "timezone"),
        ({"reset": {"every": "day", "timezone": "a\0"}}, "timezone"),
        ({"reset": {"cron": "0 0 31 2 *"}}, "cron"),
        ({"reset": {"cron": ""}}, "cron"),
        ({"reset": {"cron": "² * * * *"}}, "cron"),
        ({"reset": {"days": 1, "starts_at": "0001-01-01T00:00:00+14:00"}}, "starts_at"),
        ({"reset": {"days": 1, "starts_at": "9999-12-31T23:59:59-12:00"}}, "starts_at"),
        ({"tiers": [{"name": "x", "score": 1, "top_rank": 1}]}, "tiers[0]"),
        ({"webhook": {"url": "ftp://127.0.0.1/", "secret": "s"}}, "webhook.url"),
        ({"shards": 2}, "shards"),
    ],
)
def test_a_bad_definition_names_the_field_and_creates_nothing(plates, definition, field):
    board = Board(plates, unique("bad"))
    refused(board.put(**definition), 400, "invalid", field)
    refused(board.call("GET"), 404, "board_not_found")


@pytest.mark.parametrize("name", ["x" * 65, ".hidden", "a%2Fb", "%C3%A9", "a%00", "a%0A"])
def test_a_bad_name_is_refused(plates, name):
    refused(Board(plates, name).put(), 400, "invalid", "board")


def test_boards_are_listed_in_pages_and_case_matters(plates):
    stem = unique("listed")
    for suffix in "baA":
        ok(Board(plates, stem + suffix).put(), 201)
    first = ok(plates.call("GET", f"/v1/boards?limit=2&after={stem}"))
    second = ok(plates.call("GET", f"/v1/boards?limit=1&after={first['next']}"))
    assert [b["board"].removeprefix(stem) for b in first["boards"] + second["boards"]] == ["A", "a", "b"]


def test_a_dropped_name_starts_afresh(board):
    board.post("ann", 9, id="match")
    ok(board.call("DELETE"))
    refused(board.try_post("ann", 1), 404, "board_not_found")
    refused(board.call("DELETE"), 404, "board_not_found")
    ok(board.put(order="asc"), 201)
    assert board.top() == []
    assert board.post("ann", 3, id="match")["changed"]


def test_only_admins_see_the_webhook(plates, make, keys):
    webhook = {"url": f"{plates.url}/healthz", "secret": "hush"}
    board = make(webhook=webhook)
    assert board.get(key=plates.admin_key)["webhook"] == {"url": webhook["url"]}
    assert ["webhook" in board.get(key=key) for key in (None, *keys.values())] == [False] * 3


def test_a_boards_answer_holds_no_secret_and_can_be_sent_back(plates, make, hook):
    source = make(operator="increment", reset={"every": "day"}, webhook=hook.definition, max_total=10**18)
    tiers = [{"name": "gold", "top_percent": 2.5}]
    columns = make(columns=[{"name": "time", "decimals": 3, "display": "time"}], tiers=tiers, min_score=1.5)
    for board in (source, make(teams_of=source.name, tiers=tiers), columns):
        for key in (plates.admin_key, new_key(plates, "admin", boards=[board.name, source.name])):
            shown = board.call("GET", key=key)
            again = board.call("PUT", body=shown.body, key=key, headers={"If-Match": shown.headers["ETag"]})
            assert (ok(again), again.headers["ETag"]) == (ok(shown), shown.headers["ETag"])
            assert b"hush" not in shown.body
    assert b"hush" not in plates.call("GET", "/v1/boards?limit=1000").body
    ok(source.call("POST", "/seal", period=source.created["period"]))
    (call,) = wait_until(lambda: hook.calls, "the event")
    signed = call["headers"]["Plates-Timestamp"].encode() + b"." + call["body"]
    assert call["headers"]["Plates-Signature"] == "sha256=" + hmac.digest(b"hush", signed, "sha256").hex()
    refused(columns.put(webhook={"url": hook.definition["url"]}), 400, "invalid", "secret")


@pytest.mark.parametrize(("path", "field"), [("", "keep"), ("/bands", "pins")])
def test_of_changes_made_from_one_copy_only_one_counts(plates, board, path, field):
    held = {"If-Match": board.call("GET", path).headers["ETag"]}
    board.post("ann", 1)
    changes = [{field: [n] if path else n} for n in range(10, 16)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda change: board.call("PUT", path, change, headers=held), changes))
    answers.sort(key=lambda answer: answer.status)
    for answer in answers[1:]:
        refused(answer, 412, "changed_meanwhile")
    now = board.call("GET", path)
    assert (ok(now)[field], now.headers["ETag"]) == (ok(answers[0])[field], answers[0].headers["ETag"])
    ok(board.call("PUT", path, {}, headers={"If-Match": f'"other", W/{now.headers["ETag"]}'}))


def test_a_tag_does_not_fit_a_new_board_of_the_same_name(board):
    held = {"If-Match": board.call("GET").headers["ETag"]}
    ok(board.call("DELETE", headers=held))
    refused(board.call("PUT", json={}, headers=held), 404, "board_not_found")
    ok(board.put(), 201)
    refused(board.call("DELETE", headers=held), 412, "changed_meanwhile")
