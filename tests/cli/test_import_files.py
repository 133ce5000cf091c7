import json
import random
import subprocess
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pytest

from testbed import Proxy, wait_until
from testbed.plates import PLATES

EXPECTED = [("007", Decimal("1234.5")), ("Zoë", -3)]
OBJECTS = [{"player": "007", "score": 1234.5, "laps": [{"time": 1}]}, {"player": "Zoë", "score": -3}]
SAME_TABLE = {
    "plain.csv": ("player,score\n007,1234.5\nZoë,-3\n",),
    "excel.csv": ('\ufeffsep=;\r\nSeason 4\r\n\r\nPlayer;Score\r\n007;1.234,50\r\n;\r\n"Zoë";−3\r\n',),
    "padded.csv": ('score , player ,\n "1,234.50", 007 ,\n-3, Zoë\n',),
    "joined.csv": ("player,score\n007,1234.5\nplayer,score\nZoë,-3",),
    "tabs.tsv": ("rank\tplayer_id\tscore\n1\t007\t1 234.5\n2\tZoë\t-3.0\n",),
    "lines.jsonl": ('{"player": "007", "score": 1234.5}\n\n{"score": "-3", "player": "Zoë", "x": 1}\n',),
    "named.csv": ("who,pts\n007,1234.5\nZoë,-3\n", "--player-column", "who", "--score-column", "pts"),
    "bare.csv": ("007;1234,5\nZoë;-3\n", "--header", "player,score"),
    "windows.csv": ("player,score\n007,1234.5\nZoë,-3\n".encode("cp1252"), "--encoding", "cp1252"),
    "array.json": ('\ufeff[{"player":"007","score":1234.5},{"player":"Zoë","score":-3}]',),
    "array.jsonl": (json.dumps(OBJECTS, indent=2).replace("\n", "\r\n"),),
    "inside.json": (json.dumps({"board": "x", "tags": ["a"], "maps": [{"name": "dust"}], "rows": OBJECTS}),),
    "deeper.json": (json.dumps({"data": {"results": OBJECTS, "errors": []}, "next": None}, indent=1),),
    "lines.json": ("\n".join(map(json.dumps, OBJECTS)),),
    "jq.json": ("\n".join(json.dumps(row, indent=2) for row in OBJECTS),),
    "late-mark.csv": ("player;score\nZoë;-3.000\n007;1234,5\nZoë;-3\n",),
    "long.csv": ("player,score\n007,1234.495\nZoë,-3.001\n", "--round", "--decimal-mark", "."),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_one_table_in_many_spellings(cli, make_board, write, name):
    board, (content, *options) = make_board("--decimals", 2), SAME_TABLE[name]
    cli("import", board, write(content, name), *options)
    assert cli.scores(board) == EXPECTED


def save_workbook(file, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file


def test_a_workbook_reads_as_it_is_shown(cli, make_board, tmp_path):
    board = make_board("--decimals", 1)
    table = [["Player", "Score", "At"], ["007", 0.1 + 0.2, datetime(2026, 7, 1, 12)], [42, 5, None]]
    file = save_workbook(tmp_path / "s.xlsx", notes=[["Read me"]], scores=[["Season 4"], [], *table])
    cli("import", board, file, "--timezone", "Europe/Paris")
    assert cli.scores(board) == [("42", 5), ("007", Decimal("0.3"))]
    assert datetime.fromisoformat(cli.entries(board)[1]["reached_at"]) == datetime(2026, 7, 1, 10, tzinfo=UTC)


def test_a_workbook_is_not_guessed_at(cli, make_board, tmp_path):
    board, header = make_board(), ["player", "score"]
    file = save_workbook(
        tmp_path / "s.xlsx", may=[[], header, [76561198000000001, 1]], june=[header, ["bo", 2]]
    )
    assert "--sheet" in cli("import", board, file, exit_code=2).stderr
    assert (
        "line 3: player: the spreadsheet has rounded"
        in cli("import", board, file, "--sheet", "may", exit_code=2).stderr
    )
    cli("import", board, file, "--sheet", "june")
    assert cli.scores(board) == [("bo", 2)]


@pytest.mark.parametrize(
    ("last_row", "cause"),
    [
        ("bo,ten,", "expected a number"),
        ("bo,,", "score: it is empty"),
        (",5,", "player: it is empty"),
        ("x" * 129 + ",5,", "1 to 128 bytes"),
        ("bo,1.5,", "more decimals"),
        ("bo,1.000,", "--decimal-mark"),
        ("bo,-1,", "min_score"),
        ("bo,9223372036854775808,", "out of range"),
        ("bo,1,234,2026-01-01", "it has 4 cells"),
        ('"bo,5,', "quotes"),
        ("bo,5,01/02/2026", "--time-format"),
        ("bo,5,2999-01-01", "future"),
        ("#N/A,5,", "a spreadsheet has replaced the id"),
        ("7.65612E+16,5,", "a spreadsheet has replaced the id"),
        ("bo,5,46386.5", "day number"),
        ("```", "it holds only '```'"),
        ("Total,1500,", "looks like a sum"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_written(cli, make_board, write, last_row, cause):
    board = make_board("--min-score", 0)
    file = write("player,score,at\n" + "".join(f"p{n},1,\n" for n in range(1500)) + last_row)
    message = cli("import", board, file, exit_code=2).stderr
    assert "line 1502: " in message
    assert cause in message
    assert cli.scores(board) == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "name,score\nann,1\n", "--player-column"),
        ("a.csv", "player,score,Score\nann,1,2\n", "two columns"),
        ("a.csv", "player,score\nZoë,1\n".encode("cp1252"), "--encoding"),
        ("a.csv", "player;score\nann;1,5\nbo;2.5\n", "line 3: score: 2.5 does not fit"),
        ("a.csv", "player,score,metadata\nann,1,dust\n", "line 2: metadata"),
        ("a.jsonl", '[["ann", 1]]', "line 1, item 1: expected an object"),
        ("a.jsonl", '{"player": "ann", "score": true}', "line 1: score"),
        ("a.json", '[\n{"player": "ann", "score": 1},\n]', "line 3: it is not valid JSON"),
        ("a.json", '[{"player": "ann", "score": 1}, {"player": "bo"', "premature EOF"),
        ("a.json", json.dumps({"may": OBJECTS, "june": OBJECTS}), "both .may and .june"),
        ("a.json", '{"rows": [{"name": "ann", "score": 1}]}', "among: name, score; name yours"),
        ("a.json", '[{"player": "ann", "score": 1, "segment": {"a": 1}}]', "item 1: segment"),
        ("a.json", '[{"player": "ann", "score": 1e99999999999999999999}]', "not valid JSON"),
        pytest.param("a.json", "[" * 100_000, "nested more than 64", id="deep"),
        pytest.param("a.json", f"[{'9' * 5000}]", "over 2,000 digits", id="long number"),
        pytest.param("a.json", f'["{"x" * 1_100_000}"]', "over the limit", id="long row"),
        ("a.xlsx", "player,score", "xlsx"),
    ],
)
def test_an_unreadable_file_says_why(cli, make_board, write, name, content, cause):
    assert cause in cli("import", make_board("--decimals", 1), write(content, name), exit_code=2).stderr


def test_times_order_ties_and_otherwise_the_file_does(cli, make_board, write):
    file = write("player,score,at\nm,1,2026-01-03T00:00:00Z\nz,1,1767225600\na,1,2 Jan 2026 09:30\n")
    timed, untimed = make_board(), make_board("--reset", "day")
    cli("import", timed, file)
    assert "--no-times" in cli("import", untimed, file, exit_code=2).stderr
    cli("import", untimed, file, "--no-times")
    assert cli.scores(timed) == [("z", 1), ("a", 1), ("m", 1)]
    assert cli.scores(untimed) == [("m", 1), ("z", 1), ("a", 1)]


def test_a_second_run_adds_nothing_unless_it_is_renamed(cli, make_board, write):
    board, file = make_board("--operator", "increment"), write("player,score\nann,5\nann,2\n")
    assert cli.json("import", board, file, "--dry-run")["rows"] == 2
    assert cli.json("import", board, file)["imported"] == 2
    saved_again = write("Score;Player\r\n5;ann\r\n2.0;ann", "saved-again.csv")
    assert cli.json("import", board, saved_again)["skipped"] == 2
    assert cli.scores(board) == [("ann", 7)]
    cli("import", board, file, "--name", "bonus")
    assert cli.scores(board) == [("ann", 14)]


def test_an_import_that_is_killed_or_loses_a_reply_counts_once(cli, plates, make_board, write):
    board = make_board("--operator", "increment")
    file = write("player,score\n" + "".join(f"p{n % 100},1\n" for n in range(10_000)))
    with Proxy(plates.port) as proxy:
        environment = plates.environment | {"PLATES_URL": f"http://127.0.0.1:{proxy.port}"}
        proxy.drop_reply_to(b'"offset":3000')
        with subprocess.Popen([PLATES, "import", board, file], env=environment) as first:
            wait_until(lambda: proxy.dropped, "the fourth request")
            first.kill()
        proxy.drop_reply_to(b'"offset":9000')
        tally = cli.json("import", board, file, PLATES_URL=environment["PLATES_URL"])
        assert proxy.dropped == 2
    assert tally["skipped"] >= 5000
    assert cli.scores(board) == [(f"p{n}", 100) for n in range(100)]


def test_a_pipe_can_be_imported(cli, plates, make_board):
    board = make_board()
    subprocess.run(
        [PLATES, "import", board, "-"], input=b"player,score\nann,1\n", env=plates.environment, check=True
    )
    assert cli.scores(board) == [("ann", 1)]


def test_rows_that_the_board_refuses_are_reported(cli, make_board, write):
    board = make_board("--operator", "increment")
    result = cli("import", board, write(f"player,score\nann,{2**63 - 1}\nann,1\nbo,1\n"), exit_code=1)
    assert result.stderr.startswith("ann: ")
    assert cli.scores(board) == [("ann", 2**63 - 1), ("bo", 1)]


def test_a_row_that_was_refused_is_not_called_counted_in_the_next_run(cli, plates, make_board, write):
    board = make_board()
    file = write(f"player,score\n{board},5\nbo,5\n")
    assert plates.call("PUT", f"/v1/bans/{board}").status == 200
    cli("import", board, file, exit_code=1)
    assert plates.call("DELETE", f"/v1/bans/{board}").status == 200
    report = cli("import", board, file).stdout
    assert "Skipped, as they were sent before: 2. Any refused then are still not in." in report
    assert "Already counted" not in report
    assert cli.scores(board) == [("bo", 5)]


def test_a_late_row_on_a_set_board_is_reported_as_stale(cli, make_board, write):
    board = make_board("--operator", "set")
    tally = cli.json("import", board, write("player,score,at\nann,1400,2026-12-30\nann,1500,2026-11-30\n"))
    assert (tally["imported"], tally["stale"]) == (1, 1)
    said = cli("submit", board, "ann", 1600, "--at", "2026-10-30T00:00:00Z").stdout
    assert said == "ann: rank 1 of 1, score 1400 (unchanged: the board has a later update)\n"


@pytest.mark.parametrize("operator", ["best", "set"])
def test_a_long_file_ends_as_if_its_rows_were_applied_one_by_one(cli, make_board, write, operator):
    chance, board = random.Random(1), make_board()
    rows = [(f"p{chance.randrange(900)}", chance.randrange(20)) for _ in range(7000)]
    model = {}
    for player, score in rows:
        if player not in model or (score > model[player] if operator == "best" else score != model[player]):
            model.pop(player, None)
            model[player] = score
    file = write(
        "player,score,operator\n" + "".join(f"{player},{score},{operator}\n" for player, score in rows)
    )
    assert cli.json("import", board, file)["imported"] == 7000
    assert cli.json("import", board, file)["skipped"] == 7000
    assert cli.scores(board) == sorted(model.items(), key=lambda entry: -entry[1])
