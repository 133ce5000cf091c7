"""Looks after boards' histories, and looks old ids up in them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from math import inf
from typing import Any

from boards.board import Board
from boards.commands import Operation, Score
from boards.errors import Unavailable
from boards.history import BUCKET_SHIFT, Span
from boards.players import player_hash
from boards.times import MAX_AHEAD, SECOND
from engine.core import PATIENCE_SECONDS, Core
from record.store import shards
from record.store.history import reading, undoing, upkeep
from record.store.pieces import in_pieces

# An id that Redis is about to forget is looked up too, since its update has yet to reach the log.
_MARGIN = 60 * SECOND


async def tidy(core: Core) -> bool:
    """Returns whether there was anything to do."""
    database, now = core.database, core.clock()

    def due(sql: Any) -> tuple[list[int], list[tuple[int, int]]]:
        trims = upkeep.due_to_trim(sql, core.history_limits, now) if core.timekeeper.is_sure else []
        return upkeep.due_to_pack(sql), trims

    to_pack, to_trim = await database.read(due)
    for uid in to_pack:
        await database.write(upkeep.pack, uid)
    trimmed = [await database.write(_trim, *each) for each in to_trim]
    return bool(to_pack) or any(trimmed)


def _trim(sql: Any, board_uid: int, through: int) -> bool:
    if is_free := not undoing.holds_history(sql, board_uid):
        upkeep.trim(sql, board_uid, through)
    return is_free


async def erase_players(core: Core, players: Collection[bytes]) -> None:
    """A chunk that is packed or changed meanwhile goes on under a higher id, and is looked for there."""
    database, buckets, after = core.database, {player_hash(player) >> BUCKET_SHIFT for player in players}, 0
    while True:
        listed, is_settled = await database.read(upkeep.chunks_after, buckets, after), True
        for some in in_pieces(listed):
            held, are_all_there = await database.read(upkeep.holders, some, players)
            are_all_there_still = not held or await database.write(upkeep.erase, held, players)
            is_settled &= are_all_there and are_all_there_still
        if is_settled:
            return
        after = max(listed)


async def judge_old_ids(core: Core, updates: Sequence[tuple[Board, Score]], backfill: bool = False) -> None:
    """Marks the updates that the history shows to be repeats, and the increments of which it cannot tell.

    In a `backfill`, an update without a time may have been sent at any time in its period.
    """
    forgotten = core.clock() - core.id_window * SECOND + _MARGIN
    by_board: defaultdict[int, list[tuple[int, Score]]] = defaultdict(list)
    for board, command in updates:
        if command.digest and (command.time_is_given or backfill):
            time = command.time
            if not command.time_is_given:
                time = board.first_in_window(board.calendar.at(time)).start * SECOND
            if time - MAX_AHEAD < forgotten:
                by_board[board.uid].append((time, command))
    if not by_board:
        return
    layout = core.catalog.installation.layout
    homes = {shard for board, _ in updates for shard in board.shards(layout.shards)}
    records = await core.database.read(shards.get_all)
    behind = {shard for shard in homes if records[shard].clock < forgotten}
    if behind and await core.persisted(layout, behind, PATIENCE_SECONDS):
        raise Unavailable("the record is behind the log, so an old id cannot be looked up; retry shortly")
    for uid, commands in by_board.items():
        await core.database.read_aside(partial(_judge, board_uid=uid, commands=commands, forgotten=forgotten))


def _judge(sql: Any, board_uid: int, commands: list[tuple[int, Score]], forgotten: int) -> None:
    players = frozenset(command.player for _, command in commands)
    span = Span(board_uid, min(time for time, _ in commands) - MAX_AHEAD - 1, forgotten, players)
    wanted = {(command.player, (command.id or "").encode()) for _, command in commands}
    events = reading.oldest_first(sql, span)
    # When each id last counted.
    counted = {
        (player, it.id): it.received
        for player, it in events
        if (player, it.id) in wanted and it.counted and not it.undone
    }
    lost = reading.lost_through(sql, board_uid)
    for time, command in commands:
        if counted.get((command.player, (command.id or "").encode()), -inf) >= time - MAX_AHEAD:
            command.operation = Operation.REPEAT
        elif command.operation == Operation.INCREMENT and time < min(lost, forgotten - _MARGIN):
            command.operation = Operation.TOO_OLD
