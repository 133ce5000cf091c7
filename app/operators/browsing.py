"""Leafing through boards, bans and ranks, in both directions and at a bounded cost for each page."""

from asyncio import gather
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from msgspec import Meta, Raw, Struct, json

from app.games.entries import of_page
from app.operators.boards import describe
from boards.access import ADMIN_KEY
from boards.definition import BOARD_NAME, check_board_name
from boards.errors import Invalid, NotFound, Unavailable
from boards.pages import Ranking
from boards.times import to_datetime
from boards.views import Selection, View, authorise
from engine.interface import Engine
from record.database import Database
from record.store import browsing, trash
from record.store.bans import StoredBan
from record.store.browsing import Stretch

T = TypeVar("T")
PAGE = 25
# How many bans one page of a search looks through.
BANS_SEARCHED = 5000
_Text = Annotated[str, Meta(max_length=128)]


class Leaf(Struct, frozen=True):
    q: _Text = ""
    after: _Text = ""
    before: _Text = ""

    def stretch(self, size: int = PAGE) -> Stretch:
        return Stretch(self.before or self.after, not self.before, size + 1)

    def of_boards(self) -> Stretch:
        if not all(BOARD_NAME.fullmatch(edge) for edge in (self.after, self.before) if edge):
            raise Invalid("after, before: expected a board's name")
        return self.stretch()


@dataclass(frozen=True)
class Listing(Generic[T]):
    rows: list[T]
    # The `before` and the `after` of the neighbouring pages.
    previous: str | None = None
    next: str | None = None


def paged(
    leaf: Leaf, found: list[T], name: Callable[[T], str], size: int = PAGE, fits: Callable[[T], bool] = bool
) -> Listing[T]:
    """`found` answers `leaf.stretch(size)`. The page ends when it is full, or when `size` rows are seen."""
    rows, seen = list[T](), 0
    while seen < min(size, len(found)) and len(rows) < PAGE:
        if fits(found[seen]):
            rows.append(found[seen])
        seen += 1
    onward = name(found[seen - 1]) if seen < len(found) else None
    back = name(found[0]) if found and (leaf.after or leaf.before) else None
    return Listing(rows[::-1], onward, back) if leaf.before else Listing(rows, back, onward)


class _Named(Struct):
    name: Raw = Raw(b"null")


def name_in(profile: str | Raw | None) -> str | None:
    """The name in a profile's JSON, if it is text."""
    name = bytes(json.decode(profile, type=_Named).name) if profile else b""
    return json.decode(name, type=str) if name.startswith(b'"') else None


async def boards(engine: Engine, database: Database, leaf: Leaf) -> Listing[tuple[View, int | None]]:
    """Each with its number of players, unless Redis is away."""
    part = leaf.q.strip()
    can_match = BOARD_NAME.fullmatch(f"_{part[:63]}") and part.isascii()
    names = paged(
        leaf, await database.read(browsing.board_names, leaf.of_boards(), part) if can_match else [], str
    )

    async def counted(name: str) -> tuple[View, int | None] | None:
        try:
            view = authorise(await engine.catalog.board(name), ADMIN_KEY, Selection(), engine.clock())
            try:
                return view, (await describe(engine, view, ADMIN_KEY)).total
            except Unavailable:
                return view, None
        except NotFound:
            return None

    return Listing(list(filter(None, await gather(*map(counted, names.rows)))), names.previous, names.next)


async def bans(database: Database, leaf: Leaf) -> Listing[tuple[StoredBan, str | None]]:
    """Each with the player's name. They are matched here, as SQL cannot ignore the case of bytes."""
    part = leaf.q.strip().casefold()
    size = BANS_SEARCHED if part else PAGE

    def fits(row: tuple[StoredBan, str | None]) -> bool:
        return any(part in text.casefold() for text in (row[0].player, row[0].reason, row[1]) if text)

    def search(sql: Any) -> Listing[tuple[StoredBan, str | None]]:
        found = [
            (ban, name_in(profile)) for ban, profile in browsing.bans_with_profiles(sql, leaf.stretch(size))
        ]
        return paged(leaf, found, lambda row: row[0].player, size, fits)

    return await database.read(search)


async def drops_of(database: Database, names: Iterable[str]) -> dict[str, list[datetime]]:
    """When each of the trash's boards of these names was dropped, the latest first."""
    wanted = set(map(check_board_name, names))
    return await database.read(
        lambda sql: {name: [to_datetime(it.dropped_at) for it in trash.named(sql, name)] for name in wanted}
    )


async def offset_of_rank(engine: Engine, view: View, rank: int) -> int:
    """Of the first entry with this rank or, where ties skip it, with the next."""

    async def bisect(ranking: Ranking) -> int:
        low, end = 0, (await ranking.window(b"", 0, 0, view.board.detail)).total
        total = end
        while low < end:
            middle = (low + end) // 2
            entries = of_page(view, await ranking.window(b"", middle, 1, view.board.detail))
            low, end = (middle + 1, end) if entries and entries[0].rank < rank else (low, middle)
        if low == total:
            raise Invalid(f"rank: nobody is ranked as low as {rank:,}")
        return low

    return await engine.read(view, bisect)
