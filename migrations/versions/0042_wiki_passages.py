"""Note where a page's headings are in its searched text, and make room for vectors."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json
from myapp.wiki.markdown import read_markdown

revision = "0042"
down_revision = "0041"

_TERMS = sa.table(
    "wiki_terms", sa.column("page_id"), sa.column("text"), sa.column("headings", Json)
)
_TEXT = sa.text(
    "SELECT content FROM wiki_revisions JOIN wiki_pages ON id = page_id "
    "AND wiki_pages.version = wiki_revisions.version WHERE id = :id"
)


def upgrade() -> None:
    op.add_column("wiki_terms", sa.Column("headings", Json))
    connection = op.get_bind()
    for page_id in connection.scalars(sa.select(_TERMS.c.page_id)).all():
        document = read_markdown(connection.scalar(_TEXT, {"id": page_id}))
        values = {"text": document.text, "headings": document.heading_places}
        connection.execute(_TERMS.update().filter_by(page_id=page_id).values(values))
    op.create_table(
        "wiki_signs",
        sa.Column("page_id", sa.Text(), nullable=False),
        sa.Column("signs", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["page_id"], ["wiki_pages.id"], name=op.f("fk_wiki_signs_page_id")),
        sa.PrimaryKeyConstraint("page_id", name=op.f("pk_wiki_signs")),
    )
    op.create_table(
        "wiki_vectors",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("page_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["page_id"], ["wiki_pages.id"], name=op.f("fk_wiki_vectors_page_id")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_wiki_vectors")),
    )
    op.create_index(op.f("ix_wiki_vectors_page_id"), "wiki_vectors", ["page_id"])
