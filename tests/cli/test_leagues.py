import csv
import io
import json

RULES = {"groups": {"size": 2, "divisions": ["bronze", "silver"], "promote": 1}}


def test_a_league_is_played_read_and_exported(cli, make_board, monkeypatch):
    board = make_board("--definition", json.dumps(RULES))
    for player, score in (("lea", 5), ("max", 7)):
        cli("submit", board, player, score)
    assert "rank 1 of 1 in group 2 (bronze)" in cli("submit", board, "ned", 1).output
    assert cli.scores(board, "--group", 1) == [("max", 7), ("lea", 5)]
    shown = cli("group", board, "lea").output
    assert "2 players in group 1 (bronze)" in shown and "promotion" in shown

    monkeypatch.setattr("app.cli.export._PAGE_SIZE", 1)
    fields = ("rank", "player", "division", "group")
    expected = [("1", "max", "bronze", "1"), ("2", "lea", "bronze", "1"), ("1", "ned", "bronze", "2")]
    as_csv = csv.DictReader(io.StringIO(cli("export", board).stdout))
    as_json = map(json.loads, cli("export", board, "--format", "jsonl").stdout.splitlines())
    for exported in (as_csv, as_json):
        assert [tuple(str(row[field]) for field in fields) for row in exported] == expected
