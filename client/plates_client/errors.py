"""What a call raises."""

from collections.abc import Sequence

from plates_client.models import Update


class PlatesError(Exception):
    """The service refused the request. `code` is stable; `detail` is for people."""

    def __init__(self, status: int | None, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class Unavailable(PlatesError):
    """Retrying did not help in time. A write may or may not have counted.

    `updates` holds its updates with their ids, so `submit_many(error.updates)` settles it safely.
    """

    updates: Sequence[Update] = ()
    retry_after: float = 0
