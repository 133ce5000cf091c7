"""Drives Plates and the baseline turn about with wrk, and prints the ratios: python -m bench.compare"""

import argparse
import os
import statistics
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from bench import population as populations
from bench.operating import report_operations
from bench.paths import HEADLINE, NOT_IN_BASELINE, PATHS, Paths
from bench.population import IDS, SHAPES, Population, expect, settle
from bench.traffic import flood
from testbed import Plates, Process, RedisServer, free_port

KINDS = ("plain", "profiles", "columns", "periods", "many")
CONNECTIONS = (1, 4, 64)


class Baseline(Process):
    """It reaches its Redis over a Unix socket, as Plates does its own."""

    def __init__(self):
        super().__init__()
        socket, port = self.folder / "redis.sock", free_port()
        self.redis = RedisServer("redis", "--unixsocket", socket)
        self.url = f"http://127.0.0.1:{port}"
        options = f"-w 2 -k gevent --no-control-socket -b 127.0.0.1:{port} --chdir {Path(__file__).parent}"
        self.command = [sys.executable, "-m", "gunicorn", *options.split(), "baseline:app"]
        self.environment = os.environ | {"REDIS_URL": f"unix://{socket}"}

    def start(self):
        self.redis.start()
        return super().start()

    def is_ready(self):
        return urllib.request.urlopen(f"{self.url}/v1/boards/none").status == 200

    def close(self):
        self.redis.close()
        super().close()


def make_small_boards(service, population, count=10_000, **definition):
    names = [f"small-{number}" for number in range(count)]
    definition["operator"] = "increment"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: expect(service.call("PUT", f"/v1/boards/{name}", definition), 201), names))
    rows = next(population.chunks(population.players))
    each = 1000 // len(rows)
    groups = (names[first : first + each] for first in range(0, count, each))
    requests = ([{"board": n, "player": p, "score": s} for n in group for p, s in rows] for group in groups)
    populations.post_all(service, requests)
    return names


def put_profiles(service, population):
    profile = {"name": "A player's name", "avatar": "https://example.com/avatars/0123456789.png"}

    def put(row):
        expect(service.call("PUT", f"/v1/players/{quote(row[0])}", profile))

    with ThreadPoolExecutor(16) as pool:
        for rows in population.chunks(10_000):
            list(pool.map(put, rows))


def set_up(service, kind, population):
    """Returns the names of the boards to time."""
    if kind == "many":
        return make_small_boards(service, population)
    if kind == "columns":
        columns = [{"name": "points"}, {"name": "wins"}, {"name": "time", "order": "asc"}]
        expect(service.call("PUT", "/v1/boards/bench", {"operator": "increment", "columns": columns}), 201)
        populations.load_through_api(
            service, "bench", population, lambda score: [score, score % 7, score % 1000]
        )
        return ["bench"]
    # The headline case is loaded as users would load it; the quicker way leaves plates fuller.
    through_api = population == Population(1_000_000) and kind == "plain"
    populations.load(
        service,
        "bench",
        population,
        through_api,
        **{"reset": {"every": "month"}} if kind == "periods" else {},
    )
    if kind == "profiles":
        put_profiles(service, population)
    return ["bench"]


def accepted_late(service):
    lines = service.call("GET", "/metrics").body.decode().splitlines()
    return [line for line in lines if "_count" in line and 'status="202"' in line and "post_score" in line]


def turn_about(services, sides, rounds, seconds, connections=64):
    """The runs of each (url, requests). None starts before the records of `services` have caught up."""
    runs = [[] for _ in sides]
    for url, requests in sides:
        flood(url, requests[-20_000:], 1, connections)
    for _ in range(rounds):
        for side, (url, requests) in zip(runs, sides, strict=True):
            for service in services:
                settle(service)
            side.append(flood(url, requests, seconds, connections))
    if any(run.errors for side in runs for run in side) or any(map(accepted_late, services)):
        raise SystemExit(f"not every answer was a 200: {runs}")
    return runs


def _print_row(title, connections, runs):
    rate = [statistics.median(run.rate for run in side) for side in runs]
    p99 = (f"{statistics.median(run.p99_ms for run in side):8.1f} " for side in runs)
    versus = f"{rate[1]:12,.0f}{rate[0] / rate[1]:7.2f}x" if len(rate) > 1 else " " * 20
    print(f"{title:30}{connections:12}{rate[0]:10,.0f}{versus}", *p99, flush=True)


def compare(
    population,
    kind="plain",
    names=HEADLINE,
    rounds=3,
    seconds=5,
    operations=False,
    connections=(64,),
    **settings,
):
    with Plates(**settings) as service, Baseline() as baseline:
        boards = set_up(service, kind, population)
        for board in boards:
            populations.load_zset(baseline.redis.client, board, population)
        print(f"\n{population}; {kind}; median of {rounds} x {seconds} s")
        print(
            f"{'connections':>42}{'Plates/s':>10}{'baseline/s':>12}{'ratio':>8}{'p99 ms':>9}{'baseline':>10}",
            flush=True,
        )
        ours = Paths(boards, population, service.admin_key, 3 if kind == "columns" else 0)
        theirs = Paths(boards, population, service.admin_key)
        if len(boards) > 1:
            # Each worker reads a board from SQL the first time that it meets it.
            flood(service.url, ours.requests("board", 5 * len(boards)), 10)
        # Writes come last, so that reads meet the shape that was asked for.
        for name in sorted(names, key=lambda name: name in ("write", "batch")):
            sides = [(service.url, ours.requests(name)), (baseline.url, theirs.requests(name))]
            sides = sides[:1] if name in NOT_IN_BASELINE else sides
            for count in connections:
                _print_row(PATHS[name][0], count, turn_about([service], sides, rounds, seconds, count))
        if operations:
            report_operations(service, boards[0], population)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=1_000_000, help="on each board")
    parser.add_argument("--ids", choices=IDS, default="numeric")
    parser.add_argument("--shape", choices=SHAPES, default="lognormal")
    parser.add_argument("--kind", choices=KINDS, default="plain", help='"many" is 10,000 boards')
    parser.add_argument("--paths", nargs="+", choices=[*PATHS, "all"], default=HEADLINE)
    parser.add_argument("--connections", type=int, nargs="+", default=CONNECTIONS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--operations", action="store_true", help="also time the other endpoints")
    parser.add_argument("--data", type=Path, help="a data folder to keep, so that later runs need not load")
    options = parser.parse_args()
    names = list(PATHS) if "all" in options.paths else options.paths
    settings = {"data": options.data.resolve()} if options.data else {}
    population = Population(options.players, options.ids, options.shape)
    timing = (options.rounds, options.seconds, options.operations, options.connections)
    compare(population, options.kind, names, *timing, **settings)


if __name__ == "__main__":
    main()
