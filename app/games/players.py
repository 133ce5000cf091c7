"""What games can do about one player: remove them, and set or read their profile."""

from collections.abc import Iterable
from typing import Any

from msgspec import Raw, Struct

from app.games.rankings import unranked
from app.games.shapes import Accepted
from boards import commands, exact_json, teams
from boards.access import ApiKey, require
from boards.board import Board
from boards.errors import Invalid, NotFound, Unavailable
from boards.outcomes import Outcome, Reply, refusal
from boards.periods import Period
from boards.players import pack_player, parse_player
from boards.times import MAX_AHEAD
from boards.views import View
from engine.interface import PATIENCE_SECONDS, Engine
from record.database import Database
from record.store import holdings, installation, jobs

MAX_PROFILE_BYTES = 4096


class Removed(Struct):
    board: str
    period: str
    player: str
    removed: bool = True


class Profile(Struct):
    player: str
    profile: Any


async def remove(
    engine: Engine, database: Database, view: View, player: str, key: ApiKey
) -> Removed | Accepted:
    board, period = view.board, view.period
    packed = pack_player(parse_player(player))
    removed = Removed(board.name, period.name, player)
    if board.source:
        raise teams.is_summed(board.name)
    if view.group:
        raise Invalid("group: a player has one group in a period; leave it out")
    segment = view.stored_segment
    if not board.is_over(period, view.now):
        names = (board.ranking(each.start, segment) for each in open_windows(view))
        replies = await engine.submit(
            [
                (board, commands.Remove(n, packed, segment is None, False, None, board.signature(key.name)))
                for n in names
            ]
        )
        if replies is None:
            return Accepted()
        if has_amended(replies, player, view):
            return removed
    # Sealed standings may be on their way to the archive, so the change takes its turn among the jobs.
    require(key, "admin", board.name)
    await wait_for_record(engine)
    held = await database.read(holdings.everywhere, [player])
    if not holdings.within(held, board.uid, period.start, segment):
        raise unranked(player, view)
    job = await database.write(
        jobs.add, "remove", player, board.uid, period.start, view.segment, view.team, key.name
    )
    return removed if await engine.finished(job) else Accepted()


def has_amended(replies: list[Reply], player: str, view: View) -> bool:
    """For a removal or a correction in the open periods. False if they have just been sealed."""
    outcomes = {reply.outcome for reply in replies}
    outcome = Outcome.CHANGED if Outcome.CHANGED in outcomes else min(outcomes)
    if outcome == Outcome.UNCHANGED:
        raise unranked(player, view)
    if outcome not in (Outcome.CHANGED, Outcome.SEALED):
        raise refusal(outcome)
    return outcome == Outcome.CHANGED


def open_windows(view: View) -> list[Period]:
    """The view's period or, on a board with windows, every one that can hold an open score."""
    board = view.board
    if board.definition.window == 1:
        return [view.period]
    last = board.windows_from(board.calendar.at(view.now + MAX_AHEAD))[-1]
    windows = [board.calendar.starting(board.last_over(view.now))]
    while windows[-1].start < last.start and (following := board.calendar.after(windows[-1])):
        windows.append(following)
    return windows[1:] or [view.period]


async def put_profile(
    engine: Engine, database: Database, player: str, profile: dict[str, Any]
) -> Profile | Accepted:
    packed = pack_player(parse_player(player))
    document = exact_json.encode_document(profile, MAX_PROFILE_BYTES, "profile")
    if not engine.catalog.installation.has_profiles:
        await database.write(installation.note_profiles)
        await engine.catalog.settled()
        await engine.catalog.renew()
    replies = await engine.submit([(None, commands.Profile(packed, document))])
    return Accepted() if replies is None else Profile(player, profile)


async def get_profile(engine: Engine, player: str) -> Profile:
    packed = pack_player(parse_player(player))
    (document,) = await engine.profiles([packed])
    if document is None:
        raise NotFound(f'player "{player}" has no profile', "profile_not_found")
    return Profile(player, Raw(document))


async def wait_for_record(engine: Engine, boards: Iterable[Board] = ()) -> None:
    if not await engine.caught_up(boards, PATIENCE_SECONDS):
        raise Unavailable("the record is behind the log; retry shortly")
