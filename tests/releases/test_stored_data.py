"""What the release stored opens whole. Only HTTP, the command line and signals are used."""

import hmac
import json
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from testbed import Plates, RedisServer, wait_until
from testbed.plates import PLATES
from tests.api.receiver import receiving
from tests.releases import history
from tests.releases.answers import differences, ok, read, read_everything, wait_until_idle
from tests.releases.history import PLAYERS, SEALED_DAYS, SEGMENTS
from tests.releases.release import copy_of


def events(receiver):
    return {event["id"]: event for event in (json.loads(call["body"]) for call in list(receiver.calls))}


@pytest.fixture(scope="module")
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture(scope="module")
def stopped(release, receiver, tmp_path_factory):
    data = tmp_path_factory.mktemp("stopped")
    receiver.statuses = [500] * 1000
    with release.plates("serve", data=data, shards=3) as service:
        keys = history.fill(service, receiver.definition)
        answers = read_everything(service, PLAYERS, SEGMENTS)
        wait_until(lambda: len(events(receiver)) == SEALED_DAYS, "an attempt at each webhook")
        assert service.stop() == 0
    assert (data / "dump.rdb").exists()
    return SimpleNamespace(data=data, answers=answers, keys=keys, events=events(receiver), xp=3095)


@pytest.fixture(scope="module")
def killed(release, receiver, stopped, tmp_path_factory):
    """Its answers are those of the release, once that has finished the work on a copy."""
    folder = tmp_path_factory.mktemp("killed")
    data, redis = copy_of(stopped.data, folder / "data"), RedisServer()
    shutil.move(data / "dump.rdb", redis.snapshot)
    follower = release.plates("work", "--only", "follower", data=data, redis_url=redis.url)
    with redis, ThreadPoolExecutor(5) as requests:
        web = release.plates("web", data=data, redis_url=redis.url)
        web.companions.append(follower)
        with web:
            follower.start(wait=False)
            history.leave_unfinished(web, redis, requests)
            release.run("backup", folder / "backup.tar", "--data", data)
        shutil.copy(redis.snapshot, folder)
    with release.plates("serve", data=copy_of(data, folder / "finished")) as service:
        wait_until_idle(service)
        answers = read_everything(service, (*PLAYERS, "newcomer", "skipped"), SEGMENTS)
    return SimpleNamespace(
        **vars(stopped) | {"folder": folder, "data": data, "answers": answers, "xp": 73_095}
    )


def check_whole(service, stored):
    wait_until_idle(service)
    assert list(differences(stored.answers, {path: read(service, path) for path in stored.answers})) == []
    for board in stored.answers["/v1/boards"]["boards"]:
        assert ok(service, "POST", f"/v1/boards/{board['board']}/verify")["problems"] == []

    def add(board, player="ann", key=stored.keys["game"], **fields):
        return service.call(
            "POST", f"/v1/boards/{board}/scores", {"player": player, "score": 1} | fields, key
        )

    repeat = add("xp", id="match-1").json
    assert (repeat["duplicate"], repeat["score"]) == (True, stored.xp)
    history.numbered(service, 0, 1000, 2000)
    history.numbered(service, 3, 4)
    assert add("xp").json["score"] == stored.xp + 5
    assert add("xp", "cheat").json["code"] == "player_banned"
    assert add("plain").status == 403
    assert add("xp", key=stored.keys["revoked"]).status == 401
    assert add("daily", key=service.admin_key, at=history.days_from_now(-1)).json["code"] == "period_sealed"
    assert add("future", key=service.admin_key).status == 200

    ok(service, "DELETE", "/v1/bans/cheat")
    wait_until_idle(service)
    for day in history.days(service):
        assert "rank" in read(service, f"/v1/boards/daily/players/cheat?period={day['period']}")

    modes = {
        file.name: stat.S_IMODE(file.stat().st_mode) for file in service.data.iterdir() if not file.is_dir()
    }
    assert modes == dict.fromkeys(modes, 0o600)


def check_unfinished_work_is_done(service):
    def held(player):
        entries = read(service, f"/v1/players/{player}/entries")["entries"]
        return {(entry["board"], entry["period"]) for entry in entries}

    assert read(service, "/v1/boards/plain/players/suspect") == {"code": "player_unranked"}
    assert held("leaver") == held("skipped") == set()
    assert held("42") - held("typo") == {("daily", history.days(service)[-1]["period"])}
    assert read(service, "/v1/boards/doomed") == {"code": "board_not_found"}
    assert 20 in [band["min"] for band in ok(service, "GET", "/v1/boards/spread/bands")["bands"]]
    total = read(service, "/v1/boards/xp/players/ann")["score"]
    history.post(service, "xp", [{"player": "ann", "score": 1, "id": id} for id in ("match-2", "match-3")])
    history.numbered(service, 2, 40_000)
    assert read(service, "/v1/boards/xp/players/ann")["score"] == total


def check_webhooks_arrive(receiver, stored):
    wait_until(lambda: len(events(receiver)) >= SEALED_DAYS, "the pending webhooks", timeout=120)
    assert events(receiver).keys() == stored.events.keys()
    assert list(differences(stored.events, events(receiver))) == []
    for call in receiver.calls:
        signed = call["headers"]["Plates-Timestamp"].encode() + b"." + call["body"]
        assert call["headers"]["Plates-Signature"] == "sha256=" + hmac.digest(b"hush", signed, "sha256").hex()


def today(data, receiver):
    receiver.calls.clear()
    receiver.statuses = []
    return Plates(data=data, admin_key=None, workers=1)


def test_its_profiles_are_found_by_name_and_its_boards_come_back_from_the_trash(stopped, receiver, tmp_path):
    with today(copy_of(stopped.data, tmp_path / "data"), receiver) as service:
        for name, players in (("aN", ["ann"]), ("4", ["42"]), ("erased", [])):
            found = ok(service, "GET", f"/v1/players?name={name}")["players"]
            assert [each["player"] for each in found] == players
        assert service.call("POST", "/v1/boards/dropped/restore").status == 404
        for board in ("plain", "dense", "columns", "xp", "spread", "daily", "monthly"):
            ok(service, "DELETE", f"/v1/boards/{board}")
            ok(service, "POST", f"/v1/boards/{board}/restore")
        check_whole(service, stopped)


def test_data_opens_whole_after_a_clean_stop(stopped, receiver, tmp_path):
    with today(copy_of(stopped.data, tmp_path / "data"), receiver) as service:
        check_whole(service, stopped)
        check_webhooks_arrive(receiver, stopped)


@pytest.mark.parametrize("redis", ["lost", "ahead of the record"])
def test_data_opens_whole_after_a_kill_with_batches_and_jobs_unfinished(killed, receiver, tmp_path, redis):
    data = copy_of(killed.data, tmp_path / "data")
    if redis != "lost":
        shutil.copy(killed.folder / "dump.rdb", data)
    with today(data, receiver) as service:
        check_whole(service, killed)
        check_unfinished_work_is_done(service)
        check_webhooks_arrive(receiver, killed)


def test_a_backup_with_batches_and_jobs_unfinished_opens_whole(killed, receiver, tmp_path):
    subprocess.run([PLATES, "restore", killed.folder / "backup.tar", "--data", tmp_path], check=True)
    with today(tmp_path, receiver) as service:
        check_whole(service, killed)
        check_unfinished_work_is_done(service)


def test_a_shard_that_one_update_halted_goes_on_and_loses_no_other_update(release, tmp_path):
    with release.plates("serve", data=tmp_path) as service:
        ok(service, "PUT", "/v1/boards/weekly", {"reset": {"every": "week"}, "operator": "increment"})
        period = ok(service, "POST", "/v1/boards/weekly/scores", {"player": "ann", "score": 1})["period"]
        history.halt(service, {"player": "ann", "score": 20}, {"player": "cy", "score": 5})
    with Plates(data=tmp_path, admin_key=None, workers=1) as service:
        wait_until_idle(service)
        entries = read(service, f"/v1/boards/weekly/top?period={period}")["entries"]
    assert [(entry["player"], entry["score"]) for entry in entries] == [("ann", 21), ("cy", 5)]


def test_the_comparison_allows_added_fields_and_nothing_else():
    old = {"entries": [{"score": 1}], "next": "abc"}
    assert list(differences(old, {"entries": [{"score": 1, "new": 2}], "next": "xyz", "more": 3})) == []
    for change in ({"entries": [{"score": 2}]}, {"entries": [{}]}, {"entries": []}, {"next": None}):
        assert len(list(differences(old, old | change))) == 1
