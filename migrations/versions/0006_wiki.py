"""Create the tables of wiki."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber, UtcDateTime
from myapp.core.search.index import SearchIndex

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "wiki_pages",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("parent_id", sa.Text(), nullable=True),
        sa.Column("position", RowNumber, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("icon", sa.Text(), nullable=True),
        sa.Column("version", RowNumber, nullable=False),
        sa.Column("updated_at", UtcDateTime(), nullable=False),
        sa.Column("updated_by", sa.Text(), nullable=True),
        sa.Column("deleted_at", UtcDateTime(), nullable=True),
        sa.Column("deleted_by", sa.Text(), nullable=True),
        sa.Column("trashed_with", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["wiki_pages.id"], name=op.f("fk_wiki_pages_parent_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_wiki_pages")),
    )
    op.create_index(
        op.f("ix_wiki_pages_parent_id_position"),
        "wiki_pages",
        ["parent_id", "position"],
        unique=False,
    )
    op.create_index(
        op.f("ix_wiki_pages_trashed_with"),
        "wiki_pages",
        ["trashed_with"],
        unique=False,
        sqlite_where=sa.text("trashed_with IS NOT NULL"),
        postgresql_where=sa.text("trashed_with IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_wiki_pages_updated_at_id"),
        "wiki_pages",
        ["updated_at", "id"],
        unique=False,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "wiki_references",
        sa.Column("page_id", sa.Text(), nullable=False),
        sa.Column("target_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["page_id"], ["wiki_pages.id"], name=op.f("fk_wiki_references_page_id")
        ),
        sa.PrimaryKeyConstraint("page_id", "target_id", name=op.f("pk_wiki_references")),
    )
    op.create_index(
        op.f("ix_wiki_references_target_id_page_id"),
        "wiki_references",
        ["target_id", "page_id"],
        unique=False,
    )
    op.create_table(
        "wiki_revisions",
        sa.Column("page_id", sa.Text(), nullable=False),
        sa.Column("version", RowNumber, nullable=False),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=True),
        sa.Column("client", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("icon", sa.Text(), nullable=True),
        sa.Column("content", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["page_id"], ["wiki_pages.id"], name=op.f("fk_wiki_revisions_page_id")
        ),
        sa.PrimaryKeyConstraint("page_id", "version", name=op.f("pk_wiki_revisions")),
    )
    op.create_table(
        "wiki_terms",
        sa.Column("id", RowNumber, nullable=False),
        sa.Column("page_id", sa.Text(), nullable=False),
        sa.Column("trashed", sa.Boolean(), nullable=False),
        sa.Column("title_terms", sa.Text(), nullable=False),
        sa.Column("topic_terms", sa.Text(), nullable=False),
        sa.Column("body_terms", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["page_id"], ["wiki_pages.id"], name=op.f("fk_wiki_terms_page_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_wiki_terms")),
        sa.UniqueConstraint("page_id", name=op.f("uq_wiki_terms_page_id")),
    )
    op.create_index(op.f("ix_wiki_terms_title_terms"), "wiki_terms", ["title_terms"], unique=False)
    # Not declared by a model: the search index.
    columns = ("title_terms", "topic_terms", "body_terms")
    SearchIndex(sa.Table("wiki_terms", sa.MetaData()), columns).create(op.get_bind())
