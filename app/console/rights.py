"""The console's pages that the scope `support` may use. A new page needs an admin key until it is here."""

from flask import current_app, g, request

from boards.access import Scope, allows, require

_OF_A_BOARD = ("top", "periods", "player", "player/remove")
_FOR_SUPPORT = {
    *("", "/", "/sign-out", "/<path:address>"),
    *("/players", "/player", "/player/erase", "/bans", "/bans/add", "/bans/lift"),
    *(f"/boards/<board>/{page}" for page in _OF_A_BOARD),
}


def _scope_of(endpoint: str | None) -> Scope:
    rules = (rule.rule.removeprefix("/console") for rule in current_app.url_map.iter_rules(endpoint))
    return "support" if _FOR_SUPPORT.issuperset(rules) else "admin"


def may(view: str) -> bool:
    """For a page's links and buttons."""
    return allows(g.get("key"), _scope_of(f"console.{view}"), None)


def check() -> None:
    require(g.key, _scope_of(request.endpoint), None)
