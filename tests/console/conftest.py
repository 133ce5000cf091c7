from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from testbed import Plates
from testbed.nginx import Nginx
from testbed.process import program
from testbed.visitor import Visitor
from tests.api.support import Board
from tests.console.browsing import signed_in


@pytest.fixture(scope="session")
def direct():
    with Plates() as service:
        yield service


@pytest.fixture(scope="session", params=["direct", "nginx"])
def plates(direct, request):
    if request.param == "direct":
        yield direct
    else:
        with Nginx(direct) as proxy:
            yield proxy


@pytest.fixture
def make(direct):
    return partial(Board.create, direct)


@pytest.fixture
def visitor(plates):
    return Visitor(plates).sign_in()


# Playwright runs an event loop in this thread, which must be gone before other modules start theirs.
@pytest.fixture(scope="module")
def playwright():
    expect.set_options(timeout=30_000)
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser, plates):
    with signed_in(browser, plates) as opened:
        yield opened
