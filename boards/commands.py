"""The log's format: batches of self-contained commands, which `router/lua/commands.lua` applies.

A command is stored as its kind and then its fields, so a kind keeps its number, and new fields go last.
"""

import os
from collections.abc import Collection, Sequence
from enum import IntEnum
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple, NewType

import msgpack
from msgspec import Struct
from msgspec.structs import astuple

from boards.players import route_of

BATCH_FORMAT = 1
HEADER_BYTES = 9
DIGEST_BYTES = 14
RankingName = NewType("RankingName", str)


class Operation(IntEnum):
    # Refuse the update as sealed, unless it is a repeat.
    TOO_LATE = 0
    BEST = 1
    SET = 2
    INCREMENT = 3
    # Set, unless the entry has been set at a later time.
    SET_IF_LATEST = 4
    # The history holds its id.
    REPEAT = 5
    # Refuse it unless it is a repeat, since the history cannot tell.
    TOO_OLD = 6
    # These two occur only in the history.
    REMOVE = 7
    CORRECT = 8


class Detail(IntEnum):
    """How much of a standing to work out."""

    SCORE = 0
    OFFSET = 1
    TIES = 2


class Source(NamedTuple):
    """An update's place in an ordered source. At or below the highest offset so far, it is skipped."""

    name: str
    offset: int
    # For a sender that must learn of a refusal even if it misses the reply.
    records_refusal: bool = False


class Command(Struct, gc=False):
    KIND: ClassVar[int]


class Score(Command):
    KIND = 1
    ranking: RankingName
    player: bytes
    hash: int
    operation: Operation
    # An increment is its step, and what that makes of zero.
    score: bytes | tuple[bytes, bytes]
    time: int
    time_is_given: bool
    detail: Detail
    digest: bytes | None = None
    metadata: bytes | None = None
    segment: RankingName | None = None
    source: Source | None = None
    # The result must sort from the first of these up to before the second.
    bounds: tuple[bytes, bytes] | None = None
    # For the history: the name of the API key, and the update's id. Without a name, it is not kept.
    key: str | None = None
    id: str | None = None


class RichScore(Score, kw_only=True):
    """An update that uses what few do. It is a kind of its own, so that the others do not pay for it."""

    KIND = 16
    # In hex. It counts in these too, and in all of them in each of the later periods.
    segments: list[str]
    later_periods: list[int]
    max_attempts: int | None
    # The best and the worst first column at which an increment stops.
    total_limits: tuple[bytes, bytes] | None
    # How many of the segments, from the first, the reply has a standing for.
    ranked_segments: int
    # Asks for the standing before the update.
    previous: Detail | None

    @property
    def rankings(self) -> int:
        """How many it can change."""
        return (1 + len(self.segments)) * (1 + len(self.later_periods))


class LeagueScore(RichScore, kw_only=True):
    """An update of a board with groups. Its score is without the group."""

    KIND = 17
    # Size, promote, relegate, the highest division's number, and whether ties share a rank.
    rules: tuple[int, int, int, int, bool]
    # When the period after its own starts.
    next_period: int


class StoreDivisions(Command):
    """Stores the divisions that follow from some of a sealed ranking's groups, from the order key `start`."""

    KIND = 18
    ranking: RankingName
    start: bytes


class RevertDivisions(Command):
    """In the ranking of stored divisions, takes back some that follow from periods after this one."""

    KIND = 19
    ranking: RankingName
    period: int


class Remove(Command):
    KIND = 2
    ranking: RankingName
    player: bytes
    with_segments: bool
    even_sealed: bool
    # Makes it count once, however often the job logs it.
    job: int | None = None
    key: str | None = None


class Seal(Command):
    KIND = 3
    board: str
    period: int
    # The start of the next period, which takes the updates that raced with the seal.
    following: int | None = None


class Archive(Command):
    """Frees this period and all before it."""

    KIND = 4
    board: str
    period: int


class Drop(Command):
    KIND = 5
    board: str


class Pin(Command):
    KIND = 6
    board: str
    job: int
    bounds: list[bytes]


class Ban(Command):
    KIND = 7
    player: bytes
    job: int
    banned: bool


class Settle(Command):
    """Brings a player's entries in this ranking's period in line with their ban or their erasure."""

    KIND = 8
    ranking: RankingName
    player: bytes


class Profile(Command):
    KIND = 9
    player: bytes
    document: bytes | None


class Fence(Command):
    """Batches that were routed under an older layout are void from here on."""

    KIND = 10
    layout: int


class BeginErasure(Command):
    """All that the player has gained before this goes, and nothing that they gain after it."""

    KIND = 11
    player: bytes
    job: int


class EndErasure(Command):
    KIND = 12
    player: bytes
    job: int


class Forget(Command):
    """Deletes a fact that a dropped board has left."""

    KIND = 13
    board: str
    name: bytes


class Reopen(Command):
    """Unseals the periods after this one."""

    KIND = 14
    board: str
    period: int


class Rewind(Command):
    """Sets the shard's clock back."""

    KIND = 15
    second: int


class Correct(Command):
    """Gives a ranked player this score in a period, and takes any better one from their segments."""

    KIND = 20
    ranking: RankingName
    player: bytes
    score: bytes
    even_sealed: bool
    job: int | None
    key: str | None


class Watch(Command):
    """For some seconds, keeps what happens to the players with these hashes. With none, it ends that."""

    KIND = 21
    board: str
    number: int
    low: int
    high: int
    seconds: int


class Restore(Command):
    """Gives an entry this state as of the start of the watch."""

    KIND = 22
    ranking: RankingName
    player: bytes
    hash: int
    watch: int
    state: bytes | list[Any]


class Release(Command):
    """Lets a player's update ids count again, unless they have done so since the start of the watch."""

    KIND = 23
    board: str
    player: bytes
    hash: int
    watch: int
    digests: list[bytes]


class Restamp(Command):
    """Sets when the team with these shares reached its sum, if that still has the value `seen`."""

    KIND = 24
    ranking: RankingName
    seen: bytes
    time: int


class RestoreFact(Command):
    KIND = 30
    board: str
    name: bytes
    value: bytes


class RestoreEntry(Command):
    """An entry of a board that is coming back from the trash, as the record holds it."""

    KIND = 31
    ranking: RankingName
    player: bytes
    hash: int
    value: bytes
    hidden: bool
    metadata: bytes | None
    confirmed: int | None
    attempts: int | None


class EndRestore(Command):
    """A board that is not whole is dropped again."""

    KIND = 32
    board: str
    is_whole: bool


KINDS: tuple[type[Command], ...] = (*Command.__subclasses__(), RichScore, LeagueScore)


def _as_list(command: Command) -> tuple[Any, ...]:
    return (command.KIND, *astuple(command))


def pack(value: Any) -> bytes:
    """MessagePack as Redis's Lua speaks it: without the `bin` type."""
    packed: bytes = msgpack.packb(value, use_bin_type=False, default=_as_list)
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, raw=True)


def encode_batch(commands: Sequence[Command], time: int, layout: int, id_window: int) -> bytes:
    """A header of a format byte and a random id, which can be read without parsing, then the rest."""
    return bytes([BATCH_FORMAT]) + os.urandom(HEADER_BYTES - 1) + pack((time, layout, id_window, commands))


def batch_header(batch: bytes) -> bytes:
    return batch[:HEADER_BYTES]


def without(batch: bytes, skipped: Collection[int]) -> bytes:
    """The batch less the commands that an operator has skipped. They count from 1, and 0 is all of it."""
    if 0 in skipped:
        return bytes([BATCH_FORMAT]) + batch[1:HEADER_BYTES] + pack((0, 0, 0, []))
    *opening, commands = unpack(batch[HEADER_BYTES:])
    kept = [(0,) if number in skipped else command for number, command in enumerate(commands, 1)]
    return batch_header(batch) + pack((*opening, kept))


def update_digest(board_uid: int, player: bytes, hashed: int, update_id: str) -> bytes:
    """Opens with the board and the player's route, so that a reshard can tell where it belongs."""
    digest = blake2b(bytes([len(player)]) + player + update_id.encode(), digest_size=8).digest()
    return (board_uid << 16 | route_of(hashed)).to_bytes(6) + digest


def digest_owner(digest: bytes) -> tuple[int, int]:
    """The board uid and the route in a digest. Its top bit marks a release: see `update_ids.lua`."""
    return int.from_bytes(digest[:4]) % 2**31, int.from_bytes(digest[4:6])
