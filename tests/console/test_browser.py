from playwright.sync_api import expect

from testbed.visitor import fill
from tests.console.browsing import without_proxy

SCRIPT = "<script>alert(1)</script>"


def bands_of(plates, board):
    return plates.call("GET", f"/v1/boards/{board}/bands").json


def apply(page):
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("status")).to_contain_text("Applied")


def test_dragging_a_pin_changes_the_bands_and_no_rank(page, plates, board_name):
    fill(plates, board_name, {f"p{score}": score for score in range(960)})
    plates.call("PUT", f"/v1/boards/{board_name}/bands", {"pins": [200], "auto": False})
    ranks = plates.call("GET", f"/v1/boards/{board_name}/top?limit=1000").json["entries"]
    page.goto(f"console/boards/{board_name}")
    pinned_row = page.locator("#bands tr", has_text="pinned")
    expect(pinned_row).to_contain_text("pinned at 200")

    plot, pin = page.locator("#plot").bounding_box(), page.get_by_role("slider")
    pin.hover()
    page.mouse.down()
    page.mouse.move(plot["x"] + plot["width"] * 0.75, plot["y"] + 50, steps=5)
    page.mouse.up()
    dropped = int(page.get_by_label("Pin score").input_value())
    assert 715 <= dropped <= 725
    page.get_by_label("Even out").check()
    expect(page.locator("#plan")).to_contain_text(f"start a band at the pin {dropped}, rank {961 - dropped}")
    assert bands_of(plates, board_name)["pins"] == [200]
    apply(page)

    expect(pinned_row).to_contain_text(f"pinned at {dropped}")
    after = bands_of(plates, board_name)
    assert after["pins"] == [dropped]
    assert dropped in [band["min"] for band in after["bands"]]
    assert 200 not in [band["min"] for band in after["bands"]]
    assert len(ranks) == 960
    assert plates.call("GET", f"/v1/boards/{board_name}/top?limit=1000").json["entries"] == ranks


@without_proxy
def test_pins_work_by_keyboard_and_stay_exact_above_2_to_the_53(page, plates, board_name):
    base = 2**62 + 1
    fill(plates, board_name, {f"p{n}": base + n for n in range(40)}, order="asc")
    plates.call("PUT", f"/v1/boards/{board_name}/bands", {"pins": [base + 4, base + 10]})
    page.goto(f"console/boards/{board_name}")
    page.get_by_role("slider").first.press("Delete")
    page.get_by_role("slider").press("ArrowRight")
    page.keyboard.press("Shift+ArrowRight")
    page.get_by_role("button", name="Add pin").press("Enter")
    page.keyboard.type(str(base + 30))
    page.get_by_label("Rebalance automatically").press("Space")
    apply(page)
    after = bands_of(plates, board_name)
    assert (after["pins"], after["auto"]) == ([base + 12, base + 30], False)


@without_proxy
def test_a_pin_with_too_many_decimals_is_explained_and_not_rounded(page, plates, board_name):
    fill(plates, board_name, {"a": "-0.25", "b": "0.25"}, decimals=2)
    page.goto(f"console/boards/{board_name}")
    page.locator("#plot").dblclick(position={"x": 5, "y": 60})
    expect(page.get_by_label("Pin score")).to_have_value("-0.25")
    page.get_by_label("Pin score").fill("0.125")
    expect(page.locator("#plan")).to_contain_text("0.125 has more decimals than the 2")


def test_a_private_top_list_is_live_and_shows_a_script_as_text(page, plates, board_name):
    fill(plates, board_name, {"ann": 1}, private=True)
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    page.goto(f"console/boards/{board_name}/top")
    plates.call("POST", f"/v1/boards/{board_name}/scores", {"player": SCRIPT, "score": 2**53 + 1})
    expect(page.locator("tbody tr").first).to_contain_text(f"1 {SCRIPT} 9,007,199,254,740,993")
    assert plates.admin_key not in page.content() + str(page.context.storage_state())
    assert page.evaluate("document.cookie") == ""

    page.get_by_role("link", name=SCRIPT).click()
    expect(page.get_by_role("heading", name=SCRIPT)).to_be_visible()
    page.get_by_role("link", name="All boards, ban and erase").click()
    page.get_by_role("button", name="Ban", exact=True).click()
    expect(page.get_by_role("heading", name="This player is banned")).to_be_visible()
    page.get_by_role("button", name="Lift the ban").click()
    expect(page.get_by_role("status")).to_contain_text("lifted")
    page.goto(f"console/boards/{board_name}/player?player={SCRIPT}")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("heading", name="No score here")).to_be_visible()
    assert plates.call("GET", f"/v1/boards/{board_name}").json["total"] == 1
    assert dialogs == ["confirm", "confirm"]
