"""Every client plays scenario.toml against a real service, through a proxy that drops replies."""

import hmac
import shutil
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgspec
import pytest

from testbed import Plates, Proxy, RedisServer, wait_until
from tests.api.receiver import receiving
from tests.client.toolchains import DRIVERS, compile_csharp, node

SCENES = tomllib.loads(Path(__file__).with_name("scenario.toml").read_text(), parse_float=Decimal)
DROP_EVERY = 3
encode = msgspec.json.Encoder(decimal_format="number").encode
# Decimals are compared as text, so that 0.1 is not 0.10.
decode = msgspec.json.Decoder(float_hook=str).decode


@pytest.fixture(scope="module")
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="module")
def service(redis):
    with Plates(redis_url=redis.url, workers=1) as service:
        yield service


@pytest.fixture(scope="module", params=["blocking", "asyncio", "typescript", "csharp"])
def driver(request, tmp_path_factory):
    """The command for a client's driver, before and after the URL and the key."""
    if request.param == "typescript":
        return [node(), shutil.copy(DRIVERS / "driver.mjs", request.getfixturevalue("node_project"))], []
    if request.param == "csharp":
        return compile_csharp(DRIVERS / "Driver.cs", tmp_path_factory.mktemp("csharp")), []
    return [sys.executable, DRIVERS / "driver.py"], [request.param]


class Game:
    """A driver takes a line of calls, starts them all in order, and prints a line of their outcomes."""

    def __init__(self, process, board_prefix):
        self.process = process
        self.board_prefix = board_prefix

    def named(self, data):
        return encode(data).replace(b'"@', f'"{self.board_prefix}-'.encode())

    def start(self, *calls):
        filled = [{"client": "server", "args": [], "with": {}} | call for call in calls]
        self.process.stdin.write(self.named(filled) + b"\n")
        self.process.stdin.flush()

    def outcomes(self):
        return decode(self.process.stdout.readline())

    def call(self, name, *args):
        self.start({"call": name, "args": args})
        return self.outcomes()[0]


@contextmanager
def playing(driver, url, key, board_prefix=""):
    command = [*driver[0], url, key, *driver[1]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Game(process, board_prefix)
        finally:
            process.kill()


def cut_to(shown, answer):
    """The answer without the fields that the scenario leaves out. It writes null and false as false."""
    if isinstance(shown, dict) and isinstance(answer, dict):
        return {name: cut_to(shown[name], answer.get(name)) for name in shown}
    if isinstance(shown, list) and isinstance(answer, list) and len(shown) == len(answer):
        return list(map(cut_to, shown, answer))
    return False if answer is None else answer


def restart_under_way(service, proxy):
    """Kills the service once it has applied a request whose reply the client has not seen."""
    dropped = proxy.dropped
    wait_until(lambda: proxy.dropped > dropped, "a dropped reply")
    service.kill9()
    service.start()
    proxy.drop_every = DROP_EVERY


def play(step, game, service, redis, proxy):
    calls = step.get("together", [step]) * step.get("times", 1)
    expected = [{name: call[name] for name in ("answer", "error") if name in call} for call in calls]
    expected = decode(game.named([{"error": False} | outcome for outcome in expected]))
    fault, requests = step.get("fault"), proxy.requests
    proxy.drop_every = {"restart": 1, "no_replies": 1, "none": 0}.get(fault, DROP_EVERY)
    if fault == "redis_away":
        redis.kill9()
    for _ in range(step.get("within", 1)):
        game.start(*calls)
        if fault == "restart":
            restart_under_way(service, proxy)
        outcomes = game.outcomes()
        if cut_to(expected, outcomes) == expected:
            break
    assert cut_to(expected, outcomes) == expected, (calls[0], outcomes[:12])
    if fault == "redis_away":
        redis.start()
        service.wait_ready()
    return proxy.requests - requests


@pytest.mark.parametrize("scene", SCENES)
def test_a_client_plays_the_scenario(driver, scene, service, redis, board_name):
    with (
        Proxy(service.port) as proxy,
        playing(driver, f"http://127.0.0.1:{proxy.port}", service.admin_key, board_name) as game,
    ):
        for step in SCENES[scene]:
            requests = play(step, game, service, redis, proxy)
            if "gathered_into" in step and driver[1] != ["blocking"]:
                assert requests <= step["gathered_into"]
        assert proxy.dropped


def test_a_client_waits_as_it_is_told_and_does_not_retry_a_refusal(driver):
    statuses, times = [503, 429, 403], []

    class Gateway(BaseHTTPRequestHandler):
        def do_GET(self):
            times.append(time.monotonic())
            self.send_response(statuses.pop(0))
            self.send_header("Retry-After", "1" if len(times) == 1 else "soon")
            self.end_headers()
            self.wfile.write(b"<h1>From the gateway</h1>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        with playing(driver, f"http://127.0.0.1:{server.server_port}", "key") as game:
            error = game.call("board", "arena")["error"]
        server.shutdown()
    assert error == {"status": 403, "code": "http_error", "detail": "HTTP 403", "unavailable": False}
    assert len(times) == 3
    assert times[1] - times[0] >= 1


@pytest.fixture(scope="module")
def webhook(service):
    """The headers and the body of a real one."""
    with receiving() as hook:
        service.call("PUT", "/v1/boards/cup", {"webhook": hook.definition})
        service.call("POST", "/v1/boards/cup/seal?period=all")
        [call] = wait_until(lambda: hook.calls, "the webhook")
    return dict(call["headers"]), call["body"].decode()


def test_a_client_takes_only_a_fresh_webhook_with_the_right_signature(driver, webhook, service):
    headers, body = webhook
    old = str(int(time.time()) - 400)
    signature = "sha256=" + hmac.digest(b"hush", f"{old}.{body}".encode(), "sha256").hex()
    with playing(driver, service.url, "key") as game:
        event = game.call("verify_webhook", "hush", headers, body)["answer"]
        assert (event["id"], event["board"], event["period"]) == (headers["Plates-Event-Id"], "cup", "all")
        for forged in [
            ("other", headers, body),
            ("hush", headers, body.replace("cup", "cap")),
            ("hush", headers | {"Plates-Timestamp": str(int(headers["Plates-Timestamp"]) + 1)}, body),
            ("hush", headers | {"Plates-Signature": "sha256=é"}, body),
            ("hush", {"Plates-Timestamp": old, "Plates-Signature": signature}, body),
            ("hush", {}, body),
        ]:
            assert game.call("verify_webhook", *forged)["error"]["code"] == "invalid_signature"
