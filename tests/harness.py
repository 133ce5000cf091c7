"""The service in the test's own process, on a real Redis and a real database, with a clock that tests set.

    with RedisServer() as redis, Harness(redis.url, tmp_path, shards=2) as service:
        service.call("PUT", "/v1/boards/arena", {"reset": {"every": "day"}})
        service.clock.advance(days=2)
        service.seal()

Nothing runs between calls. The roles in `attending` run only while a call is kept waiting; every
role can also be stepped by hand.
"""

import asyncio
import json as json_module
import uuid
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime, timedelta
from functools import cache

import urllib3

from app.api.dispatch import dispatch, problem_for
from app.api.endpoints import ENDPOINTS, Backend
from app.games.live import LiveFeeds
from app.runtime import wiring
from app.web.flask_app import create_flask_app
from boards.errors import NotFound, PlatesError, Unavailable
from boards.times import to_datetime, to_micros
from config.settings import ROLES, Settings
from engine import histories
from engine.interface import Engine
from engine.jobs import erasures
from engine.jobs.lanes import Lanes
from engine.seasons import archiver, sealing
from engine.sync.follower import Follower
from engine.sync.persister import Persister
from rebalancer.loop import Rebalancer
from record.store import boards, installation
from router.scripts import Sizes
from testbed import ADMIN, Answer

ADMIN_KEY = "the-admin-key-of-the-tests"
# So small that a dozen players already split plates, bands and buckets, and a large batch pauses.
TINY = Sizes(plate=4, band=4, bucket=2, work=300)
START = datetime(2030, 1, 7, 12, tzinfo=UTC)
# Jobs come first: they are stopped in this order, and a job waits for the others.
_PAUSES = {"jobs": 0.015, "persister": 0.015, "follower": 0.1}

# With no other worker, nobody is left to ask for a reply.
erasures._SCRUB_DELAY_SECONDS = 0


class Clock:
    """Stands still until it is moved."""

    def __init__(self, start=START):
        self.micros = to_micros(start)

    def __call__(self):
        return self.micros

    @property
    def now(self):
        return to_datetime(self.micros)

    def advance(self, **duration):
        self.micros = to_micros(self.now + timedelta(**duration))


@cache
def _routes():
    return create_flask_app().url_map.bind("")


class Harness:
    """`settings` are fields of `Settings`. Each has its own key prefix, so several can share a Redis."""

    def __init__(self, redis_url, folder, clock=None, sizes=TINY, attending=tuple(_PAUSES), **settings):
        defaults = {"redis_url": redis_url, "data": folder, "redis_prefix": f"t{uuid.uuid4().hex[:8]}"}
        self.settings = Settings(**defaults | settings)
        self.clock = clock or Clock()
        self.sizes = sizes
        self.attending = attending
        self._runner = asyncio.Runner()
        self._exits = AsyncExitStack()
        self._followers = {}

    def __enter__(self):
        known = wiring.prepare(self.settings)
        self._runner.run(self._open(known))
        return self

    def __exit__(self, *error):
        with self._runner:
            self._runner.run(self._exits.aclose())

    async def _open(self, known):
        opening = wiring.open_core(self.settings, known, ADMIN_KEY, self.clock, self.sizes)
        self.core = await self._exits.enter_async_context(opening)
        self.core.catalog.settled = self._refresh_catalog
        self.core.admission.attended_roles = self._every_role
        self.engine = Engine(self.core)
        self.feeds = LiveFeeds(self.engine, 1, self.settings.max_live_clients)
        self._backend = Backend(self.engine, self.core.database, self.feeds)
        self._rebuild_turn = asyncio.Lock()
        self.lanes = Lanes(self.core, asyncio.Lock())
        await self._follower()

    async def _every_role(self):
        return set(ROLES)

    async def _refresh_catalog(self):
        # With no other worker there is no lease to wait out. Any miss makes the cache look at the database.
        with suppress(NotFound):
            await self.core.catalog.board("never-created")

    def call(self, method, path, json=None, key=ADMIN, headers=None, body=None):
        """Like `Plates.call`, without the socket. What would be a 500 is raised."""
        return self.run(self.request(method, path, json, key, headers, body))

    async def request(self, method, path, json=None, key=ADMIN, headers=None, body=None):
        path, _, query = path.partition("?")
        sent = {name.lower().encode(): value.encode() for name, value in (headers or {}).items()}
        if key:
            sent[b"authorization"] = f"Bearer {ADMIN_KEY if key is ADMIN else key}".encode()
        if json is not None:
            body = json_module.dumps(json).encode()
        try:
            name, values = _routes().match(path, method)
            endpoint = ENDPOINTS[name]
            reply = await dispatch(self._backend, endpoint, values, query.encode(), sent, body or b"")
        except PlatesError as error:
            reply = problem_for(error, "test")
        received = urllib3.HTTPHeaderDict([(name.decode(), value.decode()) for name, value in reply.headers])
        return Answer(reply.status, received, reply.body)

    def run(self, work):
        """Runs a coroutine on the service's loop, with the `attending` roles beside it."""
        return self._runner.run(self._attend(work))

    async def _attend(self, work):
        stops = {role: asyncio.Event() for role in _PAUSES if role in self.attending}
        tasks = [asyncio.create_task(self._repeat(role, stop)) for role, stop in stops.items()]
        try:
            return await work
        finally:
            for stop, task in zip(stops.values(), tasks, strict=True):
                stop.set()
                await task

    async def _repeat(self, role, stop):
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PAUSES[role]):
                    await stop.wait()
                    return
            with suppress(Unavailable):
                await getattr(self, f"_{role}")()

    async def _parts(self):
        layout = (await self.core.database.read(installation.get)).layout
        return [self.core.stores(shard, layout) for shard in range(layout.shards)]

    async def _follower(self):
        busy = True
        while busy:
            busy = False
            for parts in await self._parts():
                fresh = Follower(parts, self._rebuild_turn)
                follower = self._followers.setdefault((parts.number, parts.layout), fresh)
                busy |= not await follower.step()

    async def _persister(self):
        for parts in await self._parts():
            await Persister(parts).drain()

    async def _jobs(self):
        await self.lanes.watch()
        while any([await run() for _, run in self.lanes.passes.values()]):
            pass

    async def _rebalancer(self):
        async def is_auto(uid):
            board = await self.core.database.read(boards.by_uid, uid)
            return bool(board and board.auto)

        for parts in await self._parts():
            await Rebalancer(parts.redis, is_auto).step()

    def follow(self):
        """Brings Redis level with the log, by a rebuild if it needs one."""
        self._runner.run(self._follower())

    def persist(self):
        """Brings the record level with Redis. It trims nothing."""
        self._runner.run(self._persister())

    def rebalance(self):
        """One round of the background rebalancer, which also frees what was dropped or archived."""
        self._runner.run(self._rebalancer())

    def rebuild(self):
        """Loads Redis from the record as it stands, and replays the rest of the log."""
        assert self._runner.run(self.request("POST", "/v1/rebuild")).status == 202
        self.follow()

    def seal(self):
        """Seals every period whose grace has run out."""
        while self.run(sealing.seal_due(self.core)):
            pass
        self.run(self._refresh_catalog())

    def seal_by_hand(self, board, period):
        """Takes three seconds by the service's clock, and also seals whatever else is then due."""

        async def let_it_finish():
            version = self.core.catalog.installation.catalog_version
            asking = asyncio.create_task(self.request("POST", f"/v1/boards/{board}/seal?period={period}"))
            while not asking.done() and self.core.catalog.installation.catalog_version == version:
                await self._refresh_catalog()
            self.clock.advance(seconds=3)
            while await sealing.seal_due(self.core):
                pass
            return await asking

        return self.run(let_it_finish())

    def tidy_histories(self):
        """Packs and trims whatever is due."""
        while self.run(histories.tidy(self.core)):
            pass

    def archive(self):
        """Archives the sealed periods beyond `keep`, and sweeps their rows."""
        while self.run(archiver.archive_due(self.core)) | self.run(archiver.sweep(self.core)):
            pass
