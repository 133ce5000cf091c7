"""Times every endpoint, the client, the CLI and the Kafka input: python -m bench [--quick]

Run it with nothing else on the machine. The long runs that it leaves out are in docs/performance.md.
"""

import argparse
import subprocess
import sys

from bench import stress
from bench.compare import compare
from bench.paths import PATHS
from bench.population import Population

MILLION = 1_000_000
VARIED = (
    (Population(MILLION, "uuid", "uniform"), "plain"),
    (Population(MILLION, "text", "zipf"), "plain"),
    (Population(MILLION, "numeric", "tied"), "plain"),
    (Population(MILLION, "numeric", "rising"), "periods"),
    (Population(MILLION), "columns"),
    (Population(100_000), "profiles"),
    (Population(50), "many"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--quick", action="store_true", help="only the five headline paths, on a million players"
    )
    if parser.parse_args().quick:
        compare(Population(MILLION))
        return
    stress.run(stress.SCENARIOS, Population(MILLION))
    for players in (MILLION, 10 * MILLION, 1000):
        compare(
            Population(players),
            names=PATHS,
            rounds=3 if players >= MILLION else 1,
            seconds=3,
            operations=True,
        )
    for population, kind in VARIED:
        compare(population, kind, rounds=1, seconds=3)
    for players in (1000, MILLION, 10 * MILLION):
        for tool in (f"bench.kafka_input --players {players}", f"bench.cli --rows {players}"):
            print(f"\n{tool}", flush=True)
            subprocess.run([sys.executable, "-m", *tool.split()], check=True)


if __name__ == "__main__":
    main()
