"""Scores produced to Kafka, counted by the real service."""

import itertools
import json
import threading
from collections import Counter

import pytest
from kafka import TopicPartition

from record.log.kafka_connection import KafkaConnection
from testbed import Kafka, Plates, RedisServer, wait_until
from tests.api.support import from_now

EVENTS, DEAD_LETTERS, PARTITIONS = "score-events", "score-events-dead", 6


class Game:
    """A game server's view: it produces events and reads boards."""

    def __init__(self, service, connection):
        self.service = service
        self.connection = connection

    def board(self, name, **definition):
        assert self.service.call("PUT", f"/v1/boards/{name}", definition).status == 201

    def produce(self, events, partition=0, **options):
        """Returns the events' offsets."""
        values = [
            event if isinstance(event, bytes | None) else json.dumps(event).encode() for event in events
        ]
        with self.connection.producer(**options) as producer:
            sends = [producer.send(EVENTS, value, key=b"match", partition=partition) for value in values]
            return [send.get(10).offset for send in sends]

    def entries(self, board, query=""):
        answer = self.service.call("GET", f"/v1/boards/{board}/top?limit=1000{query}")
        return answer.json.get("entries", [])

    def scores(self, board, query=""):
        return {entry["player"]: entry["score"] for entry in self.entries(board, query)}

    def wait_for(self, board, player):
        wait_until(lambda: player in self.scores(board), f"{player} on {board}")

    def dead_letters(self, count):
        partition, letters = TopicPartition(DEAD_LETTERS, 0), []
        with self.connection.consumer(auto_offset_reset="earliest") as consumer:
            consumer.assign([partition])

            def arrived():
                letters.extend(consumer.poll(200).get(partition, []))
                return len(letters) >= count

            wait_until(arrived, f"{count} dead letters")
        return letters


@pytest.fixture(scope="module")
def game():
    with (
        Kafka() as kafka,
        RedisServer() as redis,
        Plates(kafka_bootstrap=kafka.bootstrap, redis_url=redis.url, shards=2, workers=1) as service,
    ):
        connection = KafkaConnection(kafka.bootstrap)
        with connection.admin() as admin:
            admin.wait_for_topics([EVENTS, DEAD_LETTERS], 30_000)
        yield Game(service, connection)


def test_an_event_is_an_update_as_in_the_api(game, board_name):
    game.board(board_name, operator="increment", decimals=2)
    ann = {"board": board_name, "player": "ann"}
    game.produce(
        [
            ann | {"score": 0.1, "id": "match-1"},
            ann | {"score": 0.1, "id": "match-1"},
            ann | {"score": "0.2", "segment": "eu", "metadata": {"leaderboard_id": 1}},
            {"board": board_name, "player": 42, "score": 7, "operator": "set"},
        ]
    )
    game.wait_for(board_name, "42")
    assert game.scores(board_name) == {"42": 7, "ann": 0.3}
    assert game.scores(board_name, "&segment=eu") == {"ann": 0.2}


def test_a_set_event_keeps_the_better_score_and_an_increment_adds(game, board_name):
    game.board(board_name, operator="set")

    def event(player, event_type, **fields):
        return {"leaderboard_id": board_name, "player_id": player, "event_type": event_type} | fields

    game.produce(
        [
            event("ann", "set", new_score=50),
            event("ann", "set", new_score=20, timestamp="for other consumers"),
            event("ann", "increment", delta=-5),
            event("big", "set", new_score=2**53 + 1),
            event(7, "increment", delta=3),
        ]
    )
    game.wait_for(board_name, "7")
    assert game.scores(board_name) == {"big": 2**53 + 1, "ann": 45, "7": 3}


def test_compressed_events_are_read(game, board_name):
    game.board(board_name)
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        event = {"board": board_name, "player": codec, "score": 1, "metadata": "compressible " * 50}
        game.produce([event], compression_type=codec)
    game.wait_for(board_name, "zstd")
    assert list(game.scores(board_name)) == codecs


def test_a_bad_event_goes_to_the_dead_letters_with_its_reason_and_blocks_nothing(game, board_name):
    game.board(board_name, min_score=0, operator="increment")
    assert game.service.call("PUT", "/v1/bans/cheat").status == 200
    good = {"board": board_name, "player": "ann", "score": 2**63 - 1}
    theirs = {"leaderboard_id": board_name, "player_id": "ann"}
    bad = [
        (b"not JSON", "invalid", "expected JSON"),
        (b'{"board": "\xff", "player": 1, "score": 1}', "invalid", "UTF-8"),
        (None, "invalid", "expected JSON"),
        (b"[1]", "invalid", "Expected `object`"),
        (b'{"metadata": ' + b"[" * 60_000, "invalid", "nested too deeply"),
        (b" " * 70_000, "too_large", "the limit is 65536"),
        (good | {"scroe": 1}, "invalid", "scroe"),
        (good | {"score": 1.5}, "invalid", "decimals"),
        (good | {"board": "nowhere"}, "board_not_found", "nowhere"),
        (good | {"score": -1}, "score_out_of_bounds", "min_score"),
        (good | {"player": "cheat"}, "player_banned", "banned"),
        (good, "score_overflow", "64-bit"),
        (theirs | {"event_type": "reset"}, "invalid", "event_type"),
        (theirs | {"event_type": "set", "delta": 1}, "invalid", "new_score"),
    ]
    offsets = game.produce([good, *(event for event, _, _ in bad), good | {"player": "bob", "score": 1}], 3)
    game.wait_for(board_name, "bob")
    assert game.scores(board_name) == {"ann": 2**63 - 1, "bob": 1}
    letters = {int(dict(letter.headers)["offset"]): letter for letter in game.dead_letters(len(bad))}
    assert sorted(letters) == offsets[1:-1]
    for offset, (_, code, detail) in zip(offsets[1:], bad, strict=False):
        headers = {name: value.decode() for name, value in letters[offset].headers}
        assert (headers["code"], headers["topic"], headers["partition"]) == (code, EVENTS, "3")
        assert detail in headers["detail"]
    assert (letters[offsets[1]].key, letters[offsets[1]].value) == (b"match", b"not JSON")


def test_each_event_counts_once_through_a_rebalance_a_crash_and_a_full_replay(game, board_name):
    game.board(board_name, operator="increment", shards=2)
    sent, enough = Counter(), threading.Event()

    def keep_producing():
        with game.connection.producer(linger_ms=20) as producer:
            for number in itertools.count():
                event = {"board": board_name, "player": f"p{number % 97}", "score": 1}
                producer.send(EVENTS, json.dumps(event).encode(), partition=number % PARTITIONS)
                sent[event["player"]] += 1
                if number % 50 == 0 and enough.wait(0.03):
                    return

    def has_joined(worker):
        return "reading partitions" in worker.output()

    producing = threading.Thread(target=keep_producing)
    producing.start()
    try:
        # A group of its own starts from offset 0, so it sends every event again, racing the first group.
        replayer = game.service.work("events", kafka_group="replay", kafka_dead_letter_topic="replay-dead")
        second_member = game.service.work("events")
        wait_until(lambda: has_joined(second_member) and has_joined(replayer), "the new consumers")
        second_member.kill9()
        replayer.kill9()
    finally:
        enough.set()
        producing.join()
    for partition in range(PARTITIONS):
        game.produce([{"board": board_name, "player": f"end{partition}", "score": 1}], partition)
        sent[f"end{partition}"] = 1
    wait_until(lambda: game.scores(board_name).keys() == sent.keys(), "the survivor to take over")
    assert game.scores(board_name) == sent


def update(board, player, score, **fields):
    return {"board": board, "player": player, "score": score, **fields}


def test_a_league_seats_players_in_the_order_of_their_events(game):
    game.board("league", operator="increment", groups={"size": 2})
    game.produce([update("league", player, score) for score, player in enumerate("abacd", 1)])
    wait_until(lambda: "d" in game.scores("league", "&group=2"), "the last event")
    assert [game.scores("league", f"&group={n}") for n in (1, 2)] == [{"a": 4, "b": 2}, {"c": 4, "d": 5}]


def test_an_event_counts_for_its_team_and_in_each_of_its_segments(game):
    game.board("members", operator="increment")
    game.board("guilds", teams_of="members")
    earned = (("a", 5, "owls", ["eu", "de"]), ("b", 2, "owls", ["eu"]), ("c", 1, "foxes", []))
    game.produce([update("members", p, score, team=team, segment=where) for p, score, team, where in earned])
    game.wait_for("guilds", "foxes")
    assert game.scores("guilds") == {"owls": 7, "foxes": 1}
    assert [game.scores("members", f"&segment={name}") for name in ("eu", "de")] == [
        {"a": 5, "b": 2},
        {"a": 5},
    ]


def test_a_window_counts_the_events_of_its_days(game):
    game.board("recent", operator="increment", reset={"every": "day", "window": 7})
    game.produce(
        [update("recent", "a", 5, at=from_now(days=-3)), update("recent", "a", 2), update("recent", "b", 1)]
    )
    game.wait_for("recent", "b")
    assert game.scores("recent") == {"a": 7, "b": 1}


def test_events_that_the_rules_of_a_board_refuse_become_dead_letters(game):
    game.board("soon", starts_at=from_now(days=1))
    game.board("cup", operator="increment", max_attempts=2, ends_at=from_now(days=1))
    game.board("seats", groups={"size": 2})
    refused = [update("soon", "a", 1), update("seats", "a", 1, segment="eu")]
    offsets = game.produce([*refused, *[update("cup", "a", 1)] * 3, update("cup", "b", 1)], partition=5)
    game.wait_for("cup", "b")
    assert game.scores("cup") == {"a": 2, "b": 1}

    def codes():
        letters = (dict(letter.headers) for letter in game.dead_letters(1))
        return {int(each["offset"]): each["code"] for each in letters if each["partition"] == b"5"}

    assert wait_until(lambda: len(found := codes()) == 3 and found, "three dead letters") == {
        offsets[0]: b"not_started",
        offsets[1]: b"invalid",
        offsets[4]: b"no_attempts_left",
    }
