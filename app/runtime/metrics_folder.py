"""The temporary folder in which a server's workers keep their metrics."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "plates-metrics-"
# Made once the folder is locked, so that one which is still being set up does not look abandoned.
_MARK = "claimed"


@contextmanager
def metrics_folder() -> Iterator[Path]:
    """A killed server cannot remove its folder, so each start removes those that nobody has locked."""
    for mark in list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_MARK}")):
        with suppress(OSError), _locked(mark.parent):
            shutil.rmtree(mark.parent)
    folder, master = Path(tempfile.mkdtemp(prefix=_PREFIX)), os.getpid()
    with _locked(folder):
        (folder / _MARK).touch()
        try:
            yield folder
        finally:
            if os.getpid() == master:  # Forked workers leave through here too.
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
