"""What concerns one player: removal, profile, ban, export and erasure."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from app.service.core import PATIENCE_SECONDS, Service
from app.service.rankings import unranked
from app.service.shapes import Accepted, Limit, Score
from app.service.updates import refusal
from app.service.views import View
from boards import exact_json
from boards.access import Key, require
from boards.commands import PROFILE, REMOVE
from boards.errors import NotFound, Unavailable
from boards.order_keys import STAMP_BYTES, decode_score
from boards.players import pack_player, parse_player, player_hash
from boards.times import to_datetime
from record.store import bans, holdings, installation, jobs

MAX_PROFILE_BYTES = 4096


class Removed(Struct):
    board: str
    period: str
    player: str
    removed: bool = True


class Profile(Struct):
    player: str
    profile: Any


class Ban(Struct):
    player: str
    banned: bool


class BansQuery(Struct, forbid_unknown_fields=True, frozen=True):
    limit: Limit = 100
    after: Annotated[str, Meta(max_length=128)] = ""


class BanInfo(Struct):
    player: str
    banned_at: datetime


class BanList(Struct):
    bans: list[BanInfo]
    next: str | None


class Erased(Struct):
    player: str
    erased: bool = True


class HeldEntry(Struct):
    board: str
    period: str
    segment: str | None
    score: Score
    reached_at: datetime
    metadata: Any


class Dossier(Struct):
    player: str
    profile: Any
    banned: bool
    banned_at: datetime | None
    entries: list[HeldEntry]


async def remove(view: View, player: str, key: Key | None) -> Removed | Accepted:
    service, board, period = view.service, view.board, view.period
    packed = pack_player(parse_player(player))
    removed = Removed(board.name, period.name, player)
    if not board.is_over(period, view.now):
        command = (REMOVE, view.name, packed, view.segment is None, False)
        replies = await service.write(
            board.layout, [(board.shard_of(packed, board.layout.shards), command)], False
        )
        if replies is None:
            return Accepted()
        if replies[0] == [False]:
            raise unranked(player, view)
        if replies[0] == [True]:
            return removed
        if replies[0] == b"dropped":
            raise refusal(replies[0])
    # Sealed standings may be on their way to the archive, so the change takes its turn among the jobs.
    require(key, "admin", board.name)
    await _caught_up(service)
    held = await service.database.read(holdings.everywhere, player, (board.uid, period.start))
    if not any(view.segment in (None, holding.ranking.segment) for holding in held):
        raise unranked(player, view)
    job = await service.database.write(jobs.add, "remove", player, board.uid, period.start, view.segment)
    return removed if await service.finished(job) else Accepted()


async def put_profile(service: Service, player: str, profile: dict[str, Any]) -> Profile | Accepted:
    packed = pack_player(parse_player(player))
    document = exact_json.encode_document(profile, MAX_PROFILE_BYTES, "profile")
    if not service.catalog.installation.has_profiles:
        await service.database.write(installation.note_profiles)
        await service.catalog.settled()
        await service.catalog.renew()
    layout = service.catalog.installation.layout
    replies = await service.write(
        layout, [(layout.profile_shard(player_hash(packed)), (PROFILE, packed, document))]
    )
    return Accepted() if replies is None else Profile(player, profile)


async def get_profile(service: Service, player: str) -> Profile:
    packed = pack_player(parse_player(player))
    (document,) = await service.router.profiles([packed], service.catalog.installation.layout)
    if document is None:
        raise NotFound(f'player "{player}" has no profile', "profile_not_found")
    return Profile(player, Raw(document))


async def set_banned(service: Service, player: str, banned: bool) -> Ban | Accepted:
    job = await service.database.write(bans.set_banned, parse_player(player), banned, service.clock())
    return Ban(player, banned) if await service.finished(job) else Accepted()


async def banned_since(service: Service, player: str) -> datetime | None:
    since = await service.database.read(bans.banned_at, parse_player(player))
    return None if since is None else to_datetime(since)


async def list_bans(service: Service, query: BansQuery) -> BanList:
    found = await service.database.read(bans.listed, query.after, query.limit + 1)
    page = [BanInfo(player, to_datetime(since)) for player, since in found[: query.limit]]
    return BanList(page, page[-1].player if len(found) > len(page) else None)


async def erase(service: Service, player: str) -> Erased | Accepted:
    job = await service.database.write(jobs.add, "erase", parse_player(player))
    return Erased(player) if await service.finished(job) else Accepted()


async def dossier(service: Service, player: str, as_text: bool) -> Dossier:
    parse_player(player)
    await _caught_up(service)
    held, profile, banned_at = await service.database.read(
        lambda sql: (
            holdings.everywhere(sql, player),
            holdings.profile_of(sql, player),
            bans.banned_at(sql, player),
        )
    )
    entries = []
    for board, ranking, key, metadata in held:
        values, end = decode_score(key, board.directions)
        period = board.calendar.starting(ranking.period).name
        reached_at = to_datetime(int.from_bytes(key[end : end + STAMP_BYTES]))
        score, document = board.show(values, as_text), metadata and Raw(metadata)
        entries.append(HeldEntry(board.name, period, ranking.segment or None, score, reached_at, document))
    since = None if banned_at is None else to_datetime(banned_at)
    return Dossier(player, profile and Raw(profile), since is not None, since, entries)


async def _caught_up(service: Service) -> None:
    if await service.persisted(service.catalog.installation.layout, seconds=PATIENCE_SECONDS):
        raise Unavailable("the record is behind the log; retry shortly")
