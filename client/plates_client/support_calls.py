"""The calls with which support staff look into things and mend them."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from plates_client.calling import call
from plates_client.exchange import Request, path
from plates_client.game_calls import is_done, nothing
from plates_client.models import NewScore, Player, Result, Score


class PastUpdate(Struct, frozen=True, kw_only=True):
    received_at: datetime
    at: datetime
    operator: str
    # What was sent, and the player's score afterwards.
    value: Score | None
    score: Score | None
    id: str | None
    # The name of the key that sent it.
    key: str
    undone: bool


class History(Struct, frozen=True):
    updates: list[PastUpdate]
    # Pass it back for the next, older page.
    before: str | None


class Undone(Struct, frozen=True):
    updates: int
    players: int
    # False for a dry run, and while a large undo goes on.
    done: bool


class FoundPlayer(Struct, frozen=True):
    player: str
    profile: dict[str, Any]


class PlayerList(Struct, frozen=True):
    players: list[FoundPlayer]
    next: str | None


class AuditEvent(Struct, frozen=True):
    at: datetime
    key: str
    action: str
    board: str | None
    player: str | None


class AuditTrail(Struct, frozen=True):
    events: list[AuditEvent]
    next: int | None


def _corrected(result: Result) -> Result:
    return Result(pending=True) if result.score is None else result


class SupportCalls:
    @call
    def history(
        self, board: str, player: Player, *, limit: int | None = None, before: str | None = None
    ) -> Request[History]:
        """The player's updates, newest first."""
        where = path("boards", board, "players", player, "history")
        return Request("GET", where, History, query={"limit": limit, "before": before})

    @call
    def undo(
        self,
        board: str,
        *,
        player: Player | None = None,
        key: str | None = None,
        start: datetime | None = None,
        end: datetime | None = None,
        dry_run: bool = False,
    ) -> Request[Undone]:
        """Take back the updates that match all that is given. `key` is a key's name."""
        given = {"player": player, "key": key, "from": start, "to": end}
        body = {name: value for name, value in given.items() if value is not None}
        where = path("boards", board, "undo")
        return Request("POST", where, Undone, body, {"dry_run": dry_run}, once=not dry_run, is_slow=True)

    @call
    def correct(
        self, board: str, player: Player, score: NewScore, *, period: str | None = None
    ) -> Request[Result]:
        """Set the score, also in a sealed period. No segment keeps a better one."""
        where = path("boards", board, "players", player)
        return Request(
            "PUT", where, Result, {"score": score}, {"period": period}, _corrected, once=True, is_slow=True
        )

    @call
    def ban(
        self, player: Player, *, reason: str | None = None, until: datetime | None = None
    ) -> Request[bool]:
        """Hide the player everywhere. False if that is still under way."""
        return Request(
            "PUT", path("bans", player), dict, {"reason": reason, "until": until}, then=is_done, is_slow=True
        )

    @call
    def unban(self, player: Player) -> Request[bool]:
        """False if it is still under way."""
        return Request("DELETE", path("bans", player), dict, then=is_done, is_slow=True)

    @call
    def erase(self, player: Player) -> Request[bool]:
        """Erase all that is held on the player. False if that is still under way."""
        return Request("DELETE", path("players", player), dict, then=is_done, is_slow=True)

    @call
    def find_players(
        self, name: str, *, limit: int | None = None, after: str | None = None
    ) -> Request[PlayerList]:
        """Those whose profile's name starts so, whatever its case. Pass its `next` as `after`."""
        return Request(
            "GET", path("players"), PlayerList, query={"name": name, "limit": limit, "after": after}
        )

    @call
    def board_with_etag(self, board: str) -> Request[tuple[dict[str, Any], str]]:
        """The board, and the `if_match` that refuses a change if someone else has made one since."""
        return Request("GET", path("boards", board), dict, with_etag=True)

    @call
    def drop_board(self, board: str, *, forever: bool = False, if_match: str | None = None) -> Request[None]:
        """Move the board to the trash, unless it is to go `forever`."""
        where, query = path("boards", board), {"forever": forever}
        return Request(
            "DELETE", where, dict, query=query, then=nothing, if_match=if_match, once=True, is_slow=True
        )

    @call
    def restore(self, board: str) -> Request[bool]:
        """Bring back the last board that was dropped under this name. False if that is still under way."""
        return Request("POST", path("boards", board, "restore"), dict, then=is_done, once=True, is_slow=True)

    @call
    def audit(self, *, limit: int | None = None, before: int | None = None) -> Request[AuditTrail]:
        """Each admin and support change, newest first. Pass its `next` as `before`."""
        return Request("GET", path("audit"), AuditTrail, query={"limit": limit, "before": before})
