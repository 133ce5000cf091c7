"""Runs a Locust load on a service of its own, and watches lag and memory meanwhile: python -m bench.load"""

import argparse
import json
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path

from bench import population as populations
from bench.population import Population, expect, status_of
from bench.slow_disk import with_slow_disk
from testbed import Kafka, Plates, wait_until
from testbed.probes import MIB, private_redis, process_mib, sampling

LOCUSTFILES = Path(__file__).parents[1] / "locustfiles"
_MAX_DENSE_PLAYERS = 200_000
LEAGUE = {
    "reset": {"every": "month"},
    "groups": {"size": 30, "divisions": ["bronze", "silver", "gold"], "promote": 7, "relegate": 5},
}


def vitals(service, redis):
    shard, log_file = status_of(service)["shards"][0], service.data / "log.db"
    return {
        "head": shard["head"],
        "lag s": shard["persister_lag_seconds"],
        "log MiB": log_file.stat().st_size / MIB if log_file.exists() else 0,
        "stream MiB": (redis.memory_usage("plates:{0}:results", samples=0) or 0) / MIB,
        "Redis MiB": redis.info("memory")["used_memory"] / MIB,
        "process MiB": process_mib(service),
    }


def report(samples):
    busy = [now for before, now in pairwise(samples) if now["head"] > before["head"]]
    fifth = max(len(busy) // 5, 1)
    print("The highest in each fifth of the load:")
    for name in list(samples[0])[1:] if busy else ():
        parts = [busy[n * fifth : (n + 1) * fifth if n < 4 else None] for n in range(min(5, len(busy)))]
        print(f"  {name:12}", *(f"{max(sample[name] for sample in part):9.1f}" for part in parts))


@contextmanager
def looking_up(service, population, connections):
    """Each connection loops, without a key, over lookups of 1,000 players on the dense board."""
    done = threading.Event()

    def loop(seed):
        chance, statuses = random.Random(seed), Counter()
        body = json.dumps({"players": [population.pick(chance) for _ in range(1000)]}).encode()
        with closing(HTTPConnection("127.0.0.1", service.port, timeout=60)) as connection:
            while not done.is_set():
                connection.request("POST", "/v1/boards/dense/lookup", body)
                answer = connection.getresponse()
                answer.read()
                statuses[answer.status] += 1
        return statuses

    with ThreadPoolExecutor(connections) as pool:
        loops = [pool.submit(loop, seed) for seed in range(connections)]
        try:
            yield
        finally:
            done.set()
    print("Lookups, by status:", dict(sum((loop.result() for loop in loops), Counter())))


@contextmanager
def erasing(service, count):
    """Ten seconds in, erases `count` players who have no points, 200 at a time, and bans one meanwhile."""
    players = [f"leaving-{number}" for number in range(count)]
    for player in players:
        update = {"player": player, "score": 0, "segment": "eu"}
        expect(service.call("POST", "/v1/boards/bench/scores", update))

    def erase():
        time.sleep(10)
        started = time.monotonic()
        with ThreadPoolExecutor(200) as pool:
            answers = pool.map(lambda player: service.call("DELETE", f"/v1/players/{player}").status, players)
            asked = time.monotonic()
            status = service.call("PUT", "/v1/bans/cheat").status
            report = f"A ban among them: {status} after {time.monotonic() - asked:.1f} s"
            statuses = dict(Counter(answers))
        wait_until(lambda: status_of(service)["jobs"] == 0, "the erasures", 300)
        return f"Erasures, by status: {statuses}, done after {time.monotonic() - started:.1f} s. {report}"

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(erase)
        yield
    print(done.result())


@contextmanager
def ending_halfway(service, seconds):
    """Counts from the first write, since reading a large league's points first takes an unknown time."""

    def head():
        return status_of(service)["shards"][0]["head"]

    def end(idle):
        while head() < idle + 20:
            if done.wait(0.5):
                return False
        time.sleep(seconds / 2)
        period = service.call("GET", "/v1/boards/bench").json["period"]
        expect(service.call("POST", f"/v1/boards/bench/seal?period={period}"), 200, 202)
        print(f"The period was ended at {datetime.now():%T}.", flush=True)
        return not done.is_set()

    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(end, head())
        try:
            yield
        finally:
            done.set()
    if not ending.result():
        raise SystemExit("MISSED: the load was over before the period had ended")


def run_locust(service, players, seconds, load, definition, more):
    options = (
        f"--headless --only-summary --board bench --players {players} -t {seconds + 4}s -H {service.url}"
    )
    command = [sys.executable, "-m", "locust", "-f", LOCUSTFILES / f"{load}.py", *options.split(), *more]
    redis = private_redis(service)
    with sampling(lambda: vitals(service, redis), 2) as samples:
        done = subprocess.run([*command, "--definition", json.dumps(definition)], env=service.environment)
    report(samples)
    return done.returncode


def on_league(service, players, seconds, load, rollover, more):
    """Returns Locust's exit code."""
    populations.load(service, "bench", Population(players), **LEAGUE)
    with ending_halfway(service, seconds) if rollover else nullcontext():
        return run_locust(service, players, seconds, load, LEAGUE, more)


def run(
    players,
    seconds,
    load="mixed",
    kafka=False,
    rollover=False,
    lookups=0,
    erasures=0,
    more=(),
    fsync_ms=0,
    **settings,
):
    """Returns Locust's exit code."""
    with ExitStack() as servers:
        if kafka:
            settings["kafka_bootstrap"] = servers.enter_context(Kafka(frugal=False)).bootstrap
        service = servers.enter_context(with_slow_disk(Plates(**settings), fsync_ms))
        dense = Population(min(players, _MAX_DENSE_PLAYERS))
        if lookups:
            populations.load(service, "dense", dense, ranks="dense")
        definition = {}
        if rollover:
            # Loading and the first count of points take about this long.
            ends = datetime.now(UTC) + timedelta(seconds=4 + players / 60_000 + seconds / 2)
            definition = {
                "reset": {"days": 1, "starts_at": f"{ends - timedelta(days=1):%FT%TZ}"},
                "grace_seconds": 2,
            }
            print(f"The period ends at {ends.astimezone():%T}.")
        populations.load(service, "bench", Population(players), **definition)
        time.sleep(3)
        strangers = looking_up(service, dense, lookups) if lookups else nullcontext()
        leaving = erasing(service, erasures) if erasures else nullcontext()
        with strangers, leaving:
            exit_code = run_locust(service, players, seconds, load, definition, more)
        service.stop()
        return exit_code


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--load", choices=("mixed", "write", "read"), default="mixed")
    parser.add_argument("--kafka", action="store_true", help="keep the log in Kafka")
    parser.add_argument("--rollover", action="store_true", help="end a period in the middle of the run")
    parser.add_argument("--league", action="store_true", help="seat the players in groups of 30")
    parser.add_argument(
        "--lookups",
        type=int,
        default=0,
        metavar="N",
        help="add N keyless connections that loop 1,000-id lookups on a dense board",
    )
    parser.add_argument("--erasures", type=int, default=0, metavar="N", help="erase N players meanwhile")
    parser.add_argument("--fsync-ms", type=int, default=0, help="add this to every fsync")
    parser.add_argument("--data", type=Path, help="a data folder to keep, so that later runs need not load")
    parser.epilog = "Other options go to Locust, such as --updates-a-second."
    options, more = parser.parse_known_args()
    settings = {"data": options.data.resolve()} if options.data else {}
    if options.league:
        if options.kafka or options.lookups or options.erasures:
            parser.error("--league goes with none of --kafka, --lookups and --erasures")
        with Plates(**settings) as service:
            sys.exit(
                on_league(service, options.players, options.seconds, options.load, options.rollover, more)
            )
    kind = (options.load, options.kafka, options.rollover, options.lookups, options.erasures, more)
    sys.exit(run(options.players, options.seconds, *kind, options.fsync_ms, **settings))


if __name__ == "__main__":
    main()
