"""Making, listing and revoking API keys."""

import secrets
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from boards.access import ApiKey, Scope, digest_of
from boards.definition import Name, check_board_name
from boards.errors import NotFound
from boards.times import to_datetime
from engine.catalog import Catalog
from record.database import Database
from record.store import keys


class NewKey(Struct, forbid_unknown_fields=True):
    scope: Scope
    name: Name = "unnamed"
    boards: Annotated[list[str], Meta(min_length=1, max_length=500)] | None = None


class KeyInfo(Struct, omit_defaults=True):
    id: str
    name: str
    scope: Scope
    boards: list[str] | None
    created_at: datetime
    key: Annotated[str, Meta(description="Shown once, when the key is made.")] | None = None


class KeyList(Struct):
    keys: list[KeyInfo]


class Revoked(Struct):
    id: str
    revoked: bool = True


def _info(key: ApiKey, secret: str | None = None) -> KeyInfo:
    boards = sorted(key.boards) if key.boards else None
    return KeyInfo(key.id, key.name, key.scope, boards, to_datetime(key.created_at), secret)


async def create(database: Database, wanted: NewKey, now: int, key_id: str | None = None) -> KeyInfo:
    names = wanted.boards or []
    for index, name in enumerate(names):
        if name != "*":
            check_board_name(name.removesuffix("*"), f"boards[{index}]")
    key = ApiKey(key_id or secrets.token_hex(6), wanted.name, wanted.scope, frozenset(names) or None, now)
    secret = f"plates_{secrets.token_urlsafe(32)}"
    await database.write(keys.insert, key, digest_of(secret.encode()))
    return _info(key, secret)


async def listed(database: Database) -> KeyList:
    return KeyList([_info(key) for key in await database.read(keys.listed)])


async def revoke(database: Database, key_id: str) -> Revoked:
    if not (key_id.isascii() and key_id.isalnum() and await database.write(keys.delete, key_id)):
        raise NotFound("there is no key with this id; GET /v1/keys lists them", "key_not_found")
    await Catalog.settled()
    return Revoked(key_id)
