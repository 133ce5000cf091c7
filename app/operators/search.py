"""Finding players by name."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from app.games.shapes import Limit
from boards.errors import Invalid
from boards.names import folded
from engine.interface import Engine
from record.database import Database
from record.store import names

# For profiles that were just put. If the record is further behind, an older answer beats none.
_PATIENCE_SECONDS = 3
MAX_NAME = 64


class NameQuery(Struct, forbid_unknown_fields=True, frozen=True):
    name: Annotated[str, Meta(min_length=1, max_length=MAX_NAME, description="Its start, in any case.")]
    limit: Limit = 100
    after: Annotated[str, Meta(max_length=800, description="`next` of the page before.")] = ""


class Found(Struct):
    player: str
    profile: Any


class PlayerList(Struct):
    players: list[Found]
    next: str | None


async def by_name(
    engine: Engine, database: Database, query: NameQuery, patience: float = _PATIENCE_SECONDS
) -> PlayerList:
    start = folded(query.name)
    after = _place(query.after, start) if query.after else None
    await engine.caught_up(seconds=patience)
    found = await database.read(names.starting_with, start, after, query.limit + 1)
    page = found[: query.limit]
    following = f"{page[-1].folded_name.hex()}.{page[-1].player.hex()}" if len(found) > len(page) else None
    return PlayerList([Found(each.player.decode(), Raw(each.profile)) for each in page], following)


def _place(cursor: str, start: bytes) -> tuple[bytes, bytes]:
    problem = Invalid("after: give `next` of an earlier answer for the same name")
    try:
        name, player = map(bytes.fromhex, cursor.split("."))
    except ValueError:
        raise problem from None
    if not name.startswith(start):
        raise problem
    return name, player
