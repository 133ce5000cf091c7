import json
import os
import ssl
import subprocess
from contextlib import closing
from importlib import import_module

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import event, text

from boards.access import ADMIN_KEY
from boards.definition import Webhook
from boards.errors import Invalid
from boards.webhooks import check_change, is_link_local
from engine.seasons import rewinding, sealing
from engine.seasons.webhooks import Courier
from record.database import Database
from record.store import boards, webhooks
from testbed.certificate import Certificate
from testbed.plates import PLATES
from tests.api.support import Board, ok
from tests.harness import Harness


@pytest.fixture
def service(redis, tmp_path):
    with Harness(redis.url, tmp_path) as harness:
        yield harness


def deliver(service):
    courier = Courier(service.core)
    while service.run(courier.deliver_due()):
        pass


def periods(hook):
    return [json.loads(call["body"])["period"] for call in hook.calls]


def test_events_go_in_order_from_a_backfilled_period_and_wait_behind_one_that_fails(service, hook):
    board = Board.create(service, reset={"every": "day"}, grace_seconds=10**6, webhook=hook.definition)
    board.post("ann", 1, at="2030-01-03T10:00:00Z")
    ok(board.put(grace_seconds=0))
    service.clock.advance(days=3)
    service.seal()
    hook.statuses += [204, 500]
    deliver(service)
    assert periods(hook) == ["2030-01-03", "2030-01-07"]
    service.clock.advance(seconds=1)
    deliver(service)
    assert periods(hook)[2:] == ["2030-01-07", "2030-01-08", "2030-01-09"]


def test_a_days_outage_of_a_one_second_cron_is_one_seal_and_one_row(service, hook):
    Board.create(service, reset={"cron": "* * * * * *"}, grace_seconds=0, webhook=hook.definition)
    service.clock.advance(days=1)
    service.seal()
    assert service.call("GET", "/v1/status").json["shards"][0]["head"] == 1
    hook.statuses += [204, 204, 500]
    deliver(service)
    assert periods(hook) == [f"2030-01-07T12:00:0{second}Z" for second in range(3)]


def test_a_webhook_hears_only_of_seals_made_while_it_is_set(service, hook):
    board = Board.create(service, reset={"every": "day"}, webhook=hook.definition)
    for webhook in (hook.definition, None, hook.definition):
        ok(board.put(webhook=webhook))
        service.clock.advance(days=1)
        service.seal()
    deliver(service)
    assert periods(hook) == ["2030-01-09"]


def test_a_named_host_is_reached_under_its_name(service, hook):
    url = f"http://localhost:{hook.server_port}/sealed?token=a%20b"
    Board.create(service, reset={"every": "day"}, webhook=hook.definition | {"url": url})
    service.clock.advance(days=1)
    service.seal()
    deliver(service)
    (call,) = hook.calls
    assert (call["headers"]["Host"], call["path"]) == (f"localhost:{hook.server_port}", "/sealed?token=a%20b")


@pytest.mark.parametrize(("host", "events"), [("localhost", 1), ("127.1", 0)])
def test_a_certificate_must_fit_the_name_and_not_just_the_address(
    service, hook, tmp_path, monkeypatch, host, events
):
    certificate, tls = Certificate(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.file, certificate.key_file)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    hook.socket = tls.wrap_socket(hook.socket, server_side=True)
    Board.create(
        service, reset={"every": "day"}, webhook={"url": f"https://{host}:{hook.server_port}", "secret": "s"}
    )
    service.clock.advance(days=1)
    service.seal()
    deliver(service)
    assert len(hook.calls) == events


def test_a_reopened_period_is_announced_again_under_its_id(service, hook):
    Board.create(service, reset={"every": "day"}, webhook=hook.definition)
    for _ in range(2):
        service.clock.advance(days=1)
        service.seal()
        deliver(service)
        service.clock.advance(days=-1)
        service.run(rewinding.rewind(service.core))
        service.follow()
        deliver(service)
    assert periods(hook) == ["2030-01-07"] * 2
    assert hook.calls[0]["body"] == hook.calls[1]["body"]


def test_the_boards_table_holds_neither_the_address_nor_the_secret(service, hook):
    Board.create(service, webhook=hook.definition)
    ok(Board.create(service).put(webhook=hook.definition))
    with service.core.database.reading() as sql:
        stored = str(sql.exec_driver_sql("SELECT * FROM boards").all())
    assert "hush" not in stored and "127.0.0.1" not in stored


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "mariadb"])
def test_the_migration_moves_secrets_and_keeps_waiting_events(request, tmp_path, kind):
    url = f"sqlite:///{tmp_path}/old.db" if kind == "sqlite" else request.getfixturevalue(kind).new_database()
    (tmp_path / "old.db").touch()
    old = '{"decimals":9,"max_score":123456789.123456789,"webhook":{"url":"http://a.test/k","secret":"hüsh"}}'
    add = text("INSERT INTO boards VALUES (:id, :name, :definition, 0, '[]', true, 500, -1, NULL, NULL)")
    with closing(Database(url)) as database, database.writing() as sql:
        with Operations.context(MigrationContext.configure(sql)):
            import_module("record.migrations.store.v1").upgrade()
            for uid, name in enumerate(["waiting", "level", None], 1):
                sql.execute(add, {"id": uid, "name": name, "definition": old})
            sql.execute(text("INSERT INTO webhooks VALUES (1, 300, 7, 99), (1, 400, 0, 0), (3, 300, 0, 0)"))
            for version in range(2, 10):
                import_module(f"record.migrations.store.v{version}").upgrade()
        assert sorted(webhooks.due(sql, 0, 10, [])) == [(1, 300, 0), (2, 501, 0)]
        assert "a.test" not in str(sql.execute(text("SELECT * FROM boards")).all())
        definition = boards.named(sql, "level").definition
    assert definition.webhook == Webhook("http://a.test/k", "hüsh")
    assert str(definition.max_score) == "123456789.123456789"


@pytest.mark.parametrize(
    "host",
    ["169.254.0.1", "169.254.1", "2851995649", "0xa9.0376.0.1", "fe80::1", "FE80::1%eth0", "::ffff:a9fe:1"],
)
def test_a_link_local_address_is_refused_in_any_notation(host):
    assert is_link_local(host)
    with pytest.raises(Invalid, match="link-local"):
        check_change(ADMIN_KEY, None, Webhook(f"http://{f'[{host}]' if ':' in host else host}:81/", "s"))


@pytest.mark.parametrize("host", ["127.0.0.1", "10.0.0.1", "169.255.0.1", "::1", "169.254.0.1.example", ""])
def test_other_hosts_are_not_link_local(host):
    assert not is_link_local(host)


def test_a_copy_of_a_server_database_can_be_held_before_it_starts(redis, postgres, tmp_path, hook):
    url = postgres.new_database()

    def hold_copy():
        command = [PLATES, "webhooks", "hold-copy", "--data", tmp_path]
        return subprocess.run(command, env=os.environ | {"PLATES_DATABASE_URL": url}, capture_output=True)

    assert b"holds no record" in hold_copy().stderr
    with Harness(redis.url, tmp_path, database_url=url) as original:
        Board.create(original, reset={"every": "day"}, webhook=hook.definition)
    assert hold_copy().returncode == 0
    with Harness(redis.url, tmp_path, database_url=url) as copy:
        copy.clock.advance(days=1)
        copy.seal()
        deliver(copy)
        assert hook.calls == []
        assert ok(copy.call("POST", "/v1/webhooks/resume")) == {"held": False, "waiting_boards": 1}
        deliver(copy)
        assert periods(hook) == ["2030-01-07"]


def test_sealing_and_status_cost_the_same_however_many_segments_there_are(service, hook):
    board = Board.create(service, reset={"every": "day"}, keep=100, webhook=hook.definition)
    steps = []

    @event.listens_for(service.core.database.engine, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    def cost(segments):
        updates = [
            {"board": board.name, "player": "ann", "score": 1, "segment": f"s{n}"} for n in range(segments)
        ]
        ok(service.call("POST", "/v1/scores", {"updates": updates}))
        service.persist()
        service.clock.advance(days=1)
        with service.core.database.writing() as sql:
            through = boards.named(sql, board.name).last_over(service.clock())
            steps.clear()
            sealing._note_sealed(sql, {1: through}, [], service.clock())
        ok(service.call("GET", "/v1/status"))
        return len(steps)

    few = cost(1)
    assert cost(500) < few + 500
