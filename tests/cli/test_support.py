import json

import click


def test_a_dropped_board_is_listed_restored_and_purged(cli, make_board):
    board = make_board()
    cli("submit", board, "ann", 7)
    assert f"plates trash restore {board}" in cli("boards", "drop", board, "--yes").stdout
    assert board in cli("trash").stdout
    assert "with 1 player" in cli("trash", "restore", board).stdout
    assert cli.scores(board) == [("ann", 7)]
    cli("boards", "drop", board, "--yes")
    cli("trash", "purge", board, input="n\n", exit_code=1)
    cli("trash", "purge", board, "--yes")
    cli("trash", "restore", board, exit_code=3)
    actions = [event["action"] for event in cli.json("audit", "--board", board)["events"]]
    assert actions == ["purge_board", "drop_board", "restore_board", "drop_board", "put_board"]


def test_support_finds_bans_pardons_and_erases_a_player(cli, plates, board_name):
    player, name = f"id/{board_name}", f"Zoë {board_name}"
    support = {"PLATES_ADMIN_KEY": cli("keys", "create", "sam", "--scope", "support").stdout.strip()}
    plates.call("PUT", f"/v1/players/id%2F{board_name}", {"name": name})
    assert player in cli("players", "find", name.upper(), **support).stdout
    cli("bans", "add", player, "--reason", "speed hack", "--until", "2099-01-01T00:00:00Z", **support)
    (line,) = [line for line in cli("bans", **support).stdout.splitlines() if player in line]
    assert "2099-01-01T00:00:00Z" in line
    assert "speed hack" in line
    cli("bans", "lift", player, **support)
    assert cli("audit", "--player", player).stdout.count(" sam ") == 2
    cli("players", "erase", player, "--yes", **support)
    assert cli.json("players", "find", name, **support)["players"] == []
    cli("audit", exit_code=4, **support)


def test_a_cheat_is_found_undone_and_corrected(cli, make_board):
    board = make_board("--decimals", 1)
    for score in (700, 999_999, 105):
        cli("submit", board, "a/nn", score)
    _, _, cheat, _ = map(str.split, click.unstyle(cli("history", board, "a/nn").stdout).splitlines())
    assert cheat[1:] == ["best", "999999.0", "999999.0", "all", "admin", "no"]
    undo = ("undo", board, "--player", "a/nn", "--from", cheat[0], "--to", cheat[0])
    assert "would undo 1 update of 1 player" in cli(*undo, "--dry-run").stdout
    cli(*undo, input="n\n", exit_code=1)
    cli("undo", board, "--yes", exit_code=2)
    assert cli.scores(board) == [("a/nn", 999_999)]
    assert "Undid 1 update of 1 player" in cli(*undo, input="y\n").stdout
    assert cli.scores(board) == [("a/nn", 700)]
    assert "now has -2.5" in cli("correct", board, "a/nn", "-2.5").stdout
    cli("correct", board, "bob", 1, exit_code=3)
    assert "History: " in cli("status").stdout


def test_a_history_is_exported_with_every_digit(cli, make_board, tmp_path):
    board, file = make_board("--column", "wins", "--column", "laps"), tmp_path / "history.jsonl"
    cli("submit", board, "ann", 2**63 - 1, 1)
    cli("correct", board, "ann", 5, 2)
    assert cli.json("export-history", board, file)["rows"] == 2
    first, second = map(json.loads, file.read_text().splitlines())
    assert (first["player"], first["value"], second["operator"]) == ("ann", [2**63 - 1, 1], "correct")
    assert json.loads(cli("export-history", board, "--after", first["received_at"]).stdout) == second
