"""One run: start the writers, inject the faults one after another, then audit."""

import time
import traceback
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from random import Random

import psutil

from testbed import wait_until
from tests.chaos.audit import Audit
from tests.chaos.erasures import Eraser
from tests.chaos.faults import FAULTS, Missed
from tests.chaos.faults.kinds import NO_ANSWER
from tests.chaos.faults.one_redis import keep_snapshot
from tests.chaos.live_ops import BOARDS, LiveOps
from tests.chaos.mender import Mender, mended_boards
from tests.chaos.model import Model, board_definitions
from tests.chaos.moderators import Moderator, Suspender
from tests.chaos.outage import Watch
from tests.chaos.probe import ProbeReader, ProbeWriter
from tests.chaos.report import FaultResult, Report
from tests.chaos.stage import Stage
from tests.chaos.traffic import PATIENT_SECONDS, Route, Traffic
from tests.chaos.undertaker import Undertaker
from tests.chaos.writers import GameServer

# How long each game server waits for an answer. The hasty ones leave a request behind, and repeat it.
GAME_SERVERS = (PATIENT_SECONDS, PATIENT_SECONDS, 1.5, 1.5)
FAILOVER_RECOVERY_SECONDS = 5
MISSES_IN_A_ROW = 8
# A worker learns only at its next look that Redis has room again. That is not the next fault's doing.
AFTERMATH_SECONDS = 1.3
SABOTAGES = ("ignore-ids", "no-follower")
# Without `plates serve` there are no children to kill, so only Redis is broken.
NO_FOLLOWER_FAULTS = ("redis_back_from_snapshot", "flushall")


@dataclass(frozen=True)
class Plan:
    """The seed fixes the order of the faults and each writer's dice, not how the threads interleave."""

    setup: str = "sqlite"
    faults: int = 20
    rate: int = 120
    seed: int = 1
    sabotage: str | None = None
    only: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    patience: float = 60.0

    @property
    def kinds(self):
        wanted = self.only or (NO_FOLLOWER_FAULTS if self.sabotage == "no-follower" else FAULTS)
        return [name for name in wanted if self.setup in FAULTS[name].setups and name not in self.without]

    def fault_names(self):
        """Round after round of every kind, each round in a new order."""
        random, kinds = Random(self.seed), self.kinds
        rounds = (random.sample(kinds, len(kinds)) for _ in range(self.faults // len(kinds) + 1))
        return [name for names in rounds for name in names][: self.faults]


def run(plan, say=lambda line: None, keep_log=None):
    with Stage(plan.setup) as stage:
        stage.start()
        try:
            return _Run(plan, stage, say).play()
        finally:
            if keep_log:
                logs = (
                    f"== {host.name}, plates {program.command[1]}\n{program.output()}"
                    for host in stage.hosts
                    for program in host.programs
                    if program.folder.exists()
                )
                keep_log.write_text("".join(logs))


def _cpu_seconds():
    """Of the driver and all that it has started, alive or reaped."""
    total, driver = 0, psutil.Process()
    for process in [driver, *driver.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


class _Run:
    def __init__(self, plan, stage, say):
        self.plan = plan
        self.stage = stage
        self.say = say
        self._calm_at = 0.0
        self.model = Model()
        self.report = Report(plan.setup, updates=self.model.outcomes)
        traffic = self.traffic = Traffic(self.model, self.report, plan.sabotage == "ignore-ids")
        hosts, seed, rate = stage.hosts, plan.seed, plan.rate / len(GAME_SERVERS)
        orders = [hosts, hosts[::-1]]
        self.probes = [ProbeWriter(traffic, Route([host]), f"probe-{host.name}", seed) for host in hosts]
        self.readers = [ProbeReader(host, self.probes, traffic) for host in hosts]
        self.self_auditing = [
            LiveOps(traffic, Route(orders[0]), "member", seed),
            Mender(traffic, Route(orders[1]), "mistaken", seed),
        ]
        self.writers = [
            *self.self_auditing,
            *self.probes,
            Moderator(traffic, Route(orders[0]), "suspect", seed),
            Suspender(traffic, Route(orders[1]), "suspended", seed),
            Undertaker(traffic, Route(orders[0]), "trashed", seed),
            Eraser(traffic, Route(orders[1]), "erased", seed),
            *(
                GameServer(traffic, Route(orders[number % 2], timeout), f"game{number}", seed, rate=rate)
                for number, timeout in enumerate(GAME_SERVERS)
            ),
        ]

    def play(self):
        self._prepare()
        try:
            for thread in [*self.writers, *self.readers]:
                thread.start()
            try:
                self._inject_all()
            except TimeoutError as error:
                # What the run has done so far still deserves its audit.
                self._give_up(error)
                self._heal()
            self.traffic.finishing.set()
            self._wait(lambda: not any(writer.is_alive() for writer in self.writers), "the last writes")
            Audit(self.stage, self.model, self.report, self.plan.patience).check_all(self.self_auditing)
        except TimeoutError as error:
            self._give_up(error)
        finally:
            self.traffic.finishing.set()
            self.traffic.abandoned.set()
        if self.stage.slots_mended:
            self.report.events["slots that Redis lost, mended"] = self.stage.slots_mended
        return self.report

    def _give_up(self, error):
        self.report.problems.append(f"the service did not recover: {error}")
        self.say(self.report.problems[-1])
        with suppress(NO_ANSWER):
            self.say(f"the status: {self.stage.plates.call('GET', '/v1/status', timeout=5).body.decode()}")
        if self.stage.redis_group:
            self.say(self.stage.redis_group.describe())

    def _heal(self):
        try:
            self.stage.heal()
        except Exception:
            self.report.problems.append(f"the driver failed to heal:\n{traceback.format_exc()}")

    def _prepare(self):
        shards = self.stage.shards
        for name, definition in (board_definitions(shards) | BOARDS | mended_boards(shards)).items():
            answer = self.stage.plates.call("PUT", f"/v1/boards/{name}", definition)
            assert answer.status == 201, answer.body
        for probe in self.probes:
            probe.step()
        if self.stage.redis:
            keep_snapshot(self.stage)
        if self.plan.sabotage == "no-follower":
            self.stage.switch_off_follower()

    def _inject_all(self):
        for number, name in enumerate(self.plan.fault_names(), 1):
            random = Random(f"{self.plan.seed} {number}")
            # A kind that misses its moment is tried again, so that the hard ones keep their share.
            if not any(self._try(number, name, random) for _ in range(MISSES_IN_A_ROW)):
                self.report.problems.append(f"{name} missed its moment {MISSES_IN_A_ROW} times in a row")

    def _try(self, number, name, random):
        result, began, cpu = FaultResult(name), time.monotonic(), _cpu_seconds()
        if FAULTS[name].harmless or FAULTS[name].outage:
            time.sleep(max(0, self._calm_at - began))
        known = len(self.report.problems)
        # A burst, so that the fault meets a large request in flight.
        self.traffic.tickets.release()
        time.sleep(random.uniform(0, 0.08))
        try:
            broken = list(self._inject(result, random))
        except TimeoutError:
            raise
        except Exception:
            result.landed, broken = False, [f"the driver failed:\n{traceback.format_exc()}"]
            self._heal()
        self.report.problems.extend(f"fault {number}, {name}: {problem}" for problem in broken)
        result.seconds = time.monotonic() - began
        # A process that was killed along with its parent takes its figures with it.
        self.report.cpu_seconds += max(0, _cpu_seconds() - cpu)
        self.report.faults.append(result)
        self.say(
            f"{time.strftime('%X')} {number}/{self.plan.faults} {name}{'' if result.landed else ' (missed)'}:"
            f" {result.seconds:.1f} s, {len(self.report.problems)} problems so far"
            + "".join(f"\n  {problem}" for problem in self.report.problems[known:][:3])
        )
        return result.landed

    def _inject(self, result, random):
        """Fills in the result, and yields the promises that were broken."""
        fault, watch = FAULTS[result.name], None
        first = next(
            (n for n, attempt in enumerate(self.traffic.attempts) if not attempt.ended),
            len(self.traffic.attempts),
        )
        earlier = self.traffic.attempts[:first]
        del self.traffic.attempts[:first]
        if fault.failover:
            with contextmanager(fault.inject)(self.stage, random):
                result.recovery_seconds = self._await_right_reads(result.name)
        elif fault.outage:
            with contextmanager(fault.inject)(self.stage, random) as outage:
                watch = Watch(outage)
                watch.sit_through()
        else:
            try:
                fault.inject(self.stage, random)
            except Missed:
                result.landed = False
        mended, recovery = time.monotonic(), self._await_right_reads(result.name)
        self._await_writes(result.name)
        attempts = list(self.traffic.attempts)
        self._wait(lambda: all(attempt.ended for attempt in attempts), f"the answers after {result.name}")
        turned_away = [attempt.answer for attempt in attempts if not attempt.accepted]
        result.writes_not_accepted = len(turned_away)
        if turned_away:
            self._calm_at = mended + AFTERMATH_SECONDS
        if not fault.failover:
            result.recovery_seconds = recovery
        elif result.recovery_seconds > FAILOVER_RECOVERY_SECONDS:
            yield f"reads were right only after {result.recovery_seconds:.1f} s"
        if fault.harmless and turned_away:
            yield f"{len(turned_away)} writes were not accepted: {set(turned_away)}"
        if watch:
            result.takeover_seconds = watch.takeover_seconds
            result.write_seconds = max((each.seconds for each in watch.writes(attempts)), default=None)
            yield from watch.problems(attempts, earlier)

    def _wait(self, condition, what, hurrying=()):
        def hurried():
            for thread in hurrying:
                thread.hurry.set()
            return condition()

        wait_until(hurried, what, self.plan.patience)

    def _await_right_reads(self, name):
        since, first_right = time.monotonic(), {}

        def all_right():
            for reader in self.readers:
                if reader.last_right_read[0] > since:
                    first_right.setdefault(reader, reader.last_right_read[1])
            return len(first_right) == len(self.readers)

        self._wait(all_right, f"a right read after {name}", self.readers)
        return max(first_right.values()) - since

    def _await_writes(self, name):
        begun = {probe: probe.begun for probe in self.probes}
        self._wait(
            lambda: all(probe.acknowledged > before for probe, before in begun.items()),
            f"a write after {name}",
            self.probes,
        )
