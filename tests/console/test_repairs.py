"""Finding a player, seeing how their score came about, and mending it."""

from decimal import Decimal

from playwright.sync_api import expect

from app.operators.browsing import PAGE
from testbed.visitor import Visitor, text_of
from tests.api.support import new_key, ok, unique
from tests.console.browsing import box, follow, objects, press, says, signed_in, type_in, without_proxy

pytestmark = without_proxy


def history_on(page):
    return page.locator("table.history tbody tr")


def test_support_finds_a_player_by_name_then_undoes_and_corrects(browser, plates, make):
    player, name = unique("a/b&"), unique('"<Zoë>')
    other = make().fill({player: 1})
    board = make(operator="increment")
    for score in (5, 9_000_000, 7):
        board.post(player, score, metadata={"level": f"<i>{score}"})
    ok(plates.call("PUT", f"/v1/players/{player.replace('/', '%2F')}", {"name": name}))
    ok(plates.call("GET", "/v1/players?name=a"))
    with signed_in(browser, plates, new_key(plates, "support", name="sam")) as page:
        follow(page, "Players")
        page.get_by_role("searchbox").fill(name[:-2].upper())
        press(page, "Search")
        follow(page, name)
        expect(history_on(page)).to_contain_text(["7 9,000,012", "<i>9000000", "increment 5 5 admin"])

        history_on(page).nth(1).get_by_role("link", name="Undo").click()
        expect(page.locator("#dry-run")).to_contain_text("Updates1")
        assert board.top() == [(1, player, 9_000_012)]
        assert f"takes back 1 update of “{player}” on {board.name}" in press(page, "Undo")
        expect(history_on(page).nth(1)).to_contain_text("undone")
        assert board.top() == [(1, player, 12)]

        type_in(page, {"Correct score": "1.5"})
        press(page, "Correct")
        objects(page, "Correct score", "Correct score: 1.5 has more decimals")
        expect(box(page, "Correct score")).to_have_value("1.5")
        page.reload()
        type_in(page, {"Correct score": "2,400"})
        assert f"the score 12 of “{player}” on {board.name}, in period all" in press(page, "Correct")
        expect(history_on(page).first).to_contain_text("correct 2,400 2,400 sam")

        follow(page, "History, correct, remove")
        assert other.name in press(page, "Remove")
        expect(history_on(page)).to_contain_text(["remove", "best 1 1"])
    assert (board.top(), other.top()) == ([(1, player, 2400)], [])


def test_an_undo_takes_back_no_more_than_its_dry_run_counted(page, plates, make):
    board, name = make(operator="increment").fill({"ann": 1}), unique("buggy")
    key = new_key(plates, "write", name=name)
    for player in ("ann", "bob", "bob"):
        board.post(player, 100, key=key)
    page.goto(f"console/boards/{board.name}/top")
    follow(page, "Undo")
    type_in(page, {"Key's name": name, "Received from": "yesterday"})
    press(page, "Dry run")
    objects(page, "Received from", "Received from: enter a date and a time")
    type_in(page, {"Received from": "2020-01-01 00:00:00 UTC"})
    press(page, "Dry run")
    board.post("bob", 7, key=key)
    assert "takes back 3 updates of 2 players" in press(page, "Undo")
    says(page, "undone")
    assert board.top() == [(1, "bob", 7), (2, "ann", 1)]


def test_support_neither_undoes_for_everyone_nor_removes_from_a_sealed_period(plates, make):
    columns = [{"name": "wins"}, {"name": "lap", "order": "asc", "decimals": 1, "display": "time"}]
    board = make(columns=columns).fill({"ann": [3, 80]})
    ok(board.call("POST", "/seal", period="all"))
    support, home = Visitor(plates).sign_in(new_key(plates, "support")), f"/console/boards/{board.name}"
    assert "only an admin key can undo for every player" in text_of(support.get(f"{home}/undo?key=admin"))
    assert support.post(f"{home}/undo?key=admin").status == 403
    shown = support.get(f"{home}/player?player=ann&period=all").body
    assert (b"/player/correct" in shown, b"/player/remove" in shown) == (True, False)
    assert support.post(f"{home}/player/remove?player=ann&period=all").status == 403

    correct = f"{home}/player/correct?player=ann&period=all"
    assert "Correct lap: expected" in text_of(support.post(correct, **{"score[0]": "2"}))
    assert support.post(correct, **{"score[0]": "2", "score[1]": "1:21.5"}).status == 303
    assert board.top(period="all") == [(1, "ann", [2, Decimal("81.5")])]


def test_namesakes_and_a_long_history_are_paged_both_ways(page, plates, make):
    name, board = unique("Twin"), make(operator="increment")
    for n in range(PAGE + 1):
        ok(plates.call("PUT", f"/v1/players/{name}-{n:02}", {"name": name}))
    for score in range(1, 13):
        board.post(f"{name}-{PAGE}", score)
    ok(plates.call("GET", f"/v1/players/{name}/entries"))
    page.goto(f"console/players?q={name}")
    follow(page, "Next page")
    expect(page.locator("tbody tr")).to_have_text([f"{name} {name}-{PAGE}"])
    follow(page, name)
    follow(page, "Next page")
    expect(history_on(page)).to_contain_text(["increment 2 3", "increment 1 1"])
    follow(page, "Previous page")
    expect(history_on(page).first).to_contain_text("increment 12 78")
