"""Finds profiles by the start of their name."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from record.store.tables import profiles

_c = profiles.c


class Named(NamedTuple):
    folded_name: bytes
    player: bytes
    profile: str


def starting_with(
    sql: Connection, start: bytes, after: tuple[bytes, bytes] | None, limit: int
) -> list[Named]:
    """By name, and then by player. Each query is one run of the index, however many share a name."""

    def where(*conditions: ColumnElement[bool]) -> list[Named]:
        query = select(_c.folded_name, _c.player, _c.profile).where(*conditions)
        return [Named(*row) for row in sql.execute(query.order_by(_c.folded_name, _c.player).limit(limit))]

    # No UTF-8 has this byte.
    is_within = _c.folded_name < start + b"\xff"
    if after is None:
        return where(_c.folded_name >= start, is_within)
    name, player = after
    namesakes = where(_c.folded_name == name, _c.player > player)
    return (namesakes + where(_c.folded_name > name, is_within))[:limit]
