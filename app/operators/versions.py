"""Versions of a board's definition and pins, so that a change made from a stale copy is refused."""

from collections.abc import Collection
from hashlib import sha256

from msgspec.structs import replace

from boards import exact_json
from boards.board import Board
from boards.errors import Conflict

# The versions that a change may start from. None allows any.
Expected = Collection[str] | None


class Stale(Conflict):
    status = 412
    code = "changed_meanwhile"


def _digest(*parts: object) -> str:
    return sha256(exact_json.encode(parts)).hexdigest()[:20]


def of_definition(board: Board) -> str:
    """`board` is the catalog's. The webhook's secret is left out, as it could be guessed from a digest."""
    webhook = board.definition.webhook
    return _digest(board.uid, replace(board.definition, webhook=None), webhook and webhook.url)


def of_pins(board: Board) -> str:
    return _digest(board.uid, board.pins, board.auto)


def check(expected: Expected, version: str, what: str) -> None:
    if expected is not None and version not in expected:
        raise Stale(f"somebody has changed {what} since you read it; read it again, and redo your change")
