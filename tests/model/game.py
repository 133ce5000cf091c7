"""Does random things to a service and to the model alike, and compares what they answer."""

import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from urllib.parse import urlencode

from tests.model.model import HIGHEST, LOWEST, Board, Refusal, Team, World
from tests.model.reads import Reads, in_path, parsed, percentile, selecting

SEGMENTS = ("eu", "EU", "a.d", "日本 {x}")
# Two are also players' ids, and one a segment.
TEAMS = ("eu", "7", "Ann", "ÿ")
_UUID = str(uuid.UUID(int=0xABCDEF << 90))
# Ids that a careless packing or collation would merge.
AWKWARD_PLAYERS = (
    *("Ann", "ann", "ann ", "Änn", "a/b", "a%2Fb", "\x00", "😀" * 32, "0", "7", "007", "-7", "٧", 42, "42"),
    *(str(2**64 - 1), str(2**64), "9" * 20, "9" * 21, "1" * 32),
    *(_UUID, _UUID.upper(), _UUID.replace("-", ""), _UUID.replace("a", "A", 1)),
)
# Where the length of an encoded score changes, and where doubles and int64 end.
_EDGES = [sign * 2**bits + off for bits in (8, 16, 32, 53, 56) for sign in (1, -1) for off in (-1, 0, 1)]
_EDGES += [LOWEST, LOWEST + 1, HIGHEST - 1, HIGHEST]
TIERS = [
    {"name": "champion", "top_rank": 2},
    {"name": "gold", "top_percent": 25},
    {"name": "par", "score": 1},
]


class Game:
    """`clock` is the service's. Without one it runs on real time, and no update carries `at`."""

    def __init__(self, service, rng, clock=None, redis=None, players=60):
        self.service, self.rng, self.clock, self.redis = service, rng, clock, redis
        self.world = World()
        self.players = [*AWKWARD_PLAYERS, *(f"p{number}" for number in range(players))]
        self.now = clock.now if clock else datetime.now(UTC)
        self._times_given = 0
        self._next_offset = 0
        self._from_source = []

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        if self.clock:
            self.clock.advance(seconds=seconds)

    def call(self, method, path, body=None, status=200):
        return parsed(self.service.call(method, path, body), status)

    def create(self, name, definition):
        self.call("PUT", f"/v1/boards/{name}", definition, 201)
        self.world.boards[name] = Board(self.world, name, definition, self.now)
        return self.world.boards[name]

    def create_teams(self, board):
        board.team_board = f"{board.name}-teams"
        self.call(
            "PUT", f"/v1/boards/{board.team_board}", {"teams_of": board.name, "ranks": "competition"}, 201
        )

    def drop(self, board):
        if board.team_board:
            assert self.call("DELETE", f"/v1/boards/{board.name}", status=409)["code"] == "board_has_teams"
            self.call("DELETE", f"/v1/boards/{board.team_board}")
        self.call("DELETE", f"/v1/boards/{board.name}")
        del self.world.boards[board.name]
        self._from_source.clear()
        assert self.call("GET", f"/v1/boards/{board.name}/top", status=404)["code"] == "board_not_found"

    @contextmanager
    def in_trash(self, board):
        """Drops a board, and restores it afterwards. The model keeps it meanwhile, for bans and erasures."""
        names = [name for name in (board.team_board, board.name) if name]
        for name in names:
            self.call("DELETE", f"/v1/boards/{name}")
        yield
        for name in reversed(names):
            assert self.call("POST", f"/v1/boards/{name}/restore")["board"] == name

    def erase_everywhere(self, player):
        """Unlike `erase`, it does not count the entries: the answer leaves out those in the trash."""
        self.call("DELETE", f"/v1/players/{in_path(player)}")
        self.world.erase(player)

    def some_board(self):
        return self.rng.choice(list(self.world.boards.values()))

    def some_ranking(self, board):
        filled = [name for name, rows in board.rankings.items() if rows]
        return self.rng.choice([*filled, (board.period_at(self.now), None)])

    def some_player(self):
        return str(self.rng.choice(self.players))

    def some_value(self, decimals):
        rng = self.rng
        choices = [rng.randint(-3, 3) * 10**decimals, rng.randint(-300, 300), rng.choice(_EDGES)]
        (scaled,) = rng.choices(choices, [5, 3, 2])
        return scaled if not decimals and rng.random() < 0.7 else f"{Decimal(scaled).scaleb(-decimals):f}"

    def some_update(self, board):
        rng = self.rng
        update = {
            "player": rng.choice(self.players),
            "score": board.shown([*map(self.some_value, board.decimals)]),
        }
        extras = {
            "operator": rng.choice(["best", "set", "increment"]),
            "id": f"match-{rng.randrange(2)}",
            "metadata": {"replay": rng.randrange(1000), "note": "é\n"},
            "segment": rng.choice([*SEGMENTS, rng.choices(SEGMENTS, k=3)]),
        }
        if self.clock:
            # No two are equal, since the contract leaves the order of such a tie open.
            self._times_given += 1
            moment = self.now + timedelta(seconds=rng.choice([200, -5, -200, -4000, -86_400]))
            extras["at"] = moment.replace(microsecond=500_000 + self._times_given).isoformat()
        update |= {name: value for name, value in extras.items() if rng.random() < 0.35}
        earns = board.team_board and "operator" not in update and rng.random() < 0.7
        return update | ({"team": rng.choice(TEAMS)} if earns else {})

    def _expect(self, board, update, index, with_rank, source=None):
        try:
            period, outcome = board.apply(update, self.now + timedelta(microseconds=index), source)
        except Refusal as refusal:
            return {"error": str(refusal)}
        flags = {flag: outcome == flag or None for flag in ("duplicate", "skipped", "stale")}
        if board.is_over(period, self.now):
            return flags | {"changed": False}
        player = str(update["player"])
        row = None if player in self.world.banned else board.rankings[period, None].get(player)
        expected = {
            "player": player,
            "score": row and board.shown(row.score),
            "changed": outcome == "changed",
        }
        expected |= flags
        if limit := board.definition.get("max_attempts"):
            expected["attempts_left"] = limit - board.attempts_used(period, player)
        if row and with_rank:
            ranked = board.rivals(period, player)
            own, total = next(one for one in ranked if one.row is row), len(ranked)
            expected |= {"period": period, "rank": own.rank, "total": total, "tier": board.tier(own, total)}
            expected["percentile"] = percentile(own.standing, total)
            if isinstance(update.get("segment"), list):
                lists = {segment: board.ranked(period, segment) for segment in update["segment"]}
                expected["segments"] = {
                    segment: {"rank": one.rank, "total": len(ranked)}
                    for segment, ranked in lists.items()
                    for one in ranked
                    if one.row.player == player
                }
        return expected

    def post_one(self):
        self.wait(1)
        board = self.some_board()
        update = self.some_update(board)
        wants_previous = "at" not in update and self.rng.random() < 0.5
        player = str(update["player"])
        earlier = [one for one in board.rivals(board.period_at(self.now), player) if one.row.player == player]
        expected = self._expect(board, update, 0, with_rank=True)
        refused = "error" in expected
        if wants_previous and "score" in expected:
            expected["previous_rank"] = earlier[0].rank if earlier else None
            expected["previous_score"] = board.shown(earlier[0].row.score) if earlier else None
        path = f"/v1/boards/{board.name}/scores?previous={str(wants_previous).lower()}"
        answer = self.call("POST", path, update, 409 if refused else 200)
        assert (
            {"error": answer["code"]} if refused else {name: answer.get(name) for name in expected}
        ) == expected

    def some_updates(self, count):
        boards = [self.some_board() for _ in range(count)]
        return [{"board": board.name, **self.some_update(board)} for board in boards]

    def post(self, updates, source=None):
        self.wait(1)
        ranks = len(updates) <= 30
        body = {"updates": updates} | ({"source": source} if source else {})
        results = self.call("POST", f"/v1/scores?ranks={str(ranks).lower()}", body)["results"]
        for index, (update, result) in enumerate(zip(updates, results, strict=True)):
            board = self.world.boards[update["board"]]
            number = source and (source["name"], source["offset"] + index)
            # On a spread board, the other shards are counted after the whole request.
            expected = self._expect(board, update, index, ranks and board.shards == 1, number)
            got = (
                {"error": result["error"]["code"]}
                if "error" in result
                else {k: result.get(k) for k in expected}
            )
            assert got == expected, update

    def post_many(self, count):
        self.post(self.some_updates(count))

    def post_from_source(self, count):
        request = (self.some_updates(count), {"name": "import", "offset": self._next_offset})
        self._next_offset += count
        self._from_source.append(request)
        self.post(*request)

    def repeat_from_source(self):
        if self._from_source:
            self.post(*self.rng.choice(self._from_source))

    def remove(self, count):
        """Removes a run of neighbours, so that whole plates and bands are emptied."""
        board = self.some_board()
        period, segment = self.some_ranking(board)
        players = [one.row.player for one in board.ranked(period, segment)]
        start = self.rng.randint(0, max(len(players) - count, 0))
        query = urlencode(selecting(period, segment))
        for player in [*players[start : start + count], self.some_player()]:
            status = 200 if board.amend(player, period, segment, self.now) else 404
            self.call("DELETE", f"/v1/boards/{board.name}/players/{in_path(player)}?{query}", status=status)

    def correct(self):
        self.wait(1)
        board = self.some_board()
        period, _ = self.some_ranking(board)
        player = self.rng.choice(list(board.rankings[period, None]) or [self.some_player()])
        score = [self.some_value(decimals) for decimals in board.decimals]
        path = f"/v1/boards/{board.name}/players/{in_path(player)}?{urlencode({'period': period})}"
        answer = self.service.call("PUT", path, {"score": board.shown(score)})
        if not board.can_hold(tuple(map(Decimal, score))):
            assert parsed(answer, 409)["code"] == "score_out_of_bounds"
        elif not self._met_an_archive(answer, board, {period}):
            is_ranked = board.amend(player, period, None, self.now, tuple(map(Decimal, score)))
            parsed(answer, 200 if is_ranked else 404)
            self._check_periods(board, {period})

    def undo(self, everybody=False):
        """Of one player's recent updates, or of all in a few recent requests."""
        board = self.some_board()
        recent = [it for events in board.history.values() for it in events[-3:] if it.update]
        if not recent:
            return
        chosen = max(self.rng.choices(recent, k=3), key=lambda event: event.received)
        player, start = None if everybody else chosen.sent.player, chosen.received - timedelta(seconds=0.1)
        end = start + timedelta(seconds=self.rng.choice([0.5, 0.5, 5.5]))
        mistakes = board.mistakes(player, start, end)
        periods = {period for event in mistakes for period, _ in event.names}
        body = {"player": player, "from": start.isoformat(), "to": end.isoformat()}
        answer = self.service.call("POST", f"/v1/boards/{board.name}/undo", body)
        if not self._met_an_archive(answer, board, periods):
            players = len({event.sent.player for event in mistakes})
            assert parsed(answer, 200) == {"updates": len(mistakes), "players": players, "done": True}
            board.undo(mistakes)
            self._check_periods(board, periods)

    def _met_an_archive(self, answer, board, periods):
        """The model does not know which sealed periods are archived."""
        if answer.status == 409:
            assert answer.json["code"] == "period_archived"
            assert "sealed" in {board.state(period, self.now) for period in periods}
        return answer.status == 409

    def _check_periods(self, board, periods):
        for period, segment in list(board.rankings):
            if period in periods:
                self.reads(board, period, segment).page(0, 1000)
        for period in periods:
            self.check_teams(board, period)

    def pin(self, board, auto=True):
        pins = [self.some_value(board.decimals[0]) for _ in range(self.rng.randint(0, 4))]
        board.pins = sorted(set(map(Decimal, pins)))
        self.call("PUT", f"/v1/boards/{board.name}/bands", {"pins": pins, "auto": auto})

    def rebalance(self):
        board = self.some_board()
        reads = self.reads(board, *self.some_ranking(board))
        plan = reads.call("POST", "/rebalance")
        assert sum(plan["before"]) == sum(plan["after"])

    def ban(self):
        player = self.some_player()
        self.call("PUT", f"/v1/bans/{in_path(player)}")
        self.world.banned.add(player)

    def lift_ban(self):
        player = self.rng.choice(sorted(self.world.banned) or [self.some_player()])
        self.call("DELETE", f"/v1/bans/{in_path(player)}")
        self.world.banned.discard(player)

    def erase(self):
        player = self.some_player()
        answer = self.call("DELETE", f"/v1/players/{in_path(player)}")
        assert (answer["entries"], answer["profile"]) == self.world.erase(player)
        self.check_dossier(player)

    def put_profile(self):
        player, profile = self.some_player(), {"name": f"Zoë {self.rng.randrange(100)}"}
        self.call("PUT", f"/v1/players/{in_path(player)}", profile)
        self.world.profiles[player] = profile

    def note_sealing(self):
        """Call it after the service has sealed what was due, which it does a second late."""
        for board in self.world.boards.values():
            board.sealed_at = max(board.sealed_at, self.now - timedelta(seconds=1))

    def stir(self):
        """A little of everything that the log carries."""
        self.post_many(250)
        self.post_from_source(20)
        for board in self.world.boards.values():
            self.pin(board)
        for act in (self.ban, self.ban, self.put_profile, self.put_profile, self.erase, self.rebalance):
            act()
            self.post_one()
        self.remove(5)
        if self.clock:
            self.correct()
            self.undo()
        self.post_many(30)
        self.lift_ban()
        self.repeat_from_source()

    def reads(self, board, period, segment=None):
        return Reads(self.service, board, period, segment, self.now, knows_times=self.clock is not None)

    def check_one_ranking(self):
        board = self.some_board()
        period, segment = self.some_ranking(board)
        self.reads(board, period, segment).everything(self.rng, self.redis)
        self.check_teams(board, period)
        self.check_ranks(self.some_player())

    def check_teams(self, board, period):
        if board.team_board:
            top = self.call("GET", f"/v1/boards/{board.team_board}/top?{urlencode({'period': period})}")
            sums = board.team_sums(period)
            assert {entry["player"]: entry["score"] for entry in top["entries"]} == sums
            ranks = sorted(1 + sum(other > own for other in sums.values()) for own in sums.values())
            assert ([entry["rank"] for entry in top["entries"]], top["total"]) == (ranks, len(sums))

    def check_ranks(self, player):
        boards = self.world.boards
        answer = self.call("POST", f"/v1/players/{in_path(player)}/ranks", {"boards": [*boards, "none"]})
        lists = {name: board.rivals(board.period_at(self.now), player) for name, board in boards.items()}
        expected = {
            name: (one.rank, boards[name].shown(one.row.score), len(ranked))
            for name, ranked in lists.items()
            for one in ranked
            if one.row.player == player
        }
        assert {e["board"]: (e["rank"], e["score"], e["total"]) for e in answer["entries"]} == expected
        assert answer["missing"] == [name for name in (*boards, "none") if name not in expected]

    def check_dossier(self, player):
        dossier = self.call("GET", f"/v1/players/{in_path(player)}/entries")
        assert (dossier["banned"], dossier["profile"]) == (
            player in self.world.banned,
            self.world.profiles.get(player),
        )
        assert {
            (e["board"], e["period"], Team(e["team"]) if "team" in e else e["segment"]): (
                e["score"],
                e["metadata"],
            )
            for e in dossier["entries"]
        } == {
            (board.name, *ranking): (board.shown(rows[player].score), rows[player].metadata)
            for board in self.world.boards.values()
            for ranking, rows in board.rankings.items()
            if player in rows
        }

    def check_all(self):
        for board in self.world.boards.values():
            self.reads(board, board.period_at(self.now)).everything(self.rng, self.redis)
            for ranking in list(board.rankings):
                self.reads(board, *ranking).page(0, 1000)
            for period in {period for period, _ in board.rankings}:
                self.check_teams(board, period)
            assert self.call("POST", f"/v1/boards/{board.name}/verify") == {"ok": True, "problems": []}
        assert {ban["player"] for ban in self.call("GET", "/v1/bans")["bans"]} == self.world.banned
