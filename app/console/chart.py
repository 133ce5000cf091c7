"""Lays out the distribution and its bands. Places and sizes are percentages of the chart."""

from dataclasses import dataclass
from itertools import pairwise

from app.console.filters import score
from app.operators.bands import BandInfo
from app.operators.distribution import Distribution
from boards.board import Board

# Bands narrower than this share a stripe, or hundreds of them would blur into grey.
_MIN_STRIPE = 0.5
_TICKS = 10
# In pixels: the least width of the chart in each of the style sheet's layouts, and that of a label's letter.
_WIDTHS = {"phone": 300, "desk": 800}
_LETTER = 7
_ROUND_STEPS: list[int] = [factor * 10**power for power in range(20) for factor in (1, 2, 5)]


@dataclass(frozen=True)
class Stripe:
    x: float
    width: float
    # Bands are numbered from 1, best first.
    first: int
    last: int
    label: str


@dataclass(frozen=True)
class Tick:
    x: float
    label: str
    # The widths of chart, of those in `_WIDTHS`, on which its label has room.
    widths: list[str]


@dataclass(frozen=True)
class Chart:
    spread: Distribution
    bin_labels: list[str]
    stripes: list[Stripe]
    ticks: list[Tick]


def draw(board: Board, spread: Distribution, bands: list[BandInfo]) -> Chart:
    labels = [
        f"{_shown(board, low)} to {_shown(board, end - 1)}: {count:,} players"
        for (low, end), count in zip(pairwise(spread.edges), spread.counts, strict=True)
    ]
    return Chart(spread, labels, _stripes(board, spread, bands), _spaced(_ticks(board, spread)))


def _shown(board: Board, scaled: int) -> str:
    return score(board.show_first(scaled), board)


def pins_by_band(board: Board, bands: list[BandInfo]) -> dict[int, str]:
    """By the band's number. Nothing while new pins are still on their way to Redis."""
    pinned = [ordinal for ordinal, band in enumerate(bands, 1) if band.pinned]
    pins = [_shown(board, pin) for pin in sorted(board.pins, reverse=board.directions[0])]
    return dict(zip(pinned, pins, strict=True)) if len(pinned) == len(pins) else {}


def _stripes(board: Board, spread: Distribution, bands: list[BandInfo]) -> list[Stripe]:
    rising = [(ordinal, band) for ordinal, band in enumerate(bands, 1) if band.min is not None]
    if board.directions[0]:
        rising.reverse()
    runs: list[tuple[float, list[tuple[int, BandInfo]]]] = []
    for ordinal, band in rising:
        start = board.parse_first(band.min, "min")
        if band.pinned:
            start = max((pin for pin in board.pins if pin <= start), default=start)
        x = 100 * spread.place(start)
        if not runs or band.pinned or x - runs[-1][0] >= _MIN_STRIPE:
            runs.append((x, []))
        runs[-1][1].append((ordinal, band))
    ends = [x for x, _ in runs[1:]] + [100.0]
    return [_stripe(board, x, end, members) for (x, members), end in zip(runs, ends, strict=False)]


def _stripe(board: Board, x: float, end: float, members: list[tuple[int, BandInfo]]) -> Stripe:
    first, last = sorted((members[0][0], members[-1][0]))
    bands = [band for _, band in members]
    name = f"Band {first}" if first == last else f"Bands {first} to {last}"
    label = (
        f"{name}: scores {score(bands[0].min, board)} to {score(bands[-1].max, board)}, "
        f"{sum(band.players for band in bands):,} players, "
        f"{sum(band.writes_per_second for band in bands):,.1f} writes/s"
    )
    return Stripe(round(x, 2), round(max(end - x, 0), 2), first, last, label)


def _ticks(board: Board, spread: Distribution) -> list[Tick]:
    # The outer bins may hold stray scores, far from the rest.
    edges = spread.edges[1:-1] if len(spread.counts) > _TICKS else spread.edges
    low, end, bins = edges[0], edges[-1], len(edges) - 1
    count = _TICKS // 2 if max(-low, end) >= 10**10 else _TICKS
    if spread.scale == "linear" or bins < count:
        step = next(step for step in _ROUND_STEPS if step * count >= end - low)
        scores = list(range(-(-low // step) * step, end, step))
    else:
        middles, reach = ((2 * tick + 1) * bins // (2 * count) for tick in range(count)), bins // (4 * count)
        scores = [_roundest(edges[middle - reach], edges[middle + reach + 1] - 1) for middle in middles]
    # Where a bin is one score, the label belongs under its middle.
    places = (round(50 * (spread.place(at) + spread.place(at + 1)), 2) for at in scores)
    return [Tick(x, _shown(board, at), []) for x, at in zip(places, scores, strict=True)]


def _spaced(ticks: list[Tick]) -> list[Tick]:
    for name, width in _WIDTHS.items():
        # A label may reach this far into the card's padding.
        free_from, end = -12.0, width + 12
        for tick in ticks:
            middle, half = tick.x * width / 100, len(tick.label) * _LETTER / 2
            if free_from <= middle - half and middle + half <= end:
                tick.widths.append(name)
                free_from = middle + half + _LETTER
    return ticks


def _roundest(low: int, high: int) -> int:
    return next(high // step * step for step in reversed(_ROUND_STEPS) if high // step * step >= low)
