"""A league against a plain board of as many players, and then under load: python -m bench.leagues"""

import argparse
import random
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import load
from bench import population as populations
from bench.compare import turn_about
from bench.population import Population
from bench.traffic import http
from testbed import Plates
from testbed.probes import MIB, private_redis, steady_memory

DEFINITIONS = {"plain": {"reset": load.LEAGUE["reset"]}, "league": load.LEAGUE}


def fill(data, population, definition):
    with Plates(data=data) as service:
        made = service.call("PUT", "/v1/boards/bench", {"operator": "increment", **definition})
        period = populations.period_id(populations.expect(made, 201).json)
        populations.write_to_record(service, "bench", population, period)
        service.stop()


def measure(service, population):
    """The seconds of a rebuild, and Redis's bytes."""
    populations.settle(service)
    seconds = populations.rebuild(service)
    if service.call("GET", "/v1/boards/bench").json["total"] != population.players:
        raise SystemExit("the rebuild lacks players")
    return seconds, steady_memory(private_redis(service), 2)


def time_reads(plain, league, population, rounds, seconds):
    """Each request is for another page or group, so that none shares its answer."""
    chance, last = random.Random(1), max(population.players - 50, 1)
    reads = (
        ("A 50-row page", plain, lambda: f"top?limit=50&offset={chance.randrange(last)}"),
        ("A player's group", league, lambda: f"players/{population.pick(chance)}/group"),
    )
    sides = [
        (
            service.url,
            [http("GET", f"/v1/boards/bench/{path()}", key=service.admin_key) for _ in range(20_000)],
        )
        for _, service, path in reads
    ]
    rates = [statistics.median(run.rate for run in side) for side in turn_about([], sides, rounds, seconds)]
    for (name, _, _), rate in zip(reads, rates, strict=True):
        print(f"{name:18}{rate:9,.0f} a second{rate / rates[0]:7.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=2, help="of each round of reads")
    parser.add_argument("--load-seconds", type=int, default=60, help="0 leaves the load out")
    parser.epilog = "Other options go to Locust, such as --updates-a-second."
    options, more = parser.parse_known_args()
    population = Population(options.players)
    with tempfile.TemporaryDirectory() as folder:
        data = [Path(folder, name) for name in DEFINITIONS]
        with ProcessPoolExecutor(2) as pool:
            list(pool.map(fill, data, [population] * 2, DEFINITIONS.values()))
        print(f"{population}, in groups of {load.LEAGUE['groups']['size']}", flush=True)
        with Plates(data=data[0]) as plain:
            plain_seconds, plain_bytes = measure(plain, population)
            with Plates(data=data[1]) as league:
                seconds, used = measure(league, population)
                print(
                    f"Rebuild: {seconds:.1f} s against {plain_seconds:.1f} s, {seconds / plain_seconds:.2f}x"
                )
                print(
                    f"Memory: {used / MIB:.1f} MiB against {plain_bytes / MIB:.1f}, {used / plain_bytes:.2f}x"
                )
                time_reads(plain, league, population, options.rounds, options.seconds)
                plain.stop()
                if options.load_seconds:
                    sys.exit(
                        load.on_league(league, options.players, options.load_seconds, "mixed", True, more)
                    )


if __name__ == "__main__":
    main()
