from concurrent.futures import ThreadPoolExecutor, wait

from record.migrations import migrate
from record.store import installation, jobs


def test_a_job_cannot_be_finished_while_a_transaction_holds_it(database):
    migrate(database, "store")
    with database.writing() as sql:
        installation.create(sql, "log", 1)
        job = jobs.add(sql, "erase", "ann")

    def finish():
        with database.writing() as sql:
            jobs.finish_through(sql, job)

    with ThreadPoolExecutor(1) as peer, database.writing() as sql:
        assert jobs.hold(sql, job)
        finishing = peer.submit(finish)
        assert not wait([finishing], timeout=0.5).done
    finishing.result()
    with database.writing() as sql:
        assert not jobs.hold(sql, job)
