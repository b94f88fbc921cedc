"""Comments, following, mail from the Inbox, and the marks that open pages watch.

An edited `member` role is given `comments.write`; one that nobody edited holds what the permissions
declare. Tokens and grants with named scopes stay as they are.
"""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime
from myapp.core.search.index import SearchIndex

revision = "0043"
down_revision = "0042"


def upgrade() -> None:
    _add_comments()
    _extend_inbox()
    op.create_table(
        "change_marks",
        sa.Column("id", RowNumber, primary_key=True),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("at", UtcDateTime, nullable=False),
    )
    roles = sa.table("roles", sa.column("key"), sa.column("permissions", Json))
    is_member, connection = roles.c.key == "member", op.get_bind()
    if (held := connection.scalar(sa.select(roles.c.permissions).where(is_member))) is not None:
        wider = sorted({*held, "comments.write"})
        connection.execute(sa.update(roles).where(is_member).values(permissions=wider))


def _add_comments() -> None:
    op.create_table(
        "comments",
        sa.Column("number", RowNumber, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("subject_id", sa.Text, nullable=False),
        sa.Column("model_id", RowNumber),
        sa.Column("row_number", RowNumber),
        sa.Column("thread_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("client", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
        sa.Column("created_at", UtcDateTime, nullable=False),
        sa.Column("edited_at", UtcDateTime),
        sa.Column("resolved_by", sa.Text),
        sa.Column("deleted", sa.Boolean, nullable=False),
    )
    _index("comments", "subject_id", "created_at")
    _index("comments", "model_id", "row_number")
    _index("comments", "thread_id")
    SearchIndex(sa.Table("comments", sa.MetaData()), ("terms",)).create(op.get_bind())


def _extend_inbox() -> None:
    for column in (
        sa.Column("kind", sa.Text, nullable=False, server_default="note"),
        sa.Column("mail_due_at", UtcDateTime),
        sa.Column("mail_job", sa.Text),
    ):
        op.add_column("notifications", column)
    _index("notifications", "user_id", "created_at")
    _index("notifications", "user_id", "topic")
    op.create_table(
        "follows",
        sa.Column("subject_id", sa.Text, primary_key=True),
        _user_key(),
        sa.Column("created_at", UtcDateTime, nullable=False),
    )
    _index("follows", "user_id")
    op.create_table("mail_choices", _user_key(), sa.Column("frequency", sa.Text, nullable=False))


def _user_key() -> sa.Column[str]:
    user = sa.ForeignKey("users.id", ondelete="CASCADE")
    return sa.Column("user_id", sa.Text, user, primary_key=True)


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, list(columns))
