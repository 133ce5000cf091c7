"""Whatever happens to a service, every read equals what sorting a list gives."""

import tempfile
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random

import pytest
from hypothesis import seed
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.harness import Harness
from tests.model.effort import SEED, examples
from tests.model.game import TIERS, Game


def some_definition(rng, shards, ranks, now):
    def column():
        return {"order": rng.choice(["desc", "asc"]), "decimals": rng.choice([0, 0, 2, 9])}

    columns = {"columns": [{"name": f"c{n}", **column()} for n in range(rng.choice([1, 2, 5]))]}
    definition = {
        "ranks": ranks,
        "operator": rng.choice(["best", "set", "increment"]),
        "shards": 1 if ranks == "dense" else rng.choice([shards, shards, rng.randint(1, shards)]),
    }
    options = [{"tiers": TIERS}, {"reset": {"every": "day"}, "keep": rng.randint(0, 1)}]
    for option in (rng.choice([column(), columns]), *(one for one in options if rng.random() < 0.7)):
        definition |= option
    if "reset" in definition and rng.random() < 0.3:
        definition["reset"] = {"every": "day", "window": 3}
    elif rng.random() < 0.3:
        definition["max_attempts"] = 4
    if definition["operator"] == "increment" and rng.random() < 0.5:
        definition |= {"min_total": -20, "max_total": 2**32}
    if rng.random() < 0.2:
        definition["ends_at"] = (now + timedelta(days=2, hours=5)).replace(microsecond=0).isoformat()
    return definition | ({"min_score": -200, "max_score": 2**20} if rng.random() < 0.15 else {})


class Service(RuleBasedStateMachine):
    """Hypothesis seeds a generator, which picks the boards, the order of the steps and their details."""

    def __init__(self, server, shards, salt):
        super().__init__()
        self.exits, self.server, self.shards = ExitStack(), server, shards
        self.salt, self.deck = salt, []
        folder = Path(self.exits.enter_context(tempfile.TemporaryDirectory()))
        self.service = self.exits.enter_context(Harness(server.url, folder, shards=shards))
        self.service.clock.advance(milliseconds=250)

    def teardown(self):
        self.exits.close()
        self.server.client.flushall()

    @initialize(details=st.integers(0, 2**32))
    def create_boards(self, details):
        self.rng = Random(f"{self.salt} {details}")
        self.game = Game(self.service, self.rng, self.service.clock, self.server.client)
        for ranks in ("ordinal", "competition", "dense"):
            self.create(ranks, ranks)
        self.create("guilded", self.rng.choice(["ordinal", "dense"]))
        self.game.post_many(300)

    def create(self, name, ranks):
        definition = some_definition(self.rng, self.shards, ranks, self.game.now)
        if name != "guilded":
            return self.game.create(name, definition)
        definition.pop("columns", None)
        fixed = {"operator": "increment", "order": "desc", "shards": 1}
        return self.game.create_teams(self.game.create(name, definition | fixed))

    def all_steps(self):
        game = self.game
        return [
            *(partial(game.post_many, count) for count in (5, 30, 250)),
            *(partial(game.remove, count) for count in (1, 6, 20)),
            *(game.post_one, game.ban, game.ban, game.lift_ban, game.erase, game.put_profile),
            *(partial(game.post_from_source, 20), game.repeat_from_source),
            *(self.pin, self.pin, game.rebalance, self.service.rebalance),
            *(self.reach_midnight, self.reach_midnight, self.seal_and_archive, self.seal_and_archive),
            *(self.service.persist, self.rebuild, self.drop_and_create_again, self.seal_by_hand),
            *(self.drop_and_restore, game.correct, game.undo, partial(game.undo, everybody=True)),
        ]

    @rule()
    def take_a_step(self):
        # Dealt from a deck: left to choose, Hypothesis omits whole kinds of step from a short run.
        if not self.deck:
            self.deck = self.all_steps()
            self.rng.shuffle(self.deck)
        self.deck.pop()()
        self.game.post_one()

    def pin(self):
        self.game.pin(self.game.some_board(), auto=self.rng.random() < 0.7)

    def reach_midnight(self):
        now = self.game.now
        midnight = (now + timedelta(hours=25)).replace(hour=0, minute=0, second=0)
        self.game.wait((midnight - now).total_seconds() + self.rng.choice([-100, 10, 298, 3700]))
        self.game.post_many(100)

    def seal_and_archive(self):
        self.game.wait(400)
        self.service.seal()
        self.game.note_sealing()
        self.service.archive()

    def seal_by_hand(self):
        game, board = self.game, self.game.some_board()
        period = board.period_at(game.now)
        if board.window > 1 or board.is_over(period, game.now):
            return
        cut = min((game.now + timedelta(seconds=1.5)).replace(microsecond=0), board.end_of(period))
        if "ends_at" in board.definition and not board.daily:
            board.ends_at = cut
        board.cuts.append(cut)
        assert self.service.seal_by_hand(board.name, period).status == 200
        game.now = self.service.clock.now
        game.note_sealing()
        game.post_many(100)

    def rebuild(self):
        self.service.rebuild()
        self.game.check_all()

    def drop_and_create_again(self):
        board = self.game.some_board()
        self.game.drop(board)
        self.create(board.name, board.style)
        self.game.post_many(150)

    def drop_and_restore(self):
        game = self.game
        erase = partial(game.erase_everywhere, game.some_player())
        with game.in_trash(game.some_board()):
            for step in self.rng.sample([game.ban, game.lift_ban, erase, self.service.rebuild], 3):
                step()
        game.check_all()

    @invariant()
    def reads_equal_the_model(self):
        self.game.check_one_ranking()


@pytest.mark.parametrize("shards", [1, 2, 7])
@pytest.mark.parametrize("flavour", ["redis", "valkey"])
def test_every_read_equals_a_sorted_list(request, flavour, shards):
    server = request.getfixturevalue(flavour)

    @seed(SEED)
    def machine():
        return Service(server, shards, f"{SEED} {flavour} {shards}")

    run_state_machine_as_test(machine, settings=examples(1, stateful_step_count=26 if shards == 7 else 52))
