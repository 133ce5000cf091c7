"""Puts the API's changes in the audit trail. `dispatch` sends them all through here."""

from collections.abc import Mapping
from typing import Any

from msgspec import UNSET, Struct

from app.api.endpoints import Call, Endpoint
from app.operators import audit
from boards.errors import PlatesError


def _fields(value: object) -> dict[str, Any]:
    """By the names under which they were sent."""
    if not isinstance(value, Struct):
        return {}
    names = zip(value.__struct_encode_fields__, value.__struct_fields__, strict=True)
    return {sent: getattr(value, name) for sent, name in names if getattr(value, name) is not UNSET}


def _results(endpoint: Endpoint, answer: Any) -> dict[str, Any]:
    match endpoint.name:
        case "create_key":
            return {"key_id": answer.id}
        case "undo":
            return {"updates_undone": answer.updates}
        case "apply_boards":
            return {"boards_changed": [each.board for each in answer.boards if each.action != "none"]}
    return {}


async def run_audited(endpoint: Endpoint, call: Call, path_values: Mapping[str, Any]) -> Any:
    given = {**_fields(call.query), **_fields(call.body), **path_values}
    # A game server's removals are play, like its scores.
    if call.key is None or call.key.scope == "write" or given.get("dry_run"):
        return await endpoint.handler(call, **path_values)
    event = await audit.begin(call.engine, call.key, endpoint.name, given)
    try:
        answer = await endpoint.handler(call, **path_values)
    except PlatesError as error:
        await audit.end(call.engine, event, error.status, given)
        raise
    await audit.end(call.engine, event, call.status, given | _results(endpoint, answer))
    return answer
