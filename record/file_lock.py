"""A lock between the processes of one host, which ends with its holder however that dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class KeptLock:
    """For a hot path: its file stays open. Threads that share one must take turns by other means."""

    def __init__(self, file: str | Path) -> None:
        self._descriptor = _open(file)

    def __enter__(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def take_if_free(self) -> bool:
        return _try_lock(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


@contextmanager
def locked(file: str | Path, seconds: float | None = None) -> Iterator[None]:
    """Locks a file or a folder, and raises `BlockingIOError` after `seconds`.

    Without them it waits, and wakes the moment that the lock is free.
    """
    descriptor = _open(file)
    try:
        if seconds is None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            deadline = time.monotonic() + seconds
            while not _try_lock(descriptor):
                if time.monotonic() >= deadline:
                    raise BlockingIOError(f"{file} is locked")
                time.sleep(0.05)
        yield
    finally:
        # Closed, not unlocked: a forked child that leaves must not take its parent's lock with it.
        os.close(descriptor)


def _open(file: str | Path) -> int:
    return os.open(file, os.O_RDONLY if os.path.isdir(file) else os.O_CREAT | os.O_RDWR, 0o600)


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
