"""Times every page of the console on a large installation: python -m bench.console

It fails if a page takes longer than 300 ms.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bench.compare import make_small_boards, put_profiles
from bench.population import IDS, Population, expect, load, settle
from testbed import Plates
from testbed.console_pages import time_pages

LIMIT_MS = 300


def ban_some(service, population, count):
    def ban(number):
        player = IDS[population.ids](population.players - 1 - number)
        expect(service.call("PUT", f"/v1/bans/{player}", {"reason": "a speed hack"}), 200, 202)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(ban, range(count)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"players": 10**7, "profiles": 10**6, "boards": 10_000, "bans": 10_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    population = Population(options.players)
    with Plates() as service:
        load(service, "large", population)
        # Their few players are on every one of them, which is the worst case for a player's page.
        small = make_small_boards(service, Population(10), options.boards)
        put_profiles(service, replace(population, players=options.profiles))
        ban_some(service, population, options.bans)
        settle(service)
        large, everywhere = time_pages(service, "large"), time_pages(service, small[-1])
    print(", ".join(f"{count:,} {name}" for name, count in vars(options).items()))
    print(f"{'Milliseconds':20}{'large board':>12}{'player on every board':>24}")
    for name in large:
        print(f"{name:20}{large[name]:12,.1f}{everywhere[name]:24,.1f}")
    if slow := [name for name in large if max(large[name], everywhere[name]) > LIMIT_MS]:
        raise SystemExit(f"over {LIMIT_MS} ms: {', '.join(slow)}")


if __name__ == "__main__":
    main()
