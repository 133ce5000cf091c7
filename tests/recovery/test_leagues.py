"""Divisions hold when a period's end meets bans, erasures, the archive and a wrong clock."""

import pytest

from app.games.updates import Update, plan_update
from boards.commands import BeginErasure, Settle
from boards.players import pack_player
from engine.jobs.steps import log_commands
from tests.api.support import Board, ok
from tests.clock.test_rewind import rewind
from tests.harness import Harness

RULES = {"size": 3, "divisions": ["bronze", "silver", "gold"], "promote": 1, "relegate": 1}


@pytest.fixture
def service(request, redis, tmp_path):
    database = getattr(request, "param", "sqlite")
    url = None if database == "sqlite" else request.getfixturevalue(database).new_database()
    with Harness(redis.url, tmp_path, database_url=url) as harness:
        yield harness


def league(service, **definition):
    board = Board.create(service, **{"groups": RULES, "reset": {"every": "day"}} | definition)
    return board.fill({"ann": 3, "bob": 2, "cy": 1})


def divisions(board, *players):
    return [board.post(player, 1)["division"] for player in players]


def seal_and_archive(service):
    service.seal()
    service.archive()
    service.rebalance()


def test_a_ban_just_after_the_end_promotes_nobody_else(service):
    board = league(service)
    service.clock.advance(hours=12)
    ok(service.call("PUT", "/v1/bans/ann"))
    assert divisions(board, "bob") == ["bronze"]
    ok(service.call("DELETE", "/v1/bans/ann"))
    assert divisions(board, "ann") == ["silver"]


def test_a_player_who_was_banned_at_the_end_is_not_promoted_by_a_later_pardon(service):
    board = league(service)
    ok(service.call("PUT", "/v1/bans/ann"))
    service.clock.advance(days=1)
    ok(service.call("DELETE", "/v1/bans/ann"))
    assert divisions(board, "ann", "bob") == ["bronze", "silver"]


def test_an_update_that_lands_after_the_next_period_has_begun_counts_in_that(service):
    board = league(service)
    service.clock.advance(hours=11, minutes=59, seconds=59)
    known = service.run(service.core.catalog.board(board.name))
    late = plan_update(known, Update(player="cy", score=9), service.clock(), "game").command
    service.clock.advance(seconds=1)
    assert divisions(board, "ann") == ["silver"]
    service.run(log_commands(service.core, known.layout, [(0, late)]))
    assert board.top(group=1, period="previous") == [(1, "ann", 3), (2, "bob", 2), (3, "cy", 1)]
    assert board.top(group=1) == [(1, "cy", 9)]


def test_an_erasure_that_is_under_way_has_already_forgotten_the_division(service):
    board = league(service)
    known = service.run(service.core.catalog.board(board.name))
    first = known.ranking(known.calendar.at(service.clock()).start)
    service.clock.advance(days=1)
    ann = pack_player("ann")
    service.run(log_commands(service.core, known.layout, [(0, BeginErasure(ann, 10**6))]))
    assert divisions(board, "ann") == ["bronze"]
    service.run(log_commands(service.core, known.layout, [(0, Settle(first, ann))]))
    assert divisions(board, "bob") == ["bronze"]


@pytest.mark.parametrize("service", ["sqlite", "postgres", "mariadb"], indirect=True)
def test_divisions_outlast_the_archive_and_a_rewind_takes_them_back(service):
    board = league(service, keep=0)
    service.clock.advance(days=1)
    board.fill({"ann": 1, "bob": 3, "cy": 2})
    service.clock.advance(days=400)
    seal_and_archive(service)
    service.rebuild()
    assert board.player("cy", period="2030-01-08")["rank"] == 2
    assert divisions(board, "ann", "bob", "cy") == ["gold", "silver", "bronze"]

    service.clock.advance(days=-400, minutes=1)
    rewind(service)
    assert [(r["group"], r["rank"]) for r in (board.post("dee", 5), board.post("eve", 1))] == [(1, 1), (2, 1)]
    service.clock.advance(days=1)
    assert divisions(board, "ann", "bob", "dee", "eve") == ["gold", "bronze", "silver", "silver"]


def test_a_rewind_reopens_a_period_that_only_an_update_had_sealed(service):
    board = league(service)
    service.clock.advance(days=40)
    assert divisions(board, "ann") == ["silver"]
    ok(service.call("PUT", "/v1/bans/cy"))
    service.clock.advance(days=-40, minutes=1)
    rewind(service)
    assert board.post("bob", 9)["rank"] == 1
    service.clock.advance(days=1)
    assert divisions(board, "ann", "bob") == ["bronze", "silver"]


def test_a_large_league_is_listed_and_stored_in_steps_and_a_drop_frees_it_all(service, redis):
    prefix = service.settings.redis_prefix
    bare = set(redis.client.keys(f"{prefix}:*"))
    board = Board.create(service, groups=RULES | {"size": 200}, reset={"every": "day"}, keep=0)
    board.fill({f"p{number}": number for number in range(1300)})
    assert [len(group["entries"]) for group in board.get("/groups")["groups"]] == [200] * 6 + [100]
    service.clock.advance(days=1)
    seal_and_archive(service)
    assert not [name for name in redis.client.hkeys(f"{prefix}:{{0}}:facts") if b"seats" in name]
    assert divisions(board, "p199", "p1198", "p1199", "p1299") == ["silver", "bronze", "silver", "silver"]
    assert [period["period"] for period in board.get("/periods")["periods"]] == ["2030-01-08", "2030-01-07"]

    ok(board.call("DELETE", forever="true"))
    service.rebalance()
    left = {key.rsplit(b":", 1)[1] for key in set(redis.client.keys(f"{prefix}:*")) - bare}
    assert left <= {b"results", b"changed"}
    assert not [name for name in redis.client.hkeys(f"{prefix}:{{0}}:facts") if b"g2:" in name]
