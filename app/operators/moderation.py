"""What operators can do about one player: ban, export and erase."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from app.games.players import wait_for_record
from app.games.shapes import Accepted, Limit, Score
from boards import leagues
from boards.errors import Invalid, Unavailable
from boards.order_keys import STAMP_BYTES, decode_score
from boards.periods import check_year
from boards.players import pack_player, parse_player
from boards.teams import team_of
from boards.times import to_datetime, to_micros
from engine.interface import Engine
from record.database import Database
from record.store import bans, holdings, jobs
from record.store.bans import StoredBan


class BanTerms(Struct, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(max_length=1000)] | None = None
    until: Annotated[datetime, Meta(tz=True, description="The ban lifts by itself then.")] | None = None


class Ban(Struct, omit_defaults=True):
    player: str
    banned: bool
    reason: str | None = None
    until: datetime | None = None


class BansQuery(Struct, forbid_unknown_fields=True, frozen=True):
    limit: Limit = 100
    after: Annotated[str, Meta(max_length=128)] = ""


class BanInfo(Struct, omit_defaults=True):
    player: str
    banned_at: datetime
    reason: str | None = None
    until: datetime | None = None


class BanList(Struct):
    bans: list[BanInfo]
    next: str | None


class Erased(Struct):
    player: str
    erased: Annotated[bool, Meta(description="Whether anything was held on the player.")]
    entries: int
    profile: bool


class HeldEntry(Struct):
    board: str
    period: str
    segment: str | None
    score: Score
    reached_at: datetime
    metadata: Any
    team: str | UnsetType = UNSET
    division: str | UnsetType | None = UNSET
    group: int | UnsetType = UNSET


class Dossier(Struct):
    player: str
    profile: Any
    banned: bool
    banned_at: datetime | None
    entries: list[HeldEntry]
    ban: BanInfo | None = None


async def ban(engine: Engine, database: Database, player: str, terms: BanTerms) -> Ban | Accepted:
    now, until = engine.clock(), to_micros(check_year(terms.until, "until")) if terms.until else None
    if until is not None and until <= now:
        raise Invalid("until: it has passed; to lift a ban, use DELETE")
    stored = StoredBan(parse_player(player), now, terms.reason, until)
    job = await database.write(bans.impose, stored)
    return (
        Ban(player, True, terms.reason, _ban_info(stored).until) if await engine.finished(job) else Accepted()
    )


async def lift_ban(engine: Engine, database: Database, player: str) -> Ban | Accepted:
    job = await database.write(bans.lift, parse_player(player))
    return Ban(player, False) if await engine.finished(job) else Accepted()


def _ban_info(ban: StoredBan) -> BanInfo:
    return BanInfo(
        ban.player, to_datetime(ban.banned_at), ban.reason, to_datetime(ban.until) if ban.until else None
    )


async def banned_since(database: Database, player: str) -> datetime | None:
    found = await database.read(bans.find, parse_player(player))
    return found and to_datetime(found.banned_at)


async def list_bans(database: Database, query: BansQuery) -> BanList:
    found = await database.read(bans.listed, query.after, query.limit + 1)
    page = list(map(_ban_info, found[: query.limit]))
    return BanList(page, page[-1].player if len(found) > len(page) else None)


async def erase(engine: Engine, database: Database, player: str) -> Erased | Accepted:
    packed = pack_player(parse_player(player))
    try:
        has_profile = (await engine.profiles([packed])) != [None]
    except Unavailable:
        has_profile = await database.read(holdings.profile_of, player) is not None
    # Counted now too: the player's own next update erases a period before the job comes to count it.
    held = len(await database.read(holdings.everywhere, [player]))
    has_more = has_profile or await database.read(holdings.is_in_trash, player)
    job = await engine.begin_erasure(player)
    if not await engine.finished(job) or (entries := await database.read(jobs.erased_by, job)) is None:
        return Accepted()
    return Erased(player, has_more or max(entries, held) > 0, max(entries, held), has_profile)


async def dossier(engine: Engine, database: Database, player: str, as_text: bool) -> Dossier:
    parse_player(player)
    await wait_for_record(engine)
    held, profile, ban = await database.read(
        lambda sql: (
            holdings.everywhere(sql, [player]),
            holdings.profile_of(sql, player),
            bans.find(sql, player),
        )
    )
    entries = []
    for _, board, ranking, stored, metadata in held:
        group, key = leagues.split(stored) if board.groups else (0, stored)
        values, end = decode_score(key, board.directions)
        period = board.calendar.starting(ranking.period).name
        reached_at = to_datetime(int.from_bytes(key[end : end + STAMP_BYTES]))
        score, document = board.show(values, as_text), metadata and Raw(metadata)
        team = team_of(ranking.segment)
        segment = None if team else ranking.segment or None
        entries.append(HeldEntry(board.name, period, segment, score, reached_at, document, team or UNSET))
        if board.groups:
            entries[-1].division, entries[-1].group = board.groups.division_of(group), group
    since = ban and to_datetime(ban.banned_at)
    return Dossier(
        player, profile and Raw(profile), since is not None, since, entries, ban and _ban_info(ban)
    )
