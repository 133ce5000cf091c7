"""The audit trail. A change's row is committed before the change begins, so no crash can leave it out."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from app.games.shapes import Limit
from boards import exact_json
from boards.access import ApiKey
from boards.definition import BOARD_NAME, check_board_name
from boards.errors import Invalid, Unavailable
from boards.players import parse_player
from boards.times import to_datetime
from engine.interface import Engine
from record.database import Database
from record.store import audit
from record.store.audit import Attempt, Ending, Outcome

# Of a request's parameters and fields, only these are kept: none can hold a secret or name a player.
_DETAILS = (
    "period",
    "forever",
    "shard",
    "shards",
    "position",
    "key_id",
    "scope",
    "from",
    "to",
    "until",
    "score",
    "updates_undone",
    "boards_changed",
)
_MAX_DETAIL = 200


class AuditQuery(Struct, forbid_unknown_fields=True, frozen=True):
    limit: Limit = 100
    before: Annotated[int, Meta(ge=1, le=2**53, description="`next` of the page before.")] | None = None
    board: str | None = None
    player: str | None = None
    refused: Annotated[bool, Meta(description="Also list the requests that were refused.")] = False


class AuditEvent(Struct):
    id: int
    at: datetime
    key: Annotated[str, Meta(description="The key's name.")]
    key_id: str
    action: str
    board: str | None
    player: str | None
    outcome: Outcome
    details: Any


class AuditTrail(Struct):
    events: list[AuditEvent]
    next: int | None


async def begin(engine: Engine, key: ApiKey, action: str, given: Mapping[str, Any]) -> int:
    """`given` is what the request says, by name, still unchecked. Returns the event for `end`."""
    board, player = given.get("board"), None
    with suppress(Invalid):
        player = parse_player(given.get("player")).encode()
    board = board if isinstance(board, str) and BOARD_NAME.fullmatch(board) else None
    return await engine.begin_audit(Attempt(engine.clock(), key.id, key.name.encode(), action, board, player))


async def end(engine: Engine, event: int, status: int, given: Mapping[str, Any]) -> None:
    if status >= 500:
        return
    ending = Ending(event, "refused", None)
    if status < 400:
        details = {name: given[name] for name in _DETAILS if _is_worth_keeping(given.get(name))}
        # If it matched nothing, it may be a key's secret that was mistaken for its name.
        if given.get("updates_undone") and given.get("key"):
            details["key"] = given["key"]
        ending = Ending(event, "done", exact_json.encode(details))
    # The change stands, so its caller must not be told to retry.
    with suppress(Unavailable):
        await engine.end_audit(ending)


def _is_worth_keeping(value: object) -> bool:
    return value is not None and len(str(value)) <= _MAX_DETAIL


async def listed(database: Database, query: AuditQuery) -> AuditTrail:
    board = None if query.board is None else check_board_name(query.board)
    player = None if query.player is None else parse_player(query.player).encode()
    found = await database.read(audit.latest, query.limit + 1, query.before, board, player, query.refused)
    page = [_event(*each) for each in found[: query.limit]]
    return AuditTrail(page, page[-1].id if len(found) > len(page) else None)


def _event(attempt: Attempt, ending: Ending) -> AuditEvent:
    return AuditEvent(
        id=ending.event,
        at=to_datetime(attempt.at),
        key=attempt.key_name.decode(),
        key_id=attempt.key_id,
        action=attempt.action,
        board=attempt.board,
        player=attempt.player.decode() if attempt.player else None,
        outcome=ending.outcome,
        details=Raw(ending.details or b"{}"),
    )
