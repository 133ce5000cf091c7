"""One ranking of a board: its top list, one player or team in it, and removing a score."""

from contextlib import suppress

from flask import Blueprint, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from msgspec import structs

from app.console.bridge import bridge, run
from app.console.context import convert, done, open_view, refused
from app.console.forms import Field
from app.console.links import link
from app.games import players, rankings
from app.games.shapes import PlayerStanding
from app.operators import browsing, overview
from boards.errors import Invalid, NotFound
from boards.views import View

pages = Blueprint("rankings", __name__)

_NEIGHBOURS = 5
_RANK = Field("rank", "Go to rank", "whole")


@pages.get("/boards/<board>/top")
def top(board: str) -> ResponseReturnValue:
    view = open_view(board).in_a_group()
    try:
        if rank := _RANK.read(request.args.get("rank", "").strip()):
            offset = run(browsing.offset_of_rank(bridge.engine, view, rank))
            return redirect(link("rankings.top", offset=offset or None))
    except Invalid as error:
        return refused(error, lambda: _top(view), [_RANK])
    return _top(view)


def _top(view: View) -> str:
    asked = {name: request.args.get(name) for name in ("cursor", "offset")}
    page = run(
        rankings.top(bridge.engine, view, convert(asked | {"limit": browsing.PAGE}, rankings.PageQuery))
    )
    template = "top_list" if "X-Fragment" in request.headers else "top"
    return render_template(f"console/{template}.html", page=page)


def _standing(view: View, player: str) -> PlayerStanding | None:
    with suppress(NotFound):
        return run(rankings.player(bridge.engine, view, player, rankings.PlayerQuery(around=_NEIGHBOURS)))
    return None


@pages.get("/boards/<board>/player")
def player(board: str) -> ResponseReturnValue:
    view, player = open_view(board), request.args.get("player", "")
    if not player:
        return render_template("console/standing.html")
    standing = _standing(view, player)
    if not standing and player.strip() not in (player, "") and _standing(view, player.strip()):
        return redirect(link("rankings.player", player=player.strip()))
    if source := view.board.source:
        shares = structs.replace(view, board=source.as_of(view.period), team=player)
        query = rankings.PageQuery(limit=browsing.PAGE)
        members = standing and run(rankings.top(bridge.engine, shares, query))
        return render_template("console/team.html", team=player, standing=standing, members=members)
    return render_template(
        "console/standing.html",
        summary=run(overview.summary(bridge.engine, bridge.database, player)),
        standing=standing,
        results=run(overview.results(bridge.database, view, player)),
    )


@pages.post("/boards/<board>/player/remove")
def remove(board: str) -> ResponseReturnValue:
    """A player's id travels in the query, also with a POST: a form field would rewrite its line breaks."""
    view, player = open_view(board), request.args.get("player", "")
    if request.args.get("period") != view.period.name:
        raise Invalid("period: give its name, so that a reset cannot change which score is removed")
    back = "players.show" if "overview" in request.args else "rankings.player"
    try:
        outcome = run(players.remove(bridge.engine, bridge.database, view, player, g.key))
    except NotFound:
        return done(None, "gone", back, player=player)
    return done(outcome, "removed", back, player=player)
