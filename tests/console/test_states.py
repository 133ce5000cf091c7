from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from testbed import Plates, RedisServer, wait_until
from testbed.console_pages import addresses
from testbed.nginx import Nginx
from testbed.proxy import Proxy
from testbed.visitor import Visitor, fill, text_of
from tests.console.browsing import press, says, signed_in, type_in


def test_an_archived_period_has_a_histogram_and_standings_but_no_bands(plates, visitor, board_name):
    fill(plates, board_name, {}, reset={"every": "day"}, grace_seconds=10**7)
    update = {"player": "ann", "score": 5, "at": (datetime.now(UTC) - timedelta(days=2)).isoformat()}
    period = plates.call("POST", f"/v1/boards/{board_name}/scores", update).json["period"]
    plates.call("PUT", f"/v1/boards/{board_name}", {"grace_seconds": 0, "keep": 0})
    home = f"/console/boards/{board_name}"
    wait_until(lambda: "is in the archive" in text_of(visitor.get(f"{home}?period={period}")), "the archive")
    assert "Players 1 Median score 5" in text_of(visitor.get(f"{home}?period={period}"))
    assert "1 ann 5" in text_of(visitor.get(f"{home}/top?period={period}"))
    assert f"{period} the whole board 5" in text_of(visitor.get(f"{home}/player?player=ann"))
    assert "moves no boundary" in text_of(visitor.post(f"{home}/preview?period={period}", pin="3"))
    assert "No scores here yet" in text_of(visitor.get(home))


def test_every_page_works_with_postgresql_on_a_spread_board_behind_https_and_in_outages(postgres, browser):
    with RedisServer() as redis, Proxy(postgres.port) as line:
        database_url = postgres.new_database().replace(f":{postgres.port}/", f":{line.port}/")
        first = Plates("web", redis_url=redis.url, database_url=database_url, shards=2, workers=1)
        try:
            work, second = first.work(), first.web(wait=False)
            fill(first.start(), "arena", {f"p{n}": n for n in range(100)}, shards=2)
            first.call("PUT", "/v1/players/p7", {"name": "Lucky"})
            first.call("GET", "/v1/players/p7/entries")
            pages = addresses("arena", "p7")
            with (
                Nginx(first, is_secure=True) as https,
                signed_in(browser, https, ignore_https_errors=True) as page,
            ):
                assert {page.goto(path[1:]).status for path in pages.values()} == {200}
                page.goto(pages["player"][1:])
                expect(page.locator("tbody").first).to_contain_text("arena all 93 of 100 7")
                press(page, "Ban")
                says(page, "banned")
                page.goto("console/bans?q=luck")
                press(page, "Lift the ban")
                (cookie,) = page.context.cookies()
                assert cookie["secure"]
                page.goto(pages["undo dry run"][1:])
                assert "1 update of “p7”" in press(page, "Undo")
                page.goto("console/audit")
                expect(page.locator("tbody tr")).to_contain_text(["undo", "lift_ban", "ban", "put_board"])
                first.call("POST", "/v1/boards/arena/scores", {"player": "p7", "score": 7})

                page.goto(pages["definition"][1:])
                type_in(page, {"Attempts": "3"})
                visitor = Visitor(second.wait_ready(), f"{cookie['name']}={cookie['value']}")
                line.go_away()
                press(page, "Save")
                for path in pages.values():
                    answer = visitor.open(path)
                    assert (path, answer.status) == (path, 503)
                    assert "Not available just now" in text_of(answer)
                line.come_back()
                wait_until(lambda: visitor.get("/console").status == 200, "the database")
                first.wait_ready()
                press(page, "Send it again")
                says(page, "saved")
                assert first.call("GET", "/v1/boards/arena").json["max_attempts"] == 3

            assert "Players 100 Median score 49 Bands on shard 1" in text_of(
                visitor.get(pages["bands"] + "?shard=1")
            )
            preview = visitor.post("/console/boards/arena/preview?shard=1", pin="50")
            assert "start a band at the pin 50" in text_of(preview)

            work.stop()
            first.call("POST", "/v1/rebuild")
            health = visitor.get("/console/health")
            assert ("Not ready" in text_of(health), health.body.count(b"<progress")) == (True, 2)

            redis.kill9()
            answers = {name: visitor.open(path) for name, path in pages.items()}
            failed = {name for name, answer in answers.items() if answer.status != 200}
            assert failed == {"bands", "top list", "jump to a rank", "standing", "periods", "event"}
            for name in (*failed, "boards", "health"):
                assert "Redis cannot be reached" in text_of(answers[name])
            assert "Lucky" in text_of(answers["player"])
        finally:
            first.close()
