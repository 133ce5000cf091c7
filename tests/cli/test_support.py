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
