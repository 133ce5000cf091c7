"""A client for the Plates leaderboard service, whose retries never count twice."""

from typing import TYPE_CHECKING

from plates_client.client import Client
from plates_client.errors import PlatesError, Unavailable
from plates_client.models import (
    BoardRank,
    Entry,
    Group,
    GroupList,
    Page,
    Period,
    Refusal,
    Result,
    SegmentRank,
    Source,
    Standing,
    Update,
    WebhookEvent,
)
from plates_client.support_calls import (
    AuditEvent,
    AuditTrail,
    FoundPlayer,
    History,
    PastUpdate,
    PlayerList,
    Undone,
)
from plates_client.webhooks import verify_webhook

if TYPE_CHECKING:
    from plates_client.async_client import AsyncClient
else:

    def __getattr__(name):
        """aiohttp is slow to import, so only those who use it wait for it."""
        if name != "AsyncClient":
            raise AttributeError(name)
        from plates_client.async_client import AsyncClient

        return AsyncClient


__all__ = [
    "AsyncClient",
    "AuditEvent",
    "AuditTrail",
    "BoardRank",
    "Client",
    "Entry",
    "FoundPlayer",
    "Group",
    "GroupList",
    "History",
    "Page",
    "PastUpdate",
    "Period",
    "PlatesError",
    "PlayerList",
    "Refusal",
    "Result",
    "SegmentRank",
    "Source",
    "Standing",
    "Unavailable",
    "Undone",
    "Update",
    "WebhookEvent",
    "verify_webhook",
]
