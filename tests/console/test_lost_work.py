"""The console neither loses what an operator typed, nor acts on anything but what the page shows."""

import pytest
from playwright.sync_api import expect

from testbed import wait_until
from testbed.process import program
from tests.api.support import Board, ok, unique
from tests.console.browsing import box, follow, objects, press, says, signed_in, type_in, without_proxy

pytestmark = without_proxy
HOOK = "http://127.0.0.1:9/hook"


def pins_on(page):
    return [field.input_value() for field in page.get_by_label("Pin score").all()]


def add_pin(page, text):
    page.get_by_role("button", name="Add pin").click()
    page.get_by_label("Pin score").last.fill(text)


def keys_named(plates, name):
    return [key for key in ok(plates.call("GET", "/v1/keys"))["keys"] if key["name"] == name]


def test_a_stale_definition_is_a_conflict_that_keeps_both_operators_work(page, plates, make):
    board = make()
    page.goto(f"console/boards/{board.name}/definition")
    ok(board.put(private=True, webhook={"url": HOOK, "secret": "hush"}))
    type_in(page, {"Attempts": "3"})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("“Webhook address”, “Private: reading needs a key”")
    expect(box(page, "Attempts")).to_have_value("3")
    assert (ok(board.call("GET"))["max_attempts"], "hush" in page.content()) == (None, False)
    press(page, "Save")
    saved = ok(board.call("GET"))
    assert (saved["max_attempts"], saved["private"], saved["webhook"]["url"]) == (3, True, HOOK)

    type_in(page, {"Webhook address": ""})
    press(page, "Save")
    assert ok(board.call("GET"))["webhook"] is None


def test_stale_pins_are_a_conflict_that_keeps_the_draft(page, make):
    board = make().fill({f"p{n}": n * 100 for n in range(50)})
    page.goto(f"console/boards/{board.name}")
    ok(board.call("PUT", "/bands", {"pins": [1000]}))
    add_pin(page, "2,400")
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text("Their pins: 1,000")
    assert (pins_on(page), ok(board.call("GET", "/bands"))["pins"]) == (["2,400"], [1000])
    press(page, "Apply")
    assert ok(board.call("GET", "/bands"))["pins"] == [2400]


def test_unapplied_pins_outlast_a_slip_and_another_axis(page, make):
    board = make().fill({f"p{n}": n * 100 for n in range(50)})
    page.goto(f"console/boards/{board.name}")
    for text in ("1,250", "90000", "2..4"):
        add_pin(page, text)
    follow(page, "Log")
    press(page, "Apply")
    objects(page, "Pin score", "Pins, row 3: expected a number")
    assert pins_on(page) == ["1,250", "90000", "2..4"]
    page.get_by_role("button", name="Remove pin").last.click()
    page.get_by_role("slider").last.hover()
    page.mouse.down()
    page.get_by_role("slider").last.hover(position={"x": 7, "y": 90})
    page.mouse.up()
    press(page, "Apply")
    assert ok(board.call("GET", "/bands"))["pins"] == [1250, 90000]
    expect(page.locator("#bands tr", has_text="pinned at 1,250")).to_contain_text("1,300")
    add_pin(page, "7")
    follow(page, "Discard")
    assert pins_on(page) == ["1,250", "90,000"]


@pytest.mark.parametrize("path", ["boards/{board}/player", "player"])
def test_remove_takes_the_score_on_the_page_after_a_reset(page, make, path):
    board, player = make(reset={"every": "month"}), unique("ann")
    shown = board.post(player, 10)["period"]
    ok(board.service.call("GET", f"/v1/players/{player}/entries"))
    page.goto(f"console/{path.format(board=board.name)}?player={player}")
    ok(board.call("POST", "/seal", period=shown))
    board.post(player, 99)
    assert f"the score 10 of “{player}” on {board.name}, in period {shown}" in press(page, "Remove")
    assert (board.top(), board.get("/top", period=shown)["total"]) == ([(1, player, 99)], 0)


@pytest.mark.parametrize("path", ["boards/{}/player?", "player?board={}&"])
def test_a_form_does_not_act_on_another_board_of_the_same_name(page, make, path):
    board = make().fill({"bob": 1})
    page.goto(f"console/{path.format(board.name)}player=bob")
    ok(board.call("DELETE"))
    ok(board.put(), 201)
    board.post("bob", 2)
    press(page, "Remove")
    expect(page.get_by_role("alert")).to_contain_text("was dropped")
    assert board.top() == [(1, "bob", 2)]


def test_back_shows_nothing_after_signing_out(playwright, plates):
    cached = playwright.chromium.launch(
        executable_path=program("chromium"), ignore_default_args=["--disable-back-forward-cache"]
    )
    with cached, signed_in(cached, plates) as page:
        (session,) = page.context.cookies()
        follow(page, "API")
        page.get_by_role("button", name="Authorize").click()
        page.locator(".auth-container input").fill(plates.admin_key)
        page.evaluate("key => document.title = key", plates.admin_key)
        page.goto("console/keys")
        follow(page, "Bans")
        press(page, "Sign out")
        assert session["value"] not in str(page.context.cookies())
        # Playwright loses track of a page that comes from the cache, and a script sent to a page on its
        # way there never answers. So only the browser itself is asked.
        tab, browser = page.context.new_cdp_session(page), cached.new_browser_cdp_session()
        visited = {entry["url"]: entry["id"] for entry in tab.send("Page.getNavigationHistory")["entries"]}
        target = {"targetId": tab.send("Target.getTargetInfo")["targetInfo"]["targetId"]}

        def go_back(path, ends_at, title):
            def has_arrived():
                shown = browser.send("Target.getTargetInfo", target)["targetInfo"]
                return (shown["url"], shown["title"]) == (plates.url + ends_at, title)

            tab.send("Page.navigateToHistoryEntry", {"entryId": visited[plates.url + path]})
            wait_until(has_arrived, title, 30)

        go_back("/docs", "/docs", "Plates")
        go_back("/console/keys", "/console/sign-in?next=/console/keys", "Sign in · Plates")


def test_a_ban_needs_a_player_that_plates_knows(page, plates, make):
    player = unique("cheater")
    board = make().fill({player: 5})
    ok(plates.call("GET", f"/v1/players/{player}/entries"))
    page.goto("console/player?player=Big+Cheater")
    press(page, "Ban")
    expect(page.get_by_role("alert")).to_contain_text("nobody was banned")
    assert "Big Cheater" not in plates.call("GET", "/v1/bans?limit=1000").body.decode()

    follow(page, "Players")
    page.get_by_role("searchbox").fill(f"{player} ")
    press(page, "Search")
    assert f"hides “{player}” on every board, now 1 entry on 1 board" in press(page, "Ban")
    assert board.top() == []


def test_a_period_stays_with_the_rankings_of_its_own_board(page, plates, make):
    board = make(operator="increment", reset={"every": "day"})
    make(teams_of=board.name)
    page.goto(f"console/boards/{board.name}/top?period=2020-01-01")
    kept = page.locator("a[href*='period=']").all_inner_texts()
    assert kept == ["Bands", "Top list", "Find a player"]
    type_in(page, {"Period": "2020-13-01"})
    press(page, "Show")
    objects(page, "Period", "Period: expected current, previous or a name")
    expect(box(page, "Period")).to_have_value("2020-13-01")
    page.goto(f"console/boards/{board.name}/periods?period=2020-01-01")
    expect(page.locator("tbody tr").first).to_contain_text(board.created["period"])


def test_all_is_not_taken_for_everything(page, plates, make):
    board, name = make().fill({"bob": 1}), unique("key")
    page.goto(f"console/boards/{board.name}/top?segment=all")
    expect(page.locator("[placeholder=all]")).to_have_count(0)
    follow(page, "Show the whole board")
    expect(page.locator("tbody")).to_contain_text("bob")
    follow(page, "Keys")
    for boards in ("all", ",", ""):
        type_in(page, {"Name": name, "Only these boards": boards})
        press(page, "Create key")
        objects(page, "Only these boards", "tick “Every board”")
    box(page, "Every board").check()
    press(page, "Create key")
    assert [key["boards"] for key in keys_named(plates, name)] == [None]


def test_a_form_counts_once_however_it_is_repeated(page, plates, make):
    name, posts = unique("key"), []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent))
    page.goto("console/keys")
    type_in(page, {"Name": name})
    box(page, "Every board").check()
    page.get_by_role("button", name="Create key").dblclick(delay=30)
    expect(page.locator("#new-key")).to_be_visible()
    page.reload()
    expect(page.locator("#new-key")).to_have_count(0)
    (sent,) = posts
    again = page.request.post(
        sent.url, data=sent.post_data, headers={"Content-Type": sent.headers["content-type"]}
    )
    assert ("has made its key already" in again.text(), len(keys_named(plates, name))) == (True, 1)

    press(page, "Revoke")
    says(page, "revoked")
    follow(page, "Bans")
    page.go_back()
    expect(page.get_by_role("heading", name="Keys", exact=True)).to_be_visible()
    expect(page.get_by_role("status")).to_have_count(0)


def test_live_refresh_waits_while_text_is_selected(page, plates):
    board = Board.create(plates).fill({"copy-me": 1})
    page.goto(f"console/boards/{board.name}/top")
    page.get_by_text("copy-me").select_text()
    board.post("newcomer", 2)
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda sent: "x-fragment" in sent.headers)
    assert page.evaluate("String(getSelection())") == "copy-me"
    page.evaluate("getSelection().empty()")
    expect(page.locator("tbody")).to_contain_text("newcomer")


def test_an_unknown_address_is_a_page_of_the_console(page):
    assert page.goto("console/boards/arena/nothing").status == 404
    follow(page, "Back to the boards")
    expect(page.get_by_role("heading", name="Boards", exact=True)).to_be_visible()
