"""Addresses of the console's pages."""

from typing import Any

from flask import g, request, url_for

SELECTORS = ("period", "segment", "team", "group")
# The pages that show one ranking of a board.
RANKING_PAGES = ("console.tuning.", "console.rankings.")
_BOARD_PAGES = (*RANKING_PAGES, "console.definition.", "console.periods.", "console.undo.")
# A player has one group, so a page about them needs none.
_GROUP_PAGES = ("console.tuning.", "console.rankings.top")


def link(endpoint: str, **values: Any) -> str:
    """It stays with the current board and, between pages that show a ranking, with that ranking."""
    endpoint, board = f"console.{endpoint}", (request.view_args or {}).get("board")
    kept: dict[str, Any] = {"board": board} if endpoint.startswith(_BOARD_PAGES) else {}
    is_same_ranking = values.get("board", board) == board and "view" in g
    if is_same_ranking and all(each.startswith(RANKING_PAGES) for each in (endpoint, request.endpoint or "")):
        kept |= {name: request.args.get(name) or None for name in SELECTORS}
        if not endpoint.startswith(_GROUP_PAGES):
            del kept["group"]
    return url_for(endpoint, **kept | values)
