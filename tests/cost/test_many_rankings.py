"""Work on many small rankings takes far fewer statements and scripts than there are rankings."""

import pytest

SEGMENTS = 480
DAILY = {"reset": {"every": "day"}, "keep": 0}


def post(service, updates):
    for start in range(0, len(updates), 500):
        answer = service.call("POST", "/v1/scores", {"updates": updates[start : start + 500]})
        assert answer.status == 200
        assert not [result for result in answer.json["results"] if "error" in result]


def fill(service, segments=SEGMENTS, board="b", **definition):
    """Segment n holds players n and n + `segments`, each with their number as their score."""
    service.call("PUT", f"/v1/boards/{board}", DAILY | definition)
    players = range(2 * segments)
    post(service, [{"board": board, "player": n, "score": n, "segment": f"s{n % segments}"} for n in players])


def top(service, segment, period="current", board="b"):
    page = service.call("GET", f"/v1/boards/{board}/top?segment=s{segment}&period={period}").json
    return [(entry["rank"], entry["score"]) for entry in page["entries"]]


def end_the_day(service):
    service.clock.advance(days=1)
    service.seal()


@pytest.fixture
def filled(service):
    service.attending = ()
    fill(service)
    service.attending = ("jobs", "persister", "follower")
    return service


def test_persisting(filled, counting):
    with counting() as spent:
        filled.persist()
    assert 0 < spent["statements"] < 30


def test_rebuilding(filled, counting):
    filled.persist()
    with counting() as spent:
        filled.rebuild()
    assert 0 < spent["statements"] < 15
    assert 0 < spent["fcall"] < SEGMENTS / 4
    assert [top(filled, n) for n in (0, 479)] == [[(1, 480), (2, 0)], [(1, 959), (2, 479)]]


def test_archiving_and_freeing(filled, counting, redis):
    end_the_day(filled)
    with counting() as spent:
        filled.archive()
    assert 0 < spent["statements"] < 60
    with counting() as spent:
        filled.rebalance()
    assert 0 < spent["fcall"] < SEGMENTS / 10
    assert redis.client.dbsize() < 10
    assert [top(filled, n, "previous") for n in (0, 479)] == [[(1, 480), (2, 0)], [(1, 959), (2, 479)]]


def test_dropping(filled, counting):
    filled.persist()
    with counting() as spent:
        assert filled.call("DELETE", "/v1/boards/b?forever=true").status == 200
        filled.archive()
    assert 0 < spent["statements"] < 30
    with filled.core.database.reading() as sql:
        for table in ("boards", "rankings", "scores"):
            assert sql.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() == 0


def test_verifying(filled, counting):
    filled.attending = ()
    with counting() as spent:
        assert filled.call("POST", "/v1/boards/b/verify").json == {"ok": True, "problems": []}
    assert 0 < spent["fcall"] < SEGMENTS / 8


def test_pins_and_verify_reach_every_ranking_without_listing_them_at_once(service, counting, redis):
    fill(service, 1200)
    with counting() as spent:
        assert service.call("PUT", "/v1/boards/b/bands", {"pins": [1200]}).status == 200
    assert spent["sscan"] > 1
    directories = redis.client.keys("p:*:d")
    assert len(directories) == 1201
    assert min(map(redis.client.zcard, directories)) == 2
    damaged = sorted(redis.client.keys("p:*.73*:i1"))[::20]
    redis.client.delete(*damaged)
    problems = service.call("POST", "/v1/boards/b/verify").json["problems"]
    assert {problem.partition(":p")[0] for problem in problems[:100]} <= {
        key.decode()[:-3] for key in damaged
    }
    assert len(problems) == 100


def test_a_board_s_history_does_not_slow_its_periods(service, counting):
    fill(service, 2)
    service.persist()
    days = ", ".join(f"({day * 86_400})" for day in range(1, 4))
    with service.core.database.writing() as sql:
        sql.exec_driver_sql(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) "
            "INSERT INTO rankings (board_id, period, segment, state, archived_rows, copy_attempt) "
            f"SELECT 1, column1, CAST(i AS BLOB), 'archived', 0, 0 FROM n, (VALUES {days})"
        )
    with counting() as spent:
        listed = service.call("GET", "/v1/boards/b/periods").json["periods"]
        end_the_day(service)
        service.archive()
    assert [period["period"] for period in listed] == ["2030-01-07", "1970-01-04", "1970-01-03", "1970-01-02"]
    assert top(service, 1, "previous") == [(1, 3), (2, 1)]
    assert 0 < spent["steps"] < 60_000
