"""Lets in only the writes that Redis has room for. Once a write is in the log, it must be applied.

Room is 90% of `maxmemory`, less what Redis uses, what the log holds that Redis lacks, and what
processes have claimed. Each look claims a small share, so most writes only subtract from that.
"""

import asyncio
import logging
import secrets
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import repeat
from math import inf
from typing import NamedTuple

from msgspec import msgpack

from boards.commands import Command, RichScore
from boards.errors import Misconfigured, Unavailable
from engine.catalog import Catalog
from record.log.threaded import ThreadedLog
from router import memory
from router.connection import Unsuitable
from router.memory import Memory
from router.router import Router
from router.shard import Shard
from router.waiting import settle

log = logging.getLogger(__name__)

_USABLE = 0.9
# What a byte of a command can take in Redis: on the board and in a segment, both again in the results,
# and once more there for the history. The rest is what Redis rounds up, and copies while it applies.
_WEIGHT_A_BYTE = 7
_LEAST_ROOM = 16 * 1024
_SHARES = 32
# While Redis is away no claims can be made, so a process leaves most of the room to the others.
_SHARES_WHILE_AWAY = 4
_SHARE_WITHOUT_INFO = 512 * 1024
_BATCHES_A_READ = 50
_LOG_SECONDS = 2.0

_FIX = "raise its maxmemory, or drop a board"
_NO_INFO = (
    "Redis's ACL forbids INFO, so its maxmemory-policy cannot be checked, and scores are refused "
    "only once it is past its maxmemory; add +info to the user's rules"
)


def _eviction_problem(seen: Memory) -> str | None:
    if seen.policy.startswith("allkeys"):
        return f"Redis's maxmemory-policy is {seen.policy}, which would drop plates; set it to noeviction"
    return None


async def check_server(shard: Shard) -> None:
    try:
        seen = await memory.look(shard)
    except Unsuitable as error:
        raise Misconfigured(error.problem) from None
    except Unavailable:
        return  # It is checked when it returns.
    if problem := _eviction_problem(seen):
        raise Misconfigured(problem)
    if not seen.policy:
        log.warning(_NO_INFO)


@dataclass
class _Account:
    """What is known of one shard. It outlasts an outage, because Redis will hold all that again."""

    seen: Memory | None = None
    answers: bool = False
    used: int = 0
    is_over_limit: bool = False
    remark: str | None = None
    counted_through: int = 0
    # The batches that Redis lacks, as (last position, weight). `max_backlog` bounds them.
    unapplied: deque[tuple[int, int]] = field(default_factory=deque)

    def note(self, seen: Memory) -> None:
        self.seen, self.answers, self.remark = seen, True, None if seen.policy else _NO_INFO
        if seen.position < 0:
            self.used = max(self.used, seen.used)
            return
        self.used = seen.used
        while self.unapplied and self.unapplied[0][0] <= seen.position:
            self.unapplied.popleft()
        if not self.unapplied:
            self.counted_through = seen.position

    def refusal(self, room: float) -> str | None:
        if self.seen and self.seen.rebuild_lacks_room:
            return f"the rebuild does not fit in Redis; {_FIX}, and it goes on by itself"
        if self.is_over_limit or room < _LEAST_ROOM:
            return f"Redis is nearly full; {_FIX}"
        return _eviction_problem(self.seen) if self.seen else None


class _Waiter(NamedTuple):
    shards: set[int]
    weight: int
    done: asyncio.Future[None]


class MemoryGuard:
    def __init__(self, log: ThreadedLog, router: Router, catalog: Catalog) -> None:
        self._log = log
        self._router = router
        self._catalog = catalog
        self._name = secrets.token_hex(8)
        self._accounts: list[_Account] = []
        self._waiting: list[_Waiter] = []
        self._looker: asyncio.Task[None] | None = None
        self._has_line = False
        # What the next look claims beyond the writes at hand, and what is left of the last such claim.
        self._share = 0
        self._left = 0
        self._spent = 0
        self.is_limited = False
        self.in_flight = 0
        # The shards that take no scores, and why.
        self.full: dict[int, str] = {}

    def problem(self, shard: int) -> str | None:
        return self.full.get(shard) or (self._accounts[shard].remark if shard < len(self._accounts) else None)

    async def look(self) -> list[Memory]:
        """The figures of the shards that answer."""
        await self._next_look(set(), 0)
        return [account.seen for account in self._accounts if account.seen and account.answers]

    async def admit(self, commands: Sequence[tuple[int, Command]]) -> int:
        """Returns the commands' weight, which the caller takes off `in_flight` when they are answered."""
        rich = (command for _, command in commands if type(command) is RichScore)
        # A pair of rankings takes what one command weighs.
        fanned_out = sum(len(msgpack.encode(command)) * (command.rankings // 2) for command in rich)
        weight = _WEIGHT_A_BYTE * (len(msgpack.encode(commands)) + fanned_out)
        if self._spent + weight <= self._left and not self._has_line:
            self._spent += weight
            self.in_flight += weight
        else:
            self._has_line = True
            await self._next_look({shard for shard, _ in commands}, weight)
        return weight

    async def _next_look(self, shards: set[int], weight: int) -> None:
        done = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiter(shards, weight, done))
        self._looker = self._looker or asyncio.create_task(self._serve_all())
        try:
            await done
        except asyncio.CancelledError:
            if not done.cancelled() and not done.exception():
                self.in_flight -= weight
            raise

    async def _serve_all(self) -> None:
        line: list[_Waiter] = []
        try:
            # A claim for writes that were then refused is withdrawn at once, by one more look.
            has_refused = False
            while self._waiting or has_refused:
                line, self._waiting = self._waiting, []
                has_refused = await self._serve(line)
                self._has_line = any(waiter.weight for waiter in self._waiting)
        except Exception as error:
            settle((waiter.done for waiter in (*line, *self._waiting)), repeat(error))
            self._waiting, self._has_line = [], False
        finally:
            self._looker = None

    async def _serve(self, line: list[_Waiter]) -> bool:
        """Claims first and decides afterwards, so that of two processes at least one sees the other."""
        share, in_flight = self._share, self.in_flight
        self._left, self._spent = min(self._left - self._spent, share), 0
        rooms = await self._rooms(in_flight + share + sum(waiter.weight for waiter in line))
        taken, has_refused = in_flight, False
        for shards, weight, done in line:
            if done.done():
                continue
            if all(taken + self._spent + weight <= rooms.get(shard, inf) for shard in shards):
                taken += weight
                self.in_flight += weight
                done.set_result(None)
            else:
                has_refused = True
                done.set_exception(Unavailable(f"Redis has no room for this write; {_FIX}", "redis_full"))
        is_blind = any(account.remark == _NO_INFO for account in self._accounts)
        shares = [int(max(room - taken, 0) / _SHARES) for n, room in rooms.items() if n not in self.full]
        self._share = min([*shares, _SHARE_WITHOUT_INFO] if is_blind else shares, default=0)
        self._left = min(share, self._share)
        self.is_limited = bool(rooms) or is_blind
        return has_refused

    async def _rooms(self, claim: int) -> dict[int, float]:
        """The bytes that this process may add to each shard that has a limit. It also sets `full`."""
        count = self._catalog.installation.layout.shards
        if len(self._accounts) != count:
            self._accounts = [_Account() for _ in range(count)]
        shards = [self._router.shard(number, count) for number in range(count)]
        await asyncio.gather(*(self._ask(*pair, claim) for pair in zip(shards, self._accounts, strict=True)))
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_LOG_SECONDS):
                await self._count_unapplied()
        nodes = [self._router.connection.node_of(shard.prefix) for shard in shards]
        owed: Counter[str] = Counter()
        used: defaultdict[str, int] = defaultdict(int)
        for node, account in zip(nodes, self._accounts, strict=True):
            owed[node] += sum(weight for _, weight in account.unapplied)
            used[node] = max(used[node], account.used)
        rooms: dict[int, float] = {}
        self.full = {}
        for number, (node, account) in enumerate(zip(nodes, self._accounts, strict=True)):
            room, seen = inf, account.seen
            if seen and seen.limit:
                room = seen.limit * _USABLE - used[node] - owed[node]
                rooms[number] = (
                    room - seen.claimed_by_others if account.answers else room / _SHARES_WHILE_AWAY
                )
            if refusal := account.refusal(room):
                self.full[number], rooms[number] = refusal, 0
        return rooms

    async def _ask(self, shard: Shard, account: _Account, claim: int) -> None:
        try:
            seen = await memory.look(shard, self._name, claim)
            account.is_over_limit = not seen.policy and await memory.is_over_limit(shard)
            account.note(seen)
        except Unavailable as error:
            account.answers, account.remark = False, error.problem if isinstance(error, Unsuitable) else None

    async def _count_unapplied(self) -> None:
        """Weighs what any process has logged for a shard that is away, rebuilding or behind."""
        behind = [
            (number, account)
            for number, account in enumerate(self._accounts)
            if (seen := account.seen)
            and seen.limit
            and (
                not account.answers or account.unapplied or seen.position < self._router.floors[number].logged
            )
        ]
        heads = await self._log.heads(len(self._accounts)) if behind else []
        for number, account in behind:
            while account.counted_through < heads[number] and (
                batches := await self._log.read(number, account.counted_through, _BATCHES_A_READ)
            ):
                account.counted_through = batches[-1][0]
                weight = _WEIGHT_A_BYTE * sum(len(batch) for _, batch in batches)
                account.unapplied.append((account.counted_through, weight))
