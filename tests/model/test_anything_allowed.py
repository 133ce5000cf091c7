"""Whatever the schema lets through is applied or refused, and then persists, archives and rebuilds."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from random import Random
from urllib.parse import quote, urlencode

import pytest

from tests.harness import Harness
from tests.model.effort import EFFORT, SEED
from tests.model.game import AWKWARD_PLAYERS

ZONES = ("UTC", "Pacific/Kiritimati", "Pacific/Apia", "America/Sao_Paulo", "Africa/Monrovia", "Etc/GMT+12")
CRONS = (
    "0 6 * * MON",
    "30 2 * * *",
    "0 0 29 2 *",
    "0 0 * 2 MON#5",
    "0 0 L * *",
    "59 59 23 31 12 *",
    "0 * * * *",
)
TEXTS = (
    "a",
    "\x00",
    " ",
    "é" * 32,
    "a.d",
    "{0}",
    "%s",
    "'\"\\",
    "dropped",
    "sealed",
    "origin:x",
    "\U0001f600",
)
NUMBERS = (
    0,
    1,
    -1,
    255,
    256,
    2**32,
    2**53 + 1,
    2**63 - 1,
    -(2**63),
    9_223_372_036,
    "0.000000001",
    "1e3",
    0.5,
)
DOCUMENTS = (0, False, "", [], {}, "\x00", {"": None}, [[[[1e308]]]], 10**40, "x" * 2000, {"name": "\u2028"})
YEARS = (1, 1969, 1970, 1971, 1972, 1998, 1999, 2000, 2011, 2029, 2030, 2199, 2200, 9999)


class Extremes:
    def __init__(self, service, rng):
        self.service, self.rng, self.boards = service, rng, {}

    def call(self, method, path, body=None):
        """The harness raises whatever would be a 500."""
        answer = self.service.call(method, path, body)
        assert answer.status in (200, 201, 400, 404, 409), answer.body
        assert b"unusable" not in answer.body
        return answer

    def maybe(self, chance, **fields):
        return {name: value for name, value in fields.items() if self.rng.random() < chance}

    def moment(self):
        rng = self.rng
        zone = timezone(timedelta(minutes=rng.choice([0, 0, 1439, -1439, 345])))
        edge = datetime(
            rng.choice(YEARS), *rng.choice([(1, 1), (1, 1), (1, 5), (12, 31, 23, 59, 59)]), tzinfo=zone
        )
        near = self.service.clock.now + timedelta(
            seconds=rng.choice([0, 300, 301, -1, -86_400, -(10**7), -(10**9)])
        )
        return rng.choice([edge, near, near, datetime.fromtimestamp(rng.randrange(10**6), UTC)]).isoformat()

    def reset(self):
        rng = self.rng
        kinds = [
            {"every": rng.choice(["day", "week", "month"])},
            {"every": "week", "week_start": rng.choice(["sunday", "Thursday", "friday"])},
            {"days": rng.choice([1, 21, 3660]), "starts_at": self.moment()},
            {"cron": rng.choice(CRONS)},
            {"every": rng.choice(["day", "month"]), "window": rng.choice([1, 2, 31])},
        ]
        return rng.choice(kinds) | self.maybe(0.6, timezone=rng.choice(ZONES))

    def changes(self):
        rng = self.rng
        tier = {
            "name": rng.choice(TEXTS),
            rng.choice(["score", "top_rank", "top_percent"]): rng.choice([1, 100]),
        }
        return (
            self.maybe(
                0.5,
                operator=rng.choice(["best", "set", "increment"]),
                grace_seconds=rng.choice([0, 1, 10**7, 10**9, 10**9]),
                keep=rng.choice([0, 0, 1, 1000]),
                tiers=[tier],
            )
            | self.maybe(
                0.12,
                min_score=rng.choice(NUMBERS),
                max_score=rng.choice(NUMBERS),
                starts_at=self.moment(),
                ends_at=self.moment(),
                max_attempts=rng.choice([1, 10**9]),
                display="time",
                info=rng.choice(DOCUMENTS),
            )
            | self.maybe(0.06, min_total=rng.choice(NUMBERS), max_total=rng.choice(NUMBERS))
        )

    def create(self, name):
        rng = self.rng
        columns = [
            {"name": f"c{n}", "order": rng.choice(["asc", "desc"]), "decimals": rng.choice([0, 9])}
            for n in range(rng.choice([1, 5]))
        ]
        definition = self.changes() | self.maybe(0.85, reset=self.reset())
        definition |= self.maybe(0.3, columns=columns, ranks=rng.choice(["competition", "dense"]), shards=2)
        if self.call("PUT", f"/v1/boards/{name}", definition).status == 201:
            self.boards[name] = len(definition.get("columns", ()))
            self.call("PUT", f"/v1/boards/{name}-teams", {"teams_of": name})

    def player(self):
        return self.rng.choice([*AWKWARD_PLAYERS[:8], *TEXTS[-5:], -(10**100)])

    def post(self):
        rng = self.rng
        board, columns = rng.choice(list(self.boards.items()))
        values = [rng.choice(NUMBERS[: rng.choice([5, None])]) for _ in range(columns or 1)]
        update = (
            {
                "board": board,
                "player": self.player(),
                "score": values if columns else values[0],
            }
            | self.maybe(
                0.5,
                at=self.moment(),
                id=rng.choice([*TEXTS, 0, -1, 10**300, "é" * 256]),
                operator=rng.choice(["best", "set", "increment"]),
                metadata=rng.choice(DOCUMENTS),
                segment=rng.choice([*TEXTS[:6], [], list(TEXTS[:8])]),
            )
            | self.maybe(0.1, team=self.player(), segment_only=True)
        )
        source = {"name": rng.choice([*TEXTS, "x" * 128]), "offset": rng.choice([0, 5, 2**32, 2**50])}
        self.call("POST", "/v1/scores?ranks=true", {"updates": [update] * 2} | self.maybe(0.2, source=source))

    def operate(self):
        rng = self.rng
        board, player = f"/v1/boards/{rng.choice(list(self.boards))}", quote(str(self.player()), safe="")
        period = urlencode(
            {"period": rng.choice(["current", "previous", "1971-01-01", "2199-12", self.moment()])}
        )
        requests = [
            ("PUT", board, self.changes()),
            ("PUT", f"{board}/bands", {"pins": rng.sample(NUMBERS, 2)}),
            ("DELETE", f"{board}/players/{player}?{period}"),
            ("GET", f"{board}/top?{period}"),
            ("PUT", f"{board}/players/{player}?{period}", {"score": rng.choice(NUMBERS)}),
            ("POST", f"{board}/undo", self.maybe(0.6, player=self.player(), to=self.moment())),
            ("GET", f"{board}/players/{player}/history?{urlencode(self.maybe(0.5, before=self.moment()))}"),
            ("GET", f"{board}/history?{urlencode(self.maybe(0.5, after=self.moment(), to=self.moment()))}"),
            ("PUT", f"/v1/players/{player}", {rng.choice(TEXTS): rng.choice(DOCUMENTS)}),
            ("PUT", f"/v1/bans/{player}", self.maybe(0.5, reason=rng.choice(TEXTS), until=self.moment())),
            ("DELETE", f"/v1/bans/{player}"),
            ("DELETE", f"/v1/players/{player}"),
            ("GET", f"/v1/players/{player}/entries"),
        ]
        self.call(*rng.choice(requests))

    def answers(self):
        """Every ranking that the record knows, found through its players."""
        held = {
            (entry["board"], entry["period"], entry["segment"])
            for player in (*AWKWARD_PLAYERS[:8], *TEXTS[-5:], -(10**100))
            for entry in self.call("GET", f"/v1/players/{quote(str(player), safe='')}/entries").json[
                "entries"
            ]
        }
        answers = {name: self.call("GET", f"/v1/boards/{name}/periods?limit=5").json for name in self.boards}
        for board, period, segment in held:
            query = urlencode({"period": period, "limit": 100} | ({"segment": segment} if segment else {}))
            page = self.call("GET", f"/v1/boards/{board}/top?{query}")
            assert page.status == 200, page.body
            answers[board, period, segment] = page.json
        return answers


def check_level(service):
    service.persist()
    for shard in service.call("GET", "/v1/status").json["shards"]:
        assert (shard["state"], shard["position"], shard["checkpoint"]) == ("ready", *[shard["head"]] * 2)


@pytest.mark.parametrize("number", range(3 * EFFORT))
def test_anything_that_is_accepted_applies_persists_archives_and_rebuilds(redis, tmp_path, number):
    rng = Random(f"{SEED} {number}")
    with Harness(redis.url, tmp_path, shards=2) as service:
        extremes = Extremes(service, rng)
        while len(extremes.boards) < 8:
            extremes.create(f"b{len(extremes.boards)}")
        for days in (1, 40):
            for _ in range(10):
                extremes.operate()
                for _ in range(15):
                    extremes.post()
            check_level(service)
            service.clock.advance(days=days)
            service.seal()
            service.archive()
        before = extremes.answers()
        assert len(before) > 20
        check_level(service)
        service.rebuild()
        assert extremes.answers() == before
        for name in extremes.boards:
            assert service.call("POST", f"/v1/boards/{name}/verify").json == {"ok": True, "problems": []}
    with closing(sqlite3.connect(tmp_path / "record.db")) as record:
        assert record.execute("SELECT count(*) FROM jobs").fetchone() == (0,)
    redis.client.flushall()
