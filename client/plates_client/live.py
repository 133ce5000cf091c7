"""Reads the live feed's server-sent events."""

from collections.abc import Callable, Iterator

from plates_client.exchange import Request, decoder, path
from plates_client.game_calls import Selection
from plates_client.models import Page

OnSealed = Callable[[str], object]


def feed_request(board: str, limit: int, selection: Selection) -> Request[Page]:
    return Request(
        "GET", path("boards", board, "live"), Page, query={"limit": limit, **selection}, is_slow=True
    )


class Feed:
    """One connection's events. An event that was cut off is dropped with it."""

    def __init__(self, on_sealed: OnSealed | None) -> None:
        self._on_sealed = on_sealed
        self._rest = b""

    def pages(self, chunk: bytes) -> Iterator[Page]:
        *events, self._rest = (self._rest + chunk).split(b"\n\n")
        for event in events:
            name, _, data = event.partition(b"\ndata: ")
            if name == b"event: top":
                yield decoder(Page).decode(data)
            elif name == b"event: sealed" and self._on_sealed:
                self._on_sealed(decoder(dict).decode(data)["period"])
