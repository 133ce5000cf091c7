"""A board's history: what `router/lua/history.lua` notes of each accepted update, removal and correction."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from boards.commands import Operation

# History is stored, and undone, by the top byte of players' hashes.
BUCKETS = 256
BUCKET_SHIFT = 24
# Before the names of the facts that hold what raced with an undo, in their board's scope.
RACED = "raced:"
# In place of a key's name, for the updates that come through Kafka.
KAFKA_KEY = "kafka"
# An entry as Lua packs it: "" for none, its value alone, or [value, confirmed, attempts, metadata].
EntryState = Any
_AMENDMENTS = (Operation.REMOVE, Operation.CORRECT)


class Event(Struct, gc=False):
    """Lua writes False for what is absent. The record stores these, so new fields go last."""

    # Microseconds. It rises with each event of a shard, so it also tells one player's events apart.
    received: int
    operation: int
    score: Any
    time: int
    time_is_given: bool
    metadata: Any
    total_limits: Any
    uses_attempt: bool
    key: bytes
    id: Any
    # False if it was stale everywhere, so that its id was not remembered.
    counted: bool
    undone: bool
    # The value of the entry that it named, afterwards. No value here has a league's group.
    result: Any
    # A name without the board's token, which a restore from the trash changes.
    ranking: bytes
    # That entry before, or False if the event left it as it was.
    before: EntryState
    # The same for its other entries: ranking, before, ranking, before...
    others: Any

    @property
    def is_update(self) -> bool:
        return self.operation not in _AMENDMENTS

    def places(self) -> Iterator[tuple[bytes, EntryState]]:
        yield self.ranking, self.before
        if self.others:
            yield from zip(self.others[::2], self.others[1::2], strict=True)

    def set_before(self, ranking: bytes, state: EntryState) -> None:
        if ranking == self.ranking:
            self.before = state
        else:
            self.others[2 * self.others[::2].index(ranking) + 1] = state

    def step(self, ranking: bytes) -> tuple[Any, ...]:
        """What `history.replay` needs to apply it again to one of its entries."""
        uses_attempt = self.uses_attempt and ranking == self.ranking
        operands = (self.score, self.time, self.time_is_given, self.metadata, self.total_limits)
        return (self.operation, *operands, uses_attempt)


class Span(Struct, frozen=True):
    """Part of a board's history: what was received after one microsecond, and up to and including another."""

    board_uid: int
    after: int
    through: int
    # Packed ids; None for everybody.
    players: frozenset[bytes] | None = None
    buckets: range = range(BUCKETS)


class Undo(Struct, array_like=True):
    """Which updates to take back, and how far that has got."""

    board_uid: int
    after: int
    through: int
    player: bytes | None
    key: bytes | None
    next_bucket: int = 0
    buckets_a_step: int = BUCKETS
    # The rankings of teams' shares that it changes.
    shares: list[str] = []

    def takes_back(self, event: Event) -> bool:
        is_wanted = event.received <= self.through and self.key in (None, event.key)
        return is_wanted and not event.undone and event.is_update

    def span(self, through: int, buckets: range = range(BUCKETS)) -> Span:
        players = frozenset([self.player]) if self.player else None
        return Span(self.board_uid, self.after, through, players, buckets)
