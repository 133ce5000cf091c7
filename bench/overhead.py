"""What a plain board pays for features and shards that it does not use: python -m bench.overhead"""

import argparse
import statistics
from contextlib import ExitStack
from pathlib import Path

from bench import population as populations
from bench.compare import make_small_boards, put_profiles, turn_about
from bench.paths import HEADLINE, PATHS, Paths
from bench.population import Population, expect
from testbed import Plates


def use_every_feature(service):
    """Others get seasons, dense ranks, teams, a league, profiles and a ban."""
    others = Population(2000, "text")
    make_small_boards(service, Population(10, "text"), 100, reset={"every": "day"}, ranks="dense")
    weekly = {"operator": "increment", "reset": {"every": "week"}}
    for name, definition in {
        "xp": weekly,
        "guilds": {"teams_of": "xp"},
        "league": weekly | {"groups": {"size": 30}},
    }.items():
        expect(service.call("PUT", f"/v1/boards/{name}", definition), 201)
    updates = [
        {"board": "xp", "player": "ann", "score": 1, "team": "red"},
        {"board": "league", "player": "ann", "score": 1},
    ]
    populations.post_all(service, iter([updates]))
    put_profiles(service, others)
    expect(service.call("PUT", "/v1/bans/cheater"))


def measure(population, rounds, seconds, checkout):
    services = {"alone": Plates()}
    if checkout:
        services["checkout"] = Plates()
        services["checkout"].environment["PYTHONPATH"] = str(checkout.resolve())
    else:
        services |= {"features": Plates(), "8 shards": Plates(shards=8)}
    with ExitStack() as running:
        for service in services.values():
            # Another commit's record may have other tables.
            populations.load(running.enter_context(service), "bench", population, through_api=bool(checkout))
        if not checkout:
            use_every_feature(services["features"])
        print(f"{population}; requests a second, median of {rounds} x {seconds} s")
        print(" " * 30, *(f"{title:>15}" for title in services))
        for name in sorted(PATHS if checkout else HEADLINE, key=lambda name: name in ("write", "batch")):
            sides = [
                (s.url, Paths(["bench"], population, s.admin_key).requests(name)) for s in services.values()
            ]
            runs = turn_about(services.values(), sides, rounds, seconds)
            rates = [statistics.median(run.rate for run in side) for side in runs]
            cells = (f"{rate:9,.0f} {rate / rates[0] - 1:+5.0%}" for rate in rates)
            print(f"{PATHS[name][0]:30}", *cells, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument(
        "--checkout", type=Path, help="another commit's working tree, to time every path against"
    )
    options = parser.parse_args()
    measure(Population(options.players), options.rounds, options.seconds, options.checkout)


if __name__ == "__main__":
    main()
