"""After an undo, a board holds what its twin holds, which never got those updates."""

import random
from datetime import timedelta

import pytest

from app.operators import repairs
from boards.errors import Unavailable
from engine.jobs import undoing
from engine.jobs.undoing import Undoing
from tests.harness import Harness
from tests.history.steps import create, ok
from tests.model.effort import EFFORT, SEED

REAL, TWIN = "/v1/boards/real", "/v1/boards/twin"
PLAYERS, SEGMENTS, TEAMS = ["ann", "bob", "cy", "17", "é"], ["de", "fr"], ["owls", "foxes"]
DAILY, WINDOW = {"every": "day"}, {"every": "day", "window": 3}
COLUMNS = [{"name": "wins"}, {"name": "time", "order": "asc"}]
BOARDS = {
    "best": {"reset": DAILY, "ranks": "dense"},
    "set in windows": {"operator": "set", "reset": WINDOW, "order": "asc"},
    "best in windows, spread": {"reset": WINDOW, "shards": 2},
    "clamped totals": {"operator": "increment", "min_total": 0, "max_total": 9, "max_attempts": 1000},
    "columns, spread": {"operator": "increment", "columns": COLUMNS, "shards": 2},
    "teams in windows": {"operator": "increment", "reset": WINDOW, "teams": True},
    "teams, with removals": {"operator": "increment", "teams": True, "removals": True},
}


class Twins:
    def __init__(self, service, chance, definition):
        self.service, self.chance, self.definition = service, chance, dict(definition)
        self.has_teams = self.definition.pop("teams", False)
        # A removed member leaves a team's time as it is, and an undo takes it from those who are left.
        self.has_removals = self.definition.pop("removals", not self.has_teams)
        for board in (REAL, TWIN):
            create(service, board, **self.definition)
            if self.has_teams:
                create(service, f"{board}-teams", teams_of=board.rpartition("/")[2])
        self.bad_keys = {
            name: ok(service.call("POST", "/v1/keys", {"name": name, "scope": "write"}))["key"]
            for name in "ab"
        }

    def score(self):
        scores = [self.chance.choice([-2, 1, 1, 2, 3]) for _ in self.definition.get("columns", "1")]
        return scores if len(scores) > 1 else scores[0]

    def update(self):
        chance, update = self.chance, {"player": self.chance.choice(PLAYERS), "score": self.score()}
        if chance.random() < 0.5:
            update["segment"] = chance.choice([*SEGMENTS, SEGMENTS])
        if chance.random() < 0.3:
            update["metadata"] = {"n": chance.randrange(100)}
        if chance.random() < 0.3:
            update["at"] = (self.service.clock.now - timedelta(seconds=chance.uniform(0, 20))).isoformat()
        if self.has_teams:
            return update | {"team": chance.choice(TEAMS)}
        return update | (
            {"operator": chance.choice(["best", "set", "increment"])} if chance.random() < 0.2 else {}
        )

    async def honest_step(self):
        self.service.clock.advance(seconds=1)
        roll, player = self.chance.random(), f"players/{self.chance.choice(PLAYERS)}"
        if roll < 0.08 and self.has_removals:
            method, path, body = "DELETE", player + self.chance.choice(["", "?segment=de"]), None
        elif roll < 0.16 and self.has_removals:
            method, path, body = "PUT", player, {"score": self.score()}
        else:
            # The two get their own times, a microsecond apart.
            method, path, body = "POST", "scores", self.update()
        for board in (REAL, TWIN):
            answer = await self.service.request(method, f"{board}/{path}", body)
            refusals = () if method == "POST" else ("player_unranked", "score_out_of_bounds")
            assert answer.status == 200 or answer.json["code"] in refusals, answer.json

    async def play(self, steps, bad_keys):
        for _ in range(steps):
            if self.chance.random() < 0.35:
                self.service.clock.advance(seconds=1)
                key = self.bad_keys[self.chance.choice(bad_keys)]
                ok(await self.service.request("POST", f"{REAL}/scores", self.update(), key=key))
            else:
                await self.honest_step()

    def standings(self, board):
        def entries(path, query, with_times=True):
            listed = ok(self.service.call("GET", f"{path}/top?{query}"))["entries"]
            if not with_times:
                return {entry["player"]: entry["score"] for entry in listed}
            return [entry | {"reached_at": entry["reached_at"][:19]} for entry in listed]

        found = {}
        for period in ok(self.service.call("GET", f"{board}/periods"))["periods"]:
            name = f"period={period['period']}"
            teams = [f"team={team}" for team in TEAMS if self.has_teams]
            for part in ["", *(f"segment={segment}" for segment in SEGMENTS), *teams]:
                found[name, part] = entries(board, f"{name}&{part}")
            if self.has_teams:
                found[name, "teams"] = entries(f"{board}-teams", name, not self.has_removals)
        return found


@pytest.mark.parametrize("seed", range(SEED, SEED + EFFORT))
@pytest.mark.parametrize(
    "troubled", [False, True], ids=["alone", "with racing writes, failures and rebuilds"]
)
@pytest.mark.parametrize("kind", BOARDS)
def test_an_undo_leaves_what_a_twin_holds(redis, tmp_path, tiny_chunks, monkeypatch, kind, troubled, seed):
    chance = random.Random(f"{kind} {troubled} {seed}")
    monkeypatch.setattr(undoing, "_STEPS_A_CALL", 3)
    monkeypatch.setattr(repairs, "_EVENTS_A_STEP", 25)
    with Harness(redis.url, tmp_path, shards=2) as service:
        twins = Twins(service, chance, BOARDS[kind])

        def troubling(method):
            async def run(self, *arguments):
                for _ in range(chance.randrange(3)):
                    await twins.honest_step()
                if chance.random() < 0.1:
                    raise Unavailable("the runner has stopped here")
                return await method(self, *arguments)

            return run

        for name in ("_plan", "_log", "_forget_races") if troubled else ():
            monkeypatch.setattr(Undoing, name, troubling(getattr(Undoing, name)))
        monkeypatch.setattr(service.engine, "finished", lambda job: service.core.finished(job, 120))
        for _ in range(4):
            service.run(twins.play(10, "ab"))
            service.persist()
            service.tidy_histories()
        service.clock.advance(days=1)
        service.seal()
        service.run(twins.play(10, "ab"))
        assert twins.standings(REAL) != twins.standings(TWIN)
        assert ok(service.call("POST", f"{REAL}/undo", {"key": "a"}))["done"]
        if troubled:
            service.rebuild()
        service.run(twins.play(8, "b"))
        for player in chance.sample(PLAYERS, 2):
            ok(service.call("POST", f"{REAL}/undo", {"key": "b", "player": player}))
        ok(service.call("POST", f"{REAL}/undo", {"key": "b"}))
        # Tomorrow's window was written to before it could be read.
        service.clock.advance(days=1)
        assert twins.standings(REAL) == twins.standings(TWIN)
        if "max_attempts" in twins.definition:
            update = {"player": "ann", "score": 0}
            left = [ok(service.call("POST", f"{it}/scores", update))["attempts_left"] for it in (REAL, TWIN)]
            assert left[0] == left[1]
        assert ok(service.call("POST", f"{REAL}/verify"))["ok"]
