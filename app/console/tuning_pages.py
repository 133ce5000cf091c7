"""Band tuning: the chart, the preview of a change, and applying it."""

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue
from msgspec import Struct

from app.console import chart
from app.console.bridge import bridge, run
from app.console.context import convert, done, expected_version, open_view, refused
from app.console.filters import score
from app.console.forms import Field, ungrouped
from app.operators import bands, distribution, forecast, versions
from boards.definition import MAX_PINS
from boards.errors import Conflict, PlatesError

pages = Blueprint("tuning", __name__)

PINS = Field("pins", "Pins", "rows", cells=(Field("score", "Pin score"),))


class _Axis(Struct):
    scale: distribution.Scale = "auto"


def _typed_pins() -> list[str]:
    return [text.strip() for text in request.form.getlist("pin") if text.strip()]


def _draft() -> bands.Tuning:
    pins = list(map(ungrouped, _typed_pins()))
    return bands.Tuning(convert({"pins": pins}, bands.Tuning).pins or [], "auto" in request.form)


@pages.get("/boards/<board>")
def show(board: str, version: str | None = None) -> str:
    view, query = open_view(board), convert(request.args, bands.BandsQuery)
    spread = run(distribution.measure(bridge.engine, view.in_a_group(), convert(request.args, _Axis).scale))
    tuning = run(bands.show(bridge.engine, view, query))
    return render_template(
        "console/tuning.html",
        tuning=tuning,
        chart=spread and chart.draw(view.board, spread, tuning.bands),
        pin_of=chart.pins_by_band(view.board, tuning.bands),
        max_pins=MAX_PINS,
        typed_pins=_typed_pins() if request.method == "POST" else None,
        version=version or versions.of_pins(g.board),
    )


@pages.post("/boards/<board>/preview")
def preview(board: str) -> str:
    view, shard = open_view(board), convert(request.args, bands.BandsQuery).shard
    outlook = run(forecast.of_tuning(bridge.engine, view, shard or 0, _draft(), "even_out" in request.form))
    return render_template("console/plan.html", outlook=outlook)


@pages.post("/boards/<board>/apply")
def apply(board: str) -> ResponseReturnValue:
    view, expected = open_view(board), expected_version()
    try:
        pending = run(bands.tune(bridge.engine, bridge.database, view.board, _draft(), expected))
    except versions.Stale:
        run(bridge.catch_up())
        theirs = open_view(board).board
        pins = "; ".join(score(theirs.show_first(pin)) for pin in theirs.pins) or "none"
        conflict = Conflict(
            f"Not applied: somebody changed the tuning after you opened this page. Their pins: {pins}. "
            f"Automatic rebalancing is {'on' if theirs.auto else 'off'}. Apply again to replace them."
        )
        return refused(conflict, lambda: show(board))
    except PlatesError as error:
        return refused(error, lambda: show(board, expected[0]), [PINS])
    if pending is None and "even_out" in request.form:
        run(bands.rebalance(bridge.engine, view, bands.RebalanceQuery()))
    kept = {name: request.args.get(name) for name in ("shard", "scale")}
    return done(pending, "applied", "tuning.show", **kept)
