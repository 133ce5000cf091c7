"""A writer that makes mistakes and mends them, while the same players go on scoring."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from tests.chaos.writers import Writer, read_scores

# Far above any honest total, so that a score shows how often a mistake counts in it.
MISTAKE = 10**9
_CORRECTED = 1


def mended_boards(shards):
    return {
        "mended": {"operator": "increment"},
        "mended-teams": {"teams_of": "mended"},
        "mended-spread": {"operator": "increment", "shards": shards},
    }


class Mender(Writer):
    """Each step has new players, and each undo names exact times, so a late repeat of one changes nothing."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._honest = {"mended": {}, "mended-spread": {}}
        # A mistake whose first attempt failed may land again, after the undo has released its id.
        self._in_doubt = set()

    def step(self):
        board, players = self.random.choice(list(self._honest)), [self.new_id() for _ in range(3)]
        self._honest[board] |= dict.fromkeys(players, 0)
        self._score(board, players)
        if self._post(board, [(player, MISTAKE) for player in players]):
            self._in_doubt.update(players)
        self._score(board, players)
        times = {player: self._time_of_mistake(board, player) for player in players}
        if board == "mended":
            # On one shard, the times of receipt follow the log, so nothing honest lies between these.
            undos = [{"from": min(times.values()).isoformat(), "to": max(times.values()).isoformat()}]
        else:
            undos = [{"player": p, "from": at.isoformat(), "to": at.isoformat()} for p, at in times.items()]
        with ThreadPoolExecutor(1) as thread:
            undoing = thread.submit(self._undo, board, undos)
            self._race(board, players, undoing)
            undoing.result()
        self.traffic.finishing.wait(1)

    def _race(self, board, players, undoing):
        corrected, *scoring = players
        for number in range(12):
            if number == 1:
                # It is the last that happens to this player, so a late repeat changes nothing.
                path = f"/v1/boards/{board}/players/{corrected}"
                self.traffic.insist(self.route, "PUT", path, lambda: {"score": _CORRECTED})
                self._honest[board][corrected] = _CORRECTED
                self.traffic.count("corrections")
            elif number > 1 and undoing.done():
                return
            self._score(board, scoring)
            self.traffic.pause(self.random.uniform(0, 0.04 * number))

    def _post(self, board, amounts):
        """Returns whether it took several attempts."""
        more = {"segment": "eu"} | ({"team": "owls"} if board == "mended" else {})
        updates = [{"board": board, "player": p, "score": n, "id": self.new_id(), **more} for p, n in amounts]
        return self.traffic.insist(self.route, "POST", "/v1/scores", lambda: {"updates": updates})[1]

    def _score(self, board, players):
        amounts = [(player, self.random.randint(1, 50)) for player in players]
        self._post(board, amounts)
        for player, amount in amounts:
            self._honest[board][player] += amount

    def _time_of_mistake(self, board, player):
        path = f"/v1/boards/{board}/players/{player}/history"
        updates = self.traffic.insist(self.route, "GET", path, until=[200])[0].json["updates"]
        if [update["value"] == MISTAKE for update in updates] != [False, True, False]:
            self.traffic.report.problems.append(f"the history of {player} is {updates}")
        return datetime.fromisoformat(updates[1]["received_at"])

    def _undo(self, board, undos):
        # A 202 is not repeated, since that would hide an undo that was left half done.
        for undo in undos:
            self.traffic.insist(self.route, "POST", f"/v1/boards/{board}/undo", undo.copy)
            self.traffic.count("undos")

    def problems(self, read):
        """`read` gives the answer to a GET."""
        for board, honest in self._honest.items():
            for part in ("", "segment=eu", *(["team=owls"] if board == "mended" else [])):
                found = read_scores(read, board, part)
                wrong = {
                    player: (found.get(player), honest.get(player))
                    for player in found.keys() | honest.keys()
                    if found.get(player, 0) - honest.get(player, 0)
                    not in ((0, MISTAKE) if player in self._in_doubt else (0,))
                }
                if wrong:
                    yield f"{board}?{part}: {len(wrong)} scores are not mended, such as {wrong.popitem()}"
        sums, total = read_scores(read, "mended-teams"), sum(read_scores(read, "mended").values())
        if sums.get("owls", 0) != total:
            yield f"the mended teams have {sums}, but their members {total}"
