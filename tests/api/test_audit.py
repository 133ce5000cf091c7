"""Every admin and support change leaves a row."""

import re

import pytest

from app.operators import keys
from boards.errors import Unavailable
from record.store import audit
from testbed import Plates, RedisServer
from testbed.visitor import Visitor
from tests.api.support import Board, from_now, new_key, ok, refused
from tests.api.test_access import ROUTES
from tests.harness import Harness

# Written out, so that a new route must be in the trail until somebody decides otherwise here.
NO_CHANGE = re.compile(r".*/(verify|lookup|ranks|preview|next-reset|sign-out|<path:address>)")
PLAY = {("POST", "/v1/scores"), ("POST", "/v1/boards/<board>/scores"), ("PUT", "/v1/players/<player>")}
BODIES = {
    "/v1/boards": {"boards": {}},
    "/v1/keys": {"scope": "read"},
    "/v1/reshard": {"shards": 1},
    "/v1/shards/<int:shard>/skip": {"position": 1},
    "/v1/boards/<board>/players/<player>": {"score": 1},
    "/v1/boards/<board>/undo": {"player": "ann"},
}


def trail(service, query=""):
    return ok(service.call("GET", f"/v1/audit?{query}"))["events"]


def summary(events):
    return [(event["key"], event["action"], event["board"], event["player"]) for event in reversed(events)]


@pytest.fixture
def service(tmp_path):
    with RedisServer() as redis, Harness(redis.url, tmp_path) as harness:
        yield harness


def test_every_route_that_can_change_something_leaves_one_row_and_no_other_does():
    with Plates(workers=1) as service:
        key, board = new_key(service, "admin", name="walker"), Board.create(service)
        # It makes reads fail for a moment.
        for method, rule in sorted(ROUTES, key=lambda route: route[1] == "/v1/rebuild"):
            if rule.endswith("/live"):
                continue
            board.put()
            path = re.sub("<.*?>", "0", rule.replace("<board>", board.name))
            last = trail(service, "refused=true")[0]["id"]
            if rule.startswith("/console"):
                visitor = Visitor(service).sign_in(key)
                visitor.get(path) if method == "GET" else visitor.post(path)
            else:
                body = BODIES.get(rule, {}) if method in ("PUT", "POST") else None
                service.call(method, path + ("?period=none" if rule.endswith("/seal") else ""), body, key)
            added = [(e["key"], e["board"]) for e in trail(service, "refused=true") if e["id"] > last]
            is_change = method != "GET" and not NO_CHANGE.fullmatch(rule) and (method, rule) not in PLAY
            expected = [("walker", board.name if "<board>" in rule else None)] if is_change else []
            assert added == expected, (method, rule)


def test_the_console_and_the_api_tell_the_same_story(plates, board):
    key, player = new_key(plates, "support", name="sam"), f"{board.name}-ann"
    board.post(player, 1)
    ok(plates.call("PUT", f"/v1/bans/{player}", key=key))
    assert Visitor(plates).sign_in(key).post(f"/console/bans/lift?player={player}").status == 303
    ok(board.call("DELETE", f"/players/{player}", key=key))
    assert summary(trail(plates, f"player={player}")) == [
        ("sam", "ban", None, player),
        ("sam", "lift_ban", None, player),
        ("sam", "remove_player", board.name, player),
    ]


def test_refusals_dry_runs_and_play_are_left_out(service):
    board, game = Board.create(service), new_key(service, "write")
    ok(board.try_post("ann", 1))
    ok(board.call("DELETE", "/players/ann", key=game))
    ok(board.call("POST", "/rebalance", dry_run="true"))
    refused(board.put(order="asc"), 409, "definition_fixed")
    assert [event["action"] for event in trail(service)] == ["create_key", "put_board"]
    assert [event["outcome"] for event in trail(service, "refused=true")] == ["refused", "done", "done"]


def test_it_says_what_an_apply_a_correction_and_an_undo_did(service):
    ok(service.call("POST", "/v1/boards", {"boards": {"arena": {}}}))
    board = Board(service, "arena").fill({"ann": 9})
    ok(board.call("PUT", "/players/ann", {"score": 5}))
    ok(board.call("POST", "/undo", {"player": "ann"}, dry_run="true"))
    ok(board.call("POST", "/undo", {"player": "ann", "to": "2031-01-01T00:00:00Z"}))
    assert [(event["action"], event["player"], event["details"]) for event in trail(service)] == [
        ("undo", "ann", {"to": "2031-01-01T00:00:00Z", "updates_undone": 1}),
        ("correct", "ann", {"period": "current", "score": 5}),
        ("apply_boards", None, {"boards_changed": ["arena"]}),
    ]


def test_it_says_whose_updates_were_undone_but_not_a_secret_given_as_a_name(service):
    board = Board.create(service).fill({"ann": 9})
    ok(board.call("POST", "/undo", {"key": "a-pasted-secret"}))
    ok(board.call("POST", "/undo", {"key": "admin"}))
    assert [event["details"] for event in trail(service) if event["action"] == "undo"] == [
        {"updates_undone": 1, "key": "admin"},
        {"updates_undone": 0},
    ]


def test_it_holds_no_secret_and_erasure_blanks_the_player(service):
    board = Board.create(service, webhook={"url": "http://127.0.0.1:9/token-in-url", "secret": "hush"})
    key = ok(service.call("POST", "/v1/keys", {"scope": "support", "name": "sam"}), 201)
    refused(service.call("DELETE", f"/v1/keys/{key['key']}"), 404, "key_not_found")
    for player in ("ann", "bob"):
        ok(service.call("PUT", f"/v1/bans/{player}", {"reason": "private-words"}, key["key"]))
    refused(board.call("DELETE", "/players/ann", key=key["key"]), 404, "player_unranked")
    ok(service.call("DELETE", "/v1/players/ann", key=key["key"]))
    assert summary(trail(service))[2:] == [
        ("sam", "ban", None, None),
        ("sam", "ban", None, "bob"),
        ("sam", "erase_player", None, None),
    ]
    assert trail(service)[3]["details"] == {"key_id": key["id"], "scope": "support"}
    everything = service.call("GET", "/v1/audit?refused=true").body.decode()
    assert [
        it for it in ("hush", "token-in-url", key["key"], "private-words", '"ann"') if it in everything
    ] == []


def test_a_change_is_not_made_if_its_row_cannot_be_written(service, monkeypatch):
    def fail(*_):
        raise Unavailable("the database is away")

    monkeypatch.setattr(audit, "begin", fail)
    assert service.call("PUT", "/v1/bans/ann", {"until": from_now(days=9999)}).status == 503
    assert ok(service.call("GET", "/v1/bans"))["bans"] == []


def test_a_crash_right_after_a_change_leaves_its_row(service, monkeypatch):
    monkeypatch.setattr(keys, "_info", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        service.call("POST", "/v1/keys", {"scope": "read"})
    assert [(event["action"], event["outcome"]) for event in trail(service)] == [("create_key", "unknown")]


def test_it_is_paged_and_keeps_only_the_latest(service, monkeypatch):
    monkeypatch.setattr(audit, "MAX_EVENTS", 5)
    for number in range(7):
        ok(service.call("PUT", f"/v1/boards/b{number}", {}), 201)
    first = ok(service.call("GET", "/v1/audit?limit=3"))
    second = ok(service.call("GET", f"/v1/audit?limit=3&before={first['next']}"))
    assert [event["board"] for event in first["events"] + second["events"]] == ["b6", "b5", "b4", "b3", "b2"]
    assert second["next"] is None
    assert summary(trail(service, "board=b3")) == [("admin", "put_board", "b3", None)]
