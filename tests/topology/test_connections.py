"""Connections leave a server that is no longer the right one, and an unsuitable server is named as such."""

import asyncio
import re
import socketserver
import threading
from importlib.resources import files

import hiredis
import pytest

from app.runtime import wiring
from boards.errors import Misconfigured
from config.settings import Settings
from testbed import RedisServer, wait_until
from testbed.proxy import Proxy
from testbed.redis_server import as_user, least_acl
from tests.harness import Harness
from tests.recovery.steps import add, look_around, read_top, scores


def conditions_at_once(service):
    async def ask():
        return await asyncio.gather(*(service.core.router.shard(0, 1).state() for _ in range(8)))

    return {state.condition for state in service.run(ask())}


@pytest.fixture
def redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def address(redis):
    with Proxy(redis.port) as proxy:
        yield proxy


@pytest.fixture
def service(address, tmp_path):
    """It has several idle connections."""
    with Harness(f"redis://127.0.0.1:{address.port}", tmp_path, attending=(), redis_prefix="p") as harness:
        harness.call("PUT", "/v1/boards/arena", {"operator": "increment"})
        add(harness, "ann")
        conditions_at_once(harness)
        yield harness


@pytest.fixture
def successor(service, redis, address):
    """Has taken over the address, and the old primary follows it."""
    with RedisServer("redis", "--replicaof", "127.0.0.1", redis.port) as server:
        wait_until(server.is_synced, "the replica to sync")
        server.client.replicaof("NO", "ONE")
        redis.client.replicaof("127.0.0.1", server.port)
        address.target_port = server.port
        yield server


def test_the_first_write_after_a_failover_behind_one_address_is_applied(service, successor):
    assert [add(service, "ann").status for _ in range(3)] == [200] * 3
    assert scores(service) == [("ann", 4)]


def test_a_worker_that_only_reads_leaves_a_demoted_server(service, redis, successor):
    look_around(service)
    redis.freeze()
    assert read_top(service).status == 200


def test_a_frozen_server_times_out_once_and_not_once_for_each_connection(service, redis, address, successor):
    redis.freeze()
    assert read_top(service).status == 503
    assert conditions_at_once(service) == {"ready"}


def test_connections_that_the_server_closed_while_idle_cost_no_request(service, redis):
    assert redis.client.client_kill_filter(_type="normal") >= 8
    service.run(asyncio.sleep(0.2))
    assert (add(service, "ann").status, read_top(service).status) == (200, 200)


def test_a_failed_script_is_logged_with_its_file_and_line(service, redis, caplog):
    redis.client.set("p:{0}:state", "not a hash")
    assert read_top(service).status == 503
    line = int(re.search(r"WRONGTYPE.* shard\.lua:(\d+)", caplog.text)[1])
    assert "HMGET" in (files("router") / "lua" / "shard.lua").read_text().split("\n")[line - 1]
    assert "user_function" not in caplog.text


class Redis6(socketserver.BaseRequestHandler):
    """Answers as Redis 6.2.6 does."""

    def handle(self):
        replies = {
            b"INFO": b"$21\r\nredis_version:6.2.6\r\n",
        }
        reader = hiredis.Reader()
        while received := self.request.recv(2**16):
            reader.feed(received)
            while command := reader.gets():
                self.request.sendall(replies.get(command[0], b"-ERR unknown command") + b"\r\n")


def test_a_redis_that_is_too_old_is_refused_with_its_version(tmp_path):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Redis6) as old:
        threading.Thread(target=old.serve_forever, daemon=True).start()
        try:
            with pytest.raises(Misconfigured, match=r"version 6\.2\.6, and Plates needs 7\.0"):
                wiring.prepare(
                    Settings(redis_url=f"redis://127.0.0.1:{old.server_address[1]}", data=tmp_path)
                )
        finally:
            old.shutdown()


@pytest.mark.parametrize("rules", ["~other:* +@all", "~* +@all -@scripting", "~* +@all -hmget"])
@pytest.mark.parametrize("flavour", ["redis", "valkey"])
def test_a_user_without_the_rights_is_refused_with_the_fix(tmp_path, flavour, rules):
    with RedisServer(flavour) as redis, pytest.raises(Misconfigured, match="ACL forbids"):
        wiring.prepare(Settings(redis_url=as_user(redis, rules), data=tmp_path))


def test_the_documented_acl_allows_the_scripts_commands_and_only_the_client_s_besides():
    lua = files("router") / "lua"
    text = "".join(
        file.read_text() for file in (*lua.iterdir(), *(lua / "scripts").iterdir()) if file.is_file()
    )
    in_scripts = {name.lower() for name in re.findall(r'call\(\s*"([A-Z]+)"', text)}
    by_client = "fcall fcall_ro function|load xread select cluster|slots command readonly asking"
    assert set(re.findall(r"\+(\S+)", least_acl())) == in_scripts | set(by_client.split())
