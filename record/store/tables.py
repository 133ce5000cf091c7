"""The record's tables. `docs/record.md` describes them; times are microseconds since 1970."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, MetaData, Table, Text, UniqueConstraint
from sqlalchemy.types import TypeEngine

from record.columns import BLOB, SERIAL, ascii_text, short_bytes

metadata = MetaData()
PLAYER = short_bytes(128)
ORDER_KEY = short_bytes(200)
Kind = TypeEngine[Any] | type[TypeEngine[Any]]


def _key(name: str, kind: Kind) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _value(name: str, kind: Kind) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _table(name: str, *parts: Any, **options: Any) -> Table:
    return Table(name, metadata, *parts, mysql_charset="utf8mb4", **options)


installation = _table(
    "installation",
    _key("id", Integer),
    _value("identity", ascii_text(32)),
    _value("log_identity", ascii_text(255)),
    # Raised by every change that workers' caches must notice.
    _value("catalog_version", BigInteger),
    _value("layout", Integer),
    _value("shards", Integer),
    _value("resharding", Boolean),
    _value("has_profiles", Boolean),
    _value("last_board", BigInteger),
    _value("last_job", BigInteger),
)
boards = _table(
    "boards",
    _key("id", BigInteger),
    # Null from the moment that the board is dropped.
    Column("name", ascii_text(64), unique=True),
    _value("definition", Text),
    _value("created_at", BigInteger),
    _value("pins", Text),
    _value("auto", Boolean),
    _value("sealed_through", BigInteger),
    _value("archived_through", BigInteger),
    Column("seal_at", BigInteger, index=True),
    Column("archive_through", BigInteger, index=True),
    Column("past_rules", BLOB),
    Column("cuts", BLOB),
    Column("closed_at", BigInteger),
    Column("team_board", ascii_text(64)),
    Column("restores", Integer),
)
trash = _table(
    "trash",
    _key("board_id", BigInteger),
    Column("name", ascii_text(64), nullable=False, index=True),
    Column("dropped_at", BigInteger, nullable=False, index=True),
    _value("drop_job", BigInteger),
    Column("restore_job", BigInteger),
    Column("webhook", Text),
)
audit = _table(
    "audit",
    Column("id", SERIAL, primary_key=True),
    _value("at", BigInteger),
    _value("key_id", ascii_text(16)),
    _value("key_name", BLOB),
    _value("action", ascii_text(64)),
    Column("board", ascii_text(64)),
    Column("player", PLAYER),
    _value("outcome", ascii_text(8)),
    Column("details", BLOB),
    Index("ix_audit_board", "board", "id"),
    Index("ix_audit_player", "player", "id"),
)
api_keys = _table(
    "api_keys",
    _key("id", ascii_text(16)),
    Column("digest", ascii_text(64), nullable=False, unique=True),
    _value("name", BLOB),
    _value("scope", ascii_text(8)),
    Column("boards", Text),
    _value("created_at", BigInteger),
)
console_sessions = _table(
    "console_sessions",
    _key("digest", ascii_text(64)),
    _value("key_digest", ascii_text(64)),
    _value("expires_at", BigInteger),
)
bans = _table(
    "bans",
    _key("player", PLAYER),
    _value("banned_at", BigInteger),
    Column("reason", BLOB),
    Column("until", BigInteger, index=True),
)
jobs = _table("jobs", _key("id", BigInteger), _value("task", BLOB), _value("lane", ascii_text(8)))
# How many entries each of the latest erasures found, for the request that waits for it.
erased = _table("erased", _key("job", BigInteger), _value("entries", BigInteger))
refusals = _table(
    "refusals",
    _key("source", short_bytes(300)),
    _key("source_offset", BigInteger),
    _value("outcome", Integer),
)
board_webhooks = _table(
    "board_webhooks",
    _key("board_id", BigInteger),
    _value("target", Text),
    _value("next_period", BigInteger),
    _value("attempts", Integer),
    # Null while no event waits.
    Column("due_at", BigInteger, index=True),
)
switches = _table("switches", _key("name", ascii_text(32)))
clocks = _table(
    "clocks",
    _key("boot", ascii_text(32)),
    _value("noted_at", BigInteger),
    _value("time_offset", BigInteger),
    _value("wall_offset", BigInteger),
    _value("proven", Boolean),
    _value("believe_at", BigInteger),
)
members = _table(
    "members", _key("id", ascii_text(32)), _value("roles", ascii_text(255)), _value("seen_at", BigInteger)
)
event_partitions = _table(
    "event_partitions",
    _key("name", ascii_text(64)),
    # After the last event that was read.
    _value("next_offset", BigInteger),
    _value("leader_epoch", Integer),
    # A JSON list of the leader epochs that began by reusing offsets.
    _value("reused_from", Text),
    _value("expired", BigInteger),
    _value("expired_below", BigInteger),
)

shards = _table(
    "shards",
    _key("shard", Integer),
    _value("epoch", BigInteger),
    _value("checkpoint", BigInteger),
    _value("clock", BigInteger),
    _value("failed_position", BigInteger),
    _value("failed_epoch", BigInteger),
    _value("may_overwrite", Boolean),
    Column("halted", Text),
    _value("failed_command", Integer),
)
skips = _table(
    "skips", _key("shard", Integer), _key("position", BigInteger), _value("commands", ascii_text(1024))
)
facts = _table(
    "facts",
    _key("shard", Integer),
    _key("scope", ascii_text(32)),
    _key("name", short_bytes(300)),
    _value("value", BLOB),
)
update_ids = _table(
    "update_ids",
    Column("id", SERIAL, primary_key=True),
    _value("shard", Integer),
    _value("expires_at", BigInteger),
    _value("digests", BLOB),
    Index("ix_update_ids_expiry", "shard", "expires_at"),
)
profiles = _table(
    "profiles",
    _key("player", PLAYER),
    _value("hash", BigInteger),
    _value("profile", Text),
    Column("folded_name", short_bytes(256)),
    Index("ix_profiles_name", "folded_name", "player"),
)

rankings = _table(
    "rankings",
    Column("id", SERIAL, primary_key=True),
    _value("board_id", BigInteger),
    _value("period", BigInteger),
    _value("segment", short_bytes(64)),
    Column("state", ascii_text(8), nullable=False, index=True),
    _value("archived_rows", BigInteger),
    # Raised by whoever starts a copy to the archive, which fences an earlier copier.
    _value("copy_attempt", Integer),
    # Changes with its rows in `gaps`.
    Column("gaps_version", BigInteger),
    UniqueConstraint("board_id", "period", "segment", name="uq_rankings_name"),
    Index("ix_rankings_progress", "board_id", "state", "period"),
    sqlite_autoincrement=True,
)
scores = _table(
    "scores",
    _key("ranking_id", BigInteger),
    _key("player", PLAYER),
    _value("score", BigInteger),
    _value("reached_at", BigInteger),
    _value("hidden", Boolean),
    _value("hash", BigInteger),
    _value("order_key", ORDER_KEY),
    # How many bytes of the order key come before the packed player id.
    _value("key_split", Integer),
    Column("other_scores", Text),
    Column("metadata", Text),
    # When a `set` last repeated the score.
    Column("confirmed_at", BigInteger),
    Column("attempts", Integer),
    Index("ix_scores_player", "player"),
    sqlite_with_rowid=False,
)
standings = _table(
    "standings",
    _key("ranking_id", BigInteger),
    _key("ordinal_rank", BigInteger),
    _value("competition_rank", BigInteger),
    _value("dense_rank", BigInteger),
    _value("player", PLAYER),
    _value("score", BigInteger),
    _value("reached_at", BigInteger),
    _value("order_key", ORDER_KEY),
    Column("other_scores", Text),
    Column("metadata", Text),
    Index("ix_standings_player", "player", "ranking_id", unique=True),
    sqlite_with_rowid=False,
)
gaps = _table(
    "gaps",
    _key("ranking_id", BigInteger),
    _key("ordinal_rank", BigInteger),
    _value("competition_rank", BigInteger),
    # Whether nobody visible is left on this row's score.
    _value("score_is_gone", Boolean),
)
histories = _table(
    "histories",
    _key("board_id", BigInteger),
    # All that the board has received after this is kept.
    _value("lost_through", BigInteger),
    _value("oldest", BigInteger),
    _value("size", BigInteger),
    # What waits to be packed: see `record/store/history`.
    _value("raw_chunks", BigInteger),
    _value("loose_events", BigInteger),
    # The latest watch of an undo. It fences those before.
    _value("watch", BigInteger),
)
history_chunks = _table(
    "history_chunks",
    Column("id", SERIAL, primary_key=True),
    _value("board_id", BigInteger),
    _value("bucket", Integer),
    _value("earliest", BigInteger),
    _value("latest", BigInteger),
    _value("events", Integer),
    _value("size", Integer),
    _value("data", BLOB),
    Index("ix_history_by_bucket", "bucket", "board_id", "latest", "earliest", "events"),
    Index("ix_history_by_time", "board_id", "latest", "earliest", "events"),
    sqlite_autoincrement=True,
)
