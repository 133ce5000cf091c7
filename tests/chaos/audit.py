"""After the faults: HTTP reads, the SQL record and the model must agree, also after one more rebuild."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from urllib.parse import urlencode

import urllib3

from testbed import wait_until
from tests.chaos.model import board_definitions

_PERIOD_NAMES = {"daily": "%Y-%m-%d", "sprint": "%Y-%m-%dT%H:%M:%SZ"}
# One statement, so that a period on its way to the archive is seen at one instant.
_RECORD = """
    SELECT boards.name, rankings.period, rankings.segment, entries.player, entries.score, entries.other_scores
    FROM (
        SELECT ranking_id, player, score, other_scores FROM scores
        UNION SELECT ranking_id, player, score, other_scores FROM standings
    ) AS entries
    JOIN rankings ON rankings.id = entries.ranking_id
    JOIN boards ON boards.id = rankings.board_id
"""
_ARCHIVED = "SELECT count(*) FROM rankings WHERE state IN ('final', 'freed', 'archived')"


def _score(entry):
    return tuple(entry["score"]) if isinstance(entry["score"], list) else (entry["score"],)


def _expected_ranks(scores, style):
    ranks = []
    for place, score in enumerate(scores, 1):
        if style != "ordinal" and place > 1 and score == scores[place - 2]:
            ranks.append(ranks[-1])
        else:
            ranks.append(ranks[-1] + 1 if style == "dense" and ranks else place)
    return ranks


class Audit:
    def __init__(self, stage, model, report, patience):
        self.stage = stage
        self.model = model
        self.report = report
        self.patience = patience
        self.definitions = board_definitions(stage.shards)
        self.rankings = list(model.most)

    def check_all(self, self_auditing):
        self._wait(self._is_settled, "the background work to catch up")
        listings = {ranking: self._listing(ranking) for ranking in self.rankings}
        read = {
            ranking: {entry["player"]: _score(entry) for entry in entries}
            for ranking, entries in listings.items()
        }
        self._check_erasures("reads", read)
        for ranking, entries in listings.items():
            self._compare("reads", ranking, read[ranking], hidden=self.model.banned)
            self._check_order(ranking, entries)
            self._check_profiles(ranking, entries)
        self._check_record()
        self._verify()
        self.report.events["periods archived"] = self.stage.query(_ARCHIVED)[0][0]
        self._check_rebuild(listings)
        for writer in self_auditing:
            self.report.problems += writer.problems(lambda path: self._call("GET", path))

    def _wait(self, condition, what):
        return wait_until(condition, what, self.patience, urllib3.exceptions.HTTPError)

    def _is_settled(self):
        shards = not self.stage.query("SELECT id FROM jobs") and self.stage.shard_states()
        return shards and all(
            shard["state"] == "ready" and shard["head"] == shard["position"] == shard["checkpoint"]
            for shard in shards
        )

    def _call(self, method, path):
        def answered():
            answer = self.stage.plates.call(method, path)
            return answer.status != 503 and answer

        answer = self._wait(answered, f"{method} {path}")
        if answer.status != 200:
            self.report.problems.append(f"{method} {path} answered {answer.status}: {answer.body[:300]}")
            return None
        return answer.json

    def _listing(self, ranking):
        board, period_start, segment = ranking
        query = {"limit": 1000} | ({"segment": segment} if segment else {})
        if period_start:
            query["period"] = datetime.fromtimestamp(period_start, UTC).strftime(_PERIOD_NAMES[board])
        entries = []
        while page := self._call(
            "GET", f"/v1/boards/{board}/top?{urlencode(query | {'offset': len(entries)})}"
        ):
            entries += page["entries"]
            if len(page["entries"]) < query["limit"]:
                if not page["total"] == len(entries) == len({entry["player"] for entry in entries}):
                    self.report.problems.append(f"{ranking}: {len(entries)} entries do not fit the total")
                break
        return entries

    def _compare(self, place, ranking, scores, hidden=frozenset()):
        too_low, too_high = self.model.compare(ranking, scores, hidden)
        self.report.entries_compared[place] += len(scores)
        self.report.lost[place] += len(too_low)
        self.report.counted_twice[place] += len(too_high)
        for what, wrong in (("lost", too_low), ("counted twice", too_high)):
            if wrong:
                player, found, expected = wrong[0]
                self.report.problems.append(
                    f"{place}, {ranking}: {len(wrong)} {what}; player {player} has {found}, not {expected}"
                )

    def _check_erasures(self, place, rankings):
        held = defaultdict(dict)
        for ranking, scores in rankings.items():
            for player in scores.keys() & self.model.erased.keys():
                held[player][ranking] = scores[player]
        for player, history in self.model.erased.items():
            for kind, detail in history.judge(held[player]):
                self.report.lost[place] += kind == "lost"
                self.report.counted_twice[place] += kind == "counted twice"
                self.report.problems.append(f"{place}, {player}: {kind}: {detail}")

    def _check_order(self, ranking, entries):
        scores = [_score(entry) for entry in entries]
        # The second column is ascending.
        if scores != sorted(scores, key=lambda score: (-score[0], *score[1:])):
            self.report.problems.append(f"{ranking}: the entries are out of order")
        style = self.definitions[ranking[0]].get("ranks", "ordinal")
        if [entry["rank"] for entry in entries] != _expected_ranks(scores, style):
            self.report.problems.append(f"{ranking}: the ranks are not {style} ranks")

    def _check_profiles(self, ranking, entries):
        if wrong := [
            entry for entry in entries if entry.get("profile") != self.model.profiles.get(entry["player"])
        ]:
            self.report.problems.append(f"{ranking}: {len(wrong)} wrong profiles, such as in {wrong[0]}")

    def _check_record(self):
        recorded = defaultdict(dict)
        for board, period, segment, player, score, others in self.stage.query(_RECORD):
            if board not in self.definitions:
                continue
            ranking = recorded[board, period or None, segment.decode() or None]
            ranking[player.decode()] = (score, *json.loads(others or "[]"))
        self._check_erasures("record", recorded)
        for ranking in {*self.rankings, *recorded}:
            self._compare("record", ranking, recorded[ranking])

    def _verify(self):
        for board in self.definitions:
            if (result := self._call("POST", f"/v1/boards/{board}/verify")) is None:
                continue
            if result["ok"]:
                self.report.boards_verified += 1
            else:
                self.report.problems.append(f"verify on {board}: {result['problems'][:3]}")

    def _check_rebuild(self, listings):
        """The model does not know who reached a score first, so tie order is held against a rebuild."""
        for node in self.stage.primaries():
            node.client.flushall()
        self._wait(self._is_settled, "the last rebuild")
        for ranking, entries in listings.items():
            if self._listing(ranking) != entries:
                self.report.problems.append(f"{ranking}: it reads differently after a rebuild")
