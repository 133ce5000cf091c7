"""Made-up players, and ways to load them into Plates and into a plain ZSET."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from hashlib import md5
from itertools import count, islice

import msgspec

from boards import leagues
from boards.commands import pack
from boards.order_keys import STAMP_BYTES, encode_number
from boards.players import pack_player, player_hash
from boards.times import system_clock
from record.bulk import upsert
from record.database import Database
from record.store import boards, installation, results, tables
from testbed import wait_until

_WORDS = ("Shadow", "pixel", "Zoë", "night_owl", "龍", "xX_Sniper", "Tiny Titan", "GG")


def _uuid(number):
    text = md5(b"%d" % number).hexdigest()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


IDS = {
    "numeric": lambda number: str(10_000_000 + number),
    "uuid": _uuid,
    "text": lambda number: f"{_WORDS[number % len(_WORDS)]}{number * 7919 % 1_000_000_007:x}",
}
SHAPES = {
    "lognormal": lambda chance, number: int(chance.lognormvariate(8, 1)),
    "uniform": lambda chance, number: chance.randrange(1_000_000),
    "zipf": lambda chance, number: min(int(chance.paretovariate(1)), 10**12),
    "tied": lambda chance, number: 100,
    "rising": lambda chance, number: number,
}


@dataclass(frozen=True)
class Population:
    players: int
    ids: str = "numeric"
    shape: str = "lognormal"

    def __str__(self):
        return f"{self.players:,} players, {self.ids} ids, {self.shape} scores"

    def pick(self, chance):
        return IDS[self.ids](chance.randrange(self.players))

    def chunks(self, size):
        chance, name, score = random.Random(1), IDS[self.ids], SHAPES[self.shape]
        rows = ((name(number), score(chance, number)) for number in range(self.players))
        while chunk := list(islice(rows, size)):
            yield chunk


def expect(answer, *statuses):
    if answer.status not in (statuses or (200,)):
        raise SystemExit(f"unexpected answer {answer.status}: {answer.body[:300]}")
    return answer


def status_of(service):
    return service.call("GET", "/v1/status").json


def settle(service):
    """Waits until the record has caught up."""

    def is_level():
        status = status_of(service)
        return status.get("ready") and not any(shard["persister_lag"] for shard in status["shards"])

    wait_until(is_level, "the service to settle", 900)


def post_all(service, requests):
    """Sends lists of updates, a few at a time."""

    def post(updates):
        expect(service.call("POST", "/v1/scores", body=msgspec.json.encode({"updates": updates})))

    with ThreadPoolExecutor(3) as pool:
        while some := list(islice(requests, 30)):
            list(pool.map(post, some))
    settle(service)


def load_through_api(service, board, population, score_of=lambda score: score):
    chunks = population.chunks(1000)
    post_all(
        service, ([{"board": board, "player": p, "score": score_of(s)} for p, s in rows] for rows in chunks)
    )


def write_to_record(service, name, population, period=0):
    """Adds players straight to an idle service's record, which is far quicker. `rebuild` then loads them."""
    url = service.settings.get("database_url") or f"sqlite:///{service.data / 'record.db'}"
    with closing(Database(url)) as database:
        with database.writing() as sql:
            board = boards.named(sql, name)
            ranking = board.ranking(period).encode()
            targets = results.find_targets(sql, [ranking])
        stamp, seats = system_clock() - population.players, count()
        for rows in population.chunks(200_000):
            entries = []
            for player, score in rows:
                packed, stamp = pack_player(player), stamp + 1
                value = board.encode([score]) + stamp.to_bytes(STAMP_BYTES)
                if board.groups:
                    value = encode_number(next(seats) // board.groups.size + 1) + value
                entries.append((ranking, packed, player_hash(packed), value))
            written, _ = results.score_rows(
                results.Changes([pack((0, entries, [], [], 0, b"", [], [], [], []))]), targets
            )
            with database.writing() as sql:
                upsert(sql, tables.scores, written)
        if board.groups:
            with database.writing() as sql:
                (home,) = board.shards(installation.get(sql).layout.shards)
                fact = (f"{leagues.SEATS}{period}:0".encode(), b"%d" % population.players)
                upsert(sql, tables.facts, [(home, board.token, *fact)])


def rebuild(service):
    """Returns the seconds until the service is ready again."""
    started = time.monotonic()
    expect(service.call("POST", "/v1/rebuild"), 202)
    settle(service)
    return time.monotonic() - started


def load(service, board, population, through_api=False, **definition):
    made = expect(
        service.call("PUT", f"/v1/boards/{board}", {"operator": "increment", **definition}), 200, 201
    )
    if made.json["total"] == population.players:
        return
    if through_api:
        load_through_api(service, board, population)
    else:
        write_to_record(service, board, population, period_id(made.json))
        rebuild(service)


def period_id(board_info):
    starts_at = board_info["period_starts_at"]
    return int(datetime.fromisoformat(starts_at).timestamp()) if starts_at else 0


def load_zset(client, key, population):
    for rows in population.chunks(10_000):
        client.zadd(key, dict(rows))
