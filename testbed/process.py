"""A child process that can be stopped, killed and frozen, and never outlives its owner."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

# The parent-death signal fires when the starting *thread* ends, so one lasting thread starts every child.
_starter = ThreadPoolExecutor(1, "server-starter")
_DIE_WITH_OWNER = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
_ports_given = set()
IN_CI = os.environ.get("CI") == "true"


def free_port():
    """A port below the ephemeral range, so that no outgoing connection takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port


def wait_until(condition, what, timeout=60.0, ignoring=()):
    """Poll until `condition()` is true, and return its value. Errors in `ignoring` mean "not yet"."""
    deadline = time.monotonic() + timeout
    last_error = None
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except ignoring as error:
            last_error = error
        time.sleep(0.05)
    raise TimeoutError(f"waited {timeout:g} s for {what}") from last_error


def missing(reason):
    if IN_CI:
        raise RuntimeError(reason)
    pytest.skip(reason)


def program(name, *other_folders):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, other_folders)]))
    return path or missing(f"{name} is not installed, and this test needs it")


def _is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


class Server:
    """`with` starts it, and afterwards kills it and removes its folder, as `close` does."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="plates-test-"))

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        self.kill9()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *error):
        self.close()


class Process(Server):
    stop_signal = signal.SIGTERM
    not_ready_errors = (OSError,)

    def __init__(self, command=(), environment=None):
        super().__init__()
        self.command = list(command)
        self.environment = environment
        self.run_as = {}
        self.log_file = self.folder / "output.log"
        self.popen = None

    @property
    def pid(self):
        return self.popen.pid

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    def output(self):
        return self.log_file.read_text(errors="replace")

    def is_ready(self):
        return True

    def start(self, wait=True):
        if not self.running:
            with self.log_file.open("ab") as log:
                self.popen = _starter.submit(
                    subprocess.Popen,
                    [*_DIE_WITH_OWNER, *map(str, self.command)],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env=self.environment,
                    start_new_session=True,
                    **self.run_as,
                ).result()
        return self.wait_ready() if wait else self

    def wait_ready(self, timeout=90.0):
        try:
            wait_until(lambda: not self.running or self.is_ready(), "a start", timeout, self.not_ready_errors)
        except TimeoutError as error:
            raise TimeoutError(f"{self.command[0]} is not ready:\n{self.output()[-4000:]}") from error
        if not self.running:
            raise RuntimeError(f"{self.command[0]} exited with {self.popen.poll()}:\n{self.output()[-4000:]}")
        return self

    def family(self):
        """The process and all its descendants, as psutil processes."""
        if not self.running:
            return []
        parent = psutil.Process(self.pid)
        return [parent, *parent.children(recursive=True)]

    def stop(self):
        """Ask it to stop, and return its exit code."""
        if self.running:
            self.thaw()
            self.popen.send_signal(self.stop_signal)
        return self.popen and self.popen.wait(60)

    def kill9(self, descendants=True):
        """With `descendants=False` only the parent is killed, and the others must follow by themselves."""
        family = self.family()
        self._send(signal.SIGKILL, family if descendants else family[:1])
        if family:
            self.popen.wait()
            wait_until(lambda: all(map(_is_gone, family)), f"the children of {self.command[0]} to end")

    def freeze(self):
        self._send(signal.SIGSTOP, self.family())

    def thaw(self):
        self._send(signal.SIGCONT, self.family())

    @staticmethod
    def _send(number, processes):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)
