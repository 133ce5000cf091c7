"""Runs the benchmarks one after another: python -m bench [PART ...]

Run it with nothing else on the machine. Without a part, it runs all but `large`.
"""

import argparse
import subprocess
import sys
import time

_ONCE = "--connections 64 --rounds 1 --seconds 2"
# Each is a module of this package, with its options.
PARTS = {
    "headline": ["compare --paths write rank top lookup batch --seconds 2"],
    "paths": ["compare --paths around page score range board stats periods --seconds 2 --operations"],
    "shapes": [
        f"compare {_ONCE} --ids uuid --shape uniform",
        f"compare {_ONCE} --ids text --shape zipf",
        f"compare {_ONCE} --shape tied",
        f"compare {_ONCE} --shape rising --kind periods",
        f"compare {_ONCE} --kind columns",
        f"compare {_ONCE} --players 100000 --kind profiles",
        f"compare {_ONCE} --players 1000",
        f"compare {_ONCE} --players 50 --kind many",
    ],
    "overhead": ["overhead --rounds 3"],
    "memory": ["memory"],
    "stress": ["stress", "stress reads_under_writes --fsync-ms 5", "load", "load --fsync-ms 5"],
    "live-ops": ["live_ops", "leagues", "rankings"],
    "history": ["history"],
    "interfaces": ["clients", "cli", "kafka_input", "load --kafka"],
    "large": [
        "compare --players 10000000 --paths all --connections 64 --seconds 2",
        "load --players 10000000 --seconds 600",
        "console",
        "rebuild --players 25000000",
        "seasons",
        "cluster",
    ],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or [part for part in PARTS if part != "large"]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    failed = []
    for command in (command for part in parts for command in PARTS[part]):
        print(f"\n== bench.{command}", flush=True)
        started = time.monotonic()
        if subprocess.run([sys.executable, "-m", *f"bench.{command}".split()]).returncode:
            failed.append(command)
        print(f"== {time.monotonic() - started:.0f} s", flush=True)
    sys.exit(f"These failed, or missed their thresholds: {'; '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
