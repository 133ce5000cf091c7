"""Players across all boards: finding one, their page, bans and erasure.

A player's id travels in the query, also with a POST: a form field would rewrite its line breaks.
"""

from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue

from app.console import auditing, forms, mending
from app.console.bridge import bridge, run
from app.console.context import convert, done, page_start, refused
from app.console.forms import Field
from app.console.links import link
from app.operators import browsing, moderation, overview, search
from boards.errors import Invalid
from boards.players import MAX_PLAYER_BYTES
from boards.times import to_datetime

pages = Blueprint("players", __name__)

_TERMS = (
    Field("reason", "Reason"),
    Field("until", "Until", "time", "In UTC. Blank is for good."),
)
_UNSEEN = Field("unseen", "Ban this exact id, although Plates has never seen it", "switch")


def _player() -> str:
    return request.args.get("player", "")


def _summary(player: str) -> overview.Summary:
    return run(overview.summary(bridge.engine, bridge.database, player))


@pages.get("/players")
def find() -> ResponseReturnValue:
    """Nothing is done to a typed id: it only leads to the player's page, which shows who that is."""
    text = convert(request.args, browsing.Leaf).q
    ids = [each for each in dict.fromkeys((text, text.strip())) if 0 < len(each.encode()) <= MAX_PLAYER_BYTES]
    known = [summary for summary in map(_summary, [] if page_start() else ids) if summary.is_known]
    found = {summary.player: browsing.name_in(summary.profile) for summary in known}
    named = _named(text.strip())
    found |= {each.player: browsing.name_in(each.profile) for each in named.players}
    if len(found) == 1 and known:
        return redirect(link("players.show", player=known[0].player))
    return render_template(
        "console/players.html", text=text.strip(), found=found, following=named.next, as_id=ids[-1:]
    )


def _named(start: str) -> search.PlayerList:
    if not 0 < len(start) <= search.MAX_NAME:
        return search.PlayerList([], None)
    query = convert({"name": start, "limit": browsing.PAGE, "after": page_start()}, search.NameQuery)
    return run(search.by_name(bridge.engine, bridge.database, query, overview.RECORD_SECONDS))


@pages.get("/player")
def show() -> str:
    summary, leaf = _summary(_player()), convert(request.args, browsing.Leaf)
    places = run(overview.places(bridge.engine, bridge.database, summary.player, leaf))
    fields = _TERMS if summary.is_known else (*_TERMS, _UNSEEN)
    texts = forms.typed(fields)
    if summary.ban and request.method == "GET":
        until = summary.ban.until and to_datetime(summary.ban.until)
        texts = {
            field.name: field.write(value)
            for field, value in zip(_TERMS, (summary.ban.reason, until), strict=True)
        }
    return render_template(
        "console/player.html",
        summary=summary,
        places=places,
        case=_case(summary.player, places.rows),
        fields=fields,
        texts=texts,
    )


def _case(player: str, places: list[overview.Place]) -> mending.Case | None:
    """On the board that the address names, or else where the player last scored."""
    if name := request.args.get("board"):
        place = next((each for each in places if each.view.board.name == name), None)
        # A player whose last score there has gone still has a history.
        place = place or run(overview.place_on(bridge.engine, player, name))
    else:
        place = max(
            places, key=lambda it: it.standing.reached_at.timestamp() if it.standing else 0, default=None
        )
    return (
        mending.case_of(place.view, player, place.standing) if place and not place.view.board.source else None
    )


@pages.get("/bans")
def bans() -> str:
    listing = run(browsing.bans(bridge.database, convert(request.args, browsing.Leaf)))
    return render_template("console/bans.html", listing=listing, searched=browsing.BANS_SEARCHED)


@pages.post("/bans/add")
def ban() -> ResponseReturnValue:
    try:
        if not (_UNSEEN.typed() or _summary(_player()).is_known):
            raise Invalid("unseen: nobody was banned. Check the id for a slip, or tick this box")
        terms = convert({field.name: field.read(field.typed()) for field in _TERMS}, moderation.BanTerms)
        auditing.add_details(until=terms.until)
        outcome = run(moderation.ban(bridge.engine, bridge.database, _player(), terms))
    except Invalid as error:
        return refused(error, show, (*_TERMS, _UNSEEN))
    return done(outcome, "banned", "players.show", player=_player())


@pages.post("/bans/lift")
def unban() -> ResponseReturnValue:
    outcome = run(moderation.lift_ban(bridge.engine, bridge.database, _player()))
    return done(outcome, "unbanned", "players.show", player=_player())


@pages.post("/player/erase")
def erase() -> ResponseReturnValue:
    outcome = run(moderation.erase(bridge.engine, bridge.database, _player()))
    return done(outcome, "erased", "players.show", player=_player())
