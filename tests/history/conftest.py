import pytest

from record.store.history import upkeep
from testbed import RedisServer
from tests.harness import Harness

pytest.register_assert_rewrite("tests.history.steps")


@pytest.fixture(scope="package")
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def tiny_chunks(monkeypatch):
    """So that a few updates are already merged and dealt out to buckets."""
    monkeypatch.setattr(upkeep, "RAW_CHUNKS", 2)
    monkeypatch.setattr(upkeep, "LOOSE_EVENTS", 12)


@pytest.fixture
def service(redis, tmp_path, tiny_chunks):
    with Harness(redis.url, tmp_path) as harness:
        yield harness
