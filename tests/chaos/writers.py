"""The game servers of a run."""

import itertools
import random
import threading
import time
from collections import deque
from datetime import UTC, datetime

from tests.chaos.model import Increment, Setting
from tests.chaos.stage import ID_WINDOW_SECONDS
from tests.chaos.traffic import Abandoned

PLAYERS = 400
LARGE_REQUEST, SMALL_REQUEST = 500, 30
SEGMENTS = ("eu", "us", "asia")
BOARD_WEIGHTS = {"spread": 8, "regional": 3, "columns": 3, "daily": 3, "sprint": 1}


def read_scores(read, board, query=""):
    """All of a ranking, by player. `read` gives the answer to a GET."""
    found = {}
    while entries := read(f"/v1/boards/{board}/top?limit=1000&offset={len(found)}&{query}")["entries"]:
        found |= {entry["player"]: entry["score"] for entry in entries}
    return found


class Writer(threading.Thread):
    def __init__(self, traffic, route, name, seed):
        super().__init__(name=name, daemon=True)
        self.traffic = traffic
        self.route = route
        self.random = random.Random(f"{seed} {name}")
        self._numbers = itertools.count()

    def run(self):
        try:
            while not self.traffic.finishing.is_set():
                self.step()
        except Abandoned:
            pass
        except Exception as error:
            self.traffic.report.problems.append(f"{self.name} crashed: {error!r}")
            raise

    def new_id(self):
        return f"{self.name}-{next(self._numbers)}"

    def anyone(self):
        return str(self.random.randrange(PLAYERS))

    def increment(self, board, player, step=None):
        amount = tuple(step or self.random.randint(1, 50) for _ in range(2 if board == "columns" else 1))
        segment = self.random.choice(SEGMENTS) if board == "regional" else None
        second = None
        if board == "daily":
            second = self.traffic.started_at - 86_400 * self.random.randrange(3)
        elif board == "sprint":
            second = int(time.time())
        return Increment(self.new_id(), board, player, amount, segment, second)


class GameServer(Writer):
    """Sends `rate` updates a second, and now and then old increments again, which must all be duplicates."""

    def __init__(self, *arguments, rate):
        super().__init__(*arguments)
        self._pause = SMALL_REQUEST / rate
        self._sent = deque(maxlen=200)

    def step(self):
        size = LARGE_REQUEST if self.traffic.tickets.acquire(timeout=self._pause) else SMALL_REQUEST
        boards = self.random.choices(list(BOARD_WEIGHTS), BOARD_WEIGHTS.values(), k=size - size // 10)
        increments = [self.increment(board, self.anyone()) for board in boards]
        self._sent.append(
            (time.monotonic(), [each for each in increments[:SMALL_REQUEST] if each.board != "sprint"])
        )
        self.traffic.submit(self.route, increments + [self._setting() for _ in range(size // 10)])
        # The rest of the window is for the repeat's own retries.
        while self._sent and self._sent[0][0] < time.monotonic() - ID_WINDOW_SECONDS / 3:
            self._sent.popleft()
        if self._sent and self.random.random() < 0.1:
            self._repeat(self.random.choice(self._sent)[1])

    def _setting(self):
        at = datetime.fromtimestamp(time.time() - self.random.uniform(0, 120), UTC)
        return Setting(self.anyone(), self.random.randrange(10**6), self.random.choice(SEGMENTS), at)

    def _repeat(self, increments):
        results, _ = self.traffic.send(self.route, increments)
        if fresh := [result for result in results if result is not None and not result.get("duplicate")]:
            self.traffic.report.problems.append(
                f"{len(fresh)} repeated updates were no duplicates: {fresh[0]}"
            )
