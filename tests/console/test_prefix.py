"""Behind a proxy that publishes the service under a path. The other modules run there too."""

import re
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from testbed.console_pages import addresses
from testbed.visitor import fill, prefix_of
from tests.api.support import refused


def test_every_link_and_redirect_stays_under_the_prefix(plates, visitor, board_name):
    fill(plates, board_name, {"ann": 1})
    prefix = prefix_of(plates)
    for path in ("/", "/console/"):
        assert visitor.get(path).headers["Location"] == f"{prefix}/console"
    pages = addresses(board_name, "ann").values()
    for path in (*pages, "/docs", "/docs/", "/docs/index.html"):
        links = re.findall(r'(?:href|src|action)="([^"#]+)"', visitor.open(path).body.decode())
        outside = [
            link for link in links if not urljoin(plates.url + path, link).startswith(f"{plates.url}/")
        ]
        assert (path, len(links) > 5, outside) == (path, True, [])
    assert b'aria-current="page">Keys' in visitor.get("/console/keys").body


@pytest.mark.parametrize("plates", ["nginx"], indirect=True)
def test_the_docs_send_their_requests_to_the_service(page, plates):
    page.get_by_role("link", name="API").click()
    page.get_by_text("/healthz", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response(f"{plates.url}/healthz") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 200
    expect(page).to_have_title("Plates")


def test_a_player_with_a_slash_in_their_id_is_found(plates, board_name):
    fill(plates, board_name, {"a/b c?%": 1})
    answer = plates.call("GET", f"/v1/boards/{board_name}/players/a%2Fb%20c%3F%25?around=1")
    assert [entry["player"] for entry in answer.json["around"]] == ["a/b c?%"]


@pytest.mark.parametrize("prefix", ["//example.invalid", "plates", "/a/../b", '/"><script>', "/\\x"])
def test_a_prefix_that_is_not_a_plain_path_is_refused(direct, prefix):
    answer = direct.call("GET", "/", key=None, headers={"X-Forwarded-Prefix": prefix})
    refused(answer, 400, "invalid", "X-Forwarded-Prefix")
