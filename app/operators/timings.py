"""The histogram of request times, shared by the workers.

A `Histogram` would take two locks and make two writes for every request. So the requests of a few
milliseconds are added up first, into counters from which the histogram is made.
"""

import asyncio
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

from prometheus_client import Counter
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_GATHER_SECONDS = 0.01
_TOTALS = Counter("timings", "", ("endpoint", "status", "part"), registry=None)
# The parts are the buckets, by number, and then this one.
_SECONDS = len(_BOUNDS) + 1


@cache
def _counter(endpoint: str, status: int, part: int) -> Any:
    return _TOTALS.labels(endpoint, status, part)


class RequestTimings:
    def __init__(self) -> None:
        self._noted: defaultdict[tuple[str, int, int], list[float]] = defaultdict(list)

    def note(self, endpoint: str, status: int, seconds: float) -> None:
        if not self._noted:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._share)
        self._noted[endpoint, status, bisect_left(_BOUNDS, seconds)].append(seconds)

    def _share(self) -> None:
        for (endpoint, status, bucket), times in self._noted.items():
            _counter(endpoint, status, bucket).inc(len(times))
            _counter(endpoint, status, _SECONDS).inc(sum(times))
        self._noted.clear()


class TimingsCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        parts: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0] * (_SECONDS + 1))
        shared: Any = MultiProcessCollector(None, os.environ["PROMETHEUS_MULTIPROC_DIR"])  # type: ignore[no-untyped-call]
        for metric in shared.collect():
            for _, labels, value, *_ in metric.samples:
                parts[labels["endpoint"], labels["status"]][int(labels["part"])] = value
        histogram = HistogramMetricFamily(
            "plates_request_seconds", "Time to answer a request.", labels=["endpoint", "status"]
        )
        for labels, (*counts, seconds) in parts.items():
            buckets = zip((*map(str, _BOUNDS), "+Inf"), accumulate(counts), strict=True)
            histogram.add_metric(labels, list(buckets), seconds)
        yield histogram
