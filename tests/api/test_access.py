import re

import pytest

from app.web.flask_app import create_flask_app
from testbed.visitor import Visitor
from tests.api.support import new_key, ok, refused, unique

BOARD = "/v1/boards/<board>"
READS = ("", "/top", "/range", "/players/<player>", "/rank", "/stats", "/periods", "/live")
READS += ("/groups", "/players/<player>/group")
PUBLIC = re.compile(r"/|/healthz|/readyz|/openapi\.json|/docs(/.*)?|/console/(sign-in|static/.*)")
# Written out, so that a new route needs an admin key until somebody decides otherwise here.
SCOPES = {
    **{("GET", BOARD + read): "read" for read in READS},
    ("POST", f"{BOARD}/lookup"): "read",
    ("GET", "/v1/players/<player>"): "read",
    ("POST", "/v1/players/<player>/ranks"): "read",
    ("GET", "/metrics"): "read",
    ("POST", f"{BOARD}/scores"): "write",
    ("POST", "/v1/scores"): "write",
    ("DELETE", f"{BOARD}/players/<player>"): "write",
    ("PUT", "/v1/players/<player>"): "write",
    ("GET", f"{BOARD}/history"): "support",
    ("GET", f"{BOARD}/players/<player>/history"): "support",
    ("PUT", f"{BOARD}/players/<player>"): "support",
    ("POST", f"{BOARD}/undo"): "support",
    ("GET", "/v1/players"): "support",
    ("GET", "/v1/players/<player>/entries"): "support",
    ("DELETE", "/v1/players/<player>"): "support",
    ("GET", "/v1/bans"): "support",
    ("PUT", "/v1/bans/<player>"): "support",
    ("DELETE", "/v1/bans/<player>"): "support",
}
WEAKER = {"read": [], "write": ["read"], "support": ["read", "write"], "admin": ["read", "write", "support"]}
SUPPORT_PAGES = re.compile(
    r"/console(/|/sign-out|/bans(/add|/lift)?|/players|/player(/erase)?|/<path:address>"
    r"|/boards/<board>/(top|groups|periods|event|undo|player|player/remove|player/correct))?"
)
ROUTES = [
    (method, rule.rule)
    for rule in create_flask_app().url_map.iter_rules()
    for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
    if not PUBLIC.fullmatch(rule.rule)
]


def test_every_route_refuses_a_missing_unknown_or_too_weak_key(plates, make, keys):
    board, elsewhere = make(private=True), new_key(plates, "admin", boards=["elsewhere"])
    keys = keys | {"support": new_key(plates, "support")}
    assert SCOPES.keys() < set(ROUTES)
    for method, rule in ROUTES:
        path = re.sub("<.*?>", "0", rule.replace("<board>", board.name))
        path += "?score=1" if rule.endswith("/rank") else ""
        body = {"players": []} if rule.endswith("/lookup") else None
        if rule.endswith("/ranks"):
            body = {"boards": [board.name]}
        if rule == "/v1/scores":
            body = {"updates": [{"board": board.name, "player": "ann", "score": 1}]}
        weaker = [keys[scope] for scope in WEAKER[SCOPES.get((method, rule), "admin")]]
        for key in (None, "plates_unknown", elsewhere, *weaker):
            answer = plates.call(method, path, body, key)
            if rule.startswith("/console"):
                while answer.status == 308:
                    answer = plates.call(method, answer.headers["Location"], body, key)
                assert "sign-in" in answer.headers.get("Location", ""), (method, rule, answer.status)
            else:
                assert answer.status == (401 if key in (None, "plates_unknown") else 403), (method, rule)


def test_support_may_use_its_routes_and_pages_and_no_others(plates, make):
    board, player, key = make(private=True), unique("ann"), new_key(plates, "support")
    for method, rule in ROUTES:
        path = re.sub("<.*?>", player, rule.replace("<board>", board.name).replace("<int:shard>", "0"))
        if rule.startswith("/console"):
            visitor = Visitor(plates).sign_in(key)
            answer = visitor.get(path) if method == "GET" else visitor.post(path)
            is_allowed = bool(SUPPORT_PAGES.fullmatch(rule))
        else:
            # A feed would never end.
            answer = plates.call(method, path + ("?limit=0" if rule.endswith("/live") else ""), key=key)
            is_allowed = (method, rule) in SCOPES
        assert (answer.status not in (401, 403), answer.status < 500) == (is_allowed, True), (method, rule)


def test_only_an_admin_may_undo_for_everybody(plates, board):
    board.post("ann", 1)
    key = new_key(plates, "support")
    for body in ({"key": "admin"}, {"from": "2020-01-01T00:00:00Z"}):
        refused(board.call("POST", "/undo", body, key), 403, "forbidden")
    assert ok(board.call("POST", "/undo", {"player": "ann"}, key))["updates"] == 1


def test_a_key_limited_to_boards_reaches_nothing_that_spans_boards(plates, board):
    for scope in ("support", "admin"):
        key = new_key(plates, scope, boards=[board.name, "*"])
        for method, rule in ROUTES:
            if rule.startswith("/v1") and "<board>" not in rule and not rule.endswith(("/scores", "/ranks")):
                refused(plates.call(method, re.sub("<.*?>", "0", rule), key=key), 403, "forbidden")
        assert Visitor(plates).offer(key).status == 403


def test_a_key_is_shown_once_and_stored_hashed(plates):
    made = ok(plates.call("POST", "/v1/keys", {"name": "ci", "scope": "read", "boards": ["a"]}), 201)
    secret = made.pop("key")
    assert made in ok(plates.call("GET", "/v1/keys"))["keys"]
    stored = b"".join(file.read_bytes() for file in plates.data.iterdir() if file.is_file())
    assert made["id"].encode() in stored
    assert secret.encode() not in stored + plates.output().encode()


def test_a_key_for_one_board_cannot_slip_another_into_a_batch(plates, make):
    mine, other = make(private=True), make()
    key = new_key(plates, "write", boards=[mine.name])
    updates = [{"board": board.name, "player": "ann", "score": 1} for board in (mine, other)]
    refused(plates.call("POST", "/v1/scores", {"updates": updates}, key), 403, "forbidden", "updates[1]")
    assert mine.top(key=key) == []
    ok(plates.call("POST", "/v1/scores", {"updates": updates[:1]}, key))
    assert mine.top(key=key) == [(1, "ann", 1)]


def test_metadata_is_for_key_holders_unless_it_is_public(plates, board, keys):
    board.post("ann", 1, metadata={"seed": 7})

    def seen(key):
        friends = ok(board.call("POST", "/lookup", {"players": ["ann"]}, key))["entries"]
        standing = board.player("ann", around=1, key=key)
        entries = [*board.get("/top", key)["entries"], *friends, standing, *standing["around"]]
        return [entry.get("metadata") for entry in entries]

    assert seen(None) == seen(new_key(plates, "read", boards=["elsewhere"])) == [None] * 4
    assert seen(keys["read"]) == [{"seed": 7}] * 4
    ok(board.put(public_metadata=True))
    assert seen(None) == [{"seed": 7}] * 4


def test_explain_is_for_admins(board, keys):
    board.post("ann", 1)
    refused(board.call("GET", "/players/ann", key=keys["write"], explain="true"), 403, "forbidden")


@pytest.mark.parametrize("value", ["Basic abc", "Bearer", "Bearer \xff"])
def test_a_malformed_key_is_a_401(plates, value):
    answer = plates.call("GET", "/v1/keys", key=None, headers={"Authorization": value})
    refused(answer, 401, "unauthorized")
    assert answer.headers["WWW-Authenticate"] == "Bearer"
