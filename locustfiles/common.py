"""What the loads share: options, users, and the checks that decide the exit code.

Point them at a running service with --host, and give its key in PLATES_ADMIN_KEY.
"""

import logging
import os
import random
import time
from itertools import count

import gevent
import msgspec
import urllib3
from locust import FastHttpUser, events, task

FIRST_ID = 10_000_000
UPDATES_A_REQUEST = 50
# Users aim a little above the rate that must hold.
HEADROOM = 1.005
WRITE_USERS, READ_USERS = 40, 50
THRESHOLDS_MS = {"write": 50, "read": 100}
HEADERS = {"Authorization": f"Bearer {os.environ.get('PLATES_ADMIN_KEY', '')}"}

log = logging.getLogger(__name__)


class Ledger:
    points_before = 0
    points_acknowledged = 0
    all_users_up_at = 0.0
    stopping_at = 0.0
    writes_in_flight = 0


@events.init_command_line_parser.add_listener
def add_options(parser):
    parser.add_argument("--board", default="load")
    parser.add_argument("--players", type=int, default=1_000_000)
    parser.add_argument("--updates-a-second", type=int, default=10_000)
    parser.add_argument("--reads-a-second", type=int, default=500)
    parser.add_argument("--definition", default="{}", help="more fields for a new board, as JSON")
    parser.set_defaults(spawn_rate=100)


def call(environment, method, path, body=None):
    sent = None if body is None else msgspec.json.encode(body)
    answer = urllib3.request(method, environment.host + path, body=sent, headers=HEADERS, timeout=60)
    if answer.status not in (200, 201):
        raise RuntimeError(f"{method} {path}: {answer.status} {answer.data[:300]}")
    return msgspec.json.decode(answer.data)


def is_league(options):
    return '"groups"' in options.definition


def points_on_board(environment):
    """Over all periods, so that a reset in the middle of the run is covered."""
    board, points = f"/v1/boards/{environment.parsed_options.board}", 0
    path, following = ("groups", "after") if is_league(environment.parsed_options) else ("top", "cursor")
    for period in call(environment, "GET", f"{board}/periods")["periods"]:
        page, cursor = f"{board}/{path}?limit=1000&period={period['period']}", ""
        while cursor is not None:
            answer = call(environment, "GET", page + (cursor and f"&{following}={cursor}"))
            points += sum(
                entry["score"] for part in answer.get("groups", [answer]) for entry in part["entries"]
            )
            cursor = answer["next"]
    return points


def has(environment, user_class):
    return any(issubclass(chosen, user_class) for chosen in environment.user_classes)


@events.init.add_listener
def fill_board(environment, **_):
    options = environment.parsed_options
    options.num_users = sum(user.fixed_count for user in environment.user_classes)
    definition = {"operator": "increment"} | msgspec.json.decode(options.definition)
    present = call(environment, "PUT", f"/v1/boards/{options.board}", definition)["total"]
    for first in range(present, options.players, 1000):
        updates = [
            {"board": options.board, "player": FIRST_ID + number, "score": int(random.lognormvariate(8, 1))}
            for number in range(first, min(first + 1000, options.players))
        ]
        call(environment, "POST", "/v1/scores", {"updates": updates})
    if has(environment, Writer):
        Ledger.points_before = points_on_board(environment)


class Paced(FastHttpUser):
    abstract = True

    def pace(self, requests_a_second):
        """Each user has a phase of its own: under `constant_throughput` they would all fire at once."""
        self.options = self.environment.parsed_options
        self.interval = self.fixed_count / (requests_a_second * HEADROOM)
        self.due = (
            time.monotonic() // self.interval + 1 + next(self.numbers) / self.fixed_count
        ) * self.interval
        gevent.sleep(self.due - time.monotonic())

    def wait_time(self):
        self.due += self.interval
        return max(self.due - time.monotonic(), 0)

    def player(self):
        return FIRST_ID + int(random.random() * self.options.players)


class Writer(Paced):
    abstract = True
    fixed_count = WRITE_USERS
    numbers = count()

    def on_start(self):
        self.pace(self.environment.parsed_options.updates_a_second / UPDATES_A_REQUEST)

    @task
    def write(self):
        if Ledger.stopping_at:
            return
        Ledger.writes_in_flight += 1
        updates = [
            {"board": self.options.board, "player": self.player(), "score": 1 + int(random.random() * 500)}
            for _ in range(UPDATES_A_REQUEST)
        ]
        sent = {"data": msgspec.json.encode({"updates": updates}), "headers": dict(HEADERS)}
        with self.client.post("/v1/scores", name="write", catch_response=True, **sent) as answer:
            if answer.status_code != 200 or b'"error"' in answer.content:
                answer.failure(f"status {answer.status_code}, or a refused update")
            else:
                Ledger.points_acknowledged += sum(update["score"] for update in updates)
        Ledger.writes_in_flight -= 1


class Reader(Paced):
    abstract = True
    fixed_count = READ_USERS
    numbers = count()

    def on_start(self):
        self.pace(self.environment.parsed_options.reads_a_second)

    def read(self, path):
        url = f"/v1/boards/{self.options.board}/{path}"
        with self.client.get(url, name="read", catch_response=True) as answer:
            # Right after a reset, most players have no score yet.
            if "reset" in self.options.definition and b"player_unranked" in (answer.content or b""):
                answer.success()

    @task(5)
    def rank(self):
        self.read(f"players/{self.player()}")

    @task(3)
    def top(self):
        self.read(f"players/{self.player()}/group" if is_league(self.options) else "top")

    @task(2)
    def neighbours(self):
        self.read(f"players/{self.player()}?around=4")


def misses(environment):
    options = environment.parsed_options
    due = {"write": options.updates_a_second / UPDATES_A_REQUEST, "read": options.reads_a_second}
    for name, method, user_class in (("write", "POST", Writer), ("read", "GET", Reader)):
        if not has(environment, user_class):
            continue
        stats = environment.stats.get(name, method)
        seconds = range(int(Ledger.all_users_up_at) + 2, int(Ledger.stopping_at))
        rate = sum(stats.num_reqs_per_sec.get(second, 0) for second in seconds) / max(len(seconds), 1)
        p99 = stats.get_response_time_percentile(0.99)
        log.info(
            "%s: %.1f requests/s over %d s, p99 %d ms, %d errors",
            name,
            rate,
            len(seconds),
            p99,
            stats.num_failures,
        )
        if stats.num_failures:
            yield f"{stats.num_failures} {name}s failed"
        if rate < due[name]:
            yield f"{rate:.1f} {name} requests a second is under {due[name]:g}"
        if p99 >= THRESHOLDS_MS[name]:
            yield f"the {name} p99 of {p99} ms is not under {THRESHOLDS_MS[name]}"
    if has(environment, Writer):
        gained = points_on_board(environment) - Ledger.points_before
        log.info("points: %d acknowledged, %d on the board", Ledger.points_acknowledged, gained)
        if gained != Ledger.points_acknowledged:
            yield f"the board gained {gained} points, but {Ledger.points_acknowledged} were acknowledged"


@events.spawning_complete.add_listener
def note_start(**_):
    Ledger.all_users_up_at = time.time()


@events.test_stopping.add_listener
def note_stop(**_):
    """Lets the last writes finish: one that is cut off would count, but never be acknowledged."""
    Ledger.stopping_at = time.time()
    while Ledger.writes_in_flight and time.time() < Ledger.stopping_at + 60:
        gevent.sleep(0.01)


@events.quitting.add_listener
def judge(environment, **_):
    # Set first, so that a check that cannot run fails the load too.
    environment.process_exit_code = 1
    missed = list(misses(environment))
    for miss in missed:
        log.error("MISSED: %s", miss)
    environment.process_exit_code = 1 if missed else 0
