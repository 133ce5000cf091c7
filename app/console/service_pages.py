"""The service as a whole: keys, the audit trail and health."""

import secrets
from typing import get_args

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from app.console import auditing, forms
from app.console.bridge import bridge, run
from app.console.context import convert, done, done_already, page_start, refused
from app.console.forms import Field, Texts
from app.operators import audit, browsing, keys
from boards.access import Scope, digest_of
from boards.errors import Invalid, NotFound, PlatesError

pages = Blueprint("service", __name__)

_PAGE = 100
_NEW_KEY = (
    Field("name", "Name", hint="What will use it."),
    Field("scope", "Scope", "choice", options={scope: scope for scope in get_args(Scope)}),
    Field("boards", "Only these boards", hint="With commas between. race-* is each that starts so."),
    Field("everywhere", "Every board", "switch"),
)
_AUDIT_FILTERS = (
    Field("board", "Board"),
    Field("player", "Player id"),
    Field("refused", "Also show what was refused", "switch"),
)


@pages.get("/keys")
def list_keys(created: keys.KeyInfo | None = None) -> str:
    start = max(request.args.get("start", 0, type=int), 0)
    found, end = run(keys.listed(bridge.database)).keys[::-1], start + _PAGE
    return render_template(
        "console/keys.html",
        keys=found[start:end],
        newer=max(start - _PAGE, 0) if start else None,
        older=end if end < len(found) else None,
        created=created,
        fields=_NEW_KEY,
        texts={} if created else forms.typed(_NEW_KEY),
        once=secrets.token_hex(16),
    )


@pages.post("/keys")
def create_key() -> ResponseReturnValue:
    # The form decides the key's id, so sending it again cannot make a second key.
    key_id = digest_of((request.form.get("once") or secrets.token_hex(16)).encode())[:12]
    if any(key.id == key_id for key in run(keys.listed(bridge.database)).keys):
        return done_already("key_exists", "service.list_keys")
    texts = forms.typed(_NEW_KEY)
    try:
        wanted = convert(texts | {"boards": _boards_in(texts)}, keys.NewKey)
        created = run(keys.create(bridge.database, wanted, bridge.engine.clock(), key_id))
    except PlatesError as error:
        return refused(error, list_keys, _NEW_KEY)
    auditing.add_details(scope=created.scope, key_id=created.id)
    # No redirect: the secret may appear in this answer only, and never in an address.
    return list_keys(created), 201


def _boards_in(texts: Texts) -> list[str]:
    names: list[str] = texts["boards"].replace(",", " ").split()
    if bool(texts["boards"]) == bool(texts["everywhere"]) or not (names or texts["everywhere"]):
        raise Invalid('boards: either name some here, or leave this blank and tick "everywhere"')
    for name in names:
        try:
            if not name.endswith("*"):
                run(bridge.engine.catalog.board(name))
        except NotFound:
            raise Invalid(
                f'boards: there is no board “{name[:64]}”; create it first, or tick "everywhere"'
            ) from None
    return names


@pages.post("/keys/<key_id>/revoke")
def revoke_key(key_id: str) -> ResponseReturnValue:
    try:
        run(keys.revoke(bridge.database, key_id))
    except NotFound:
        return done_already("gone", "service.list_keys")
    return done(None, "revoked", "service.list_keys")


@pages.get("/audit")
def audit_trail() -> ResponseReturnValue:
    def page(trail: audit.AuditTrail | None = None) -> str:
        return render_template("console/audit.html", trail=trail, fields=_AUDIT_FILTERS)

    asked = {
        "board": request.args.get("board", "").strip(),
        "player": request.args.get("player"),
        "refused": "refused" in request.args,
        "before": page_start(),
        "limit": browsing.PAGE,
    }
    try:
        return page(run(audit.listed(bridge.database, convert(asked, audit.AuditQuery))))
    except Invalid as error:
        return refused(error, page, _AUDIT_FILTERS)


@pages.get("/health")
def health() -> str:
    template = "health_report" if "X-Fragment" in request.headers else "health"
    return render_template(f"console/{template}.html", status=run(bridge.engine.status()))
