"""The one place where settings become connections and the parts of the service are put together."""

import asyncio
import logging
import os
import secrets
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractContextManager,
    asynccontextmanager,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from math import inf
from typing import TYPE_CHECKING
from urllib.parse import quote

from boards.errors import Misconfigured, Unavailable
from boards.times import SECOND, Clock
from config.settings import Settings
from engine.catalog import Catalog
from engine.core import Core
from engine.timekeeper import Timekeeper
from engine.writes.admission import Admission
from engine.writes.memory import check_server
from engine.writes.writer import Writer
from record.database import Database
from record.failures import Unusable
from record.log.base import Log
from record.log.handover import HandedOverLog, taking_handovers
from record.log.sql import SqlLog
from record.log.threaded import ThreadedLog
from record.migrations import migrate
from record.sqlite.file import SqliteFile
from record.store import installation
from record.store.history.upkeep import Limits
from record.store.installation import Installation
from router.connection import Connection
from router.router import Router
from router.scripts import Sizes

if TYPE_CHECKING:
    from record.event_lag import EventLag
    from record.events import EventSource
    from record.log.kafka_connection import KafkaConnection

log = logging.getLogger(__name__)


def open_database(settings: Settings) -> Database:
    return Database(settings.database_url or f"sqlite:///{quote(str(settings.data / 'record.db'))}")


def open_sql_log(settings: Settings) -> SqlLog:
    with closing(open_database(settings)) as database:
        if database.file is None:
            return SqlLog(settings.database_url or "")
    # SQLite has one writer at a time, so the log has a file of its own.
    file = f"{database.file.path}.log" if settings.database_url else settings.data / "log.db"
    return SqlLog(f"sqlite:///{quote(str(file))}")


def kafka_connection(settings: Settings) -> "KafkaConnection":
    from record.log.kafka_connection import KafkaConnection  # Slow to import, and optional.

    return KafkaConnection(
        settings.kafka_bootstrap or "",
        settings.kafka_security_protocol,
        settings.kafka_sasl_mechanism,
        settings.kafka_sasl_username,
        settings.kafka_sasl_password,
        settings.kafka_ssl_cafile,
        settings.kafka_ssl_certfile,
        settings.kafka_ssl_keyfile,
    )


def open_log(settings: Settings) -> Log:
    if not settings.kafka_bootstrap:
        return open_sql_log(settings)
    from record.log.kafka import KafkaLog

    return KafkaLog(kafka_connection(settings), settings.kafka_log_topic, settings.kafka_replication)


def _open_event_lag(settings: Settings) -> "EventLag | None":
    if not settings.kafka_bootstrap:
        return None
    from record.event_lag import EventLag

    return EventLag(kafka_connection(settings), settings.kafka_events_topic, settings.kafka_group)


def open_event_source(settings: Settings, database: Database) -> "EventSource":
    from record.events import EventSource

    topics = (settings.kafka_events_topic, settings.kafka_dead_letter_topic)
    return EventSource(
        kafka_connection(settings), database, *topics, settings.kafka_group, settings.kafka_replication
    )


def admin_key(settings: Settings) -> str:
    """The configured key, or else the one in the data folder, which the first caller makes."""
    if settings.admin_key:
        return settings.admin_key.strip()
    file = settings.admin_key_file
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
            out.write(f"plates_{secrets.token_urlsafe(32)}\n")
            out.flush()
            os.fsync(out.fileno())
        with suppress(FileExistsError):
            file.hardlink_to(draft)
        draft.unlink()
    if key := file.read_text().strip():
        return key
    raise Misconfigured(f"{file} is empty; delete it to have a new admin key made")


def prepare(settings: Settings) -> Installation:
    """Migrates the schemas, and checks that record, log and Redis belong together. Waits for servers."""
    if not settings.database_url:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(open_database(settings)) as database, closing(open_log(settings)) as the_log:
        while True:
            try:
                known = _prepare_stores(settings, database, the_log)
                break
            except Unusable as error:
                raise Misconfigured(error.cause) from None
            except Unavailable as error:
                log.warning("waiting to start: %s", error.detail)
                time.sleep(1)
    if settings.redis_url:
        asyncio.run(_check_redis(settings, known))
    return known


def _prepare_stores(settings: Settings, database: Database, the_log: Log) -> Installation:
    if database.file and isinstance(the_log, SqlLog) and the_log.file:
        _check_record_is_there(database.file, the_log.file)
    migrate(database, "store")
    with database.reading() as sql:
        known = installation.find(sql)
    log_identity = the_log.prepare(known.layout.shards if known else settings.shards or 1)
    # Either way it writes, so that a database that cannot be written stops the start.
    count = settings.shards or 1
    known = database.transact(
        installation.lock if known else lambda sql: installation.create(sql, log_identity, count)
    )
    if known.log_identity != log_identity:
        raise Misconfigured(
            "the record was written through another log than the one configured; "
            "restore the earlier settings or files, or run `plates move-log` to change logs"
        )
    if settings.shards not in (None, known.layout.shards):
        log.warning("shards: the service keeps its %d; `plates reshard` changes that", known.layout.shards)
    with suppress(Unavailable):
        # A large file from 0.1.0 is rewritten here, where no write has to wait for it.
        database.shrink(rewrite_bytes=inf, seconds=0)
    return known


def _check_record_is_there(record: SqliteFile, the_log: SqliteFile) -> None:
    """The record is always made first, so a log without one means that it has been lost."""
    if the_log.path.exists() and not (record.path.exists() and record.path.stat().st_size):
        raise Misconfigured(
            f"{record.path} is missing or empty, but its log is there; put it back, `plates restore` a "
            f"backup, or delete {the_log.path.name} too to start with no data"
        )


def _open_router(settings: Settings, known: Installation, sizes: Sizes | None = None) -> Router:
    url = settings.redis_url or f"unix://{quote(str(settings.redis_socket))}"
    return Router(Connection(url, settings.redis_replica_reads), settings.redis_prefix, known.owner, sizes)


async def _check_redis(settings: Settings, known: Installation) -> None:
    router = _open_router(settings, known)
    try:
        await check_server(router.shard(0, known.layout.shards))
    finally:
        await router.connection.close()


def _open_threaded_log(
    settings: Settings, database: Database, serves_requests: bool
) -> tuple[ThreadedLog, AbstractContextManager[None]]:
    """The log, and this process's part in looking after the embedded files."""
    the_log = open_log(settings)
    log_file = the_log.file if isinstance(the_log, SqlLog) else None
    files = [file for file in (database.file, log_file) if file]
    tending = nullcontext() if serves_requests else _patrolling(files)
    if log_file and serves_requests:
        tending = taking_handovers(the_log, log_file.path)
    elif log_file:
        the_log = HandedOverLog(the_log, log_file.path)
    kind = "kafka" if settings.kafka_bootstrap else "sql"
    return ThreadedLog(the_log, kind, files, log_file if serves_requests else None), tending


@contextmanager
def _patrolling(files: list[SqliteFile]) -> Iterator[None]:
    stop = threading.Event()
    for file in files:
        threading.Thread(target=file.patrol, args=[stop], name="sql-patrol", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


@asynccontextmanager
async def open_core(
    settings: Settings,
    known: Installation,
    admin: str = "",
    clock: Clock | None = None,
    sizes: Sizes | None = None,
) -> AsyncIterator[Core]:
    """Needs no server to be up: the process answers 503 until they are."""
    database, router = open_database(settings), _open_router(settings, known, sizes)
    the_log, tending = _open_threaded_log(settings, database, serves_requests=bool(admin))
    catalog, timekeeper = Catalog(database, known, admin), Timekeeper(database, clock)
    admission = Admission(database, the_log, router, catalog, settings.max_backlog, timekeeper)
    clock, id_window = timekeeper.clock, settings.id_window_seconds
    writer = Writer(the_log, router, clock, id_window, admission.before_append)
    lag = _open_event_lag(settings)
    watching = asyncio.create_task(admission.watch())
    try:
        await admission.first_look()
        with tending:
            yield Core(
                clock,
                timekeeper,
                database,
                the_log,
                router,
                writer,
                catalog,
                admission,
                id_window,
                Limits(settings.history_days * 86_400 * SECOND, settings.history_megabytes * 10**6),
                settings.roles,
                lag,
                trash_time=settings.trash_days * 86_400 * SECOND,
            )
    finally:
        watching.cancel()
        await router.connection.close()
        the_log.close()
        if lag:
            lag.close()
        database.close()
