"""Works out from some players' history what an undo changes. Lua does the arithmetic."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from boards.history import EntryState, Event, Undo
from boards.players import player_hash, route_of


class Entry(Struct, gc=False):
    """One that an undone update has changed. `state` starts as it was before the first such update."""

    player: bytes
    ranking: bytes
    state: EntryState
    # The later events that stand.
    kept: list[Event]

    def replay(self, events: list[Event]) -> tuple[Any, ...]:
        """The arguments of `replay.all`."""
        return self.state, [event.step(self.ranking) for event in events], not self.ranking.endswith(b".")

    def advance(self, events: list[Event], states: list[EntryState]) -> None:
        self.state, *befores = states
        for event, before in zip(events, befores, strict=True):
            event.set_before(self.ranking, before)


class Plan:
    def __init__(self, undo: Undo, events: Iterable[tuple[bytes, Event]], watched_from: list[int]) -> None:
        """`watched_from` has a time for each part of the board. Redis itself adds what came after that."""
        self.entries: dict[tuple[bytes, bytes], Entry] = {}
        # By player and time of receipt: the events that the history must then hold.
        self.revised: dict[tuple[bytes, int], Event] = {}
        # By player and id: when the undone update that holds it was received.
        self.ids: defaultdict[bytes, dict[bytes, int]] = defaultdict(dict)
        earliest, parts = min(watched_from), len(watched_from)
        for player, event in events:
            if (
                event.received > earliest
                and event.received > watched_from[route_of(player_hash(player)) % parts]
            ):
                continue
            if undo.takes_back(event):
                self._take_back(player, event)
            elif not event.undone:
                self._keep(player, event)

    def _take_back(self, player: bytes, event: Event) -> None:
        for ranking, before in event.places():
            if before is not False and (player, ranking) not in self.entries:
                self.entries[player, ranking] = Entry(player, ranking, before, [])
        event.undone, self.revised[player, event.received] = True, event
        if event.id:
            self.ids[player][event.id] = event.received

    def _keep(self, player: bytes, event: Event) -> None:
        for ranking, _ in event.places():
            if entry := self.entries.get((player, ranking)):
                entry.kept.append(event)
                self.revised[player, event.received] = event
        if event.id and event.counted and player in self.ids:
            self.ids[player].pop(event.id, None)

    def rounds(self, steps: int) -> Iterator[list[tuple[Entry, list[Event]]]]:
        """The kept events, about `steps` at a time. An entry's next piece always comes in a later round."""
        pieces, size = [], 0
        for entry in self.entries.values():
            for start in range(0, len(entry.kept), steps):
                pieces.append((entry, entry.kept[start : start + steps]))
                size += len(pieces[-1][1])
                if size >= steps:
                    yield pieces
                    pieces, size = [], 0
        if pieces:
            yield pieces
