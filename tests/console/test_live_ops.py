"""What support and live ops do: players, events, teams, times and long lists."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from app.operators.browsing import PAGE, Leaf, paged
from testbed.console_pages import addresses
from testbed.visitor import Visitor, text_of
from tests.api.support import from_now, new_key, ok, refused, unique
from tests.console.browsing import box, follow, objects, press, says, signed_in, type_in, without_proxy

# The ids that take more lines than their length needs, labels that touch the next, and boxes that overflow.
MISFITS = """() => {
  const lines = (id, text = new Range()) => {
    text.selectNodeContents(id);
    return new Set([...text.getClientRects()].map((line) => line.top)).size;
  };
  const isSqueezed = (id) => lines(id) > (id.textContent.length < 10 ? 1 : 2 + id.textContent.length / 18);
  const ids = [...document.querySelectorAll("bdi")].filter(isSqueezed);
  const labels = [...document.querySelectorAll(".axis text")].map((label) => label.getBoundingClientRect());
  const shown = labels.filter((label) => label.width);
  const touching = shown.filter((label, n) => n && label.left < shown[n - 1].right);
  const boxes = [document.documentElement, ...document.querySelectorAll(".card")];
  return [ids.length, touching.length, boxes.filter((box) => box.scrollWidth > box.clientWidth).length];
}"""


def recorded(plates, player):
    return ok(plates.call("GET", f"/v1/players/{quote(player)}/entries"))


@without_proxy
def test_support_sees_a_player_on_every_board_and_bans_and_erases_them(browser, plates, make):
    player, name = unique("id"), unique("<Zoë>")
    laps = make(order="asc", decimals=3, display="time").fill({"bob": 1, player: "81.046"})
    make().post(player, 7_654_321, segment="eu")
    ok(plates.call("PUT", f"/v1/players/{player}", {"name": name, "clan": {"tag": "owls"}}))
    recorded(plates, player)
    with signed_in(browser, plates, new_key(plates, "support")) as page:
        page.goto(f"console/boards/{laps.name}/top")
        follow(page, name)
        follow(page, "All boards, ban and erase")
        expect(page.locator(".facts")).to_contain_text("clan.tagowls")
        expect(page.locator("tr", has_text=laps.name)).to_contain_text("2 of 2 1:21.046")
        expect(page.locator("tr", has_text="7,654,321").first).to_contain_text("1 of 1")

        type_in(page, {"Reason": "speed hack", "Until": "2020-01-01T00:00"})
        press(page, "Ban")
        objects(page, "Until", "Until: it has passed")
        type_in(page, {"Until": "2150-01-01T00:00"})
        press(page, "Ban")
        page.goto(f"console/bans?q={quote(name[1:].upper())}")
        expect(page.locator("tbody tr")).to_contain_text([re.compile("speed hack.*2150-01-01", re.S)])
        press(page, "Lift the ban")
        assert laps.get("/top")["total"] == 2

        assert "their profile and 3 entries on 2 boards" in press(page, "Erase")
        expect(page.get_by_role("heading", name="No score, profile or ban under this id")).to_be_visible()
    assert recorded(plates, player)["entries"] == []


def test_support_is_offered_only_what_it_may_use(plates, make):
    board = make(operator="increment", ends_at=from_now(days=1)).fill({"bob": 1})
    support, home = Visitor(plates).sign_in(new_key(plates, "support")), f"/console/boards/{board.name}"
    answers = {name: support.open(path) for name, path in addresses(board.name, "bob").items()}
    shut = {name for name, answer in answers.items() if answer.status != 200}
    assert shut == {
        "new board",
        "bands",
        "definition",
        "keys",
        "trash",
        "audit",
        "audit of a player",
        "health",
    }
    assert {answers[name].status for name in shut} == {403}
    pages = b"".join(answer.body for answer in answers.values()).decode()
    links = {
        link
        for link in re.findall(r'href="[^"]*?(/console[^"]*)"', pages)
        if "/boards/" not in link or home in link
    }
    assert {support.open(link.replace("&amp;", "&")).status for link in links} == {200}
    assert not re.search("End now|Extend", pages)
    for action in ("definition", "drop", "apply", "seal?period=all", "event/end", "event/extend"):
        assert support.post(f"{home}/{action}", confirm=board.name).status == 403
    for action in ("restore", "purge"):
        assert support.post(f"/console/trash/{board.name}/{action}").status == 403
    assert support.post("/console/keys", scope="admin", everywhere="on").status == 403


@without_proxy
def test_an_event_is_extended_and_ended(page, make):
    board = make(ends_at=from_now(days=1)).fill({"bob": 1})
    page.goto(f"console/boards/{board.name}/top")
    follow(page, "Event")
    type_in(page, {"New end": "2021-01-01T00:00"})
    press(page, "Extend")
    objects(page, "New end", "New end: choose a time after the present end")
    type_in(page, {"New end": "2150-01-01T12:30"})
    press(page, "Extend")
    assert board.get()["ends_at"] == "2150-01-01T12:30:00Z"
    assert "The event is then over" in press(page, "End now")
    expect(page.locator(".figures")).to_contain_text("Ended and sealed")
    refused(board.try_post("bob", 2), 409, "period_sealed")


@without_proxy
def test_ending_a_series_makes_its_period_the_last(page, make):
    board = make(reset={"every": "month", "timezone": "Asia/Tokyo"}, ends_at="2150-01-01T00:00:00Z")
    page.goto(f"console/boards/{board.name}/event")
    expect(box(page, "New end")).to_have_value("2150-01-01T09:00")
    assert f"period {board.created['period']} is its last" in press(page, "End now")
    assert board.get()["ends_at"] < from_now(minutes=1)


@without_proxy
def test_a_board_of_teams_is_made_and_leads_to_the_members(page, visitor, make, board_name):
    source = make(operator="increment", reset={"every": "day", "window": 2})
    page.goto(f"console/boards/{source.name}/definition")
    follow(page, "Rank its teams")
    type_in(page, {"Name": board_name})
    press(page, "Create board")
    source.fill({"bob": 5, "cy": 7}, team="owls")
    page.goto(f"console/boards/{source.name}/top")
    follow(page, "Teams")
    follow(page, "owls")
    expect(page.locator("tbody tr")).to_contain_text(["1 cy 7", "2 bob 5", "1 owls 12"])
    follow(page, "bob")
    assert "from team “owls” only" in press(page, "Remove")
    says(page, "removed")
    for path in ("", "/top", "/periods", "/definition"):
        shown = visitor.get(f"/console/boards/{board_name}{path}")
        assert (shown.status, re.search(rb'name="(private|segment|pin)"', shown.body)) == (200, None)


@without_proxy
def test_a_board_of_times_shows_and_takes_clock_times(page, make):
    board = make(order="asc", decimals=1, display="time").fill({f"p{n}": 3500 + 5 * n for n in range(41)})
    page.goto(f"console/boards/{board.name}")
    expect(page.locator(".figures")).to_contain_text("Median score1:00:00.0")
    expect(page.locator(".axis")).to_contain_text("1:00:00.0")
    page.get_by_role("button", name="Add pin").click()
    page.get_by_label("Pin score").fill("59:59.9")
    page.get_by_role("slider").press("Shift+ArrowRight")
    press(page, "Apply")
    expect(page.locator("#bands")).to_contain_text("pinned at 1:00:00.0")
    assert ok(board.call("GET", "/bands"))["pins"] == [3600]


@without_proxy
def test_a_jump_lands_on_the_first_player_of_a_rank(page, make):
    board = make(ranks="dense").fill({f"p{n}": 100 - n // 2 for n in range(80)})
    page.goto(f"console/boards/{board.name}/top")
    type_in(page, {"Go to rank": "30"})
    press(page, "Go")
    expect(page.locator("tbody tr").first).to_contain_text("30 p58 71")
    follow(page, "Previous page")
    expect(page.locator("tbody tr").last).to_contain_text("29 p57 72")
    type_in(page, {"Go to rank": "1,000"})
    press(page, "Go")
    objects(page, "Go to rank", "nobody is ranked as low as 1,000")


@without_proxy
def test_boards_are_found_by_part_of_a_name_and_paged_both_ways(page, plates, visitor):
    part = unique("Cup_")
    names = [f"{n:02}-{part}" for n in range(PAGE + 2)]
    for name in (*names, part.replace("_", "x")):
        ok(plates.call("PUT", f"/v1/boards/{name}", {}), 201)
    page.get_by_role("searchbox").fill(part.lower())
    press(page, "Search")
    follow(page, "Next page")
    expect(page.locator("tbody a")).to_have_text(names[PAGE:])
    follow(page, "Previous page")
    expect(page.locator("tbody a")).to_have_text(names[:PAGE])
    expect(page.get_by_role("link", name="Previous page")).to_have_count(0)
    assert "No board has that" in text_of(visitor.get("/console?q=%00%C3%A9"))


def test_a_search_that_runs_out_of_rows_to_look_at_goes_on_from_the_last():
    listing = paged(Leaf(after="a"), list("bcde"), str, size=3, fits=lambda row: row in "ce")
    assert (listing.rows, listing.previous, listing.next) == (["c"], "b", "d")


@without_proxy
def test_every_page_fits_a_phone_and_a_desk(page, plates, make):
    player = unique("x" * 100)
    board = make(reset={"every": "day"}, ends_at=from_now(days=9), tiers=[{"name": "diamond", "top_rank": 3}])
    board.fill({player: 5 * 10**9} | {unique("y" * 25): n * 123_456_789 for n in range(60)})
    ok(plates.call("PUT", f"/v1/players/{player}", {"name": "N" * 60, "avatar": "z" * 200}))
    ok(plates.call("PUT", f"/v1/bans/{player}2", {"reason": "r" * 200}))
    recorded(plates, player)
    ok(make().call("DELETE"))
    league = make(groups={"size": 30, "divisions": ["bronze"]}).fill({player: 5 * 10**9})
    pages = addresses(board.name, player) | {"groups": f"/console/boards/{league.name}/groups"}
    for name, path in pages.items():
        assert (name, page.goto(path[1:]).status) == (name, 200)
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert (name, width, page.evaluate(MISFITS)) == (name, width, [0, 0, 0])
