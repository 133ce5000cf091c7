from playwright.sync_api import expect

from testbed.console_pages import addresses
from testbed.visitor import text_of
from tests.api.support import Board, ok, unique
from tests.console.browsing import box, follow, objects, press, type_in, without_proxy

pytestmark = without_proxy


def test_a_league_is_made_in_the_form_and_its_groups_lead_to_their_players(page, plates, board_name):
    board = Board(plates, board_name)
    follow(page, "New board")
    type_in(page, {"Name": board_name, "Group size": "2", "Promoted from each group": "1"})
    box(page, "Reset").select_option("month")
    box(page, "Keep each player's history").uncheck()
    press(page, "Create board")
    objects(page, "Divisions", "Divisions: promote and relegate need them")
    type_in(page, {"Divisions": "bronze, <gold>"})
    press(page, "Create board")
    made = ok(board.call("GET"))
    assert made["groups"] == {"size": 2, "divisions": ["bronze", "<gold>"], "promote": 1}
    assert made["history"] is False

    board.fill({f"p{n}": n for n in range(53)})
    follow(page, "Groups")
    follow(page, "Next page")
    expect(page.locator("tbody tr")).to_contain_text(["Group 26 bronze 2 of 2 p51 51", "Group 27"])
    follow(page, "Group 26")
    expect(page.locator("tbody tr")).to_contain_text(["1 p51 promotion 51", "2 p50 50"])
    type_in(page, {"Go to rank": "2"})
    press(page, "Go")
    follow(page, "p50")
    expect(page.locator(".figures")).to_contain_text("26 in bronze")
    expect(page.locator("main")).to_contain_text("This board keeps no history")
    press(page, "Remove")
    assert board.top(group=26) == [(1, "p51", 51)]
    follow(page, "Groups")
    page.get_by_role("combobox", name="Division").select_option("<gold>")
    press(page, "Show")
    expect(page.get_by_role("heading", name="No groups here yet")).to_be_visible()


def test_a_league_has_every_page_and_a_players_division_is_no_entry(visitor, make):
    player = unique("ann")
    board = make(groups={"size": 2, "divisions": ["low", "high"], "promote": 1}, reset={"every": "month"})
    first = board.post(player, 777)["period"]
    ok(board.call("POST", "/seal", period=first))
    board.fill({player: 888, "bob": 1})
    ok(board.service.call("GET", f"/v1/players/{player}/entries"))
    pages = addresses(board.name, player, is_league=True)
    pages["jump to a rank"] += "&group=10000001"
    answers = {name: visitor.open(path) for name, path in pages.items()}
    assert [name for name, answer in answers.items() if answer.status != 200] == []
    assert "1 of 1 group 10000001 in high 888 2" in text_of(answers["player"])
    assert f"{first} the whole board 777" in text_of(answers["standing"])
