"""A user's commands on their way in: each is given its shard, admitted, and handed to the writer."""

from asyncio import gather
from collections.abc import Sequence

from boards import ranking_names
from boards.board import Board
from boards.commands import Correct, Detail, Profile, Remove, RichScore, Score
from boards.errors import Unavailable
from boards.layout import Layout
from boards.outcomes import Outcome, Reply
from boards.pages import RankingGone, Standing
from boards.players import player_hash
from engine.catalog import paused_for_reshard
from engine.core import Core

# A command and its board. A profile has none.
Addressed = tuple[Board | None, Score | Remove | Correct | Profile]
_FENCED = Reply(Outcome.FENCED)


async def submit(core: Core, commands: Sequence[Addressed]) -> list[Reply] | None:
    """Each command's reply, or None if they are durable but their replies are not to be had."""
    if not commands:
        return []
    catalog, memory = core.catalog, core.admission.memory
    layout, grows = catalog.installation.layout, type(commands[0][1]) not in (Remove, Correct)
    catalog.check_layout(layout)
    for board, _ in commands:
        if board and board.layout is not layout:
            catalog.check_layout(board.layout)
    is_sharded = layout.shards > 1
    routed = [(_shard_of(layout, each) if is_sharded else 0, each[1]) for each in commands]
    core.admission.check_writable(routed, grows)
    weight = await memory.admit(routed) if grows and memory.is_limited else 0
    try:
        replies = await core.writer.submit(layout, routed)
    finally:
        memory.in_flight -= weight
    if replies is None:
        # A batch that landed after a reshard's fence is void, so it must not be called accepted.
        await catalog.renew()
        catalog.check_confirmed()
        catalog.check_layout(layout)
    elif _FENCED in replies:
        raise paused_for_reshard()
    elif is_sharded:
        ranked = [
            _rank_across_shards(core, board, command, reply)
            for (board, command), reply in zip(commands, replies, strict=True)
            if (reply.total or reply.previous)
            and board
            and board.definition.shards > 1
            and isinstance(command, Score)
        ]
        try:
            await gather(*ranked)
        except (Unavailable, RankingGone):
            return None
    return replies


def _shard_of(layout: Layout, addressed: Addressed) -> int:
    board, command = addressed
    hashed = command.hash if isinstance(command, Score) else player_hash(command.player)
    return board.shard_of(hashed, layout.shards) if board else layout.profile_shard(hashed)


async def _rank_across_shards(core: Core, board: Board, command: Score, reply: Reply) -> None:
    """Turns ranks within the player's own part of the board into ranks on all of it."""
    home, named = board.part_of(command.hash), ranking_names.parse(command.ranking)
    period = reply.period or named.period

    async def widen(name: str, part: Reply, detail: Detail) -> list[int]:
        if not part.total:
            return []
        own = Standing((part.value or b"") + command.player, part.offset, part.ties, 0)
        total, (standing,) = await core.router.spread_ranking(board, name).widen(
            [(home, own)], {home: part.total}, detail
        )
        return [total, standing.offset, standing.ties]

    name = board.ranking(period, named.segment)
    if reply.total:
        reply.total, reply.offset, reply.ties = await widen(name, reply, command.detail)
    if isinstance(command, RichScore):
        names = (board.ranking(period) + segment for segment in command.segments)
        standings = [*zip(names, reply.segments or (), strict=False), (name, reply.previous or [0])]
        widened = await gather(*(widen(it, Reply(*fields), board.detail) for it, fields in standings))
        for (_, fields), counts in zip(standings, widened, strict=True):
            fields[2:] = counts
