"""Band tuning: the chart, the preview of a change, and applying it."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from msgspec import Struct

from app.console import chart
from app.console.bridge import bridge, run
from app.console.context import convert, done, open_view
from app.operators import bands, distribution, forecast
from boards.definition import MAX_PINS

pages = Blueprint("tuning", __name__)


class _Axis(Struct):
    scale: distribution.Scale = "auto"


def _draft() -> bands.Tuning:
    pins = [text.strip() for text in request.form.getlist("pin") if text.strip()]
    return bands.Tuning(convert({"pins": pins}, bands.Tuning).pins or [], "auto" in request.form)


@pages.get("/boards/<board>")
def show(board: str) -> str:
    view, query = open_view(board), convert(request.args, bands.BandsQuery)
    spread = run(distribution.measure(bridge.engine, view.in_a_group(), convert(request.args, _Axis).scale))
    tuning = run(bands.show(bridge.engine, view, query))
    drawn = spread and chart.draw(view.board, spread, tuning.bands)
    return render_template("console/tuning.html", tuning=tuning, chart=drawn, max_pins=MAX_PINS)


@pages.post("/boards/<board>/preview")
def preview(board: str) -> str:
    view, shard = open_view(board), convert(request.args, bands.BandsQuery).shard
    outlook = run(forecast.of_tuning(bridge.engine, view, shard or 0, _draft(), "even_out" in request.form))
    return render_template("console/plan.html", outlook=outlook)


@pages.post("/boards/<board>/apply")
def apply(board: str) -> ResponseReturnValue:
    view = open_view(board)
    pending = run(bands.tune(bridge.engine, bridge.database, view.board, _draft()))
    if pending is None and "even_out" in request.form:
        run(bands.rebalance(bridge.engine, view, bands.RebalanceQuery()))
    kept = {name: request.args.get(name) for name in ("shard", "scale")}
    return done(pending, "applied", "tuning.show", **kept)
