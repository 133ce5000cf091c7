"""Whatever happens to a league, its groups and divisions are those of the model."""

from collections import Counter
from datetime import timedelta
from functools import partial
from random import Random

import pytest

from tests.harness import Harness
from tests.model.effort import EFFORT, SEED
from tests.model.game import TIERS
from tests.model.league_game import LeagueGame

DAILY = {"reset": {"every": "day"}}
LADDER = {"size": 5, "divisions": ["tin", "bronze", "silver", "gold"], "promote": 2, "relegate": 2}
COLUMNS = [{"name": "points", "decimals": 2}, *({"name": f"c{n}", "order": "asc"} for n in range(4))]
DEFINITIONS = {
    "totals": DAILY
    | {"groups": LADDER, "operator": "increment", "min_total": -20, "tiers": TIERS, "keep": 0},
    "shared": DAILY | {"groups": LADDER | {"size": 7}, "ranks": "competition", "order": "asc", "keep": 2},
    "columns": DAILY | {"groups": LADDER, "columns": COLUMNS, "max_attempts": 3, "keep": 1},
    "by-hand": {"groups": LADDER | {"relegate": 3}, "operator": "set", "max_score": 2**20, "keep": 1},
    "flat": DAILY | {"groups": {"size": 4}, "keep": 0},
}


class Steps:
    def __init__(self, service, rng):
        self.service, self.rng = service, rng
        self.game = LeagueGame(service, rng, service.clock, players=10)
        for name, definition in DEFINITIONS.items():
            self.game.create(name, definition)

    def deck(self):
        game = self.game
        steps = [
            *(partial(game.post_many, count) for count in (5, 30, 30, 250, 250)),
            *(partial(game.remove, count) for count in (1, 3)),
            *(game.post_one, game.ban, game.ban, game.lift_ban, game.lift_ban, game.erase, game.put_profile),
            *(partial(game.post_from_source, 20), game.repeat_from_source, self.service.rebalance),
            *(
                game.reach_midnight,
                self.next_day,
                self.next_day,
                self.seal_and_archive,
                self.seal_and_archive,
            ),
            *(self.seal_by_hand, self.seal_by_hand, self.service.persist, self.rebuild, self.reshard),
            *(game.correct, game.undo, partial(game.undo, everybody=True), self.drop_and_restore),
        ]
        return self.rng.sample(steps, len(steps))

    def next_day(self):
        """What happens before anyone has played in the new period must not move a division."""
        self.game.post_many(200)
        self.game.reach_midnight()
        for act in self.rng.sample([self.game.ban, self.game.lift_ban, self.game.erase], 2):
            act()

    def seal_and_archive(self):
        self.game.wait(2)
        self.service.seal()
        self.game.note_sealing()
        self.service.archive()

    def seal_by_hand(self):
        game = self.game
        board = game.world.boards[self.rng.choice(["by-hand", "by-hand", "shared"])]
        period = board.period_at(game.now)
        board.cuts.append(
            min((game.now + timedelta(seconds=1.5)).replace(microsecond=0), board.end_of(period))
        )
        assert self.service.seal_by_hand(board.name, period).status == 200
        game.now = self.service.clock.now
        game.note_sealing()
        game.end_periods()

    def rebuild(self):
        self.service.rebuild()
        self.game.check_all()

    def drop_and_restore(self):
        with self.game.in_trash(self.game.some_board()):
            self.service.rebalance()

    def reshard(self):
        count = self.service.core.catalog.installation.layout.shards % 3 + 1
        self.game.call("POST", "/v1/reshard", {"shards": count})


@pytest.mark.parametrize("number", range(EFFORT))
def test_groups_and_divisions_equal_the_model(redis, tmp_path, number):
    with Harness(redis.url, tmp_path) as service:
        service.clock.advance(milliseconds=250)
        steps = Steps(service, Random(f"{SEED} {number}"))
        game = steps.game
        for step in steps.deck() + steps.deck():
            step()
            game.check_one_ranking()
        game.post_many(500)
        game.check_all()
        moves = sum((board.moves for board in game.world.boards.values()), Counter())
        assert moves["promotion"] > 50 and moves["relegation"] > 10
    redis.client.flushall()
