"""Which columns of a file hold the parts of an update."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any

from app.cli.spreadsheet import plain_heading
from boards.errors import Invalid

# The player, each score column, then at, segment, operator, metadata and id; None where there is no column.
Values = Sequence[Any]
SCORES, AT = slice(1, -5), -5
# A line number, or whatever else tells the user where to look, and the values there or why there are none.
Row = tuple[int | str, Values | Invalid]


class Layout:
    def __init__(
        self,
        player: str | None,
        scores: Sequence[str],
        at: str | None,
        segment: str | None,
        update_id: str | None,
        ignored: Sequence[str],
    ) -> None:
        self.scores = list(scores)
        self._ignored = set(map(plain_heading, ignored))
        # Per value: the headings that it goes by and, if it is required, the option that names another.
        self._wanted: list[tuple[Sequence[str], str | None]] = [
            ([player] if player else ["player", "player_id"], "--player-column"),
            *(([name], "--score-column") for name in scores),
            ([at], "--at-column") if at else (["at", "reached_at"], None),
            ([segment], "--segment-column") if segment else (["segment"], None),
            (["operator"], None),
            (["metadata"], None),
            ([update_id], "--id-column") if update_id else ([], None),
        ]

    def recognises(self, headings: Iterable[Any]) -> int:
        """How many of the required columns are among these."""
        present = set(map(plain_heading, headings))
        return sum(
            any(plain_heading(name) in present for name in names) for names, needed in self._wanted if needed
        )

    def fits(self, headings: Iterable[Any]) -> bool:
        return self.recognises(headings) == sum(needed is not None for _, needed in self._wanted)

    def has_player(self, headings: Iterable[Any]) -> bool:
        return not set(map(plain_heading, self._wanted[0][0])).isdisjoint(map(plain_heading, headings))

    def picker(self, headings: Sequence[Any]) -> Callable[[Sequence[Any]], Values]:
        """Picks the values from a row's cells, after which the caller has put one None."""
        present = list(map(plain_heading, headings))
        positions: list[int] = []
        for names, option in self._wanted:
            found = [
                name for name in map(plain_heading, names) if name in present and name not in self._ignored
            ]
            if not found and option:
                seen = ", ".join(str(heading) for heading in headings if heading not in ("", None))[:200]
                raise Invalid(f'there is no column "{names[0]}" among: {seen}; name yours with {option}')
            if found and present.count(found[0]) > 1:
                raise Invalid(f'two columns are named "{found[0]}"; rename one')
            position = present.index(found[0]) if found else -1
            positions.append(-1 if position in positions and not option else position)
        return itemgetter(*positions)
