"""Boards' histories."""

import sqlalchemy as sa
from alembic import op

from record.columns import BLOB, SERIAL

revision = "8"
down_revision = "7"
_COUNTS = ("lost_through", "oldest", "size", "raw_chunks", "loose_events", "watch")


def upgrade() -> None:
    op.create_table(
        "histories",
        sa.Column("board_id", sa.BigInteger, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _COUNTS),
        mysql_charset="utf8mb4",
    )
    op.create_table(
        "history_chunks",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("board_id", sa.BigInteger, nullable=False),
        sa.Column("bucket", sa.Integer, nullable=False),
        sa.Column("earliest", sa.BigInteger, nullable=False),
        sa.Column("latest", sa.BigInteger, nullable=False),
        sa.Column("events", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("data", BLOB, nullable=False),
        sa.Index("ix_history_by_bucket", "bucket", "board_id", "latest", "earliest", "events"),
        sa.Index("ix_history_by_time", "board_id", "latest", "earliest", "events"),
        mysql_charset="utf8mb4",
        sqlite_autoincrement=True,
    )
    # What boards have received so far was never kept. A shard's clock is exact to the second.
    op.execute(
        f"INSERT INTO histories SELECT id, (SELECT max(clock) FROM shards) + 1000000, {2**62}, 0, 0, 0, 0 "
        "FROM boards WHERE id IN (SELECT board_id FROM rankings)"
    )
