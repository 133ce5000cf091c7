"""A command acts on the service and the board that it was told to, and says which."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed import Plates
from testbed.plates import PLATES


@pytest.fixture(scope="module")
def stage():
    with Plates(admin_key=None, workers=1) as service:
        yield service


def exists(service, board):
    return service.call("GET", f"/v1/boards/{board}").status == 200


def test_the_data_option_wins_over_the_address_and_key_in_the_environment(cli, plates, stage, make_board):
    board = make_board()
    stage.call("PUT", f"/v1/boards/{board}", {})
    dropped = cli("boards", "drop", board, "--data", stage.data, input="y\n")
    assert (exists(plates, board), exists(stage, board)) == (True, False)
    assert f"{board!r} at {stage.url} " in dropped.stderr
    assert f"Dropped {board} at {stage.url}.\n" in dropped.stdout


def test_a_folder_where_nothing_runs_does_not_fall_back_to_the_environment(cli, plates, make_board, tmp_path):
    board = make_board()
    assert str(tmp_path) in cli("boards", "drop", board, "--data", tmp_path, "--yes", exit_code=5).stderr
    assert exists(plates, board)


def test_a_folder_with_no_key_takes_the_variable_and_one_with_a_wrong_key_is_named(cli, plates, tmp_path):
    (tmp_path / "url").write_text(plates.url)
    cli("status", "--data", tmp_path)
    (tmp_path / "admin-key").write_text("left over")
    assert str(tmp_path / "admin-key") in cli("status", "--data", tmp_path, exit_code=4).stderr


def test_whatever_destroys_names_the_service(cli_for, stage, board_name):
    cli = cli_for(stage)
    key = cli.json("keys", "create", "old", "--scope", "read")
    assert stage.url in cli("keys", "revoke", key["id"]).stdout
    assert stage.url in cli("skip", 0, 1, input="n\n", exit_code=1).stderr
    assert stage.url in cli("rebuild").stdout
    cli("boards", "create", board_name)
    assert cli.json("boards", "drop", board_name, "--yes")["url"] == stage.url


def test_move_log_refuses_to_choose_between_the_option_and_the_variable(stage):
    environment = stage.environment | {"PLATES_DATABASE_URL": f"sqlite:///{stage.folder}/other.db"}
    command = [PLATES, "move-log", "--accept-loss", "--data", stage.data]
    refused = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert refused.returncode == 2 and f"{stage.folder}/other.db" in refused.stderr


def test_create_leaves_a_board_that_exists_as_it_is(cli, make_board):
    board = make_board("--operator", "increment")
    assert "already" in cli("boards", "create", board, "--operator", "set", exit_code=1).stderr
    assert cli.json("boards", "show", board)["operator"] == "increment"


def test_of_racing_creations_one_wins_and_a_change_creates_nothing(plates, board_name):
    def put(keep, condition="If-None-Match"):
        return plates.call("PUT", f"/v1/boards/{board_name}", {"keep": keep}, headers={condition: "*"}).status

    assert put(1, "If-Match") == 404
    with ThreadPoolExecutor(6) as threads:
        statuses = list(threads.map(put, range(6)))
    assert sorted(statuses) == [201, 412, 412, 412, 412, 412]
    assert plates.call("GET", f"/v1/boards/{board_name}").json["keep"] == statuses.index(201)
