"""The background processes that are alive, by the database's clock."""

from sqlalchemy import Connection, select

from boards.times import SECOND
from record.bulk import upsert
from record.database import database_time
from record.store.tables import members

_LIFETIME = 4 * SECOND
_ALL = select(members).order_by(members.c.id)


def check_in(sql: Connection, member: str, roles: list[str]) -> dict[str, list[str]]:
    """Returns the roles of every live member."""
    upsert(sql, members, [(member, ",".join(roles), int(database_time(sql) * SECOND))])
    return alive(sql)


def alive(sql: Connection) -> dict[str, list[str]]:
    now = database_time(sql) * SECOND
    found = {}
    for row in sql.execute(_ALL).all():
        if row.seen_at < now - _LIFETIME:
            leave(sql, row.id)
        else:
            found[row.id] = row.roles.split(",")
    return found


def leave(sql: Connection, member: str) -> None:
    sql.execute(members.delete().where(members.c.id == member))
