"""Puts the console's changes in the audit trail: every POST that a signed-in operator sends."""

from flask import Response, g, request

from app.console.bridge import bridge, run
from app.operators import audit

# By the last step of the address. Any other goes by that step itself.
_API_NAMES = {
    "new-board": "put_board",
    "definition": "put_board",
    "extend": "put_board",
    "drop": "drop_board",
    "seal": "seal_period",
    "end": "seal_period",
    "apply": "put_bands",
    "remove": "remove_player",
    "add": "ban",
    "lift": "lift_ban",
    "erase": "erase_player",
    "keys": "create_key",
    "revoke": "revoke_key",
}
_CHANGE_NOTHING = ("sign-in", "sign-out", "preview", "next-reset", "<path:address>")


def begin() -> None:
    step = str(request.url_rule).rpartition("/")[2]
    if request.method != "POST" or step in _CHANGE_NOTHING:
        return
    # A `board` in the query only says which page to go back to.
    board = request.form.get("name", "").strip() if step == "new-board" else None
    sent = {name: value for name, value in (*request.form.items(), *request.args.items()) if value}
    given = {**sent, "board": board, **(request.view_args or {})}
    g.audited = run(audit.begin(bridge.engine, g.key, _API_NAMES.get(step, step), given)), given


def end(response: Response) -> Response:
    if "audited" in g:
        event, given = g.pop("audited")
        run(audit.end(bridge.engine, event, response.status_code, given))
    return response
