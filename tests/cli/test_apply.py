import json

import pytest

SECRET = "kept-out-of-sight"
FILE = f"""
[boards.NAME-guilds]
teams_of = "NAME-xp"
info = {{ title = "Équipes", share = 0.10 }}

[boards.NAME-xp]
operator = "increment"
decimals = 2
max_score = 1000.5
reset = {{ days = 21, starts_at = 2024-01-01T06:00:00+01:00 }}
private = true
webhook = {{ url = "HOOK", secret = "{SECRET}" }}

[boards.NAME-race]
order = "asc"
display = "time"
tiers = [{{ name = "gold", score = "1:20" }}]
groups = {{ size = 30 }}
"""


@pytest.fixture
def apply(cli, write, board_name, plates):
    def run(content, *options, **expected):
        content = content.replace("NAME", board_name).replace("HOOK", f"{plates.url}/healthz")
        result = cli("boards", "apply", write(content, "boards.toml"), *options, **expected)
        assert SECRET not in result.output
        return result.output.replace(board_name, "NAME").replace(plates.url, "URL")

    return run


@pytest.fixture
def shown(plates, board_name):
    def show():
        names = ("xp", "guilds", "race", "new")
        answers = {name: plates.call("GET", f"/v1/boards/{board_name}-{name}") for name in names}
        return {name: answer.json for name, answer in answers.items() if answer.status == 200}

    return show


def test_a_file_is_rehearsed_applied_and_then_matches(apply, shown):
    plan = apply(FILE, "--dry-run")
    assert 'create NAME-race\n  order: "asc"\n' in plan
    assert shown() == {}
    assert apply(FILE).splitlines() == [*plan.splitlines()[:-1], "Created or changed 3 boards at URL."]
    boards = shown()
    assert boards["race"]["tiers"] == [{"name": "gold", "score": 80}]
    assert (boards["guilds"]["decimals"], boards["xp"]["starts_at"]) == (2, "2024-01-01T05:00:00Z")
    assert apply("\ufeff" + FILE.replace("\n", "\r\n")) == "The boards at URL match the file.\n"


def test_a_field_that_is_left_out_gets_its_default_and_a_board_stays(apply, shown):
    apply(FILE)
    edited = FILE.partition("[boards.NAME-race]")[0].replace("max_score = 1000.5", "keep = 9")
    assert apply(edited.replace(SECRET, f"{SECRET}2")).splitlines() == [
        "change NAME-xp",
        "  max_score: 1000.50 -> null",
        "  keep: 4 -> 9",
        '  webhook.secret: "the old one" -> "a new one"',
        "Created or changed 1 board at URL.",
    ]
    boards = shown()
    assert (boards["xp"]["max_score"], boards["xp"]["keep"], boards["race"]["order"]) == (None, 9, "asc")


@pytest.mark.parametrize(
    ("old", "new", "exit_code", "cause"),
    [
        ('order = "asc"', "", 1, 'board "NAME-race": order: fixed'),
        ('order = "asc"', 'order = "asc"\ncolour = 1', 2, "unknown field `colour`"),
        ('order = "asc"', 'order = "asc"\nends_at = 2020-01-01T00:00:00Z', 2, "ends_at: it has passed"),
        ('operator = "increment"', "", 1, "source of a board of teams"),
        ('teams_of = "NAME-xp"', 'teams_of = "NAME-xp"\nkeep = 7', 2, "set it on the source"),
        ("private = true", "", 2, "would open the board"),
        ("[boards.NAME-race]", "[NAME-race]", 2, "such as [boards.arena]"),
        ("[boards.NAME-race]", '[boards."a b"]', 2, 'board "a b": a name is'),
        ("1000.5", "nan", 2, "nan is not a number"),
        ("order =", "order\xa0=", 2, "line 16, column 6), where it has '\\xa0'"),
    ],
)
def test_one_fault_changes_no_board(apply, shown, old, new, exit_code, cause):
    apply(FILE)
    before = shown()
    assert cause in apply("[boards.NAME-new]\n" + FILE.replace(old, new), exit_code=exit_code)
    assert shown() == before


def test_what_is_shown_holds_no_secret_and_can_be_sent_back(cli, apply, board_name):
    apply(FILE)
    listed = cli("boards", "--json").stdout
    ours = [board for board in json.loads(listed)["boards"] if board["board"].startswith(board_name)]
    printed = [cli("boards", "show", board["board"], "--json").stdout for board in ours]
    assert SECRET not in listed + "".join(printed)
    assert len(printed) == 3
    for content in (*printed, f'{{"boards": [{",".join(printed)}]}}', FILE):
        assert "match the file" in apply(content)


def test_a_printed_board_makes_a_copy(cli, apply, shown, board_name):
    apply(FILE)
    printed = cli("boards", "show", f"{board_name}-race", "--json").stdout
    apply(printed.replace("-race", "-new"))
    boards = shown()
    assert boards["new"] == boards["race"] | {"board": f"{board_name}-new"}
