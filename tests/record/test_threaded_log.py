"""Appends to SQLite that are made on the event loop."""

import asyncio
import sqlite3
from contextlib import closing

from record.log import threaded
from record.log.sql import SqlLog


def test_the_loop_goes_on_while_another_program_locks_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(threaded, "_QUICK_SECONDS", 60)
    blocking = SqlLog(f"sqlite:///{tmp_path}/log.db")
    log = threaded.ThreadedLog(blocking, "sql", own_file=blocking.file)

    async def append_around_a_lock():
        await log.prepare(1)
        positions = await log.append([(0, b"in a thread")]) + await log.append([(0, b"on the loop")])
        with closing(sqlite3.connect(blocking.file.path, isolation_level=None)) as shell:
            shell.execute("BEGIN IMMEDIATE")
            waiting = asyncio.create_task(log.append([(0, b"held up")]))
            await asyncio.sleep(0.2)
            assert not waiting.done()
        return positions + await waiting + await log.append([(0, b"afterwards")])

    with closing(log):
        assert asyncio.run(append_around_a_lock()) == [1, 2, 3, 4]
