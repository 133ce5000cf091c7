"""Checks that a webhook came from your Plates."""

import hmac
import time
from collections.abc import Iterable
from typing import Protocol

from plates_client.errors import PlatesError
from plates_client.exchange import decoder
from plates_client.models import WebhookEvent

_MAX_AGE_SECONDS = 300


class _Headers(Protocol):
    def items(self) -> Iterable[tuple[str, str]]: ...


def verify_webhook(secret: str, headers: _Headers, body: bytes) -> WebhookEvent:
    """The event in a request's raw body. Raises `invalid_signature` if it is forged or over 5 minutes old."""
    if not secret:
        raise ValueError("secret: give the one that the board's webhook has")
    given = {name.lower(): value.encode(errors="replace") for name, value in headers.items()}
    timestamp = given.get("plates-timestamp", b"")
    expected = "sha256=" + hmac.digest(secret.encode(), timestamp + b"." + body, "sha256").hex()
    if not hmac.compare_digest(expected.encode(), given.get("plates-signature", b"")):
        raise PlatesError(
            None, "invalid_signature", "it does not match; check the secret, and pass the raw body"
        )
    if abs(time.time() - int(timestamp)) > _MAX_AGE_SECONDS:
        raise PlatesError(None, "invalid_signature", "its time is over 5 minutes from this machine's")
    event: WebhookEvent = decoder(WebhookEvent).decode(body)
    return event
