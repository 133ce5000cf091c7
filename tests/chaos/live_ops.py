"""A writer with boards of its own: teams over a rolling window, limited attempts, a league, and seals."""

from collections import Counter
from contextlib import suppress
from threading import Thread

from tests.chaos.model import LEAGUE, league_problems
from tests.chaos.traffic import Abandoned
from tests.chaos.writers import Writer, read_scores

BOARDS = {
    "members": {"operator": "increment", "reset": {"every": "day", "window": 2}},
    "guilds": {"teams_of": "members"},
    "tries": {"operator": "increment", "max_attempts": 3},
    "rounds": {"operator": "increment", "keep": 0},
    "league": LEAGUE,
}
_RIVALS = 4


class LiveOps(Writer):
    """Each step is one new player's whole career, so that no late request can change what is right."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._sums = Counter()
        self._players = []
        self._steps = 0

    def step(self):
        player, teams = self.new_id(), self.random.choices(["owls", "foxes", "bears"], k=2)
        updates = [
            *(
                {"board": "members", "player": player, "team": team, "segment": ["eu", "de"]}
                for team in teams
            ),
            *[{"board": "tries", "player": player}] * 5,
            {"board": "rounds", "player": self.name},
            *({"board": "league", "player": f"rival-{self.random.randrange(20)}"} for _ in range(_RIVALS)),
        ]
        body = {"updates": [update | {"score": 1, "id": self.new_id()} for update in updates]}
        self.traffic.insist(self.route, "POST", "/v1/scores", lambda: body)
        self._steps += 1
        if self.random.random() < 0.1:
            self.traffic.insist(self.route, "PUT", f"/v1/bans/{player}", until=[200])
        else:
            self._sums.update(teams)
            self._players.append(player)
        if self._steps % 8 == 0:
            board, _ = self.traffic.insist(self.route, "GET", "/v1/boards/rounds", until=[200])
            # Its answer is not waited for, so that updates race with the seal.
            seal = (self.route, "POST", f"/v1/boards/rounds/seal?period={board.json['period']}")
            Thread(target=self._ask, args=seal, daemon=True).start()
        self.traffic.finishing.wait(1)

    def _ask(self, *request):
        with suppress(Abandoned):
            self.traffic.insist(*request)

    def problems(self, read):
        """`read` gives the answer to a GET."""

        def scores(board, period="current"):
            return read_scores(read, board, f"period={period}")

        if (sums := scores("guilds")) != self._sums:
            yield f"the teams have {sums}, not {dict(self._sums)}"
        if scores("tries") != dict.fromkeys(self._players, 3):
            yield "not every player has had exactly 3 attempts"
        periods = read("/v1/boards/rounds/periods?limit=1000")["periods"]
        self.traffic.report.events["seals by hand"] = len(periods) - 1
        if (total := sum(sum(scores("rounds", each["period"]).values()) for each in periods)) != self._steps:
            yield f"the periods that were sealed by hand hold {total} updates, not {self._steps}"
        periods = reversed(read("/v1/boards/league/periods?limit=1000")["periods"])
        seasons = [read(f"/v1/boards/league/groups?period={each['period']}")["groups"] for each in periods]
        self.traffic.report.events["periods of the league"] = len(seasons)
        yield from league_problems(seasons, self._steps * _RIVALS)
