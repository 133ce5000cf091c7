import pytest

from testbed import RedisServer

pytest.register_assert_rewrite("tests.model.game", "tests.model.league_game", "tests.model.reads")


@pytest.fixture(scope="module")
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="module")
def valkey():
    with RedisServer("valkey") as server:
        yield server
