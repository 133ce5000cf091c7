from playwright.sync_api import expect

from app.api.endpoints import ENDPOINTS
from app.console import access
from app.console.auditing import API_NAMES
from app.web.flask_app import create_flask_app
from testbed.visitor import Visitor
from tests.api.support import from_now, new_key, ok, refused, unique
from tests.console.browsing import box, follow, objects, press, says, type_in, without_proxy


@without_proxy
def test_a_dropped_board_is_restored_or_deleted_for_good(page, make):
    board = make().fill({"ann": 5})
    page.goto(f"console/boards/{board.name}/definition")
    expect(page.locator("main")).to_contain_text("For 7 days it can be restored")
    type_in(page, {"Type its name": board.name})
    press(page, "Drop board")
    follow(page, "Trash")
    ok(board.put(), 201)
    press(page, "Restore")
    expect(page.get_by_role("alert")).to_have_text(f'there is a board "{board.name}"; drop it first')

    # The page still shows the first of the two.
    ok(board.call("DELETE"))
    assert f"deletes 1 board named {board.name}" in press(page, "Delete for good")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    press(page, "Restore")
    assert board.top() == []
    ok(board.call("DELETE", forever="true"))
    page.reload()
    press(page, "Restore")
    says(page, "restored")
    assert board.top() == [(1, "ann", 5)]

    ok(board.call("DELETE"))
    page.reload()
    press(page, "Delete for good")
    refused(board.call("POST", "/restore"), 404, "board_not_found")


def test_every_form_has_the_name_and_the_scope_of_an_endpoint_of_the_api():
    rules = [rule for rule in create_flask_app().url_map.iter_rules() if rule.rule.startswith("/console")]
    forms = {rule.endpoint.removeprefix("console.") for rule in rules if "POST" in rule.methods}
    assert forms == set(API_NAMES)
    for form, name in API_NAMES.items():
        if name:
            assert ENDPOINTS[name].is_audited
            assert (form, form in access._FOR_SUPPORT) == (form, ENDPOINTS[name].scope != "admin")


@without_proxy
def test_every_change_in_the_console_is_in_the_audit_trail(page, plates, board_name):
    name, player = unique("ops"), unique("ann")
    ops, home = Visitor(plates).sign_in(new_key(plates, "admin", name=name)), f"/console/boards/{board_name}"
    ops.fill_in("/console/new-board", board=board_name, ends_at=from_now(days=1)[:16])
    ok(plates.call("POST", f"/v1/boards/{board_name}/scores", {"player": player, "score": 5}))
    ops.fill_in(f"{home}/definition", max_attempts="3")
    ops.post(f"{home}/event/extend", **ops.fields_of(f"{home}/event") | {"ends_at": "2150-01-01T00:00"})
    ops.post(f"{home}/preview", pin="3")
    ops.post(f"{home}/apply", **ops.fields_of(home) | {"pin": "3"})
    ops.post(f"{home}/player/correct?player={player}&period=all", score="4")
    for _ in range(2):
        ops.post(f"{home}/player/remove?player={player}&period=all")
    ops.post(f"{home}/undo?player={player}")
    ops.post(f"/console/bans/add?player={player}", until="2150-01-01T00:00", unseen="on")
    ops.post(f"/console/bans/lift?player={player}")
    ops.post(f"{home}/seal?period=all")
    ops.post(f"{home}/drop", confirm=board_name, forever="on")
    ops.post("/console/keys", name=name, scope="read", everywhere="on")
    made = next(
        k for k in ok(plates.call("GET", "/v1/keys"))["keys"] if (k["name"], k["scope"]) == (name, "read")
    )
    ops.post(f"/console/keys/{made['id']}/revoke")

    events = [each for each in ok(plates.call("GET", "/v1/audit"))["events"] if each["key"] == name]
    assert [(each["action"], each["board"], each["player"], each["details"]) for each in events][::-1] == [
        *[("put_board", board_name, None, {})] * 3,
        ("put_bands", board_name, None, {}),
        ("correct", board_name, player, {"period": "all", "score": "4"}),
        ("remove_player", board_name, player, {"period": "all"}),
        ("undo", board_name, player, {"updates_undone": 1}),
        ("ban", None, player, {"until": "2150-01-01T00:00:00Z"}),
        ("lift_ban", None, player, {}),
        ("seal_period", board_name, None, {"period": "all"}),
        ("drop_board", board_name, None, {"forever": True}),
        ("create_key", None, None, {"key_id": made["id"], "scope": "read"}),
        ("revoke_key", None, None, {"key_id": made["id"]}),
    ]

    follow(page, "Audit")
    type_in(page, {"Board": "a b", "Player id": player})
    box(page, "Also show what was refused").check()
    press(page, "Show")
    objects(page, "Board", "Board: a name is")
    type_in(page, {"Board": board_name})
    press(page, "Show")
    expect(page.locator("tbody tr")).to_contain_text(["undo", "remove_player refused", name, "correct"])
    ops.post(f"/console/player/erase?player={player}")
    page.goto("console/audit")
    expect(page.locator("tbody tr").first).to_contain_text("erase_player")
    expect(page.locator("tbody")).not_to_contain_text(player)
