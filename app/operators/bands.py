"""What operators do with bands: look, pin, rebalance and verify."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from app.games.shapes import Accepted
from app.operators import versions
from boards import teams
from boards.board import Board
from boards.definition import MAX_PINS, Number, OptionalNumber
from boards.errors import Invalid, NotFound
from boards.order_keys import decode_score
from boards.pages import Band
from boards.times import SECOND
from boards.views import Selection, View
from engine.bands import parts_of
from engine.interface import Engine
from rebalancer.planner import Move
from record.database import Database
from record.store import boards, installation, jobs


class BandsQuery(Selection, frozen=True, kw_only=True):
    shard: Annotated[int, Meta(ge=0, description="One of the board's shards, counted from 0.")] | None = None


class RebalanceQuery(BandsQuery, frozen=True, kw_only=True):
    dry_run: bool = False


class BandInfo(Struct):
    min: OptionalNumber
    max: OptionalNumber
    players: int
    plates: int
    pinned: Annotated[bool, Meta(description="Whether the band's lowest boundary is a pin.")]
    writes_per_second: float


class Bands(Struct):
    bands: list[BandInfo]
    pins: list[Number]
    auto: bool
    shard: int


class Tuning(Struct, forbid_unknown_fields=True):
    pins: Annotated[list[Number], Meta(max_length=MAX_PINS)] | None = None
    auto: bool | None = None


class MoveInfo(Struct):
    action: Literal["cut", "join", "compact"]
    rank: int
    detail: str
    shard: int


class Rebalanced(Struct):
    dry_run: bool
    moves: list[MoveInfo]
    before: list[int]
    after: list[int]


class Verdict(Struct):
    ok: bool
    problems: list[str]


async def show(engine: Engine, view: View, query: BandsQuery) -> Bands:
    board, part = view.board, query.shard or 0
    bands = await engine.bands(view, part, with_ends=True)
    # A band knows whether its first boundary is a pin. On a descending board, that is its highest.
    first_pinned = [band.pinned for band in bands]
    pinned = [*first_pinned[1:], False] if board.directions[0] else first_pinned
    described = [_band_info(view, band, is_pinned) for band, is_pinned in zip(bands, pinned, strict=False)]
    return Bands(described, [board.show_first(pin, view.as_text) for pin in board.pins], board.auto, part)


def _band_info(view: View, band: Band, pinned: bool) -> BandInfo:
    board = view.board
    # A league's bands hold runs of groups, not of scores.
    keys = () if board.groups else (band.first_key, band.last_key)
    ends = sorted(decode_score(key, board.directions)[0][0] for key in keys if key)
    lowest, highest = [board.show_first(end, view.as_text) for end in ends] or (None, None)
    seconds = max(view.now / SECOND - band.writes_since, 1)
    # Counts only age with the next write, so an idle band's would otherwise linger.
    rate = round(band.writes / seconds, 1) if seconds < 40 else 0.0
    return BandInfo(lowest, highest, band.players, band.plates, pinned, rate)


def parse_pins(board: Board, pins: list[Number]) -> list[int]:
    if pins and board.groups:
        raise Invalid(
            "pins: a board with groups has none, since its bands hold runs of groups; leave them out"
        )
    return sorted({board.parse_first(pin, f"pins[{i}]") for i, pin in enumerate(pins)})


async def tune(
    engine: Engine, database: Database, cached: Board, tuning: Tuning, expected: versions.Expected = None
) -> Accepted | None:
    """Returns None once the pins hold everywhere. `expected` holds `versions.of_pins`."""
    if cached.source:
        raise teams.is_summed(cached.name)
    pins = tuning.pins and parse_pins(cached, tuning.pins)

    def commit(sql: Any) -> int:
        installation.change(sql)
        board = boards.by_uid(sql, cached.uid)
        if not board or not board.name:
            raise NotFound(f'board "{cached.name}" has been dropped', "board_not_found")
        versions.check(expected, versions.of_pins(board), "the board's tuning")
        board.pins = board.pins if pins is None else pins
        board.auto = board.auto if tuning.auto is None else tuning.auto
        boards.save(sql, board)
        return jobs.add(sql, "pin", board.uid)

    job = await database.write(commit)
    await engine.catalog.settled()
    await engine.catalog.renew()
    return None if await engine.finished(job) else Accepted()


async def rebalance(engine: Engine, view: View, query: RebalanceQuery) -> Rebalanced:
    outcome = Rebalanced(query.dry_run, [], [], [])
    for part in parts_of(view.board, query.shard):
        plan = await engine.rebalance(view, part, query.dry_run)
        outcome.moves += (
            MoveInfo(move.action, move.offset + 1, describe_move(move), part) for move in plan.moves
        )
        outcome.before += plan.before
        outcome.after += plan.after
    return outcome


def describe_move(move: Move) -> str:
    return {
        "cut": "start a band at rank {}",
        "join": "remove the boundary above rank {}",
        "compact": "merge thin plates in the band from rank {}",
    }[move.action].format(move.offset + 1)
