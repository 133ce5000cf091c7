"""A short chaos run, and proof that the driver can fail. `make chaos` does the long runs."""

from tests.chaos.driver import Plan, run


def test_nothing_is_lost_or_counted_twice_through_every_kind_of_fault():
    report = run(Plan("sqlite", faults=17))
    assert report.problems == [], str(report)
    assert {fault.name for fault in report.faults if fault.landed} == set(Plan("sqlite").kinds)
    assert report.updates["acknowledged"] >= 8000
    assert min(report.entries_compared["reads"], report.entries_compared["record"]) > 2000
    assert min(report.events[kind] for kind in ("erasures", "undos", "corrections")) > 0


def test_the_driver_notices_when_ids_are_ignored():
    report = run(Plan(faults=4, sabotage="ignore-ids", only=("drop_http_reply",)))
    assert not report.passed
    # The record also holds the players whom a ban hides.
    assert report.counted_twice["record"] >= report.counted_twice["reads"] > 0


def test_the_driver_notices_when_the_follower_is_off():
    plan = Plan(faults=1, sabotage="no-follower", only=("redis_back_from_snapshot",), patience=4)
    assert any("did not recover" in problem for problem in run(plan).problems)
