"""The calls that a game server makes."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, TypedDict, Unpack

from msgspec import Struct

from plates_client.calling import call
from plates_client.errors import PlatesError
from plates_client.exchange import Request, path
from plates_client.models import (
    BoardRank,
    GroupList,
    NewScore,
    Number,
    Operator,
    Page,
    Period,
    Player,
    Result,
    Source,
    Standing,
    Update,
    new_id,
)

_PENDING = Result(pending=True)


class Selection(TypedDict, total=False):
    """Which of a board's rankings is meant."""

    period: str | None
    segment: str | None
    team: Player | None
    group: int | None


class EntriesSelection(Selection, total=False):
    min_score: Number | None
    max_score: Number | None
    page_size: int


class Results(Struct):
    # A 202 has none.
    results: list[Result] | None = None

    def of(self, count: int) -> list[Result]:
        return [_PENDING] * count if self.results is None else self.results


class _Rank(Struct):
    rank: int


class _BoardRanks(Struct):
    entries: list[BoardRank]


class _Periods(Struct):
    periods: list[Period]


def refused(result: Result) -> PlatesError | None:
    if not (error := result.error):
        return None
    return PlatesError(404 if error.code == "board_not_found" else 409, error.code, error.detail)


def _only(answer: Results) -> Result:
    [result] = answer.of(1)
    if error := refused(result):
        raise error
    return result


def nothing(_answer: object) -> None:
    return None


def first_page(board: str, selection: EntriesSelection) -> Request[Page]:
    query: dict[str, Any] = dict(selection)
    bounds = {"min": query.pop("min_score", None), "max": query.pop("max_score", None)}
    query["limit"] = query.pop("page_size", 1000)
    is_range = any(bound is not None for bound in bounds.values())
    return Request("GET", path("boards", board, "range" if is_range else "top"), Page, query=query | bounds)


def turn_page(request: Request[Page], page: Page) -> bool:
    # By name, since "current" may come to mean another period on the way.
    request.query |= {"cursor": page.next, "period": page.period}
    return page.next is not None


class GameCalls:
    @call
    def submit(
        self,
        board: str,
        player: Player,
        score: NewScore,
        *,
        operator: Operator | None = None,
        id: str | None = None,
        at: datetime | None = None,
        segment: str | Sequence[str] | None = None,
        metadata: Any = None,
        team: Player | None = None,
        segment_only: bool = False,
        previous: bool = False,
    ) -> Request[Result]:
        """Post one score, and get the player's rank. A refusal by the board's rules raises."""
        id = new_id() if id is None else id
        sent = [Update(board, player, score, operator, id, at, segment, metadata, team, segment_only)]
        query = {"ranks": True, "previous": previous}
        return Request(
            "POST", "/v1/scores", Results, {"updates": sent}, query, _only, updates=sent, is_submit=True
        )

    @call
    def submit_many(
        self,
        updates: Iterable[Update],
        *,
        ranks: bool = False,
        previous: bool = False,
        source: Source | None = None,
    ) -> Request[list[Result]]:
        """Post up to 1,000 updates, for any boards. A refusal by a board's rules is that result's `error`."""
        sent = list(updates)
        if not sent:
            return Request("POST", "/v1/scores", list, known_answer=b"[]")
        body, query = {"updates": sent, "source": source}, {"ranks": ranks, "previous": previous}
        return Request("POST", "/v1/scores", Results, body, query, lambda it: it.of(len(sent)), updates=sent)

    @call
    def top(
        self,
        board: str,
        limit: int = 10,
        *,
        offset: int | None = None,
        cursor: str | None = None,
        **selection: Unpack[Selection],
    ) -> Request[Page]:
        query = {"limit": limit, "offset": offset, "cursor": cursor, **selection}
        return Request("GET", path("boards", board, "top"), Page, query=query)

    @call
    def standing(
        self, board: str, player: Player, *, around: int | None = None, **selection: Unpack[Selection]
    ) -> Request[Standing | None]:
        """None if the player is not on the board. A board that does not exist raises."""
        where, query = path("boards", board, "players", player), {"around": around, **selection}
        return Request("GET", where, Standing, query=query, tolerates="player_unranked")

    @call
    def lookup(self, board: str, players: Iterable[Player], **selection: Unpack[Selection]) -> Request[Page]:
        """Up to 1,000 friends in rank order. Those who are not on the board are in `missing`."""
        return Request(
            "POST", path("boards", board, "lookup"), Page, {"players": list(players)}, {**selection}
        )

    @call
    def rank_of_score(self, board: str, score: Number, **selection: Unpack[Selection]) -> Request[int]:
        """The rank that this score would take now."""
        query = {"score": score, **selection}
        return Request("GET", path("boards", board, "rank"), _Rank, query=query, then=attrgetter("rank"))

    @call
    def ranks(self, player: Player, boards: Iterable[str]) -> Request[dict[str, BoardRank]]:
        """The player's rank on up to 1,000 boards, by board. Those that lack the player are left out."""
        where, body = path("players", player, "ranks"), {"boards": list(boards)}
        return Request("POST", where, _BoardRanks, body, then=lambda it: {e.board: e for e in it.entries})

    @call
    def group(self, board: str, player: Player, *, period: str | None = None) -> Request[Page | None]:
        """The player's whole group in a league. None if the player has no score in the period."""
        where = path("boards", board, "players", player, "group")
        return Request("GET", where, Page, query={"period": period}, tolerates="player_unranked")

    @call
    def groups(
        self,
        board: str,
        *,
        division: str | None = None,
        limit: int | None = None,
        after: int | None = None,
        period: str | None = None,
    ) -> Request[GroupList]:
        """A page of a league's groups, with their entries. Pass its `next` as `after`."""
        query = {"division": division, "limit": limit, "after": after, "period": period}
        return Request("GET", path("boards", board, "groups"), GroupList, query=query)

    @call
    def board(self, board: str) -> Request[dict[str, Any]]:
        """The board's definition, with its `info`, `total` and current period."""
        return Request("GET", path("boards", board), dict)

    @call
    def periods(
        self, board: str, *, limit: int | None = None, before: str | None = None
    ) -> Request[list[Period]]:
        """Newest first."""
        where, query = path("boards", board, "periods"), {"limit": limit, "before": before}
        return Request("GET", where, _Periods, query=query, then=attrgetter("periods"))

    @call
    def remove(self, board: str, player: Player, **selection: Unpack[Selection]) -> Request[None]:
        """An unranked player is no error: an attempt whose reply was lost may have removed them."""
        where = path("boards", board, "players", player)
        return Request("DELETE", where, dict, query={**selection}, then=nothing, tolerates="player_unranked")

    @call
    def set_profile(self, player: Player, profile: dict[str, Any]) -> Request[None]:
        return Request("PUT", path("players", player), dict, profile, then=nothing)

    @call
    def put_board(
        self, /, board: str, *, if_match: str | None = None, **definition: Any
    ) -> Request[dict[str, Any]]:
        """Create a board, or change it. Needs an admin key."""
        is_conditional = if_match is not None
        return Request("PUT", path("boards", board), dict, definition, if_match=if_match, once=is_conditional)

    @call
    def seal(self, board: str, period: str) -> Request[bool]:
        """End the named period now. False if its seal is still under way. Needs an admin key."""
        return Request(
            "POST", path("boards", board, "seal"), dict, query={"period": period}, then=is_done, is_slow=True
        )


def is_done(answer: dict[str, Any]) -> bool:
    return "accepted" not in answer
