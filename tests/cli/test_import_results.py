"""Result files as organisers keep them: clock times, local dates, people who did not finish, and ids."""

import json
import subprocess
import tracemalloc
from datetime import datetime, time, timedelta
from decimal import Decimal
from time import sleep

import openpyxl
import pytest

from testbed.plates import PLATES, Plates
from tests.api.support import from_now

RACE = ("--order", "asc", "--decimals", 3, "--display", "time")


def save_times(file, *times):
    book = openpyxl.Workbook()
    for row in [("player", "score"), *((f"p{n}", cell) for n, cell in enumerate(times))]:
        book.active.append(row)
    book.save(file)
    return file


@pytest.mark.parametrize("mark", ".,")
def test_a_clock_time_shows_the_files_decimal_mark(cli, make_board, write, mark):
    board = make_board(*RACE)
    cli("import", board, write(f"player;score\nann;59{mark}120\nbo;1:23{mark}456\n"))
    assert cli.scores(board) == [("ann", Decimal("59.12")), ("bo", Decimal("83.456"))]


def test_a_spreadsheets_times_and_durations_are_seconds(cli, make_board, tmp_path):
    board = make_board(*RACE)
    times = [time(0, 1, 23, 456000), "1:24.5", time(2, 8, 37), timedelta(hours=26, seconds=1.25)]
    cli("import", board, save_times(tmp_path / "s.xlsx", *times))
    assert [score for _, score in cli.scores(board)] == [Decimal("83.456"), 84.5, 7717, 93601.25]
    wrapped = save_times(tmp_path / "s.xlsx", datetime(1900, 1, 1, 2))
    assert "[h]:mm:ss" in cli("import", board, wrapped, exit_code=2).stderr


@pytest.mark.parametrize("cell", ["1:23.456", time(2, 8, 37), timedelta(hours=26)])
def test_a_time_on_another_board_names_the_setting_and_is_never_skipped(cli, make_board, tmp_path, cell):
    board, file = make_board("--decimals", 3), save_times(tmp_path / "s.xlsx", 59, cell)
    assert '"display": "time"' in cli("import", board, file, "--skip-bad-rows", exit_code=2).stderr
    assert cli.scores(board) == []


def dated(*dates):
    return "player,score,at\n" + "".join(f"p{n},{-n},{date}\n" for n, date in enumerate(dates))


@pytest.mark.parametrize(
    "dates",
    [
        ("01/02/2024 18:30", "30/12/2024"),
        ("2/1/2024 6:30 PM", "12/30/2024"),
        ("01-02-2024 18:30:00", "30-12-2024"),
        ("2/1/24 18:30", "12/30/24"),
        ("01.02.2024 18:30", "30.12.2024"),
    ],
)
def test_a_later_date_settles_which_number_is_the_day(cli, make_board, write, dates):
    board = make_board()
    cli("import", board, write(dated(*dates)))
    assert [entry["reached_at"][:16] for entry in cli.entries(board)] == [
        "2024-02-01T18:30",
        "2024-12-30T00:00",
    ]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (("03/03/2024", "01/02/2024"), "line 3: at: in 01/02/2024 and all other dates"),
        (("01/02/2024", "30/12/2024", "12/30/2024"), "line 4: at: 12/30/2024 and 30/12/2024"),
        (("24/12/20", "24/11/21"), "--time-format"),
    ],
)
def test_dates_that_read_two_ways_are_neither_guessed_nor_skipped(cli, make_board, write, dates, cause):
    board = make_board()
    assert cause in cli("import", board, write(dated(*dates)), "--skip-bad-rows", exit_code=2).stderr
    assert cli.scores(board) == []


def test_a_pipe_is_looked_ahead_in_too(cli, plates, make_board):
    board, content = make_board(), dated("01/02/2024", "30/12/2024").encode()
    subprocess.run([PLATES, "import", board, "-"], input=content, env=plates.environment, check=True)
    assert cli.entries(board)[0]["reached_at"].startswith("2024-02-01")


BAD_ROWS = {
    "s.csv": ("player,score\nann,5\nbo,DNF\ncy,\n,4\ndee,1,2\ned,3\nTotal,12\nA note\n", [3, 4, 5, 6, 8, 9]),
    "s.jsonl": (
        '{"player": "al", "score": NaN}\n{"player": "ann", "score": 5}\n{"player": "bo"}\n'
        '{"player": "cy", "sco\n'
        '{"player": null, "score": 1}\n{"player": "dee", "score": true}\n{"player": "ed", "score": 3}',
        [1, 3, 4, 5, 6],
    ),
    "s.json": (
        '{"rows": [\n{"score": 1},\n{"player": "ann", "score": 5},\nnull,\n{"player": "ed", "score": 3}]}',
        [2, 4],
    ),
}


@pytest.mark.parametrize("name", BAD_ROWS)
def test_bad_rows_stop_an_import_unless_they_are_skipped_and_listed(cli, make_board, write, name):
    board, (content, lines) = make_board("--operator", "increment"), BAD_ROWS[name]
    file = write(content, name)
    assert "--skip-bad-rows" in cli("import", board, file, exit_code=2).stderr
    assert cli.json("import", board, file, "--skip-bad-rows", "--dry-run")["bad_rows"] == len(lines)
    assert cli.scores(board) == []
    for _ in range(2):
        result = cli("import", board, file, "--skip-bad-rows", "--round")
        assert sorted(int(line.split()[2].strip(":,")) for line in result.stderr.splitlines()) == lines
        assert f"Bad rows, which are left out: {len(lines)}." in result.stdout
        assert cli.scores(board) == [("ann", 5), ("ed", 3)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("ann;DNF\nbo;DNS", "every row is bad"), ("ann;5\nbo;1.234", "--decimal-mark")],
)
def test_skipping_does_not_hide_a_missing_option(cli, make_board, write, rows, cause):
    board, file = make_board(), write(f"player;score\n{rows}")
    assert cause in cli("import", board, file, "--skip-bad-rows", exit_code=2).stderr
    assert cli.scores(board) == []


def test_a_named_file_that_grows_counts_once_when_its_bad_rows_change(cli, make_board, write):
    board = make_board("--operator", "increment")
    for rows in ("ann,DNF\nbo,2\ncy,3", "ann,1\nbo,2\ncy,3", "ann,DSQ\nbo,DSQ\ncy,3\ndee,4"):
        cli("import", board, write(f"player,score\n{rows}"), "--skip-bad-rows", "--name", "log")
    assert cli.scores(board) == [("dee", 4), ("cy", 3), ("bo", 2)]


def test_segments_come_from_a_named_column_or_a_json_array(cli, make_board, write):
    board, file = make_board(), write("player,score,Country\nann,3,de\nbo,2,\n")
    assert "--segment-column" in cli("import", board, file, "--segment-column", "land", exit_code=2).stderr
    cli("import", board, file, "--segment-column", "country")
    cli("import", board, write('[{"player": "cy", "score": 1, "segment": ["eu", "de"]}]', "s.json"))
    assert cli.scores(board, "--segment", "de") == [("ann", 3), ("cy", 1)]


@pytest.mark.parametrize("other", ["RÉUNION", "Réunion."])
def test_a_segment_in_two_spellings_needs_a_word(cli, make_board, write, other):
    board, file = make_board(), write(f"player,score,segment\nann,3,Réunion\nbo,2,{other}\n")
    assert "line 3: segment: " in cli("import", board, file, "--skip-bad-rows", exit_code=2).stderr
    cli("import", board, file, "--exact-segments")
    assert cli.scores(board, "--segment", other) == [("bo", 2)]


def test_a_segment_is_one_however_its_accents_are_encoded(cli, make_board, write):
    board = make_board()
    cli("import", board, write("player,score,segment\nann,3,Re\u0301union\nbo,2,R\u00e9union\n"))
    assert cli.scores(board, "--segment", "R\u00e9union") == [("ann", 3), ("bo", 2)]


@pytest.mark.parametrize("at", ["2024-01-01", ""])
def test_with_ids_a_reordered_or_longer_copy_counts_only_its_new_rows(cli, make_board, write, at):
    board = make_board("--operator", "increment")

    def run(*rows, **options):
        file = write("match,player,score,at\n" + "".join(f"{row},{at}\n" for row in rows))
        return cli("import", board, file, "--id-column", "match", "--json", **options)

    run("m1,ann,5", "m1,bo,1", "m2,ann,5")
    tally = json.loads(run("m2,ann,5", "m3,bo,2", "m1,bo,1", "m1,ann,5").stdout)
    assert (tally["imported"], tally["duplicates"]) == (1, 3)
    assert "line 3: id: it is empty" in run("m4,ann,5", ",ann,5", exit_code=2).stderr
    assert cli.scores(board) == [("ann", 10), ("bo", 3)]


def test_with_ids_a_reordered_copy_counts_once_after_the_id_window_too(cli_for, write):
    rows = ["m1,ann,5,2026-03-01", "m1,bo,1,", "m2,ann,5,"]
    with Plates(id_window_seconds=1, workers=1) as service:
        cli = cli_for(service)
        cli("boards", "create", "xp", "--operator", "increment")

        def run(*rows):
            file = write("\n".join(["match,player,score,at", *rows]))
            return cli.json("import", "xp", file, "--id-column", "match")

        run(*rows)
        sleep(2.1)
        tally = run("m3,bo,2,", *reversed(rows))
        assert (tally["imported"], tally["duplicates"]) == (1, 3)
        assert cli.scores("xp") == [("ann", 10), ("bo", 3)]


def test_with_ids_a_row_that_was_refused_counts_in_the_next_run(cli, plates, make_board, write):
    board = make_board("--operator", "increment")
    words = ("import", board, write(f"id,player,score\n1,{board},5\n2,bo,4\n"), "--id-column", "id")
    assert plates.call("PUT", f"/v1/bans/{board}").status == 200
    assert cli.json(*words, exit_code=1)["refusals"][0]["code"] == "player_banned"
    assert plates.call("DELETE", f"/v1/bans/{board}").status == 200
    assert "Already counted: 1." in cli(*words).stdout
    assert cli.scores(board) == [(board, 5), ("bo", 4)]


def test_json_on_one_long_line_is_not_held_in_memory(cli, make_board, write):
    rows = [{"player": f"p{n}", "score": n, "notes": "x" * 10_000} for n in range(3000)]
    board, file = make_board(), write(json.dumps({"others": [[row] for row in rows], "rows": rows}), "s.json")
    cli("import", board, write("[]", "empty.json"), "--dry-run")  # Loads the modules.
    tracemalloc.start()
    try:
        assert cli.json("import", board, file, "--dry-run")["rows"] == 3000
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 10
    finally:
        tracemalloc.stop()


def test_seats_and_attempts_follow_the_files_order(cli, make_board, write):
    league, cup = make_board("--definition", '{"groups": {"size": 3}}'), make_board("--max-attempts", 2)
    cli("import", league, write("player,score\n" + "".join(f"p{n},{n}\n" for n in range(9))))
    assert cli.scores(league, "--group", 1) == [("p2", 2), ("p1", 1), ("p0", 0)]
    cli("import", cup, write("player,score\n" + "".join(f"ann,{n}\n" for n in range(9))), exit_code=1)
    assert cli.scores(cup) == [("ann", 1)]


@pytest.mark.parametrize(
    ("definition", "options", "exit_code", "cause"),
    [
        ({"groups": {"size": 2}}, (), 2, "line 3: segment: a board with groups has none; give --ignore"),
        ({"groups": {"size": 2}}, ("--segment", "eu"), 2, "--segment: a board with groups"),
        ({"max_attempts": 1}, ("--segment", "eu", "--segment-only"), 2, "max_attempts"),
        ({"starts_at": "2199-01-01T00:00:00Z"}, (), 1, "takes scores from 2199-01-01"),
        (
            {"starts_at": "2026-06-01T00:00:00Z"},
            (),
            2,
            "not between the board's starts_at",
        ),
    ],
)
def test_what_a_board_cannot_take_is_refused_before_any_row_is_sent(
    cli, make_board, write, definition, options, exit_code, cause
):
    board = make_board("--definition", json.dumps(definition))
    file = write("player,score,segment,at\nann,1,,\nbo,2,de,2026-03-01\n")
    assert cause in cli("import", board, file, "--skip-bad-rows", *options, exit_code=exit_code).stderr
    assert cli.json("boards", "show", board)["total"] == 0


def test_a_dry_run_refuses_a_board_of_teams_and_rows_after_an_events_end(cli, make_board, write):
    file, source = write("player,score\nann,1\n"), make_board("--operator", "increment")
    guilds = make_board("--teams-of", source)
    assert "change its source" in cli("import", guilds, file, "--dry-run", exit_code=1).stderr
    cli("boards", "update", source, "--ends-at", from_now(seconds=-5))
    assert "line 2: at: the board ended" in cli("import", source, file, "--dry-run", exit_code=2).stderr
