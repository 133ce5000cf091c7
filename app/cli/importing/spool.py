"""Checked updates wait in a temporary file, then go to the service numbered, so that each counts once."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import IO, Any
from zlib import crc32

import msgspec

from app.cli.output import Advance
from app.cli.remote import LONG_WORK_PATIENCE_SECONDS, Remote
from boards import exact_json

UPDATES_PER_REQUEST = 1000
_LANES = 3
_MAX_REFUSALS_KEPT = 10

# The number of the first update, and the updates.
Request = tuple[int, list[dict[str, Any]]]
# The same, encoded, after the name of its source.
_Sending = tuple[str, int, list[msgspec.Raw]]


class _Result(msgspec.Struct, gc=False):
    duplicate: bool = False
    skipped: bool = False
    stale: bool = False
    error: dict[str, Any] | None = None


class _Answer(msgspec.Struct):
    results: list[_Result] | None = None


@dataclass
class Tally:
    rows: int = 0
    # Left out by --skip-bad-rows, and not among `rows`.
    bad_rows: int = 0
    imported: int = 0
    duplicates: int = 0
    # Sent before under this name. Whether they counted then or were refused is not known.
    skipped: int = 0
    stale: int = 0
    # Stored, and answered 202: whether they were new is not known yet.
    pending: int = 0
    refused: int = 0
    refusals: list[dict[str, Any]] = field(default_factory=list)


def in_sequence(updates: Iterable[Any]) -> Iterator[Request]:
    """A None uses up a number, and is not sent."""
    offset = 0
    for is_sent, run in groupby(updates, bool):
        while chunk := list(islice(run, UPDATES_PER_REQUEST)):
            if is_sent:
                yield offset, chunk
            offset += len(chunk)


class Spool:
    """What is sent is what was checked, even if the input changes meanwhile or is a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._content = hashlib.sha256()
        self.rows = 0

    @property
    def digest(self) -> str:
        return self._content.hexdigest()

    def fill(self, requests: Iterable[Request], advance: Advance) -> None:
        for offset, updates in requests:
            body = exact_json.encode(updates)
            self._content.update(body)
            lanes = bytes(crc32(str(update["score"]).encode()) % _LANES for update in updates)
            self._file.write(b"%d %b %b\n" % (offset, lanes, body))
            self.rows += len(updates)
            advance(self.rows, None)

    def send(
        self, remote: Remote, source: str | None, advance: Advance, in_lanes: bool, backfill: bool = False
    ) -> Tally:
        """A source has one request in flight, during which its next one is made ready.

        Without a source, the updates' own ids make them count once. `backfill` has the service
        look for those in its history, which it otherwise does only for updates with an old `at`.

        Under `best`, only the order of equal scores matters. Such updates are dealt by score to
        several sources, so that Redis applies one request while a worker reads another.
        """
        tally = Tally()
        in_flight: dict[str, tuple[AsyncResult[_Answer], list[msgspec.Raw]]] = {}

        def settle(name: str) -> None:
            answer, updates = in_flight.pop(name)
            _count(tally, answer.get(), updates)
            advance(tally.rows, self.rows)

        with ThreadPool(_LANES) as senders:  # Unlike an executor, it does not hold up Ctrl-C.
            for name, offset, updates in (self._in_lanes if in_lanes else self._in_order)(source or ""):
                request: dict[str, Any] = {"source": {"name": name, "offset": offset}} if source else {}
                body = exact_json.encode(
                    request | ({"backfill": True} if backfill else {}) | {"updates": updates}
                )
                if name in in_flight:
                    settle(name)
                in_flight[name] = senders.apply_async(_post, (remote, body)), updates
            for name in list(in_flight):
                settle(name)
        return tally

    def _stored(self) -> Iterator[tuple[int, bytes, list[msgspec.Raw]]]:
        self._file.seek(0)
        for line in self._file:
            offset, lanes, body = line.split(b" ", 2)
            yield int(offset), lanes, msgspec.json.decode(body, type=list[msgspec.Raw])

    def _in_order(self, source: str) -> Iterator[_Sending]:
        return ((source, offset, updates) for offset, _, updates in self._stored())

    def _in_lanes(self, source: str) -> Iterator[_Sending]:
        waiting: list[list[msgspec.Raw]] = [[] for _ in range(_LANES)]
        offsets = [0] * _LANES
        for _, lanes, updates in self._stored():
            for lane, update in zip(lanes, updates, strict=True):
                waiting[lane].append(update.copy())  # A view would keep its whole line in memory.
                if len(waiting[lane]) == UPDATES_PER_REQUEST:
                    yield f"{source}:{lane}", offsets[lane], waiting[lane]
                    offsets[lane] += UPDATES_PER_REQUEST
                    waiting[lane] = []
        yield from ((f"{source}:{lane}", offsets[lane], rest) for lane, rest in enumerate(waiting) if rest)


def _post(remote: Remote, body: bytes) -> _Answer:
    response = remote.send("POST", "/v1/scores", body, patience=LONG_WORK_PATIENCE_SECONDS)
    return msgspec.json.decode(response.data, type=_Answer)


def _count(tally: Tally, answer: _Answer, updates: list[msgspec.Raw]) -> None:
    tally.rows += len(updates)
    if answer.results is None:
        tally.pending += len(updates)
        return
    for update, result in zip(updates, answer.results, strict=True):
        if result.error:
            tally.refused += 1
            if len(tally.refusals) < _MAX_REFUSALS_KEPT:
                tally.refusals.append({"player": msgspec.json.decode(update)["player"]} | result.error)
        elif result.duplicate:
            tally.duplicates += 1
        elif result.skipped:
            tally.skipped += 1
        elif result.stale:
            tally.stale += 1
        else:
            tally.imported += 1
