"""Turns order keys into the entries that a view shows."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import Raw, json
from msgspec.structs import replace

from app.games.shapes import Entry
from boards.board import Board
from boards.leagues import Groups
from boards.order_keys import AFTER, STAMP_BYTES, decode_score, score_length
from boards.pages import Page, Profiles, Standing
from boards.players import unpack_player
from boards.times import to_datetime
from boards.views import View
from engine.interface import Engine

_FIELDS = json.Decoder(dict[str, Raw]).decode


def rank_of(board: Board, offset: int, ties: int, distinct: int) -> tuple[int, int]:
    """The rank in the board's style, and the rank that percentages are taken from."""
    if not board.ties_share_rank:
        return offset + 1, offset + 1
    return (distinct if board.dense else ties) + 1, ties + 1


def percentile(percent_rank: int, total: int) -> float:
    return round((1 - percent_rank / total) * 100, 1)


def header(view: View, sealed: bool, total: int) -> dict[str, Any]:
    state = view.board.state(view.period, sealed, view.now)
    fields = {
        "board": view.board.name,
        "period": view.period.name,
        "segment": view.segment,
        "team": view.team,
        "state": state,
        "total": total,
    }
    if view.group and view.board.groups:
        return fields | {"division": view.board.groups.division_of(view.group), "group": view.group}
    return fields


def of_page(view: View, page: Page) -> list[Entry]:
    places = range(page.start + 1, page.start + len(page.keys) + 1)
    ranks = _shared_ranks(view, page) if view.board.ties_share_rank else zip(places, places, strict=True)
    return _entries(view, page.keys, ranks, page.total, page.metadata)


def of_standings(view: View, standings: Sequence[Standing], total: int) -> list[Entry]:
    if view.board.groups:
        return [_in_its_group(view, view.board.groups, standing) for standing in standings]
    keys, ranks, metadata = [], [], []
    for standing in standings:
        keys.append(standing.key)
        ranks.append(rank_of(view.board, standing.offset, standing.ties, standing.distinct))
        metadata.append(standing.metadata)
    return _entries(view, keys, ranks, total, metadata)


def _in_its_group(view: View, groups: Groups, standing: Standing) -> Entry:
    rank, group = rank_of(view.board, standing.offset, standing.ties, 0), standing.group
    (entry,) = _entries(
        replace(view, group=group), [standing.key], [rank], standing.total, [standing.metadata]
    )
    entry.division, entry.group = groups.division_of(group), group
    return entry


def _shared_ranks(view: View, page: Page) -> Iterator[tuple[int, int]]:
    board, score = view.board, None
    rank, percent_rank = rank_of(board, page.start, page.ties, page.distinct)
    for ordinal, key in enumerate(page.keys, page.start + 1):
        if score is None or not key.startswith(score):
            if score is not None:
                rank, percent_rank = rank + 1 if board.dense else ordinal, ordinal
            score = key[: score_length(key, len(board.directions))]
        yield rank, percent_rank


def _entries(
    view: View,
    keys: list[bytes],
    ranks: Iterable[tuple[int, int]],
    total: int,
    metadata: list[bytes | None] | None,
) -> list[Entry]:
    board = view.board
    directions, as_is, has_tiers = (
        board.directions,
        board.plain and not view.as_text,
        board.definition.tiers,
    )
    entries: list[Entry] = []
    encoded_score = AFTER
    for key, (rank, percent_rank) in zip(keys, ranks, strict=True):
        # On a large board, most neighbours are tied.
        if not key.startswith(encoded_score):
            values, stamp_at = decode_score(key, directions)
            encoded_score, player_at = key[:stamp_at], stamp_at + STAMP_BYTES
            score = values[0] if as_is else board.show(values, view.as_text)
        entries.append(
            Entry(
                rank,
                unpack_player(key[player_at:]),
                score,
                to_datetime(int.from_bytes(key[stamp_at:player_at])),
                board.tier(values[0], rank, percent_rank, total) if has_tiers else None,
            )
        )
    if metadata and (view.has_key or board.definition.public_metadata):
        for entry, document in zip(entries, metadata, strict=True):
            entry.metadata = document and Raw(document)
    if view.group and board.groups:
        last_up, last_safe = board.groups.zones(view.group)
        for entry in entries:
            if entry.rank <= last_up:
                entry.zone = "promotion"
            elif entry.rank > last_safe:
                entry.zone = "relegation"
    return entries


def add_profiles(
    engine: Engine, view: View, entries: Sequence[Entry], keys: Sequence[bytes], joined: Profiles
) -> asyncio.Task[None] | None:
    """Adds those that the read has `joined`. If it could not, returns a task that fetches them."""
    if joined:
        _set_profiles(view, entries, map(joined.get, keys))
    elif joined is None and engine.catalog.shows_profiles(view.board):
        return asyncio.create_task(_fetch_profiles(engine, view, entries, keys))
    return None


async def _fetch_profiles(
    engine: Engine, view: View, entries: Sequence[Entry], keys: Sequence[bytes]
) -> None:
    columns = len(view.board.directions)
    players = [key[score_length(key, columns) + STAMP_BYTES :] for key in keys]
    _set_profiles(view, entries, await engine.profiles(players))


def _set_profiles(view: View, entries: Sequence[Entry], profiles: Iterable[bytes | None]) -> None:
    shown = view.has_key or view.board.definition.public_profile
    for entry, profile in zip(entries, profiles, strict=True):
        if profile and shown is True:
            entry.profile = Raw(profile)
        elif profile and isinstance(shown, list):
            entry.profile = {name: value for name, value in _FIELDS(profile).items() if name in shown} or None
