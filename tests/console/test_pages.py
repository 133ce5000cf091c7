import re
from urllib.parse import quote

import pytest

from testbed.console_pages import addresses, time_pages
from testbed.visitor import fill, text_of
from tests.api.support import new_key, ok, unique
from tests.console.browsing import without_proxy

SHAPES = {
    "one player": [7],
    "all tied": [5] * 300,
    "whole range": [-(2**63), 0, 2**63 - 1],
    "long tail": [int(1.1**n) for n in range(300)],
    "long negative tail": [-int(1.1**n) for n in range(300)],
    "one stray": [*range(300), 2**63 - 1],
}


@without_proxy
@pytest.mark.parametrize("order", ["desc", "asc"])
@pytest.mark.parametrize("scores", SHAPES.values(), ids=SHAPES)
def test_each_bar_counts_exactly_the_players_in_its_range(plates, visitor, board_name, scores, order):
    fill(plates, board_name, {f"p{n}": score for n, score in enumerate(scores)}, order=order)
    for scale in ("auto", "linear", "log"):
        page = visitor.get(f"/console/boards/{board_name}?scale={scale}").body.decode().replace(",", "")
        bars = [tuple(map(int, bar)) for bar in re.findall(r"<title>(\S+) to (\S+): (\d+) players", page)]
        assert sum(count for _, _, count in bars) == len(scores)
        assert bars == [(low, high, sum(low <= s <= high for s in scores)) for low, high, _ in bars]
        if scale == "auto" and len(set(scores)) > 100:
            assert max(count for _, _, count in bars) < len(scores) / 4


@pytest.mark.parametrize(("order", "rank"), [("desc", 101), ("asc", 2901)])
def test_the_preview_foretells_what_applying_does(plates, visitor, board_name, order, rank):
    fill(plates, board_name, {}, order=order)
    plates.call("PUT", f"/v1/boards/{board_name}/bands", {"auto": False})
    fill(plates, board_name, {f"p{score}": score for score in range(3000)})
    home, draft = f"/console/boards/{board_name}", {"pin": "2900", "even_out": "on"}
    preview = text_of(visitor.post(f"{home}/preview", **draft))
    assert f"start a band at the pin 2900, rank {rank}" in preview
    assert visitor.post(f"{home}/apply", version=visitor.fields_of(home)["version"], **draft).status == 303
    sizes = [band["players"] for band in plates.call("GET", f"/v1/boards/{board_name}/bands").json["bands"]]
    assert f"After {len(sizes)} bands of 100 to {max(sizes):,} players" in preview


def test_every_page_loads_for_a_board_with_columns_periods_and_profiles(plates, board_name):
    columns = [{"name": "<b>wins</b>"}, {"name": "time", "order": "asc", "decimals": 2}]
    fill(plates, board_name, {board_name: [3, "1.5"]}, columns=columns, reset={"every": "month"})
    plates.call("PUT", f"/v1/players/{board_name}", {"name": "Ann"})
    assert len(time_pages(plates, board_name)) == len(addresses(board_name, "ann")) + 1


def test_removal_hits_exactly_the_player_and_segment_shown(plates, visitor, board_name):
    odd = "a/b?c\n&d"
    fill(plates, board_name, {})
    plates.call("POST", f"/v1/boards/{board_name}/scores", {"player": odd, "score": 1, "segment": "eu"})
    page = visitor.get(f"/console/boards/{board_name}/player?segment=eu&player={quote(odd)}").body.decode()
    action = re.search(r'action="([^"]+/remove[^"]+)"', page)[1]
    assert visitor.submit(action).status == 303
    totals = [
        plates.call("GET", f"/v1/boards/{board_name}/top{q}").json["total"] for q in ("", "?segment=eu")
    ]
    assert totals == [1, 0]


def test_a_new_key_is_shown_once_and_can_be_revoked(plates, visitor, board_name):
    fill(plates, board_name, {}, private=True)
    page = visitor.post("/console/keys", name="game", scope="read", boards=f"{board_name}, other*")
    key = re.search(r'id="new-key">([^<]+)', page.body.decode())[1]
    assert page.headers["Cache-Control"] == "no-store"
    assert plates.call("GET", f"/v1/boards/{board_name}/top", key=key).status == 200
    listed = visitor.get("/console/keys").body.decode()
    assert key not in listed
    visitor.submit(re.search(r'action="([^"]+/revoke)"', listed)[1])
    assert plates.call("GET", f"/v1/boards/{board_name}/top", key=key).status == 401


def test_bad_input_gets_a_page_that_names_the_cause(plates, visitor, board_name):
    fill(plates, board_name, {"ann": 1}, operator="set")
    home = f"/console/boards/{board_name}"
    for answer, status, cause in [
        (visitor.get("/console/boards/%3Cb%3E"), 404, 'there is no board "<b>"'),
        (visitor.get(f"{home}?period=soon"), 400, "Period:"),
        (visitor.get(f"{home}?shard=9"), 400, "Shard:"),
        (visitor.get(f"{home}/top?cursor=zzz"), 400, "cursor:"),
        (visitor.get(f"{home}/player?player={'x' * 129}"), 400, "1 to 128 bytes"),
        (visitor.post(f"{home}/apply", pin=["1", "high"]), 400, "Pins, row 2: expected a number"),
        (visitor.post(f"{home}/apply", pin=list(range(65))), 400, "64"),
        (visitor.post(f"{home}/player/remove?player=ann"), 400, "Period: give its name"),
        (visitor.get("/console/bords"), 404, "no page at this address"),
        (visitor.get(f"{home}/drop"), 404, "no page at this address"),
        (visitor.get("/console/static/missing.js"), 404, "Not Found"),
        (visitor.post(f"{home}/drop", confirm="other"), 400, "type its name"),
        (visitor.fill_in("/console/new-board", board=board_name), 409, "Name: there is a board"),
        (visitor.post("/console/keys", scope="root", everywhere="on"), 400, "Scope:"),
    ]:
        assert (answer.status, cause in text_of(answer)) == (status, True), cause
        assert answer.headers["Content-Type"].startswith("text/html")
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert plates.call("GET", f"/v1/boards/{board_name}").json["operator"] == "set"
    assert plates.call("GET", f"/v1/boards/{board_name}/bands").json["pins"] == []


@without_proxy
def test_users_text_stays_text_on_every_page(plates, visitor, make):
    odd = unique('"><u>')
    board = make(operator="increment", tiers=[{"name": odd, "top_rank": 1}], info={odd: odd})
    teams = make(teams_of=board.name)
    league = make(groups={"size": 2, "divisions": [odd]}).fill({odd: 1})
    key = new_key(plates, "support", name=odd)
    board.post(odd, 1, key=key, id=odd, segment=odd, team=odd, metadata={odd: odd})
    ok(plates.call("PUT", f"/v1/players/{quote(odd)}", {"name": odd, odd: odd}))
    ok(plates.call("PUT", f"/v1/bans/{quote(odd)}2", {"reason": odd}, key=key))
    ok(plates.call("GET", f"/v1/players/{quote(odd)}/entries"))
    home, typed = f"/console/boards/{board.name}", quote(odd)
    for path in (
        *addresses(board.name, odd).values(),
        f"{home}/undo?key={typed}",
        f"{home}/player?player={typed}&team={typed}",
        f"/console/player?player={typed}&board={board.name}",
        f"/console/player?player={typed}2",
        f"/console/boards/{teams.name}/player?player={typed}",
        *(f"/console/boards/{league.name}/{page}" for page in ("groups", "top", "definition")),
    ):
        answer = visitor.open(path)
        assert (path, answer.status) == (path, 200)
        # Neither as markup, nor escaped twice.
        assert (path, re.findall(rb"<u>|&amp;(?:lt|#34|amp);", answer.body)) == (path, [])
