"""How the service behaves when pushed, or left alone: python -m bench.stress [SCENARIO ...]"""

import argparse
import time
from pathlib import Path

from bench import population as populations
from bench.compare import accepted_late, make_small_boards
from bench.live import live
from bench.paths import Paths
from bench.population import Population, settle, status_of
from bench.slow_disk import with_slow_disk
from bench.traffic import Stream, flood, pace
from testbed import Plates
from testbed.probes import cpu_seconds, process_mib, sampling


def sustained(service, paths):
    """Updates sent 500 to a request, for a minute."""
    requests = paths.requests("batch", 4000, size=500)
    with sampling(lambda: status_of(service)["shards"][0]["persister_lag_seconds"]) as lags:
        run = flood(service.url, requests, 60, connections=8)
    print(f"sustained: {run.rate * 500:,.0f} updates/s; {run.errors} errors; 202s: {accepted_late(service)}")
    print(f"  persister lag: at most {max(lags):.1f} s, and {lags[-1]:.1f} s at the end")


def reads_under_writes(service, paths):
    """250 rank reads and 250 top-10 reads a second, beside 10,000 updates a second."""
    streams = {
        "writes": Stream(paths.requests("batch", 6000), 200),
        "rank": Stream(paths.requests("rank", 7500), 250),
        "top 10": Stream(paths.requests("top"), 250),
    }
    pace(service.url, [Stream(streams["writes"].requests, 100)], 1)
    pace(service.url, streams.values(), 30)
    print("reads under writes:", *(f"\n  {name}: {stream}" for name, stream in streams.items()))


def overload(service, paths):
    """Three times the write capacity for 20 s, and then at once a normal load."""
    requests = paths.requests("batch", 10_000)
    capacity = flood(service.url, requests, 5).rate
    heavy, normal = Stream(requests, 3 * capacity, 3000), Stream(requests, 200)
    with sampling(lambda: process_mib(service), 2) as memory:
        pace(service.url, [heavy], 20)
    pace(service.url, [normal], 2)
    print(f"overload: capacity {capacity:,.0f} requests/s; at three times that: {heavy}")
    print(f"  {heavy.told_to_retry} had Retry-After; process MiB: {[round(mib) for mib in memory]}")
    print(f"  the 2 s after: {normal}")


def idle(_service, _paths):
    """Ten thousand weekly boards that nobody touches."""
    with Plates() as service:
        make_small_boards(service, Population(10), reset={"every": "week"})
        time.sleep(15)
        before = cpu_seconds(service)
        time.sleep(30)
        print(f"idle: {(cpu_seconds(service) - before) / 30:.2%} of a core, Redis included")


SCENARIOS = {
    scenario.__name__: scenario for scenario in (reads_under_writes, sustained, overload, live, idle)
}


def run(names, population, fsync_ms, **settings):
    with with_slow_disk(Plates(**settings), fsync_ms) as service:
        populations.load(service, "bench", population)
        for name in names:
            settle(service)
            SCENARIOS[name](service, Paths(["bench"], population, service.admin_key))
        service.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)}; all by default")
    parser.add_argument("--players", type=int, default=1_000_000)
    parser.add_argument("--fsync-ms", type=int, default=0, help="add this to every fsync")
    parser.add_argument("--data", type=Path, help="a data folder to keep, so that later runs need not load")
    options = parser.parse_args()
    settings = {"data": options.data.resolve()} if options.data else {}
    run(options.scenarios or SCENARIOS, Population(options.players), options.fsync_ms, **settings)


if __name__ == "__main__":
    main()
