"""Looks for damage in a SQLite file: all at once, or in steps too short to hold anyone up."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from record.failures import is_damage

# SQLite's own check is one long read, during which the write-ahead file can only grow.
SMALL_BYTES = 32 * 2**20
BUSY_SECONDS = 30
_STEP_SECONDS = 0.01


def find_damage(file: Path, check: str = "quick_check") -> str | None:
    """What SQLite finds wrong first. A new connection, since an old one remembers pages as they were."""
    try:
        with closing(connect(file)) as sql:
            verdict: str = sql.execute(f"PRAGMA {check}(1)").fetchone()[0]
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]


def read_through(file: Path) -> Iterator[None]:
    """Reads every row and index, which raises at a damaged page. It holds nothing while it yields."""
    with closing(connect(file)) as sql:
        sql.text_factory = lambda text: text.decode(errors="replace")
        for (table,) in sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            yield from _read_rows(sql, table)
            for index, column in sql.execute(
                "SELECT i.name, c.name FROM pragma_index_list(?) i, pragma_index_info(i.name) c "
                "WHERE origin != 'pk' AND NOT partial AND seqno = 0 AND cid >= 0",
                (table,),
            ).fetchall():
                sql.execute(f'SELECT count("{column}") FROM "{table}" INDEXED BY "{index}"').fetchall()
                yield


def _read_rows(sql: sqlite3.Connection, table: str) -> Iterator[None]:
    columns = sql.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,))
    names = [f'"{name}"' for (name,) in columns] or ["rowid"]
    key, blanks = ", ".join(names), ", ".join("?" * len(names))
    after = ()
    while True:
        beyond = f"WHERE ({key}) > ({blanks})" if after else ""
        deadline = time.monotonic() + _STEP_SECONDS
        with closing(sql.execute(f'SELECT {key}, * FROM "{table}" {beyond} ORDER BY {key}', after)) as rows:
            last = next((row for row in rows if time.monotonic() > deadline), None)
        yield
        if last is None:
            return
        after = last[: len(names)]


def connect(file: Path) -> sqlite3.Connection:
    """Never makes the file."""
    address = f"{file.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(
        address, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
