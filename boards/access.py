"""Who may do what."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from boards.errors import Forbidden, Unauthorized

Scope = Literal["read", "write", "support", "admin"]
# How long a sign-in to the console lasts.
SESSION_SECONDS = 12 * 3600
_STRENGTH = {"read": 1, "write": 2, "support": 3, "admin": 4}


@dataclass(frozen=True, slots=True)
class ApiKey:
    id: str
    name: str
    scope: Scope
    # None for all boards, and for what belongs to no board.
    boards: frozenset[str] | None = None
    created_at: int = 0


ADMIN_KEY = ApiKey("admin", "admin", "admin")


def allows(key: ApiKey | None, scope: Scope, board: str | None) -> bool:
    if key is None or _STRENGTH[key.scope] < _STRENGTH[scope]:
        return False
    if key.boards is None or board in key.boards:
        return True
    return board is not None and board.startswith(tuple(name[:-1] for name in key.boards if name[-1] == "*"))


def require(key: ApiKey | None, scope: Scope, board: str | None) -> None:
    if key is None:
        raise Unauthorized(f"this needs a key with the {scope} scope: send `Authorization: Bearer KEY`")
    if not allows(key, scope, board):
        target = f'on board "{board[:64]}"' if board else "that is not limited to certain boards"
        raise Forbidden(f"this needs a key with the {scope} scope {target}")


def digest_of(secret: bytes) -> str:
    """Keys are long and random, so a fast hash protects them as well as a slow one would."""
    return sha256(secret).hexdigest()
