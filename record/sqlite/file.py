"""One SQLite file, and whether what is written to it can still be trusted to last."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from record.failures import Unusable, is_damage
from record.file_lock import KeptLock, locked
from record.sqlite import damage

log = logging.getLogger(__name__)
T = TypeVar("T")
Contents = Literal["record", "log"]

_PRAGMAS = (
    "synchronous = FULL",
    # On macOS, a plain fsync stops short of the disk.
    "fullfsync = ON",
    # An erased player must not linger in free pages.
    "secure_delete = ON",
    "cache_size = -16000",
    "journal_size_limit = 67108864",
)
_FIXES = {
    "record": "save what is newer than your backup with `plates export` while the service runs, "
    "then stop it and `plates restore` the backup into a new folder",
    "log": "stop the service, move the file aside and run `plates move-log --accept-loss`, "
    "which goes on from the record",
}
# On the coarsest file systems, two changes this close together can get the same time.
_TIMESTAMP_SECONDS = 2
# The patrol rests a hundred times as long as it works.
_REST = 100
_SECONDS_BETWEEN_PATROLS = 5


class _Busy(Exception):
    """Another program holds SQLite's own lock."""


class SqliteFile:
    def __init__(self, path: str, contents: Contents) -> None:
        path = os.path.realpath(path)  # SQLite keeps its other files beside the real one.
        self.path = Path(path)
        self._folder = os.path.dirname(path)
        self._folder_when_sound = (0, 0)
        self._fix = _FIXES[contents]
        # Being able to shrink in steps would cost each of the log's appends another page.
        self.auto_vacuum = "INCREMENTAL" if contents == "record" else "NONE"
        self._lock_file = f"{path}-lock"
        # How one process tells the others, and the next start, of damage that it has met.
        self._damage_note = f"{path}-damaged"
        self._is_damaged = False
        self._inodes: dict[str, int] = {}
        self._holder: sqlite3.Connection | None = None
        self._opening = threading.Lock()
        self._committer: tuple[sqlite3.Connection, KeptLock] | None = None
        self._commit_turn = threading.RLock()
        self._may_wait = True

    def write_lock(self) -> AbstractContextManager[None]:
        """SQLite's own lock makes writers poll. On this one they wake the moment it is free."""
        return locked(self._lock_file)

    def prepare(self) -> None:
        """Makes the file if there is none, and refuses one that cannot be written or is damaged."""
        self._check_access()
        if not self.path.exists() or not self.path.stat().st_size:
            with self.write_lock(), closing(sqlite3.connect(self.path, timeout=30)) as sql:
                sql.execute(f"PRAGMA auto_vacuum = {self.auto_vacuum}")
                sql.execute("PRAGMA journal_mode = WAL")
        if os.path.exists(self._damage_note) or self.path.stat().st_size <= damage.SMALL_BYTES:
            if self.look_for_damage():
                raise self._unusable("is damaged")
            Path(self._damage_note).unlink(missing_ok=True)
        with closing(damage.connect(self.path)) as sql:
            # A copy made with `VACUUM INTO` or from a dump has lost its mode.
            if sql.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                with self.write_lock():
                    sql.execute("PRAGMA journal_mode = WAL")

    def _check_access(self) -> None:
        folder = self.path.parent
        if not folder.is_dir():
            raise Unusable(f"there is no folder {folder}; make it, or correct database_url")
        for path in (folder, *(Path(f"{self.path}{end}") for end in ("", "-wal", "-shm", "-lock"))):
            if os.path.exists(path) and not os.access(path, os.R_OK | os.W_OK):
                raise Unusable(f"{path} cannot be written; let this user write to it, or use another folder")

    def connect(self) -> sqlite3.Connection:
        with self._opening:
            if self._holder is None:
                self._hold_open()
        self._check_in_place()
        sql = damage.connect(self.path)
        for pragma in _PRAGMAS:
            sql.execute(f"PRAGMA {pragma}")
        return sql

    def _hold_open(self) -> None:
        """While one connection stays open, SQLite itself never removes or replaces the files."""
        if not self.path.exists():
            raise self._unusable("is missing")
        holder = damage.connect(self.path)
        holder.execute("SELECT count(*) FROM sqlite_master").fetchall()
        files = filter(os.path.exists, (f"{self.path}{end}" for end in ("", "-wal", "-shm")))
        self._holder, self._inodes = holder, {file: os.stat(file).st_ino for file in files}

    def commit(self, statements: Sequence[tuple[str, tuple[Any, ...]]]) -> list[Any]:
        """One transaction, as fast as can be. Returns the first value of every row."""
        with self._commit_turn:
            sql, lock = self._committer = self._committer or self._open_committer()
            try:
                with lock, sql:
                    self._begin(sql)
                    return [row[0] for statement in statements for row in sql.execute(*statement)]
            except BaseException:
                self._close_committer()
                raise

    def _open_committer(self) -> tuple[sqlite3.Connection, KeptLock]:
        sql = self.connect()
        sql.execute("PRAGMA busy_timeout = 0")
        return sql, KeptLock(self._lock_file)

    def _begin(self, sql: sqlite3.Connection) -> None:
        """Other programs, such as the sqlite3 shell, can hold SQLite's lock without holding ours."""
        try:
            sql.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            if not self._may_wait:
                raise _Busy from None
            sql.execute(f"PRAGMA busy_timeout = {damage.BUSY_SECONDS * 1000}")
            sql.execute("BEGIN IMMEDIATE")
            sql.execute("PRAGMA busy_timeout = 0")

    def unless_busy(self, committing: Callable[[], T]) -> T | None:
        """Makes one commit, unless it would have to wait for another writer."""
        if not self._commit_turn.acquire(blocking=False):
            return None
        self._may_wait = False
        try:
            # The commit lets go of the lock, however it ends.
            return committing() if self._committer and self._committer[1].take_if_free() else None
        except _Busy:
            return None
        finally:
            self._may_wait = True
            self._commit_turn.release()

    def _close_committer(self) -> None:
        parts, self._committer = self._committer or (), None
        for part in parts:
            part.close()

    def scrub(self) -> bool:
        with closing(self.connect()) as sql, self.write_lock():
            sql.execute("PRAGMA busy_timeout = 50")
            return not sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def check(self) -> None:
        """Raises if a commit that has just been made might be lost.

        Whatever makes, moves or deletes a file changes its folder, so this is usually one system call.
        """
        try:
            folder = os.stat(self._folder)
        except OSError:
            raise self._unusable("has been deleted or moved") from None
        version = (folder.st_ino, folder.st_ctime_ns)
        if version == self._folder_when_sound and not self._is_damaged:
            return
        is_settled = folder.st_ctime < time.time() - _TIMESTAMP_SECONDS
        self._check_in_place()
        if self._is_damaged or os.access(self._damage_note, os.F_OK):
            raise self._unusable("is damaged")
        if is_settled:
            self._folder_when_sound = version

    def _check_in_place(self) -> None:
        for file, inode in self._inodes.items():
            try:
                found = os.stat(file)
            except OSError:
                raise self._unusable("has been deleted or moved", file) from None
            if found.st_ino != inode:
                raise self._unusable("has been replaced", file)

    def _unusable(self, what: str, file: str | None = None) -> Unusable:
        name = os.path.basename(file or self.path)
        return Unusable(f"{name} {what}; {self._fix}", "damaged")

    def note_damage(self, finding: object) -> Unusable:
        if not self._is_damaged:
            self._is_damaged = True
            log.error("%s is damaged: %s", self.path, finding)
            with suppress(OSError):
                Path(self._damage_note).touch()
        return self._unusable("is damaged")

    def look_for_damage(self, check: str = "quick_check") -> bool:
        if finding := damage.find_damage(self.path, check):
            self.note_damage(finding)
        return bool(finding)

    def verify(self, check: str = "quick_check") -> str | None:
        """Reads the whole file, and says what is wrong with it and what to do."""
        try:
            self.check()
            self.look_for_damage(check)
            self.check()
        except Unusable as problem:
            return problem.detail
        except sqlite3.Error as error:
            return f"{self.path.name} cannot be read: {error}"
        return None

    def patrol(self, stop: threading.Event) -> None:
        """Reads the file over and over, so that damage is found before a rebuild needs that page."""
        pause = 1.0
        while not stop.wait(pause) and not self._is_damaged:
            pause, began = _SECONDS_BETWEEN_PATROLS, time.thread_time()
            try:
                self._check_in_place()
                if self.path.stat().st_size <= damage.SMALL_BYTES:
                    self.look_for_damage()
                    pause += (time.thread_time() - began) * _REST
                    continue
                for _ in damage.read_through(self.path):
                    if stop.wait((time.thread_time() - began) * _REST):
                        return
                    began = time.thread_time()
            except (sqlite3.Error, OSError, Unusable) as error:
                # Whatever else is wrong, the next write meets it and says so.
                if is_damage(error):
                    self.note_damage(error)

    def close(self) -> None:
        if self._commit_turn.acquire(blocking=False):
            self._close_committer()
            self._commit_turn.release()
        with self._opening:
            if self._holder is not None:
                self._holder.close()
            self._holder, self._inodes = None, {}
