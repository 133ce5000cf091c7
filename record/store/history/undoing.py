"""What an undo reads from the record, and writes to it."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import astuple
from sqlalchemy import Connection, func, select

from boards import ranking_names, teams
from boards.commands import RankingName, Restamp, pack
from boards.history import BUCKETS, Event, Span, Undo
from record.store import installation, jobs, rankings
from record.store.history import chunks, reading
from record.store.history.chunks import Chunk
from record.store.tables import boards, histories, history_chunks, scores

# By player and time of receipt.
Revisions = Mapping[tuple[bytes, int], Event]
_BUCKETS_A_SURVEY = 32
_JOBS_LOOKED_AT = 10_000


class Survey(NamedTuple):
    updates: int
    players: int
    # When the first and the last of the updates were received.
    earliest: int
    latest: int
    # All events in the span, and the most that one player has: an undo replays those that it keeps.
    events: int
    longest: int
    # By ranking, when the last of the updates that counted there was received.
    rankings: dict[bytes, int]


def survey(sql: Connection, undo: Undo) -> Survey:
    updates = players = events = longest = 0
    touched: dict[bytes, int] = {}
    earliest = chunks.NO_TIME
    width = BUCKETS if undo.player else _BUCKETS_A_SURVEY
    for first in range(0, BUCKETS, width):
        matched, lengths = set(), Counter[bytes]()
        for player, event in reading.oldest_first(
            sql, undo.span(chunks.NO_TIME, range(first, first + width))
        ):
            lengths[player] += 1
            if undo.takes_back(event):
                updates, earliest = updates + 1, min(earliest, event.received)
                matched.add(player)
                for ranking, _ in event.places():
                    touched[ranking] = max(touched.get(ranking, 0), event.received)
        players, events = players + len(matched), events + lengths.total()
        longest = max([longest, *map(lengths.__getitem__, matched)])
    return Survey(updates, players, earliest, max(touched.values(), default=0), events, longest, touched)


def under_repair(sql: Connection) -> set[int]:
    """The boards with an undo or a correction to come. Their history and their sealed periods must stay."""
    pending = jobs.oldest(sql, jobs.Lane.MAIN, _JOBS_LOOKED_AT)
    return {job.arguments[0] for job in pending if job.kind in ("undo", "correct")}


def holds_history(sql: Connection, board_uid: int) -> bool:
    """Whether the board is under repair. No undo can begin until this transaction ends."""
    chunks.lock(sql, board_uid)
    return board_uid in under_repair(sql)


def first_changeable(sql: Connection, board_uid: int) -> int:
    """The periods from this second on are not in the archive, nor on their way there before this commits."""
    c = boards.c
    query = select(c.archived_through, c.archive_through).where(c.id == board_uid).with_for_update()
    return max((it for it in sql.execute(query).first() or () if it is not None), default=-1) + 1


def begin_watch(sql: Connection, board_uid: int) -> int:
    number = installation.next_job_id(sql)
    sql.execute(histories.update().where(histories.c.board_id == board_uid).values(watch=number))
    return number


def revise(sql: Connection, span: Span, watch: int, revisions: Revisions) -> bool:
    """Replaces these events. False if another runner has begun a watch since."""
    counts = chunks.lock(sql, span.board_uid)
    if not counts or counts.watch != watch:
        return False

    def revised(chunk: Chunk) -> Chunk:
        if span.players and span.players.isdisjoint(chunk.players):
            return chunk
        found = list(map(revisions.get, zip(chunk.players, map(chunks.received, chunk.events), strict=True)))
        events = [pack(astuple(new)) if new else old for new, old in zip(found, chunk.events, strict=True)]
        return chunk._replace(events=events) if any(found) else chunk

    if revisions:
        ids = sql.scalars(select(history_chunks.c.id).where(*reading.holding(span))).all()
        chunks.rewrite(sql, span.board_uid, ids, revised)
    return True


def restamps(sql: Connection, shares: Collection[str]) -> list[Restamp]:
    """For those of these teams that did not reach their sum when a member last scored."""
    members, commands = scores.alias(), []
    for name in shares:
        uid, period, segment = ranking_names.parse(name)
        own, sums = (rankings.find(sql, uid, period, it) for it in (segment, teams.SUMS))
        if own and sums:
            latest = select(func.max(members.c.reached_at)).where(
                members.c.ranking_id == own.id, ~members.c.hidden
            )
            its = (scores.c.ranking_id == sums.id, scores.c.player == (teams.team_of(segment) or "").encode())
            row = sql.execute(select(scores, latest.scalar_subquery().label("latest")).where(*its)).first()
            if row and row.latest not in (None, row.reached_at):
                commands.append(Restamp(RankingName(name), row.order_key[: row.key_split], row.latest))
    return commands
