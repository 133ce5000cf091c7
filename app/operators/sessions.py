"""Console sessions. They are kept in SQL, so that every host knows them and signing out is final."""

import secrets

from boards.access import SESSION_SECONDS, ApiKey, digest_of, require
from boards.errors import Unauthorized
from boards.times import SECOND
from engine.interface import Engine
from record.database import Database
from record.store import sessions


def new_token() -> str:
    return secrets.token_urlsafe(32)


async def _operator(engine: Engine, key_digest: str) -> ApiKey:
    key = await engine.catalog.identify(key_digest)
    require(key, "support", None)
    return key


async def begin(engine: Engine, database: Database, secret: str) -> str:
    """Returns the session's token, which says nothing about the key."""
    key_digest, token, now = digest_of(secret.strip().encode()), new_token(), engine.clock()
    await _operator(engine, key_digest)
    expires_at = now + SESSION_SECONDS * SECOND
    await database.write(sessions.insert, digest_of(token.encode()), key_digest, now, expires_at)
    return token


async def identify(engine: Engine, database: Database, token: str) -> ApiKey:
    """The key is checked each time, so a session ends with it."""
    digest = digest_of(token.encode())
    key_digest = await database.read_aside(lambda sql: sessions.key_digest(sql, digest, engine.clock()))
    if key_digest is None:
        raise Unauthorized("sign in with a support or admin key")
    return await _operator(engine, key_digest)


async def end(database: Database, token: str) -> None:
    await database.write(sessions.delete, digest_of(token.encode()))
