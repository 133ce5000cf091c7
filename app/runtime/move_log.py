"""`plates move-log`: switching a stopped service to another log."""

from contextlib import closing

from app.runtime import wiring
from app.runtime.data_folder import data_folder_lock
from boards.errors import Conflict, Invalid
from config.settings import Settings
from record.store import installation, members, shards


def adopt_configured_log(settings: Settings, accept_loss: bool) -> None:
    if not settings.database_url and not (settings.data / "record.db").exists():
        raise Invalid(f"{settings.data} is not a data folder; name one with --data")
    with data_folder_lock(settings), closing(wiring.open_database(settings)) as database:
        with database.writing() as sql:
            known, records, alive = installation.get(sql), shards.get_all(sql), members.alive(sql)
        if alive:
            raise Conflict("a `plates work` ran within the last seconds; stop every Plates process first")
        count = known.layout.shards
        if not accept_loss:
            _check_drained(settings, known.log_identity, [record.checkpoint for record in records[:count]])
        with closing(wiring.open_log(settings)) as new_log:
            identity, heads = new_log.prepare(count), new_log.heads(count)
        with database.writing() as sql:
            installation.adopt_log(sql, identity, heads)
        if known.log_identity.startswith("sql:") and identity != known.log_identity and not accept_loss:
            with closing(wiring.open_sql_log(settings)) as old_log:
                for shard, head in enumerate(old_log.heads(count)):
                    old_log.trim(shard, head)


def _check_drained(settings: Settings, identity: str, checkpoints: list[int]) -> None:
    with closing(wiring.open_sql_log(settings)) as old_log:
        if old_log.prepare(len(checkpoints)) != identity:
            raise Conflict(
                "the log in use cannot be found, so the record may lack its last writes; "
                "--accept-loss goes on from the record all the same"
            )
        if old_log.heads(len(checkpoints)) != checkpoints:
            raise Conflict(
                "the log and the record are not level; start with the old settings, and stop cleanly"
            )
