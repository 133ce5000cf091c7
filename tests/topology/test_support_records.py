"""Name search, the trash and the audit trail, with each database as the record."""

from random import Random
from urllib.parse import urlencode

from alembic.migration import MigrationContext
from alembic.operations import Operations

from record.migrations.store import v9
from tests.api.support import ok, refused
from tests.model.game import Game
from tests.topology import test_records

service = test_records.service

NAMES = {
    "1": "Ann",
    "2": "ANNA",
    "3": "ann",
    "4": "Änne",
    "5": "A\u0308nne",
    "6": "Straße",
    "7": "ΣΟΦΟΣ",
    "8": "İpek",
    "9": "a%b",
    "10": "a_b",
    "11": "a\\b",
    "12": "ann ",
    "13": "😀\x00x",
    "14": "Ａｎｎｉ",
    "15": 7,
    "16": ["ann"],
    "17": "z" * 1000,
}
FOUND = {
    "aNn": ["1", "3", "12", "2", "14"],
    "ann ": ["12"],
    "äN": ["4", "5"],
    "STRASS": ["6"],
    "σοφος": ["7"],
    "ip": ["8"],
    "a%": ["9"],
    "a_": ["10"],
    "a\\": ["11"],
    "%": [],
    "_": [],
    "😀\x00": ["13"],
    "7": [],
    "Z" * 64: ["17"],
    "nn": [],
}


def find(service, name):
    players, query = [], {"name": name, "limit": 1}
    while True:
        page = ok(service.call("GET", f"/v1/players?{urlencode(query)}"))
        players += [each["player"] for each in page["players"]]
        if not page["next"]:
            return players
        query["after"] = page["next"]


def test_names_are_found_by_their_start_whatever_their_case(service):
    for player, name in NAMES.items():
        ok(service.call("PUT", f"/v1/players/{player}", {"name": name}))
    assert {start: find(service, start) for start in FOUND} == FOUND
    with service.core.database.writing() as sql, Operations.context(MigrationContext.configure(sql)):
        sql.exec_driver_sql("UPDATE profiles SET folded_name = NULL")
        v9._fold_names(sql)
    assert {start: find(service, start) for start in FOUND} == FOUND
    ok(service.call("PUT", "/v1/players/1", {"name": "Bob"}))
    ok(service.call("PUT", "/v1/players/2", {}))
    ok(service.call("DELETE", "/v1/players/3"))
    assert (find(service, "ann"), find(service, "b")) == (["12", "14"], ["1"])
    refused(service.call("GET", "/v1/players?name=a&after=zz"), 400, "invalid", "after")


def test_a_restored_board_has_followed_bans_and_erasures_and_the_trail_says_so(service):
    game = Game(service, Random(2), service.clock, players=0)
    game.wait(0.25)
    board = game.create("xp", {"operator": "increment"})
    game.create_teams(board)
    game.stir()
    with game.in_trash(board):
        game.lift_ban()
        for _ in range(4):
            game.ban()
            game.erase_everywhere(game.some_player())
    game.check_all()
    events = game.call("GET", "/v1/audit?limit=3")["events"]
    assert [(event["action"], event["board"], event["player"]) for event in events] == [
        ("restore_board", "xp-teams", None),
        ("restore_board", "xp", None),
        ("erase_player", None, None),
    ]
