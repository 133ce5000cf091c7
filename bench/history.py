"""What the history costs, and how quickly it is read and undone: python -m bench.history"""

import argparse
import random
import sqlite3
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from bench import load
from bench import population as populations
from bench.compare import turn_about
from bench.paths import Paths
from bench.population import Population, expect, status_of
from boards.times import system_clock, to_datetime
from record.database import Database
from record.store import boards
from record.store.history import chunks, upkeep
from record.store.tables import history_chunks
from testbed import Plates, wait_until
from testbed.probes import MIB, sampling

BOARD = "/v1/boards/spoilt"
_HISTORY_PAGES = "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%histor%'"


def record_of(service):
    return closing(Database(f"sqlite:///{service.data / 'record.db'}"))


def timed(service, method, path, body=None):
    started = time.perf_counter()
    answer = expect(service.call(method, path, body, timeout=600), 200, 202)
    return time.perf_counter() - started, answer.json


def spoil(service, population, count):
    """Posts increments to random players. Returns when that began."""
    chance, began = random.Random(3), to_datetime(system_clock()).isoformat()

    def updates(size):
        return [
            {"board": "spoilt", "player": population.pick(chance), "score": chance.randint(1, 500)}
            for _ in range(size)
        ]

    populations.post_all(service, (updates(min(1000, count - done)) for done in range(0, count, 1000)))
    with record_of(service) as database, closing(sqlite3.connect(service.data / "record.db")) as file:

        def is_packed():
            with database.reading() as sql:
                return not upkeep.due_to_pack(sql)

        wait_until(is_packed, "the history to be packed", 300)
        (size,) = file.execute(_HISTORY_PAGES).fetchone()
    print(f"{count:,} updates take {size / count:.1f} bytes each on disk, with the indexes.", flush=True)
    return began


def undo_all(service, began, delay):
    time.sleep(delay)
    started = time.monotonic()
    counting, answer = timed(service, "POST", f"{BOARD}/undo", {"from": began})
    wait_until(lambda: time.sleep(0.5) or status_of(service)["jobs"] == 0, "the undo", 3600)
    print(
        f"Undid {answer['updates']:,} updates of {answer['players']:,} players in"
        f" {time.monotonic() - started:.1f} s. The request was answered after {counting:.1f} s.",
        flush=True,
    )


def lengthen(service, copies):
    """Puts copies of the board's history before it, which is far quicker than posting as much."""
    with record_of(service) as database:
        with database.reading() as sql:
            uid = boards.named(sql, "spoilt").uid
            its = history_chunks.c.board_id == uid
            rows = sql.execute(history_chunks.select().where(its, history_chunks.c.bucket >= 0)).all()
        span = system_clock() - min((row.earliest for row in rows), default=0)

        def earlier(row, by):
            chunk = chunks.decode(row.data)
            events = [it[:4] + (chunks.received(it) - by).to_bytes(8) + it[12:] for it in chunk.events]
            return chunks.encode(uid, row.bucket, chunk._replace(events=events))

        for copy in range(1, copies + 1):
            for start in range(0, len(rows), 2000):
                new = [earlier(row, copy * span) for row in rows[start : start + 2000]]
                with database.writing() as sql:
                    chunks.exchange(sql, uid, [], new)
        return copies * sum(row.events for row in rows)


def time_one_player(service, population, kept):
    chance, reads, undos = random.Random(4), [], []
    for _ in range(10):
        player = population.pick(chance)
        reads.append(timed(service, "GET", f"{BOARD}/players/{player}/history")[0])
        expect(service.call("POST", f"{BOARD}/scores", {"player": player, "score": 999_999}))
        # With no `from`, it reads all of the player's history.
        seconds, answer = timed(service, "POST", f"{BOARD}/undo", {"player": player})
        if answer != {"updates": 1, "players": 1, "done": True}:
            raise SystemExit(f"one player's undo answered {answer}")
        undos.append(seconds)
    for title, times in (
        (f"A player's history, among {kept:,} updates", reads),
        ("One player's undo", undos),
    ):
        print(f"{title}: median {statistics.median(times) * 1000:.0f} ms, at most {max(times) * 1000:.0f} ms")


def undo(options, more):
    """A large undo beside the load on another board, and then one player's history and undo."""
    population, exit_code = Population(options.players), 0
    with Plates() as service:
        for name in ("spoilt", "bench") if options.load_seconds else ("spoilt",):
            populations.load(service, name, population)
        honest = service.call("GET", f"{BOARD}/top?limit=1000").json["entries"]
        began = spoil(service, population, options.updates)
        with ThreadPoolExecutor(1) as pool:
            # Locust first reads every player's points.
            delay = 4 + options.players / 60_000 if options.load_seconds else 0
            undoing = pool.submit(undo_all, service, began, delay)
            if options.load_seconds:
                exit_code = load.run_locust(service, options.players, options.load_seconds, "mixed", {}, more)
            undoing.result()
        if service.call("GET", f"{BOARD}/top?limit=1000").json["entries"] != honest:
            raise SystemExit("the undo has not brought the first 1,000 back")
        kept = options.updates + lengthen(service, -(-options.kept // options.updates) - 1)
        time_one_player(service, population, kept)
    return exit_code


def writes(options, _more):
    """Each write path with the history on and off. Every round ends with the record level."""
    population = Population(options.players)
    with Plates() as service:
        for name, is_on in (("on", True), ("off", False)):
            populations.load(service, name, population, history=is_on)
        for path, connections in (("write", 64), ("batch", 8)):
            sides = [
                (service.url, Paths([name], population, service.admin_key).requests(path))
                for name in ("on", "off")
            ]
            runs = turn_about([service], sides, options.rounds, options.seconds, connections=connections)
            on, off = (statistics.median(run.rate for run in side) for side in runs)
            print(
                f"{path:6}{on:8,.0f} a second with history,{off:8,.0f} without: {on / off:.2f}x", flush=True
            )
    return 0


def disk(options, more):
    """The load, under a small limit on the history."""
    with Plates(history_megabytes=options.megabytes) as service:
        populations.load(service, "bench", Population(options.players))

        def sizes():
            files = sum(file.stat().st_size for file in service.data.glob("record.db*"))
            return status_of(service)["history"]["bytes"] / MIB, files / MIB

        with sampling(sizes, 2) as samples:
            exit_code = load.run_locust(service, options.players, options.disk_seconds, "mixed", {}, more)
        print(f"Under a limit of {options.megabytes} MB, the highest in each tenth of the run:")
        tenth = -(-len(samples) // 10)
        for title, column in zip(("history MiB", "record MiB"), zip(*samples, strict=True), strict=True):
            print(
                f"  {title:12}", *(f"{max(column[n : n + tenth]):7.1f}" for n in range(0, len(column), tenth))
            )
    return exit_code


def main():
    parts = {part.__name__: part for part in (undo, writes, disk)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="all of them by default")
    parser.add_argument("--players", type=int, default=1_000_000)
    parser.add_argument("--updates", type=int, default=3_600_000, help="undo: how many to take back")
    parser.add_argument("--load-seconds", type=int, default=240, help="undo: 0 leaves the load out")
    parser.add_argument("--kept", type=int, default=20_000_000, help="undo: the history's length at the end")
    parser.add_argument("--rounds", type=int, default=5, help="writes")
    parser.add_argument("--seconds", type=int, default=3, help="writes: of each round")
    parser.add_argument("--megabytes", type=int, default=10, help="disk: the history's limit")
    parser.add_argument("--disk-seconds", type=int, default=600)
    parser.epilog = "Other options go to Locust, such as --updates-a-second."
    options, more = parser.parse_known_args()
    sys.exit(max([parts[name](options, more) for name in options.part or parts]))


if __name__ == "__main__":
    main()
