"""A writer that drops boards and restores them."""

from functools import partial

from tests.chaos.writers import Writer


class Undertaker(Writer):
    """Each step has a board of its own, so that no late request can change what is right."""

    def step(self):
        board, insist = self.new_id(), partial(self.traffic.insist, self.route)
        path, players = f"/v1/boards/{board}", [self.new_id() for _ in range(20)]
        insist("PUT", path, lambda: {"operator": "increment"}, until=[200, 201])
        updates = [{"board": board, "player": p, "score": 1, "id": self.new_id()} for p in players * 2]
        insist("POST", "/v1/scores", lambda: {"updates": updates})
        insist("DELETE", path, until=[200, 404])
        insist("PUT", f"/v1/bans/{players[0]}", until=[200])
        top = None
        # A drop that had no answer may yet land.
        while not top or top.status == 404:
            insist("POST", f"{path}/restore", until=[200, 409])
            top, _ = insist("GET", f"{path}/top?limit=100", until=[200, 404])
        scores = {entry["player"]: entry["score"] for entry in top.json["entries"]}
        if scores != dict.fromkeys(players[1:], 2):
            self.traffic.report.problems.append(f"{board} came back from the trash with {scores}")
        insist("DELETE", f"{path}?forever=true", until=[200, 404])
        self.traffic.count("boards restored")
        self.traffic.finishing.wait(2)
