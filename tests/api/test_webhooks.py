import hmac
import json
import subprocess
import time
from datetime import datetime

from testbed import Plates, wait_until
from testbed.plates import PLATES
from testbed.visitor import Visitor, text_of
from tests.api.support import Board, ending_in, from_now, new_key, ok, refused, rows
from tests.cli.conftest import Cli


def test_two_boards_that_end_together_each_send_one_signed_event_with_final_standings(plates, make, hook):
    def look(body):
        event = json.loads(body)
        page = Board(plates, event["board"]).get("/top", period=event["period"])
        return page["state"], rows(page["entries"])

    hook.look, reset = look, ending_in(3)
    boards = [make(reset=reset, grace_seconds=1, webhook=hook.definition) for _ in range(2)]
    for board in boards:
        board.post("ann", 5, at=from_now(hours=-1))
    wait_until(lambda: len(hook.calls) >= 2, "both events")
    time.sleep(1.5)  # Long enough for a repeat to show.
    events = [json.loads(call["body"]) for call in hook.calls]
    assert sorted((e["board"], e["period"]) for e in events) == sorted(
        (b.name, b.created["period"]) for b in boards
    )
    assert events[0]["id"] != events[1]["id"]
    for call in hook.calls:
        signed = call["headers"]["Plates-Timestamp"].encode() + b"." + call["body"]
        assert call["headers"]["Plates-Signature"] == "sha256=" + hmac.digest(b"hush", signed, "sha256").hex()
        assert call["seen"] == ("sealed", [(1, "ann", 5)])


def test_an_event_is_retried_under_one_id_and_follows_no_redirect(make, hook):
    hook.statuses += [307, 500]
    make(reset=ending_in(2), grace_seconds=0, webhook=hook.definition)
    wait_until(lambda: len(hook.calls) == 3, "two retries")
    event_id = json.loads(hook.calls[0]["body"])["id"]
    assert {(call["path"], call["headers"]["Plates-Event-Id"]) for call in hook.calls} == {
        ("/sealed", event_id)
    }


def test_an_event_that_fell_due_while_the_service_was_down_is_sent_later(own, hook):
    board = Board.create(own, reset=ending_in(4), grace_seconds=0, webhook=hook.definition)
    own.kill9()
    ends = datetime.fromisoformat(board.created["period_ends_at"]).timestamp()
    wait_until(lambda: time.time() > ends, "the period to end")
    assert hook.calls == []
    own.start()
    (call,) = wait_until(lambda: hook.calls, "the event")
    assert json.loads(call["body"])["period"] == board.created["period"]
    ok(board.call("DELETE"))


def test_a_key_limited_to_boards_keeps_the_webhook_but_cannot_change_it(plates, make, hook):
    board, bare = make(webhook=hook.definition), make()
    key = new_key(plates, "admin", boards=[board.name, bare.name])
    for target, webhook in (
        (bare, hook.definition),
        (board, hook.definition | {"secret": "x"}),
        (board, None),
    ):
        refused(target.call("PUT", json={"webhook": webhook}, key=key), 403, "forbidden", "webhook")
    for changes in ({"keep": 2}, {"keep": 3, "webhook": hook.definition}):
        assert ok(board.call("PUT", json=changes, key=key))["webhook"] == {"url": hook.definition["url"]}


def test_a_restored_copy_holds_its_webhooks_until_they_are_resumed(own, hook, tmp_path):
    board = Board.create(own, reset={"every": "day"}, grace_seconds=10**6, webhook=hook.definition)
    period = board.post("ann", 1, at=from_now(days=-2))["period"]
    for command, data in (("backup", own.data), ("restore", tmp_path / "copy")):
        subprocess.run([PLATES, command, tmp_path / "backup", "--data", data], check=True)
    ok(board.call("DELETE"))
    with Plates(workers=1, data=tmp_path / "copy") as copy:
        board, cli = Board(copy, board.name), Cli(copy)
        ok(board.put(grace_seconds=0))
        board.wait_for(period, state="sealed")
        time.sleep(1.5)  # Long enough for an event to show.
        assert hook.calls == []
        assert "(boards with events waiting: 1)" in cli("status").stdout
        assert "plates webhooks resume" in text_of(Visitor(copy).sign_in().get("/console/health"))
        cli("webhooks", "resume")
        assert json.loads(wait_until(lambda: hook.calls, "the event")[0]["body"])["period"] == period
        assert cli.json("status")["warnings"] == []
        assert cli.json("webhooks", "hold")["held"]
