"""Takes updates back, for some buckets of players at a time.

A step has Redis watch those players, replays their history without the updates, and logs what each entry
should hold. Redis adds whatever has raced with it. Only then is the history revised, so a step that is
cut short can be done again.
"""

import asyncio
import logging
from collections.abc import Iterator
from typing import Any

from msgspec.structs import astuple, replace

from boards.board import Board
from boards.commands import Forget, RankingName, Release, Restore, Watch, update_digest
from boards.history import BUCKET_SHIFT, BUCKETS, RACED, Span, Undo
from boards.layout import Layout
from boards.outcomes import FIRST_REFUSAL, Outcome, Reply
from boards.players import player_hash
from boards.times import MAX_AHEAD, SECOND
from engine.core import Core
from engine.jobs.steps import Overtaken, Routed, carry_out, log_commands, write_for
from engine.jobs.undo_plan import Plan
from record.store import boards, facts, jobs
from record.store.history import reading, undoing, upkeep
from record.store.history.chunks import NO_TIME

log = logging.getLogger(__name__)

# A watch that its runner has abandoned stops keeping steps after this long.
_WATCH_SECONDS = 120
_STEPS_A_CALL = 500
_COMMANDS_AT_ONCE = 250
_DIGESTS_A_COMMAND = 100
_RESTAMP_ROUNDS = 10
_RETRY_SECONDS = 0.05
_LAPSED = Reply(Outcome.LAPSED)


class _HistoryLost(Exception):
    pass


class Undoing:
    def __init__(self, core: Core, job: int, layout: Layout, undo: Undo) -> None:
        self._core, self._database = core, core.database
        self._job, self._layout, self._undo = job, layout, undo

    async def step(self) -> bool:
        """Returns whether the undo is over."""
        undo = self._undo
        board = await self._database.read(boards.by_uid, undo.board_uid)
        if not board or not board.name:
            return True
        if undo.next_bucket == 0 and undo.buckets_a_step < BUCKETS:
            # Every step would read and write the loose chunks again.
            await self._database.write(upkeep.pack, board.uid, True)
        try:
            if undo.next_bucket < BUCKETS and not await self._undo_buckets(board):
                await asyncio.sleep(_RETRY_SECONDS)
        except _HistoryLost:
            log.error('an undo on board "%s" has stopped, because its history was turned off', board.name)
            return True
        if self._undo.next_bucket < BUCKETS:
            return False
        home = board.shards(self._layout.shards)[0]
        for _ in range(_RESTAMP_ROUNDS if undo.shares else 0):
            if not (restamps := await self._database.read(undoing.restamps, undo.shares)):
                break
            await carry_out(self._core, self._layout, [(home, command) for command in restamps])
        return True

    async def _undo_buckets(self, board: Board) -> bool:
        """False if some players have to be tried again."""
        undo, homes = self._undo, board.shards(self._layout.shards)
        buckets = range(undo.next_bucket, min(undo.next_bucket + undo.buckets_a_step, BUCKETS))
        low, high = buckets.start << BUCKET_SHIFT, (buckets.stop << BUCKET_SHIFT) - 1
        if undo.player:
            low = high = player_hash(undo.player)
        number = await self._database.write(undoing.begin_watch, board.uid)
        watch = Watch(board.token, number, low, high, _WATCH_SECONDS)
        replies = await self._core.writer.submit(self._layout, [(shard, watch) for shard in homes])
        await self._core.persisted(self._layout, homes)
        if not replies or any(reply.outcome == Outcome.LAPSED for reply in replies):
            return False
        span = undo.span(NO_TIME, buckets)
        plan = await self._plan(span, [reply.total for reply in replies])
        lapsed = await self._log(board, list(self._commands(board, plan, number)))
        await carry_out(self._core, self._layout, [(shard, replace(watch, seconds=0)) for shard in homes])
        if await self._forget_races(board, number):
            plan = await self._plan(span, [NO_TIME])
        revised = {place: event for place, event in plan.revised.items() if place[0] not in lapsed}
        if not lapsed:
            self._undo = replace(undo, next_bucket=buckets.stop)

        def finish(sql: Any) -> None:
            if not undoing.revise(sql, span, number, revised):
                raise Overtaken
            jobs.revise(sql, self._job, "undo", *astuple(self._undo))

        await write_for(self._core, self._job, finish)
        return not lapsed

    async def _plan(self, span: Span, watched_from: list[int]) -> Plan:
        def read(sql: Any) -> Plan:
            plan = Plan(self._undo, reading.oldest_first(sql, span), watched_from)
            if reading.lost_through(sql, span.board_uid) > span.after:
                raise _HistoryLost
            return plan

        plan = await self._database.read_aside(read)
        redis = self._core.router.shard(0, self._layout.shards)
        for pieces in plan.rounds(_STEPS_A_CALL):
            replayed = await redis.inspect("replay", [entry.replay(events) for entry, events in pieces])
            for (entry, events), states in zip(pieces, replayed, strict=True):
                entry.advance(events, states)
        return plan

    def _commands(self, board: Board, plan: Plan, watch: int) -> Iterator[Restore | Release]:
        for entry in plan.entries.values():
            name = RankingName(board.token + entry.ranking.decode())
            yield Restore(name, entry.player, player_hash(entry.player), watch, entry.state)
        forgotten = self._core.clock() - self._core.id_window * SECOND - MAX_AHEAD
        for player, ids in plan.ids.items():
            hashed = player_hash(player)
            held = (update_id.decode() for update_id, received in ids.items() if received > forgotten)
            digests = [update_digest(board.uid, player, hashed, update_id) for update_id in held]
            for start in range(0, len(digests), _DIGESTS_A_COMMAND):
                yield Release(board.token, player, hashed, watch, digests[start : start + _DIGESTS_A_COMMAND])

    async def _log(self, board: Board, commands: list[Restore | Release]) -> set[bytes]:
        """Returns the players for whom a command may not have counted."""
        lapsed: set[bytes] = set()
        for start in range(0, len(commands), _COMMANDS_AT_ONCE):
            some = commands[start : start + _COMMANDS_AT_ONCE]
            routed = [(board.shard_of(command.hash, self._layout.shards), command) for command in some]
            replies = await self._core.writer.submit(self._layout, routed) or [_LAPSED] * len(some)
            lapsed.update(
                it.player for it, reply in zip(some, replies, strict=True) if reply.outcome >= FIRST_REFUSAL
            )
        return lapsed

    async def _forget_races(self, board: Board, watch: int) -> bool:
        """Also those of earlier watches that were cut short. Returns whether there were any."""
        held = await self._database.read(facts.of_board, board.token, self._layout.shards, RACED.encode())
        ours: Routed = [
            (shard, Forget(board.token, name))
            for shard, name, _ in held
            if int(name[len(RACED) :].split()[0]) <= watch
        ]
        await log_commands(self._core, self._layout, ours)
        return bool(ours)
