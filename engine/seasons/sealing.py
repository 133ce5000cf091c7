"""Seals periods whose grace has run out, and books their webhooks and their archiving."""

from typing import Any

from boards.board import Board
from boards.commands import Command, Seal
from boards.leagues import MAX_KEPT
from boards.times import SECOND
from engine.core import Core
from engine.jobs.steps import log_commands
from record.store import boards, installation, rankings, webhooks

_BOARDS_A_ROUND = 500
# Lets updates that were accepted at the last moment reach the log first.
_MARGIN = SECOND
_PATIENCE_SECONDS = 5


async def seal_due(core: Core) -> bool:
    """Returns whether there was anything to do."""
    now = core.clock() - _MARGIN
    due = await core.database.read(boards.due_to_seal, now, _BOARDS_A_ROUND)
    if not due:
        return False
    known = await core.database.read(installation.get)
    if known.resharding:
        return False
    through = {board.uid: max(board.last_over(now), board.sealed_through) for board in due}
    seals: list[tuple[int, Command]] = [
        (shard, _seal(board, through[board.uid]))
        for board in due
        if through[board.uid] > board.sealed_through
        for shard in board.shards(known.layout.shards)
    ]
    await log_commands(core, known.layout, seals)
    homes = {shard for board in due for shard in board.shards(known.layout.shards)}
    stuck = await core.persisted(known.layout, homes, _PATIENCE_SECONDS)
    # Boards on a shard that is away wait their turn again, so that they hold up no others.
    later = [board.uid for board in due if stuck.intersection(board.shards(known.layout.shards))]
    sealed = {uid: period for uid, period in through.items() if uid not in later}
    await core.database.write(_note_sealed, sealed, later, core.clock())
    return True


def _seal(board: Board, through: int) -> Seal:
    following = board.first_after(through)
    return Seal(board.token, through, following.start if following else None)


def _note_sealed(sql: Any, sealed: dict[int, int], later: list[int], now: int) -> None:
    # The lock, and reading each board again, keep a change of `grace_seconds` or `keep` from being missed.
    installation.lock(sql)
    for uid in later:
        boards.update(sql, uid, seal_at=now)
    for uid, board in boards.by_uids(sql, sealed).items():
        through = max(sealed[uid], board.sealed_through)
        if board.definition.webhook:
            webhooks.wake(sql, uid)
        seal_at = board.seal_due_after(through)
        archive_through = _archive_through(
            board, through, rankings.first_period_from(sql, uid, board.archived_through + 1)
        )
        boards.update(sql, uid, sealed_through=through, seal_at=seal_at, archive_through=archive_through)


def _archive_through(board: Board, sealed_through: int, oldest: int | None) -> int | None:
    """The latest sealed period beyond those that the board keeps, if that would archive `oldest`."""
    period = board.calendar.starting(sealed_through)
    if oldest is None or sealed_through < oldest:
        return None
    for _ in range(min(board.definition.keep, MAX_KEPT) if board.groups else board.definition.keep):
        if period.start <= oldest:
            return None
        period = board.calendar.before(period)
    return period.start if period.start >= oldest else None
