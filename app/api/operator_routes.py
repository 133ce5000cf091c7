"""The endpoints that operators call."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from app.api.conditions import expected, tagged
from app.api.endpoints import Call, Endpoint, HttpAnswer, NoQuery
from app.api.game_routes import BOARD
from app.games.shapes import Accepted
from app.operators import bands, boards, keys, metrics, moderation, seals, versions
from boards.definition import Definition
from boards.errors import Conflict
from boards.layout import MAX_SHARDS
from boards.views import ScoreStyle
from engine import status
from engine.bands import parts_of


class Alive(Struct):
    ok: bool = True


class RebuildQuery(Struct, forbid_unknown_fields=True, frozen=True):
    shard: Annotated[int, Meta(ge=0)] | None = None


class Reshard(Struct, forbid_unknown_fields=True, omit_defaults=True):
    shards: Annotated[int, Meta(ge=1, le=MAX_SHARDS)]
    board: str | None = None


class Skip(Struct, forbid_unknown_fields=True):
    position: Annotated[int, Meta(ge=1, le=2**53)]


class ReadyQuery(NoQuery, frozen=True, rename={"purpose": "for"}):
    purpose: Literal["writes", "all"] = "all"


@Endpoint("PUT", BOARD, scope="admin", body=dict[str, Any], body_schema=Definition, answer=boards.BoardInfo)
async def put_board(call: Call, board: str) -> HttpAnswer:
    """Create a board (201), or change one (200). Omitted fields keep their values.

    With `If-None-Match: *` it only creates, and with `If-Match: *` it only changes. With the ETag of
    a GET in `If-Match`, it answers 412 if the definition has changed since.
    """
    may_create, may_change = (call.headers.get(name) != b"*" for name in (b"if-match", b"if-none-match"))
    try:
        saved = await boards.put(
            call.engine, call.database, board, call.body, may_create, may_change, call.key, expected(call)
        )
    except Conflict as error:
        error.status = 412 if error.code == "board_exists" else error.status
        raise
    return tagged(saved.info, saved.version, 201 if saved.created else 200)


@Endpoint("GET", "/v1/boards", scope="admin", query=boards.BoardsQuery, answer=boards.BoardList)
async def list_boards(call: Call) -> boards.BoardList:
    """The boards, by name."""
    return await boards.listed(call.engine, call.database, call.query)


@Endpoint("DELETE", BOARD, scope="admin", query=boards.DropQuery, answer=boards.Dropped)
async def drop_board(call: Call, board: str) -> boards.Dropped:
    """Drop a board with all its periods and archives. It goes to the trash, unless `forever`."""
    return await boards.drop(call.engine, call.database, board, call.key, expected(call), call.query.forever)


@Endpoint("POST", f"{BOARD}/seal", scope="admin", query=seals.SealQuery, answer=(seals.Sealed, Accepted))
async def seal_period(call: Call, board: str) -> seals.Sealed | Accepted:
    """End a period now, without its grace. Answers when it is sealed."""
    return await seals.seal(call.engine, call.database, await call.engine.catalog.board(board), call.query)


@Endpoint("GET", f"{BOARD}/bands", scope="admin", query=bands.BandsQuery, answer=bands.Bands)
async def get_bands(call: Call, board: str) -> HttpAnswer:
    """The bands, best first, and the pins."""
    view = await call.view(board)
    return tagged(await bands.show(call.engine, view, call.query), versions.of_pins(view.board))


@Endpoint(
    "PUT",
    f"{BOARD}/bands",
    scope="admin",
    query=bands.BandsQuery,
    body=bands.Tuning,
    answer=(bands.Bands, Accepted),
)
async def put_bands(call: Call, board: str) -> HttpAnswer | Accepted:
    """Set the pins, or turn automatic rebalancing on or off. Answers when the pins hold.

    With the ETag of a GET in `If-Match`, it answers 412 if either has changed since.
    """
    view = await call.view(board)
    parts_of(view.board, call.query.shard)
    pending = await bands.tune(call.engine, call.database, view.board, call.body, expected(call))
    return pending or await get_bands(call, board)


@Endpoint("POST", f"{BOARD}/rebalance", scope="admin", query=bands.RebalanceQuery, answer=bands.Rebalanced)
async def rebalance(call: Call, board: str) -> bands.Rebalanced:
    """Even out the bands now, or show the plan."""
    return await bands.rebalance(call.engine, await call.view(board), call.query)


@Endpoint("POST", f"{BOARD}/verify", scope="admin", answer=bands.Verdict, changes_nothing=True)
async def verify(call: Call, board: str) -> bands.Verdict:
    """Check kept sums, index and bounds against the plates. It is safe under traffic."""
    problems = await call.engine.verify(await call.engine.catalog.board(board))
    return bands.Verdict(not problems, problems)


@Endpoint(
    "PUT",
    "/v1/bans/<player>",
    scope="support",
    body=moderation.BanTerms,
    body_is_optional=True,
    answer=(moderation.Ban, Accepted),
)
async def ban(call: Call, player: str) -> moderation.Ban | Accepted:
    """Hide a player everywhere, and refuse their updates."""
    return await moderation.ban(call.engine, call.database, player, call.body)


@Endpoint("DELETE", "/v1/bans/<player>", scope="support", answer=(moderation.Ban, Accepted))
async def lift_ban(call: Call, player: str) -> moderation.Ban | Accepted:
    """Lift a ban, which restores the player's entries."""
    return await moderation.lift_ban(call.engine, call.database, player)


@Endpoint("GET", "/v1/bans", scope="support", query=moderation.BansQuery, answer=moderation.BanList)
async def list_bans(call: Call) -> moderation.BanList:
    """The banned players, by id."""
    return await moderation.list_bans(call.database, call.query)


@Endpoint("GET", "/v1/players/<player>/entries", scope="support", query=ScoreStyle, answer=moderation.Dossier)
async def export_player(call: Call, player: str) -> moderation.Dossier:
    """All that is held on a player."""
    return await moderation.dossier(call.engine, call.database, player, call.query.scores == "string")


@Endpoint("DELETE", "/v1/players/<player>", scope="support", answer=(moderation.Erased, Accepted))
async def erase_player(call: Call, player: str) -> moderation.Erased | Accepted:
    """Erase a player's scores, profile and archived entries for good."""
    return await moderation.erase(call.engine, call.database, player)


@Endpoint("POST", "/v1/keys", scope="admin", body=keys.NewKey, answer=keys.KeyInfo)
async def create_key(call: Call) -> keys.KeyInfo:
    """Make a key (201). Only this answer shows it."""
    call.status = 201
    return await keys.create(call.database, call.body, call.engine.clock())


@Endpoint("GET", "/v1/keys", scope="admin", answer=keys.KeyList)
async def list_keys(call: Call) -> keys.KeyList:
    """The keys, without their secrets."""
    return await keys.listed(call.database)


@Endpoint("DELETE", "/v1/keys/<key_id>", scope="admin", answer=keys.Revoked)
async def revoke_key(call: Call, key_id: str) -> keys.Revoked:
    """Revoke a key, on every worker."""
    return await keys.revoke(call.database, key_id)


@Endpoint("GET", "/v1/status", scope="admin", answer=status.Status)
async def get_status(call: Call) -> status.Status:
    """Positions, lags, memory and rebuild progress."""
    return await call.engine.status()


@Endpoint("POST", "/v1/rebuild", scope="admin", query=RebuildQuery, answer=Accepted)
async def rebuild(call: Call) -> Accepted:
    """Replace what Redis holds with the record. Reads answer 503 until it is done."""
    await call.engine.rebuild(call.query.shard)
    return Accepted()


@Endpoint("POST", "/v1/reshard", scope="admin", body=Reshard, answer=(Reshard, Accepted))
async def reshard(call: Call) -> Reshard | Accepted:
    """Change the number of shards or, with `board`, that board's spread."""
    wanted: Reshard = call.body
    return wanted if await call.engine.reshard(wanted.shards, wanted.board) else Accepted()


@Endpoint("POST", "/v1/shards/<int:shard>/skip", scope="admin", body=Skip, answer=Skip)
async def skip_batch(call: Call, shard: int) -> Skip:
    """Let a halted shard pass over the command that fails, which is then lost."""
    await call.engine.skip(shard, call.body.position)
    return Skip(call.body.position)


@Endpoint("GET", "/metrics", scope="read", answer=str, media_type="text/plain")
async def get_metrics(call: Call) -> HttpAnswer:
    """Prometheus metrics, for all of this server's workers."""
    return HttpAnswer(200, [(b"content-type", metrics.CONTENT_TYPE)], await metrics.render(call.engine))


@Endpoint("GET", "/healthz", scope=None, answer=Alive)
async def healthz(call: Call) -> Alive:
    """200 while the worker runs."""
    return Alive()


@Endpoint("GET", "/readyz", scope=None, query=ReadyQuery, answer=Alive)
async def readyz(call: Call) -> Alive:
    """200 when reads and writes both work or, with `for=writes`, while writes can be accepted."""
    await call.engine.check_ready(writes_only=call.query.purpose == "writes")
    return Alive()
