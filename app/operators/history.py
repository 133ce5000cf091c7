"""How a score came about: a player's history, and a whole board's for analysts."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

from app.games.players import wait_for_record
from app.games.shapes import Limit
from boards import ranking_names, teams
from boards.board import Board
from boards.commands import Operation
from boards.history import Event, Span
from boards.order_keys import decode_score
from boards.players import pack_player, parse_player, unpack_player
from boards.times import to_datetime, to_micros
from boards.views import ScoreStyle
from engine.interface import Engine
from record.database import Database
from record.store.history import reading
from record.store.history.chunks import NO_TIME

Moment = Annotated[datetime, Meta(tz=True)]
Kind = Literal["best", "set", "increment", "remove", "correct"]
_KINDS: dict[int, Kind] = {
    Operation.BEST: "best",
    Operation.SET: "set",
    Operation.SET_IF_LATEST: "set",
    Operation.INCREMENT: "increment",
    Operation.REMOVE: "remove",
    Operation.CORRECT: "correct",
}


class HistoryQuery(ScoreStyle, frozen=True, kw_only=True):
    limit: Limit = 100
    before: Moment | None = None


class ExportQuery(ScoreStyle, frozen=True, kw_only=True):
    after: Moment | None = None
    to: Moment | None = None


class PastUpdate(Struct, omit_defaults=True, gc=False):
    received_at: datetime
    at: datetime
    operator: Kind
    value: Annotated[Any, Meta(description="What was sent; null for a removal.")]
    score: Annotated[Any, Meta(description="The player's score afterwards, as it was then.")]
    id: str | None
    key: str
    undone: bool
    period: str
    segments: list[str] = []
    team: str | None = None
    metadata: Any = None
    player: str | None = None


class History(Struct):
    updates: list[PastUpdate]
    since: Annotated[datetime | None, Meta(description="It is whole from here on; null if from the start.")]


class PlayerHistory(History):
    before: Annotated[datetime | None, Meta(description="Send it back for the next, older page.")]


class BoardHistory(History):
    after: Annotated[datetime | None, Meta(description="Send it back for the next, newer page.")]


async def of_player(
    engine: Engine, database: Database, board: Board, player: str, query: HistoryQuery
) -> PlayerHistory:
    await _prepare(engine, board)
    return await as_recorded(database, board, player, query)


async def as_recorded(database: Database, board: Board, player: str, query: HistoryQuery) -> PlayerHistory:
    """A player's history, without waiting for the record to catch up."""
    through = to_micros(query.before) - 1 if query.before else NO_TIME
    span = Span(board.uid, 0, through, frozenset([pack_player(parse_player(player))]))

    def read(sql: Any) -> PlayerHistory:
        events = list(islice(reading.newest_first(sql, span), query.limit + 1))
        page = [_shown(board, event, query.scores == "string") for _, event in events[: query.limit]]
        return PlayerHistory(
            page, _since(sql, board), page[-1].received_at if events[query.limit :] else None
        )

    return await database.read_aside(read)


async def of_board(engine: Engine, database: Database, board: Board, query: ExportQuery) -> BoardHistory:
    after, through = (
        to_micros(it) if it else open_end for it, open_end in ((query.after, 0), (query.to, NO_TIME))
    )

    def read(sql: Any) -> BoardHistory:
        first, *rest = reading.stretches(sql, Span(board.uid, after, through))
        page = list(_with_players(board, reading.within(sql, first), query.scores == "string"))
        return BoardHistory(page, _since(sql, board), to_datetime(first.through) if rest else None)

    await _prepare(engine, board)
    return await database.read_aside(read)


async def _prepare(engine: Engine, board: Board) -> None:
    if board.source:
        raise teams.is_summed(board.name)
    await wait_for_record(engine, [board])


def _since(sql: Any, board: Board) -> datetime | None:
    lost = reading.lost_through(sql, board.uid)
    return to_datetime(lost + 1) if lost else None


def _with_players(board: Board, events: list[tuple[bytes, Event]], as_text: bool) -> Iterator[PastUpdate]:
    for player, event in events:
        shown = _shown(board, event, as_text)
        shown.player = unpack_player(player)
        yield shown


def _shown(board: Board, event: Event, as_text: bool) -> PastUpdate:
    def score(encoded: Any) -> Any:
        return board.show(decode_score(encoded, board.directions)[0], as_text) if encoded else None

    names = [ranking_names.parse(board.token + name.decode()) for name, _ in event.places()]
    segments = [name.segment for name in names if name.segment and name.period == names[0].period]
    return PastUpdate(
        to_datetime(event.received),
        to_datetime(event.time),
        _KINDS[event.operation],
        score(event.score[1] if event.operation == Operation.INCREMENT else event.score),
        score(event.result),
        event.id.decode() if event.id else None,
        event.key.decode(),
        event.undone,
        board.calendar.starting(names[0].period).name,
        [segment for segment in segments if not teams.team_of(segment)],
        next(filter(None, map(teams.team_of, segments)), None),
        Raw(event.metadata) if event.metadata else None,
    )
