"""A dropped board comes back as it was, whatever happens before, between and during."""

import json
from itertools import count
from random import Random

import pytest

from app.operators import trash
from boards.commands import RestoreEntry
from engine.jobs import restoring
from engine.seasons.webhooks import Courier
from record.store import jobs
from tests.api.support import Board, new_key, ok, refused
from tests.harness import Harness
from tests.model.game import Game
from tests.recovery.steps import look_around

DAILY = {"reset": {"every": "day"}, "keep": 1}


class Killed(BaseException):
    pass


@pytest.fixture
def running(redis, tmp_path, monkeypatch):
    monkeypatch.setattr(restoring, "_ENTRIES_AT_ONCE", 150)
    monkeypatch.setattr(restoring, "_RANKINGS_AT_ONCE", 7)
    with Harness(redis.url, tmp_path, shards=3) as harness:
        yield harness


def trashed(service):
    return [each["board"] for each in ok(service.call("GET", "/v1/trash"))["boards"]]


def rows_in(service, *tables):
    with service.core.database.reading() as sql:
        return [sql.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() for table in tables]


def test_every_kind_of_board_comes_back_after_bans_erasures_a_reshard_and_a_rebuild(running, redis):
    game = Game(running, Random(5), running.clock, redis.client, players=10)
    game.wait(0.25)
    spread = game.create("spread", DAILY | {"shards": 3, "operator": "set", "max_attempts": 3})
    window = game.create("window", {"reset": {"every": "day", "window": 3}, "keep": 0, "ranks": "dense"})
    guilded = game.create("guilded", DAILY | {"operator": "increment"})
    game.create_teams(guilded)
    for _ in range(2):
        game.stir()
        game.wait(86_400)
        running.seal()
        game.note_sealing()
        running.archive()
    game.stir()
    with game.in_trash(spread), game.in_trash(window), game.in_trash(guilded):
        running.rebalance()
        assert redis.client.keys("*[cd]1.*") == []
        game.lift_ban()
        game.call("POST", "/v1/reshard", {"shards": 2})
        spread.shards = 2
        for _ in range(3):
            game.ban()
            game.erase_everywhere(game.some_player())
        running.rebuild()
    game.check_all()
    game.repeat_from_source()
    game.post_many(200)
    running.rebuild()
    game.check_all()


def test_answers_are_the_same_to_the_byte_and_ids_and_attempts_still_count(running):
    board = Board.create(running, operator="increment", max_attempts=2)
    guilds = Board.create(running, teams_of=board.name)
    for player, team in (("ann", "red"), ("bob", "blue"), ("cy", "red"), ("di", "blue"), ("ann", "red")):
        running.clock.advance(seconds=1)
        board.post(player, 5, team=team, id=f"{running.clock()}", metadata={"seed": 7})
    # The sum keeps the time of a share that is gone.
    ok(board.call("DELETE", "/players/di"))
    ok(board.call("PUT", "/bands", {"pins": [7]}))

    def answers():
        paths = ("", "/top", "/top?team=red", "/periods")
        return [board.call("GET", path).body for path in paths], guilds.call("GET", "/top").body

    before = answers()
    for _ in range(2):
        ok(guilds.call("DELETE"))
        ok(board.call("DELETE"))
        refused(guilds.call("POST", "/restore"), 409, "conflict", "restore that first")
        assert ok(board.call("POST", "/restore"))["total"] == 3
        ok(guilds.call("POST", "/restore"))
        assert answers() == before
    assert board.post("ann", 5, id=f"{running.clock()}")["duplicate"]
    refused(board.try_post("ann", 5), 409, "no_attempts_left")
    assert [band["pinned"] for band in ok(board.call("GET", "/bands"))["bands"]] == [True, False]
    refused(board.call("DELETE"), 409, "board_has_teams")


def test_updates_that_only_the_log_held_at_the_drop_come_back(service, redis):
    board = Board(service, "arena")
    board.post("ann", 100)
    service.persist()
    board.post("ann", 20)
    redis.client.flushall()
    assert board.try_post("ann", 3).status == 202
    ok(board.call("DELETE"))
    service.follow()
    service.attending = ("jobs", "persister", "follower")
    ok(board.call("POST", "/restore"))
    assert board.top() == [(1, "ann", 123)]


def test_a_board_that_a_rebuild_left_out_before_its_job_ran_comes_back_less_who_was_erased(service):
    board = Board(service, "arena").fill({"ann": 1, "bob": 2})
    service.persist()
    service.run(service.core.database.write(jobs.add, "erase", "bob"))
    ok(board.call("DELETE"))
    service.rebuild()
    service.attending = ("jobs", "persister", "follower")
    ok(board.call("POST", "/restore"))
    assert board.top() == [(1, "ann", 1)]


def test_a_restore_survives_a_kill_and_the_loss_of_redis_at_any_step(running, redis, monkeypatch):
    board = Board.create(running, operator="increment", **DAILY)
    guilds = Board.create(running, teams_of=board.name)
    board.fill({"ann": 1, "bob": 2}, team="red", segment="eu")
    ok(board.call("PUT", "/bands", {"pins": [2]}))
    ok(guilds.call("DELETE"))
    monkeypatch.setattr(restoring, "_ENTRIES_AT_ONCE", 4)
    core = running.core

    def dying(real, steps):
        async def step(*arguments):
            answer = await real(*arguments)
            if next(steps) == 0:
                raise Killed
            return answer

        return step

    for last_step in count():
        ok(board.call("DELETE"))
        ok(running.call("PUT" if last_step % 2 else "DELETE", "/v1/bans/bob"))
        running.attending = ("persister", "follower")
        running.run(core.database.write(trash._begin, board.name, None, running.clock(), core.trash_time))
        refused(board.put(), 409, "restoring")
        with monkeypatch.context() as patch:
            steps = count(-last_step)
            for name in ("carry_out", "write_for"):
                patch.setattr(restoring, name, dying(getattr(restoring, name), steps))
            try:
                running.run(running._jobs())
                break
            except Killed:
                pass
        if last_step % 3:
            redis.client.flushall()
            running.follow()
        running.run(running._jobs())
        running.attending = ("jobs", "persister", "follower")
        ok(guilds.call("POST", "/restore"))
        shown = [(1, "ann", 1)] if last_step % 2 else [(1, "bob", 2), (2, "ann", 1)]
        assert board.top() == board.top(segment="eu") == shown
        assert guilds.top() == [(1, "red", 1 if last_step % 2 else 3)]
        assert ok(board.call("POST", "/verify"))["problems"] == []
        ok(guilds.call("DELETE"))
    assert last_step >= 8


def test_a_late_repeat_of_a_restores_commands_undoes_no_play(running, monkeypatch):
    board, logged, real = Board.create(running).fill({"ann": 1, "bob": 2}), [], restoring.carry_out
    ok(board.call("DELETE"))
    monkeypatch.setattr(restoring, "carry_out", lambda *given: logged.append(given) or real(*given))
    ok(board.call("POST", "/restore"))
    board.post("ann", 9)
    ok(board.call("DELETE", "/players/bob"))
    assert any(type(command) is RestoreEntry for *_, routed in logged for _, command in routed)
    for given in logged:
        running.run(real(*given))
    assert board.top() == [(1, "ann", 9)]


def test_a_board_that_does_not_fit_stays_in_the_trash(running, redis):
    board = Board.create(running).fill({"ann": 1})
    ok(board.call("DELETE"))
    redis.client.config_set("maxmemory", 1)
    look_around(running)
    refused(board.call("POST", "/restore"), 503, "redis_full", "stays in the trash")
    redis.client.config_set("maxmemory", 0)
    look_around(running)
    ok(board.call("POST", "/restore"))
    assert board.top() == [(1, "ann", 1)]


def test_the_webhook_hears_nothing_of_the_time_in_the_trash(running, hook):
    board = Board.create(running, webhook=hook.definition, **DAILY).fill({"ann": 1})
    ok(board.call("DELETE"))
    running.clock.advance(days=2)
    today = ok(board.call("POST", "/restore"))["period"]
    running.clock.advance(days=1)
    running.seal()
    courier = Courier(running.core)
    while running.run(courier.deliver_due()):
        pass
    assert [json.loads(call["body"])["period"] for call in hook.calls] == [today]
    running.archive()
    assert board.top(period=board.created["period"]) == [(1, "ann", 1)]


def test_the_last_of_a_name_comes_back_if_the_name_is_free(running):
    board = Board.create(running).fill({"first": 1})
    key = new_key(running, "admin", boards=[board.name])
    for player in ("second", "third"):
        ok(board.call("DELETE"))
        ok(board.put(), 201)
        board.post(player, 1)
    refused(board.call("POST", "/restore"), 409, "board_exists")
    assert ok(board.call("DELETE", forever="true"))["restorable_until"] is None
    assert trashed(running) == [board.name] * 2
    ok(board.call("POST", "/restore", key=key))
    assert board.top() == [(1, "second", 1)]
    assert ok(running.call("DELETE", f"/v1/trash/{board.name}"))["purged"] == 1
    ok(board.call("DELETE", forever="true"))
    refused(board.call("POST", "/restore"), 404, "board_not_found")


def test_the_trash_is_emptied_and_bans_end_only_by_a_clock_that_is_sure(running, monkeypatch):
    board = Board.create(running, **DAILY).fill({"ann": 1})
    ok(running.call("PUT", "/v1/bans/bob", {"until": "2030-01-09T00:00:00Z"}))
    assert ok(board.call("DELETE"))["restorable_until"] == "2030-01-14T12:00:00Z"
    with monkeypatch.context() as patch:
        patch.setattr(running.core.timekeeper, "_is_trusted", False)
        running.clock.advance(days=7)
        running.run(running._jobs())
        assert rows_in(running, "trash", "scores", "bans") == [1, 1, 1]
    refused(board.call("POST", "/restore"), 404, "board_not_found")
    running.run(running._jobs())
    running.archive()
    assert rows_in(running, "trash", "boards", "rankings", "scores", "bans") == [0] * 5
