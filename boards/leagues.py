"""Leagues: a board whose players compete in small groups, and move between divisions.

All groups of a period lie in one ranking, whose order keys open with a hidden column: the group's id.
`router/lua/leagues.lua` seats the players, and `divisions.lua` beside it remembers where they belong.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from boards.errors import Invalid
from boards.order_keys import decode_score
from boards.periods import NEVER

MAX_SIZE = 200
MAX_DIVISIONS = 64
# A group's id is its division's number times this, plus its own number, which counts from 1.
IDS_A_DIVISION = 10_000_000
# A player's first score of a period may look for them in every period that Redis holds.
MAX_KEPT = 10
# Divisions are kept in a ranking of this period, which never ends.
DIVISIONS_PERIOD = NEVER
# Before a period and a division's number, it names the fact that counts their seats.
SEATS = "seats:"

Zone = Literal["promotion", "relegation"]
GroupId = Annotated[int, Meta(ge=1, lt=MAX_DIVISIONS * IDS_A_DIVISION)]
_Name = Annotated[str, Meta(min_length=1, max_length=64)]
_Count = Annotated[int, Meta(ge=0, le=MAX_SIZE)]


class Groups(Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    size: Annotated[int, Meta(ge=1, le=MAX_SIZE)]
    # Lowest first.
    divisions: Annotated[tuple[_Name, ...], Meta(max_length=MAX_DIVISIONS)] = ()
    promote: _Count = 0
    relegate: _Count = 0

    @property
    def highest(self) -> int:
        """The number of the last division. Without names there is one."""
        return max(len(self.divisions) - 1, 0)

    def check(self) -> None:
        if self.promote + self.relegate > self.size:
            raise Invalid("groups: promote and relegate add up to more than size; lower one of them")
        if len(set(self.divisions)) < len(self.divisions):
            raise Invalid("groups.divisions: two have the same name; rename one")
        if (self.promote or self.relegate) and not self.divisions:
            raise Invalid("groups.divisions: promote and relegate need them; name them, the lowest first")

    def division_of(self, group: int) -> str | None:
        return self.divisions[group // IDS_A_DIVISION] if self.divisions else None

    def ids_in(self, division: str | None) -> range:
        """Of one division's groups, or of all."""
        if division is None:
            return range((self.highest + 1) * IDS_A_DIVISION)
        if division not in self.divisions:
            raise Invalid(f"division: this board has {', '.join(self.divisions) or 'none; leave it out'}")
        first = self.divisions.index(division) * IDS_A_DIVISION
        return range(first, first + IDS_A_DIVISION)

    def zones(self, group: int) -> tuple[int, int]:
        """The last rank that goes up, and the last that does not go down."""
        division = group // IDS_A_DIVISION
        return self.promote * (division < self.highest), self.size - self.relegate * (division > 0)


def split(key: bytes) -> tuple[int, bytes]:
    """The group that an order key or a value opens with, and the rest."""
    (group,), end = decode_score(key, (False,))
    return group, key[end:]


def check_group(name: str, groups: Groups | None, group: int) -> None:
    if not groups:
        raise no_groups(name)
    if group not in groups.ids_in(None):
        raise Invalid(f'group: board "{name}" has no such division; /groups lists its groups')


def no_groups(name: str) -> Invalid:
    return Invalid(f'group: board "{name}" has no groups; create a board with "groups": {{"size": 30}}')


def no_segments() -> Invalid:
    return Invalid("segment: a board with groups has none; leave it out, or use a board for each")


def needs_group(name: str) -> Invalid:
    return Invalid(
        f'group: board "{name}" ranks players within groups; give one, such as group=1, '
        "or read /groups or /players/{player}/group"
    )
