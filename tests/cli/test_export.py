import csv
import io
import json

import pytest

AWKWARD = ["=1+1", "'=1+1", "@x", "-5", "+a", "\tb", " c ", "'tis", "007", 'a,"b"\r\nc', "player", "Total"]
AWKWARD += ["#N/A", "1.5E+16"]


def submit_all(plates, board, updates):
    for start in range(0, len(updates), 1000):
        chunk = [update | {"board": board} for update in updates[start : start + 1000]]
        assert plates.call("POST", "/v1/scores", {"updates": chunk}).status == 200


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize(
    ("definition", "score"),
    [
        (["--operator", "increment"], 2**63 - 1),
        (["--decimals", 3, "--ranks", "competition"], "-1.250"),
        (["--column", "rank", "--column", "Lap time:asc:9"], [3, "0.000000001"]),
    ],
)
def test_an_export_imports_to_the_same_ranking(cli, plates, make_board, tmp_path, name, definition, score):
    board, copy = make_board(*definition), make_board(*definition)
    updates = [{"player": player, "score": score} for player in AWKWARD]
    updates[0]["metadata"] = {"map": 'é,"x"', "laps": [1.5]}
    updates[1]["metadata"] = "text"
    submit_all(plates, board, updates)
    before = cli.entries(board)
    assert cli.json("export", board, tmp_path / name)["rows"] == len(AWKWARD)
    for target in (copy, board):
        cli("import", target, tmp_path / name)
        assert cli.entries(target) == before


def test_no_cell_starts_a_formula(cli, plates, make_board):
    board = make_board()
    submit_all(plates, board, [{"player": player, "score": 1} for player in AWKWARD[:6]])
    players = [row["player"] for row in csv.DictReader(io.StringIO(cli("export", board).stdout))]
    assert players == ["'=1+1", "''=1+1", "'@x", "'-5", "'+a", "'\tb"]


def test_every_page_of_one_segment_and_period(cli, plates, make_board):
    board = make_board("--reset", "month")
    updates = [{"player": f"p{n}", "score": 1, "segment": "eu" if n % 2 else "us"} for n in range(4200)]
    submit_all(plates, board, updates)
    lines = cli("export", board, "--segment", "eu", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["player"] for line in lines] == [f"p{n}" for n in range(1, 4200, 2)]
    assert cli("export", board, "--period", "previous").stdout == "rank,player,score,reached_at,metadata\n"


def test_a_segment_is_imported_from_a_column_or_an_option(cli, make_board, write):
    board = make_board()
    cli("import", board, write("player,score,segment\nann,3,eu\nbo,2,\n"))
    cli("import", board, write("player,score\ncy,1\n"), "--segment", "eu")
    assert cli.scores(board, "--segment", "eu") == [("ann", 3), ("cy", 1)]
    assert len(cli.scores(board)) == 3


def test_a_failed_export_leaves_the_old_file(cli, make_board, write):
    file = write("yesterday")
    cli("export", make_board(), file, "--period", "nonsense", exit_code=2)
    assert [each.read_text() for each in file.parent.iterdir()] == ["yesterday"]


def test_a_private_file_stays_private_when_it_is_replaced(cli, make_board, write):
    file = write("yesterday")
    file.chmod(0o600)
    cli("export", make_board(), file)
    assert file.read_text() == "rank,player,score,reached_at,metadata\n"
    assert file.stat().st_mode & 0o777 == 0o600
