"""The trash, the audit trail, and the index of players' names."""

import sqlalchemy as sa
from alembic import op

from boards import names
from record.bulk import upsert
from record.columns import BLOB, SERIAL, ascii_text, short_bytes

revision = "9"
down_revision = "8"

_PROFILES_AT_ONCE = 5000


def upgrade() -> None:
    op.add_column("boards", sa.Column("restores", sa.Integer))
    op.create_table(
        "trash",
        sa.Column("board_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("name", ascii_text(64), nullable=False, index=True),
        sa.Column("dropped_at", sa.BigInteger, nullable=False, index=True),
        sa.Column("drop_job", sa.BigInteger, nullable=False),
        sa.Column("restore_job", sa.BigInteger),
        sa.Column("webhook", sa.Text),
        mysql_charset="utf8mb4",
    )
    op.create_table(
        "audit",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("key_id", ascii_text(16), nullable=False),
        sa.Column("key_name", BLOB, nullable=False),
        sa.Column("action", ascii_text(64), nullable=False),
        sa.Column("board", ascii_text(64)),
        sa.Column("player", short_bytes(128)),
        sa.Column("outcome", ascii_text(8), nullable=False),
        sa.Column("details", BLOB),
        sa.Index("ix_audit_board", "board", "id"),
        sa.Index("ix_audit_player", "player", "id"),
        mysql_charset="utf8mb4",
    )
    op.add_column("profiles", sa.Column("folded_name", short_bytes(256)))
    _fold_names(op.get_bind())
    op.create_index("ix_profiles_name", "profiles", ["folded_name", "player"])


def _fold_names(sql: sa.Connection) -> None:
    profiles = sa.Table(
        "profiles",
        sa.MetaData(),
        sa.Column("player", short_bytes(128), primary_key=True),
        sa.Column("hash", sa.BigInteger),
        sa.Column("profile", sa.Text),
        sa.Column("folded_name", short_bytes(256)),
    )
    in_order, after = sa.select(profiles).order_by(profiles.c.player).limit(_PROFILES_AT_ONCE), b""
    while rows := sql.execute(in_order.where(profiles.c.player > after)).all():
        upsert(sql, profiles, [(*row[:3], names.of_profile(row.profile)) for row in rows])
        after = rows[-1].player
