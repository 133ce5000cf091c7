"""Puts the console's changes in the audit trail, under the names that the API gives them."""

from flask import Response, g, request

from app.console.bridge import bridge, run
from app.operators import audit

# Every route that takes a POST. None for those that change nothing.
API_NAMES = {
    "access.sign_in": None,
    "access.sign_out": None,
    "boards.create": "put_board",
    "boards.next_reset": None,
    "definition.drop": "drop_board",
    "definition.edit": "put_board",
    "periods.end": "put_board",
    "periods.extend": "put_board",
    "periods.seal": "seal_period",
    "players.ban": "ban",
    "players.erase": "erase_player",
    "players.unban": "lift_ban",
    "rankings.correct": "correct",
    "rankings.remove": "remove_player",
    "service.create_key": "create_key",
    "service.revoke_key": "revoke_key",
    "trash.purge": "purge_board",
    "trash.restore": "restore_board",
    "tuning.apply": "put_bands",
    "tuning.preview": None,
    "undo.take_back": "undo",
    "unknown": None,
}


def begin() -> None:
    endpoint = str(request.endpoint).removeprefix("console.")
    if request.method != "POST" or not (action := API_NAMES[endpoint]):
        return
    new_board = request.form.get("board", "").strip() if endpoint == "boards.create" else None
    query = {name: text for name, text in request.args.items() if text}
    g.audit_details = {**query, "board": new_board, **(request.view_args or {})}
    g.audit_event = run(audit.begin(bridge.engine, g.key, action, g.audit_details))


def add_details(**details: object) -> None:
    """What a view has read from its form, by the API's names."""
    g.audit_details |= details


def end(response: Response) -> Response:
    if "audit_event" in g:
        status = 409 if g.get("changed_nothing") else response.status_code
        run(audit.end(bridge.engine, g.pop("audit_event"), status, g.audit_details))
    return response
