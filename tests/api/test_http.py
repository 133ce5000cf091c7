"""HTTP itself: offers to upgrade, pipelining, and bodies where none is expected."""

import json
import subprocess
from functools import partial

import pytest
from msgspec import Struct

from app.api import endpoints, openapi
from app.web.flask_app import create_flask_app
from boards.errors import Invalid
from testbed.process import program
from tests.api.support import ok, refused
from tests.api.wire import Wire, request

H2C = {
    "Connection": "Upgrade, HTTP2-Settings",
    "Upgrade": "h2c",
    "HTTP2_Settings": "AAMAAABkAAQCAAAAAAIAAAAA",
}
JAVA = """
import java.net.URI;
import java.net.http.*;

class Post {
    public static void main(String[] given) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(given[0]))
            .header("Authorization", "Bearer " + given[1])
            .POST(HttpRequest.BodyPublishers.ofString(given[2])).build();
        var answer = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        System.out.print(answer.body());
    }
}
"""
ANN = '{"player": "ann", "score": 7}'


@pytest.fixture
def post(plates, board):
    return partial(request, "POST", f"{board.path}/scores", Authorization=f"Bearer {plates.admin_key}")


@pytest.mark.parametrize("offer", [H2C, {"Connection": "Upgrade", "Upgrade": "websocket"}], ids=["h2c", "ws"])
def test_an_offer_to_upgrade_is_declined_and_the_request_served(plates, board, post, offer):
    chunks = b"%x\r\n%s\r\n0\r\n\r\n" % (len(ANN), ANN.encode())
    with Wire(plates) as wire:
        wire.sendall(
            post({"player": "ann", "score": 1}, **offer) + post({"player": "ann", "score": 2}, **offer)
        )
        wire.sendall(post(Transfer_Encoding="chunked", **offer) + chunks)
        assert [ok(wire.answer())["score"] for _ in range(3)] == [1, 2, 7]
        head, _, body = post({"player": "ann", "score": 8}, Expect="100-continue", **offer).partition(
            b"\r\n\r\n"
        )
        wire.sendall(head + b"\r\n\r\n")
        assert wire.answer().status == 100
        wire.sendall(body + request("GET", f"{board.path}/top", **offer))
        assert (ok(wire.answer())["score"], ok(wire.answer())["total"]) == (8, 1)


def test_an_offer_to_upgrade_can_come_with_a_request_to_close(plates, post):
    with Wire(plates) as wire:
        wire.sendall(post({"player": "ann", "score": 1}, Connection="close, Upgrade", Upgrade="h2c"))
        assert (ok(wire.answer())["score"], wire.incoming.read()) == (1, b"")


def test_curl_can_post_while_it_asks_for_http2(plates, board):
    options = [
        "-s",
        "--http2",
        "--noproxy",
        "*",
        "-H",
        f"Authorization: Bearer {plates.admin_key}",
        "-d",
        ANN,
    ]
    output = subprocess.check_output(
        [program("curl"), *options, f"{plates.url}{board.path}/scores"], timeout=60
    )
    assert json.loads(output)["score"] == 7


def test_javas_default_client_can_post(plates, board, tmp_path):
    (tmp_path / "Post.java").write_text(JAVA)
    command = [program("java"), "Post.java", f"{plates.url}{board.path}/scores", plates.admin_key, ANN]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=120))["score"] == 7


def test_pipelined_requests_are_answered_in_order(plates, board, post):
    sent = [post({"player": "ann", "score": n, "metadata": {"pad": "x" * (n * 7)}}) for n in range(200)]
    read = request("GET", f"{board.path}/players/ann")
    with Wire(plates) as wire:
        wire.sendall(b"".join(write + read for write in sent))
        assert [ok(wire.answer())["score"] for _ in range(400)] == [n // 2 for n in range(400)]


def test_every_endpoint_without_a_body_refuses_one_that_says_something(plates, board):
    rules = [rule for rule in create_flask_app().url_map.iter_rules() if rule.endpoint in endpoints.ENDPOINTS]
    bodiless = [rule for rule in rules if endpoints.ENDPOINTS[rule.endpoint].body is None]
    assert len(bodiless) > 20
    for rule in bodiless:
        path = rule.build({name: board.name if name == "board" else 0 for name in rule.arguments})[1]
        path += {"get_rank": "?score=1", "seal_period": "?period=all"}.get(rule.endpoint, "")
        path += "?name=a" if rule.endpoint == "find_players" else ""
        answer = plates.call(endpoints.ENDPOINTS[rule.endpoint].method, path, {"until": "tomorrow"})
        refused(answer, 400, "invalid", "until: unknown field")
    assert board.get()["total"] == 0


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"", 200), (b"{}", 200), (b" null\n", 200), (b"[1]", 400), (b"a=1", 400), (b'{"\xff":1}', 400)],
)
def test_only_a_body_that_says_nothing_passes_for_none(board, body, status):
    board.post("ann", 1)
    assert board.call("DELETE", "/players/ann", body=body).status == status
    assert board.get()["total"] == (0 if status == 200 else 1)


def test_an_optional_body_may_be_left_out(monkeypatch):
    class Wish(Struct, forbid_unknown_fields=True):
        reason: str = "none"

    monkeypatch.setitem(endpoints.ENDPOINTS, "wish", None)

    @endpoints.Endpoint("PUT", "/wish", scope="admin", body=Wish, body_is_optional=True, answer=Wish)
    async def wish(call):
        """Make a wish."""

    parse = partial(endpoints.parse_body, endpoints.ENDPOINTS["wish"])
    assert [parse(body).reason for body in (b"", b"null", b"{}", b'{"reason": "x"}')] == ["none"] * 3 + ["x"]
    with pytest.raises(Invalid, match="until"):
        parse(b'{"until": 1}')
    paths = openapi.document()["paths"]
    assert paths["/wish"]["put"]["requestBody"]["required"] is False
    assert paths["/v1/keys"]["post"]["requestBody"]["required"] is True
