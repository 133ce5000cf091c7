"""The endpoint behind `plates boards apply`."""

from app.api.endpoints import Call, Endpoint
from app.operators import board_sets


@Endpoint(
    "POST",
    "/v1/boards",
    scope="admin",
    query=board_sets.ApplyQuery,
    body=board_sets.BoardSet,
    answer=board_sets.Applied,
)
async def apply_boards(call: Call) -> board_sets.Applied:
    """Make boards match these definitions: all of them, or none. Omitted fields get their defaults."""
    return await board_sets.apply(call.engine, call.database, call.body, call.query.dry_run, call.key)
