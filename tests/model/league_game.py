"""Random play on leagues, and every read of them, held against the model."""

from datetime import timedelta
from urllib.parse import urlencode

from tests.model.game import Game
from tests.model.league import League
from tests.model.reads import Reads, in_path


class GroupReads(Reads):
    def __init__(self, service, board, period, group, now):
        super().__init__(service, board, period, group, now)
        self.entries = board.entries(period, group)
        self.header |= board.place(group)
        if self.header["state"] == "closing":
            # The next period's first update, or a ban, seals it ahead of the sealer.
            del self.header["state"]

    def everything(self, rng, redis=None):
        self.page(rng.randint(0, self.total + 2), rng.choice([1, 2, 40]))
        self.walk("/top", self.entries, rng)
        self.score_range(rng)
        self.rank_of_score(rng)
        self.stats(3)
        del self.selection["group"]
        position = rng.randrange(self.total)
        self.player(position, rng.choice([0, 1, 30]))
        self.same(
            self.read(f"/players/{in_path(self.entries[position]['player'])}/group")["entries"], self.entries
        )


class LeagueGame(Game):
    def wait(self, seconds):
        super().wait(seconds)
        self.end_periods()

    def end_periods(self):
        for board in self.world.boards.values():
            board.end_periods(self.now)

    def create(self, name, definition):
        self.call("PUT", f"/v1/boards/{name}", definition, 201)
        self.world.boards[name] = League(self.world, name, definition, self.now)

    def some_update(self, board):
        update = super().some_update(board)
        update.pop("segment", None)
        return update

    def some_period(self, board):
        return self.rng.choice([*board.groups, board.period_at(self.now)])

    def check_one_ranking(self):
        board = self.some_board()
        period = self.some_period(board)
        if groups := board.groups_in(period):
            GroupReads(self.service, board, period, self.rng.choice(groups), self.now).everything(self.rng)
        self.check_lookup(board, period)
        self.check_ranks(self.some_player())

    def check_lookup(self, board, period):
        friends = list(dict.fromkeys(self.some_player() for _ in range(8)))
        path = f"/v1/boards/{board.name}/lookup?{urlencode({'period': period})}"
        entries = self.call("POST", path, {"players": friends})["entries"]
        expected = {
            entry["player"]: entry | board.place(group) | {"reached_at": None, "place": None}
            for group in board.groups_in(period)
            for entry in board.entries(period, group)
            if entry["player"] in friends
        }
        assert {e["player"]: e | {"reached_at": None, "place": None} for e in entries} == expected

    def check_groups(self, board, period):
        division = self.rng.choice([None, None, *board.rules["divisions"]])
        query = {"period": period, "limit": self.rng.choice([1, 3, 100])} | (
            {"division": division} if division else {}
        )
        listed, after = [], 0
        while after is not None:
            page = self.call("GET", f"/v1/boards/{board.name}/groups?{urlencode(query | {'after': after})}")
            assert len(page["groups"]) <= query["limit"] and (page["groups"] or not after)
            listed, after = listed + page["groups"], page["next"]
        groups = [g for g in board.groups_in(period) if division in (None, board.place(g).get("division"))]
        assert [one["group"] for one in listed] == [group.id for group in groups]
        for one, group in zip(listed, groups, strict=True):
            assert one["division"] == board.place(group).get("division")
            assert one["total"] == len(one["entries"]) <= board.rules["size"]
            self.reads(board, period, group).same(one["entries"], board.entries(period, group))

    def _check_periods(self, board, periods):
        for period in periods:
            self.check_groups(board, period)

    def check_all(self):
        for board in self.world.boards.values():
            for period in list(board.groups):
                self.check_groups(board, period)
            assert self.call("POST", f"/v1/boards/{board.name}/verify") == {"ok": True, "problems": []}

    def reach_midnight(self):
        midnight = (self.now + timedelta(hours=25)).replace(hour=0, minute=0, second=0)
        self.wait((midnight - self.now).total_seconds() + self.rng.choice([-100, 0, 10, 3700]))
