"""One machine that runs Plates, with a name, a wall clock and wires of its own."""

import os
import struct
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from testbed import Plates, Process, Proxy, wait_until
from testbed.plates import PLATES


class Host(ExitStack):
    """A `plates web` and a `plates work`. `wires` holds its ways to "sql", "redis" and "kafka"."""

    def __init__(self, name):
        super().__init__()
        self.name = name
        self.wires = {}
        self.work_killed_at = 0

    def wire_up(self, name, address, ports, announced=None):
        """Returns `address` as it leads through new wires. `announced` is a port as the servers spell it."""
        wires = self.wires[name] = [self.enter_context(Proxy(port)) for port in ports]
        for wire in wires:
            address = address.replace(f":{wire.target_port}", f":{wire.port}")
            if announced:
                wire.rewrites = {announced(each.target_port): announced(each.port) for each in wires}
        return address

    def start(self, settings):
        self._prepare(Plates("web", workers=1, **settings))
        self.work = Process([PLATES, "work", "--member", self.name], self.plates.environment)
        self.plates.companions.append(self.work)
        self.work.start()
        self.plates.start()

    def _prepare(self, plates):
        self.plates = plates
        self.callback(plates.close)
        self._clock = plates.folder / "clock"
        self._clock.write_bytes(bytes(8))
        path = [str(Path(__file__).parent / "startup"), *filter(None, [os.environ.get("PYTHONPATH")])]
        plates.environment |= {
            "PYTHONPATH": os.pathsep.join(path),
            # Its processes start again and again, and need not compile Plates each time.
            "PYTHONDONTWRITEBYTECODE": "",
            "CHAOS_HOST": self.name,
            "CHAOS_CLOCK_FILE": str(self._clock),
        }
        # Writers come in through a wire of their own; the driver's other requests do not.
        self.front_door = Plates(admin_key=plates.admin_key)
        self.callback(self.front_door.close)
        self.front_wire = self.enter_context(Proxy(plates.port, self.front_door.port))

    @property
    def programs(self):
        return [self.plates, *self.plates.companions]

    def process(self, subcommand):
        return psutil.Process({"web": self.plates, "work": self.work}[subcommand].pid)

    def kill_work(self):
        self.work.kill9()
        self.work_killed_at = time.time()
        self.work.start()

    def kill(self):
        self.kill_work()
        self.plates.kill9(descendants=False)
        self.plates.start(wait=False)

    def heal(self):
        self.shift_clock(0)
        for wires in self.wires.values():
            for wire in wires:
                wire.come_back()
        for program in self.programs:
            program.thaw()

    def shift_clock(self, seconds):
        with self._clock.open("r+b") as file:
            file.write(struct.pack("q", seconds))


class OnlyHost(Host):
    """`plates serve`, which restarts its own children. SQLite's files keep a service on one machine."""

    def start(self, settings):
        self._prepare(Plates(**settings))
        self.plates.start()

    def process(self, subcommand):
        def find():
            for process in psutil.Process(self.plates.pid).children():
                with suppress(psutil.NoSuchProcess):
                    if subcommand in process.cmdline():
                        return process
            return None

        return wait_until(find, f"`plates {subcommand}` to be running")

    def kill_work(self):
        self.process("work").kill()
        self.work_killed_at = time.time()

    def kill(self):
        self.plates.kill9(descendants=False)
        self.work_killed_at = time.time()
        self.plates.start(wait=False)
