"""The form of a board's definition."""

from decimal import Decimal

import pytest
from playwright.sync_api import expect

from app.console import info_rows
from app.console.definition_fields import SECTIONS
from boards.definition import Column, Definition, Tier, Webhook
from boards.periods import Reset
from testbed.visitor import text_of
from tests.api.support import Board, ok
from tests.console.browsing import box, follow, objects, press, says, type_in, without_proxy


def test_every_field_of_a_definition_has_a_control():
    fields = {field.name: field for section in SECTIONS.values() for field in section}
    assert {name.partition(".")[0] for name in fields} >= set(Definition.__struct_fields__)
    for group, shape in {"reset": Reset, "webhook": Webhook}.items():
        assert {f"{group}.{name}" for name in shape.__struct_fields__} <= set(fields)
    for rows, shape in {"tiers": Tier, "columns": Column}.items():
        assert tuple(cell.name for cell in fields[rows].cells) == shape.__struct_fields__


@without_proxy
def test_a_board_is_created_edited_and_dropped(page, plates, board_name):
    board = Board(plates, board_name)
    follow(page, "New board")
    type_in(page, {"Name": board_name, "Cron": "0 6 * * MON", "Time zone": "Asia/Tokyo", "Decimals": "12"})
    expect(page.locator("#next-reset")).to_contain_text("06:00:00 Asia/Tokyo")
    box(page, "Show scores as").select_option("time")
    type_in(page, {"Ends at": "2150-01-01T09:00", "Highest score allowed": "1:39.25"})
    for tier in ({"Tier": "gold", "Down to rank": "1,000"}, {"Tier": "silver", "Top percent": "200"}):
        page.get_by_role("button", name="Add tier").click()
        type_in(page, tier)
    page.get_by_role("button", name="Add item").click()
    type_in(page, {"Item": "prizes.0", "Value": "a hat"})
    press(page, "Create board")
    objects(page, "Decimals", "Decimals: enter at most 9")
    type_in(page, {"Decimals": "2"})
    press(page, "Create board")
    objects(page, "Top percent", "Tiers, row 2, Top percent: expected a number above 0")
    type_in(page, {"Top percent": "12.5"})
    press(page, "Create board")
    made = ok(board.call("GET"))
    assert made["reset"] == {"cron": "0 6 * * MON", "timezone": "Asia/Tokyo"}
    assert (made["ends_at"], made["max_score"]) == ("2150-01-01T00:00:00Z", Decimal("99.25"))
    assert made["tiers"] == [{"name": "gold", "top_rank": 1000}, {"name": "silver", "top_percent": 12.5}]
    assert made["info"] == {"prizes": ["a hat"]}

    follow(page, "Definition")
    expect(page.locator("#next-reset")).to_contain_text("Next reset: Monday")
    expect(box(page, "Highest score allowed")).to_have_value("1:39.25")
    page.get_by_role("button", name="Delete this row").first.click()
    page.get_by_label("Private").check()
    press(page, "Save")
    says(page, "saved")
    assert ok(board.call("GET")) == made | {"private": True, "tiers": made["tiers"][1:]}

    type_in(page, {"Type its name": board_name})
    press(page, "Drop board")
    says(page, "dropped")
    assert board.call("GET").status == 404


@without_proxy
def test_saving_one_field_leaves_all_others_exactly_as_they_were(page, make):
    board = make(
        columns=[{"name": "wins"}, {"name": " lap ", "order": "asc", "decimals": 3, "display": "time"}],
        reset={"every": "week", "week_start": "Sunday"},
        starts_at="2020-01-01T00:00:00.5Z",
        tiers=[{"name": " gold\n", "score": 2**62 + 1}],
        public_profile=["a,b", "*"],
        info={"a.b": None, "lines": "1\n2"},
    )
    page.goto(f"console/boards/{board.name}/definition")
    type_in(page, {"Attempts": "3"})
    press(page, "Save")
    assert ok(board.call("GET")) == board.created | {"max_attempts": 3}


@without_proxy
@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        (
            {"reset.timezone": "Asia/Tokyo"},
            "Reset: give exactly one of “Reset”, “Every so many days” and “Cron”",
        ),
        ({"reset.every": "day", "reset.timezone": "Tokyo"}, "Time zone: expected an IANA name"),
        (
            {"reset.timezone": "Europe/Paris", "ends_at": "2030-03-31T02:30"},
            "Ends at: clocks in Europe/Paris skip",
        ),
        ({"webhook.url": "http://127.0.0.1:9"}, "Webhook secret: fill this in too"),
        ({"max_total": "5"}, "Highest total: it needs “Operator” set to “Add scores up”"),
        ({"min_score": "2", "max_score": "1"}, "Lowest score allowed: it is above “Highest score allowed”"),
        ({"keep": ""}, "Past periods in Redis: enter a whole number"),
        ({"board": "a b"}, "Name: a name is 1 to 64"),
    ],
    ids=str,
)
def test_an_error_uses_the_forms_own_words(plates, visitor, board_name, typed, problem):
    answer = visitor.fill_in("/console/new-board", **{"board": board_name} | typed)
    assert (answer.status, answer.body.count(b"aria-invalid")) == (400, 1)
    assert problem in text_of(answer)


@pytest.mark.parametrize(
    ("info", "fits"),
    [
        (None, True),
        ({"title": "10", "fee": Decimal("1.50"), "prizes": [{"gold": 5}, {"hat": True}], "note": ""}, True),
        *((odd, False) for odd in ("text", {}, {"a": None}, {"a.b": 1}, {"0": 1}, {"a": []}, {"a": "1\n2"})),
    ],
)
def test_info_is_offered_as_rows_only_if_they_give_it_back(info, fits):
    assert info_rows.fit(info) == fits
