"""Every read of one ranking, held against the model."""

import json
import math
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from urllib.parse import quote, urlencode

from pytest import approx

from tests.model.model import Group, Team


def parsed(answer, status=200):
    assert answer.status == status, answer.body
    return json.loads(answer.body, parse_float=Decimal)


def in_path(player):
    return quote(str(player), safe="")


def selecting(period, segment):
    if isinstance(segment, Group):
        return {"period": period, "group": segment.id}
    if isinstance(segment, Team):
        return {"period": period, "team": segment.name}
    return {"period": period} | ({"segment": segment} if segment else {})


def percentile(standing, total):
    return approx(Decimal(100) * (total - standing) / total, abs=Decimal("0.0501"))


def to_the_millisecond(entry):
    """The microseconds only number a request's updates, and the order of the entries shows those."""
    return entry | {"reached_at": entry["reached_at"].isoformat(timespec="milliseconds")}


class Reads:
    """With `knows_times` off, the model knows only the order in which scores were reached."""

    def __init__(self, service, board, period, segment, now, knows_times=True):
        self.service, self.board, self.knows_times = service, board, knows_times
        self.selection = selecting(period, segment)
        self.ranked = board.ranked(period, segment)
        self.total = len(self.ranked)
        self.entries = [board.entry(one, self.total) for one in self.ranked]
        self.values = [one.row.score[0] for one in self.ranked]
        self.header = self.selection | {
            "board": board.name,
            "state": board.state(period, now),
            "total": self.total,
        }

    def call(self, method, path, body=None, status=200, **query):
        query = urlencode(self.selection | query)
        return parsed(self.service.call(method, f"/v1/boards/{self.board.name}{path}?{query}", body), status)

    def read(self, path, body=None, **query):
        answer = self.call("POST" if body else "GET", path, body, **query)
        assert {name: answer[name] for name in self.header} == self.header
        return answer

    def same(self, got, expected):
        if self.knows_times:
            got = [entry | {"reached_at": datetime.fromisoformat(entry["reached_at"])} for entry in got]
            got, expected = ([*map(to_the_millisecond, each)] for each in (got, expected))
        else:
            got, expected = ([entry | {"reached_at": None} for entry in each] for each in (got, expected))
        assert got == expected

    def everything(self, rng, redis=None):
        self.page(rng.randint(0, self.total + 2), rng.choice([1, 2, 5, 40]))
        self.page(0, 1000)
        self.walk("/top", self.entries, rng)
        self.score_range(rng)
        self.rank_of_score(rng)
        self.lookup(rng)
        for position in rng.sample(range(self.total), min(self.total, 2)):
            self.player(position, rng.choice([0, 1, 4, 30]))
        self.stats(rng.choice([1, 3, 20]))
        if self.header["state"] != "sealed":
            self.bands()
            if self.total:
                self.explain(rng.randrange(self.total), redis)

    def page(self, offset, limit):
        page = self.read("/top", offset=offset, limit=limit)
        self.same(page["entries"], self.entries[offset : offset + limit])
        assert (page["next"] is not None) == (offset + limit < self.total)

    def walk(self, path, entries, rng, **query):
        """From a random offset, by cursor to each end."""
        limit = rng.randint(len(entries) // 4 + 1, len(entries) // 2 + 2)
        offset = rng.randint(0, len(entries) + 1)
        first = self.read(path, offset=offset, limit=limit, **query)
        seen = first["entries"]
        self.same(seen, entries[offset : offset + limit])
        for way in ("next", "previous"):
            page = first
            while page[way]:
                page = self.read(path, cursor=page[way], limit=limit, **query)
                assert 0 < len(page["entries"]) <= limit
                seen = seen + page["entries"] if way == "next" else page["entries"] + seen
                assert len(seen) <= len(entries)
        self.same(seen, entries)
        return first

    def _some_value(self, rng):
        return rng.choice([*self.values, Decimal(rng.randint(-9, 9))])

    def score_range(self, rng):
        low, high = sorted([self._some_value(rng), self._some_value(rng)])
        bounds = rng.choice([{"min": low, "max": high}, {"min": low}, {"max": high}])
        inside = [
            entry
            for entry, value in zip(self.entries, self.values, strict=True)
            if bounds.get("min", value) <= value <= bounds.get("max", value)
        ]
        assert self.walk("/range", inside, rng, **bounds)["count"] == len(inside)

    def rank_of_score(self, rng):
        unheld = tuple(Decimal(rng.randint(-9, 9)) for _ in self.board.signs)
        for score in (unheld, *(one.row.score for one in rng.sample(self.ranked, min(self.total, 1)))):
            answer = self.read("/rank", score=",".join(map(str, score)))
            assert answer["rank"] == self.board.rank_of_score(self.ranked, score)

    def lookup(self, rng):
        chosen = sorted(rng.sample(range(self.total), min(self.total, 8)))
        missing = ["nobody", *sorted(self.board.world.banned)]
        friends = [self.entries[position]["player"] for position in chosen]
        answer = self.read("/lookup", {"players": rng.sample(friends, len(friends)) + missing})
        places = self.board.rank([self.ranked[position].row for position in chosen])
        expected = [self.entries[at] | {"place": one.rank} for at, one in zip(chosen, places, strict=True)]
        self.same(answer["entries"], expected)
        assert answer["missing"] == missing
        assert self.call("GET", f"/players/{in_path(missing[-1])}", status=404)["code"] == "player_unranked"

    def player(self, position, around):
        entry = self.entries[position]
        for query in ({}, {"around": around}):
            answer = self.read(f"/players/{in_path(entry['player'])}", **query)
            fields = ("rank", "player", "score", "reached_at", "tier", "profile", "metadata", "zone")
            self.same([{name: answer[name] for name in fields if name in answer}], [entry])
            assert answer["percentile"] == percentile(self.ranked[position].standing, self.total)
        nearest = sorted(range(self.total), key=lambda other: abs(other - position))[: 2 * around + 1]
        self.same(answer["around"], [self.entries[other] for other in sorted(nearest)])

    def stats(self, bins):
        answer, values = self.read("/stats", bins=bins), sorted(self.values)
        assert (answer["min"], answer["max"]) == (min(values, default=None), max(values, default=None))
        percents = (1, 10, 25, 50, 75, 90, 99) if values else ()
        assert answer["quantiles"] == {f"p{p}": values[math.ceil(self.total * p / 100) - 1] for p in percents}
        histogram = answer["histogram"]
        assert len(histogram) <= bins
        assert sum(one["players"] for one in histogram) == self.total
        assert all(lower["max"] < higher["min"] for lower, higher in pairwise(histogram))
        for one in histogram:
            assert one["players"] == sum(one["min"] <= value <= one["max"] for value in values)

    def bands(self):
        answers = [self.call("GET", "/bands", shard=shard) for shard in range(self.board.shards)]
        assert all(answer["pins"] == self.board.pins for answer in answers)
        bands = [band for answer in answers for band in answer["bands"] if band["players"]]
        assert sum(band["players"] for band in bands) == self.total
        assert not [
            (band, pin) for band in bands for pin in self.board.pins if band["min"] < pin <= band["max"]
        ]
        start = 0
        for band in bands if self.board.shards == 1 else ():
            inside = self.values[start : start + band["players"]]
            assert (band["min"], band["max"]) == (min(inside), max(inside))
            start += band["players"]

    def explain(self, position, redis):
        path = f"/players/{in_path(self.entries[position]['player'])}"
        told = self.read(path, explain="true")["explain"]
        above = told["above_in_bands"] + told["above_in_plates"]
        assert above + told["zrank"] + told["above_in_other_shards"] == position
        if redis:
            plates = redis.keys(told["plate"].rstrip("0123456789") + "*")
            own = redis.zrange(told["plate"], 0, -1)
            with redis.pipeline() as asking:
                for plate in plates:
                    asking.zcard(plate).zrange(plate, 0, 0)
                found = asking.execute()
            assert above == sum(
                size for size, first in zip(found[::2], found[1::2], strict=True) if first < own[:1]
            )
            assert told["plate_players"] == len(own) > told["zrank"]
