import re
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api import game_routes  # noqa: F401 - it declares the endpoints
from app.api.endpoints import ENDPOINTS
from app.operators.metrics import _event_metrics
from testbed import Plates, wait_until

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def service():
    with Plates(workers=2) as running:
        yield running


def alone(service, path):
    """O
    from app.operators.metrics import _event_metrics
    from types import SimpleNamespace
    n a connection of its own, which either worker may take."""
    return service.call("GET", path, headers={"Connection": "close"})


def scrape(service):
    return list(text_string_to_metric_families(alone(service, "/metrics").body.decode()))


def samples(service):
    return [sample for family in scrape(service) for sample in family.samples]


def test_requests_add_up_across_workers(service):
    workers = []

    def both_have_answered():
        # A request id starts with its worker's own prefix.
        workers.append(alone(service, "/healthz").headers["X-Request-Id"].split("-")[0])
        return len(set(workers)) == 2

    def counted():
        wanted = ("plates_request_seconds_count", {"endpoint": "healthz", "status": "200"})
        return [sample.value for sample in samples(service) if (sample.name, sample.labels) == wanted]

    wait_until(both_have_answered, "both workers to answer")
    wait_until(lambda: counted() == [len(workers)], "the last request to be counted", timeout=10)
    assert [counted() for _ in range(5)] == [[len(workers)]] * 5


def test_nothing_that_users_name_becomes_a_label(service):
    def traffic(name):
        service.call("PUT", f"/v1/boards/{name}", {})
        service.call("POST", f"/v1/boards/{name}/scores", {"player": name, "score": 1, "segment": name})
        for path in (f"/v1/boards/{name}/players/{name}", f"/{name}", f"/console/boards/{name}", "/metrics"):
            service.call("GET", path)
        return {(s.name, *s.labels.items()) for s in samples(service) if s.name.startswith("plates_request")}

    # A worker shares its counts a moment after it has answered.
    names = (f"name-{number}" for number in count())
    wait_until(lambda: traffic(next(names)) == traffic(next(names)), "new names to add no series", timeout=10)
    assert {label for s in samples(service) for label in s.labels} == {
        "endpoint",
        "status",
        "le",
        "shard",
        "state",
    }


def test_the_docs_list_every_metric_and_the_alerts_use_no_other(service):
    families = scrape(service)
    documented = re.findall(r"^\| `(plates_\w+)`", (ROOT / "docs/deployment.md").read_text(), re.M)
    assert {name.removesuffix("_total") for name in documented} == {family.name for family in families}
    alerts = (ROOT / "deploy/alerts.yml").read_text()
    families += _event_metrics(SimpleNamespace(lag=0, expired=0, truncations=0))
    assert set(re.findall(r"plates_\w+", alerts)) <= {s.name for family in families for s in family.samples}
    assert set(re.search(r'endpoint=~"(.+?)"', alerts)[1].split("|")) <= ENDPOINTS.keys()
