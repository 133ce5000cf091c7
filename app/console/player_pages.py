"""Players: the top list, search, removal and bans.

A player's id travels in the query, also with a POST: a form field would rewrite its line breaks.
"""

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from app.console.bridge import bridge, run
from app.console.context import convert, done, open_view
from app.games import players, rankings
from app.operators import moderation
from boards.errors import NotFound

pages = Blueprint("players", __name__)

_PAGE = 25
_NEIGHBOURS = 5


def _player() -> str:
    return request.args.get("player", "")


@pages.get("/boards/<board>/top")
def top(board: str) -> str:
    query = convert({"limit": _PAGE, "cursor": request.args.get("cursor")}, rankings.PageQuery)
    page = run(rankings.top(bridge.engine, open_view(board).in_a_group(), query))
    template = "top_list" if "X-Fragment" in request.headers else "top"
    return render_template(f"console/{template}.html", page=page)


@pages.get("/boards/<board>/player")
def search(board: str) -> str:
    view, player, standing, banned_at = open_view(board), _player(), None, None
    if player:
        try:
            standing = run(
                rankings.player(bridge.engine, view, player, rankings.PlayerQuery(around=_NEIGHBOURS))
            )
        except NotFound:
            banned_at = run(moderation.banned_since(bridge.database, player))
    return render_template("console/player.html", player=player, standing=standing, banned_at=banned_at)


@pages.post("/boards/<board>/player/remove")
def remove(board: str) -> ResponseReturnValue:
    outcome = run(players.remove(bridge.engine, bridge.database, open_view(board), _player(), g.key))
    return done(outcome, "removed", "players.search", player=_player())


@pages.get("/bans")
def bans() -> str:
    query = convert({"after": request.args.get("after")}, moderation.BansQuery)
    return render_template("console/bans.html", listing=run(moderation.list_bans(bridge.database, query)))


@pages.post("/bans/add")
def ban() -> ResponseReturnValue:
    player = _player() or request.form.get("player", "")
    return _after_ban(
        run(moderation.ban(bridge.engine, bridge.database, player, moderation.BanTerms())), "banned"
    )


@pages.post("/bans/lift")
def unban() -> ResponseReturnValue:
    return _after_ban(run(moderation.lift_ban(bridge.engine, bridge.database, _player())), "unbanned")


def _after_ban(outcome: object, notice: str) -> ResponseReturnValue:
    if board := request.args.get("board"):
        return done(outcome, notice, "players.search", board=board, player=_player())
    return done(outcome, notice, "players.bans")
