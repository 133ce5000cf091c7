"""The endpoints with which support finds players, and operators see and take back what was done."""

from app.api.endpoints import Call, Endpoint
from app.api.game_routes import BOARD
from app.games.shapes import Accepted
from app.operators import audit, boards, search, trash


@Endpoint("GET", "/v1/players", scope="support", query=search.NameQuery, answer=search.PlayerList)
async def find_players(call: Call) -> search.PlayerList:
    """The players whose profile's `name` starts so, whatever its case."""
    return await search.by_name(call.engine, call.database, call.query)


@Endpoint("GET", "/v1/audit", scope="admin", query=audit.AuditQuery, answer=audit.AuditTrail)
async def list_audit(call: Call) -> audit.AuditTrail:
    """Each admin and support change, from the API or the console, newest first."""
    return await audit.listed(call.database, call.query)


@Endpoint("GET", "/v1/trash", scope="admin", query=trash.TrashQuery, answer=trash.TrashList)
async def list_trash(call: Call) -> trash.TrashList:
    """The dropped boards that can be restored, newest first."""
    return await trash.listed(call.engine, call.database, call.query)


@Endpoint("POST", f"{BOARD}/restore", scope="admin", answer=(boards.BoardInfo, Accepted))
async def restore_board(call: Call, board: str) -> boards.BoardInfo | Accepted:
    """Bring back the last board that was dropped under this name."""
    return await trash.restore(call.engine, call.database, board, call.key)


@Endpoint("DELETE", "/v1/trash/<board>", scope="admin", answer=trash.Purged)
async def purge_board(call: Call, board: str) -> trash.Purged:
    """Delete the dropped boards of this name for good."""
    return await trash.purge(call.database, board)
