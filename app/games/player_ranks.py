"""One player's ranks on many boards."""

from asyncio import Lock, gather
from contextlib import nullcontext, suppress
from typing import Annotated

from msgspec import Meta, Struct

from app.games.entries import rank_of
from app.games.shapes import MAX_PAGE, Score
from boards.access import ApiKey
from boards.errors import NotFound
from boards.order_keys import decode_score
from boards.players import pack_player, parse_player
from boards.views import ScoreStyle, Selection, authorise
from engine.interface import Engine


class Boards(Struct, forbid_unknown_fields=True):
    boards: Annotated[list[Annotated[str, Meta(max_length=64)]], Meta(max_length=MAX_PAGE)]


class BoardRank(Struct, gc=False):
    board: str
    period: str
    rank: int
    score: Score
    total: int


class Ranks(Struct):
    entries: list[BoardRank]
    missing: Annotated[list[str], Meta(description="Boards that lack the player, or do not exist.")]


async def on_boards(
    engine: Engine, key: ApiKey | None, player: str, asked: Boards, style: ScoreStyle
) -> Ranks:
    packed, now = (pack_player(parse_player(player)),), engine.clock()
    # Reads of the archive take a thread each, so they go one at a time.
    current, archive_turn = Selection(scores=style.scores), Lock()

    async def rank_on(name: str) -> BoardRank | None:
        with suppress(NotFound):
            view = authorise(await engine.catalog.board(name), key, current, now)
            board = view.board
            async with archive_turn if view.period.start <= board.archived_through else nullcontext():
                found = await engine.read(view, lambda ranking: ranking.find(packed, board.detail))
            if own := found.standings[0]:
                rank = rank_of(board, own.offset, own.ties, own.distinct)[0]
                score = board.show(decode_score(own.key, board.directions)[0], view.as_text)
                return BoardRank(name, view.period.name, rank, score, own.total or found.total)
        return None

    names = list(dict.fromkeys(asked.boards))
    ranks = await gather(*map(rank_on, names))
    return Ranks(
        list(filter(None, ranks)), [name for name, rank in zip(names, ranks, strict=True) if not rank]
    )
