import re
from urllib.parse import quote

import pytest

from app.web.flask_app import create_flask_app
from testbed.visitor import Visitor, fill, prefix_of
from tests.console.browsing import without_proxy

PUBLIC = {"console.static", "console.access.sign_in"}
GUARDED = [
    (method, re.sub(r"<.+?>", "x", rule.rule))
    for rule in create_flask_app().url_map.iter_rules()
    if rule.rule.startswith("/console") and rule.endpoint not in PUBLIC
    for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
]


def new_key(plates, scope, **limits):
    return plates.call("POST", "/v1/keys", {"scope": scope, **limits}).json


def assert_shut_out(visitor):
    assert len(GUARDED) >= 20
    for method, path in GUARDED:
        answer = visitor.get(path) if method == "GET" else visitor.post(path)
        assert (path, answer.status) == (path, 303)
        assert answer.headers["Location"].startswith(f"{prefix_of(visitor.service)}/console/sign-in")


def test_every_route_needs_a_session(plates):
    assert_shut_out(Visitor(plates))
    assert_shut_out(Visitor(plates, f"plates_console={plates.admin_key}"))


@pytest.mark.parametrize(
    ("scope", "limits"), [("read", {}), ("write", {}), ("admin", {"boards": ["x"]})], ids=str
)
def test_a_weak_key_opens_no_route(plates, scope, limits):
    visitor = Visitor(plates)
    assert visitor.offer(new_key(plates, scope, **limits)["key"]).status == 403
    assert_shut_out(visitor)


@pytest.mark.parametrize("key", ["", "not-thé-key"])
def test_an_unknown_key_is_refused(plates, key):
    answer = Visitor(plates).offer(key)
    assert (answer.status, answer.headers.get("Set-Cookie")) == (401, None)


@without_proxy
def test_signing_in_replaces_the_cookie_with_one_that_hides_the_key(plates):
    visitor = Visitor(plates)
    visitor.get("/console/sign-in")
    earlier = visitor.cookie
    cookie = visitor.offer(plates.admin_key, headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
    assert set(cookie.split("; ")[1:]) == {
        "Secure",
        "HttpOnly",
        f"Path={prefix_of(plates)}/console",
        "SameSite=Lax",
    }
    assert plates.admin_key not in cookie
    assert Visitor(plates, earlier).get("/console/keys").status == 303
    assert visitor.send("GET", "/v1/keys").status == 401


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/console/keys?start=1", "/console/keys?start=1"), ("//example.invalid/console", "/console")],
)
def test_signing_in_leads_only_into_the_console(plates, wanted, reached):
    assert (
        Visitor(plates).offer(plates.admin_key, f"?next={quote(wanted)}").headers["Location"]
        == prefix_of(plates) + reached
    )


def test_a_session_ends_with_its_key(plates):
    key = new_key(plates, "admin")
    visitor = Visitor(plates).sign_in(key["key"])
    plates.call("DELETE", f"/v1/keys/{key['id']}")
    assert_shut_out(visitor)
    assert visitor.send("GET", "/console/health", {"X-Fragment": "1"}).status == 401


def test_signing_out_ends_every_copy_of_the_session(plates, visitor):
    copy = Visitor(plates, visitor.cookie)
    assert copy.get("/console/keys").status == 200
    visitor.post("/console/sign-out")
    assert_shut_out(copy)


def test_every_form_needs_its_own_sessions_token(plates, visitor, board_name):
    fill(plates, board_name, {})
    foreign = Visitor(plates).sign_in().csrf
    for path in ["/console/sign-in", *(path for method, path in GUARDED if method == "POST")]:
        path = path.replace("/boards/x", f"/boards/{board_name}")
        fields = {"confirm": board_name, "key": plates.admin_key}
        for token in ("", "é", foreign):
            assert (path, visitor.post(path, csrf=token, **fields).status) == (path, 403)
        assert visitor.post(path, {"Sec-Fetch-Site": "same-site"}, **fields).status == 403
    assert plates.call("GET", f"/v1/boards/{board_name}").status == 200
    assert visitor.post(f"/console/boards/{board_name}/drop", confirm=board_name).status == 303
