"""One ranking of a board: its top list, its groups, one player or team in it, and changing their score.

A player's id travels in the query, also with a POST: a form field would rewrite its line breaks.
"""

from contextlib import suppress

from flask import Blueprint, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from msgspec import structs

from app.console import auditing, mending
from app.console.bridge import bridge, run
from app.console.context import convert, done, done_already, open_view, page_start, refused
from app.console.forms import Field
from app.console.links import link
from app.games import groups as leagues
from app.games import players, rankings
from app.games.shapes import PlayerStanding
from app.operators import browsing, overview, repairs
from boards.errors import Invalid, NotFound, PlatesError
from boards.views import View

pages = Blueprint("rankings", __name__)

_NEIGHBOURS = 5
_SEATS_A_PAGE = 1000
# So that the next page lists a change in the history.
_RECORD_SECONDS = 2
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


@pages.get("/boards/<board>/groups")
def groups(board: str) -> str:
    view = open_view(board)
    limit = min(browsing.PAGE, _SEATS_A_PAGE // view.board.groups.size) if view.board.groups else None
    asked = {"division": request.args.get("division"), "after": page_start(), "limit": limit}
    listed = run(leagues.listed(bridge.engine, view, convert(asked, leagues.GroupsQuery)))
    return render_template("console/groups.html", listed=listed)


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
    return _player_page(view, player, standing)


def _player_page(view: View, player: str, standing: PlayerStanding | None) -> str:
    return render_template(
        "console/standing.html",
        summary=run(overview.summary(bridge.engine, bridge.database, player)),
        case=mending.case_of(view, player, standing),
        results=run(overview.results(bridge.database, view, player)),
    )


def _open_score(board: str) -> tuple[View, str]:
    view = open_view(board)
    if request.args.get("period") != view.period.name:
        raise Invalid("period: give its name, so that a reset cannot change which score is meant")
    return view, request.args.get("player", "")


def _origin() -> str:
    return "players.show" if "overview" in request.args else "rankings.player"


@pages.post("/boards/<board>/player/remove")
def remove(board: str) -> ResponseReturnValue:
    view, player = _open_score(board)
    try:
        outcome = run(players.remove(bridge.engine, bridge.database, view, player, g.key))
    except NotFound:
        return done_already("gone", _origin(), board=board, player=player)
    run(bridge.engine.caught_up([view.board], _RECORD_SECONDS))
    return done(outcome, "removed", _origin(), board=board, player=player)


@pages.post("/boards/<board>/player/correct")
def correct(board: str) -> ResponseReturnValue:
    view, player = _open_score(board)
    wanted = repairs.Correction(mending.typed_score(view.board))
    try:
        outcome = run(repairs.correct(bridge.engine, bridge.database, view, g.key, player, wanted))
    except PlatesError as error:
        fields = mending.score_fields(view.board)
        return refused(error, lambda: _player_page(view, player, _standing(view, player)), fields)
    auditing.add_details(score=wanted.score)
    run(bridge.engine.caught_up([view.board], _RECORD_SECONDS))
    return done(outcome, "corrected", _origin(), board=board, player=player)
