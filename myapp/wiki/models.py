from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base

_LIVE = text("deleted_at IS NULL")
_TRASHED = text("trashed_with IS NOT NULL")
_STAGED = text("staged_by IS NOT NULL")
_LIMITED = text("access IS NOT NULL")


def page_path(page_id: str) -> str:
    return f"/wiki/{page_id}"


class WikiPage(Base):
    """A page's place and name. Its text is in the revision of its version, so rows stay small."""

    __tablename__ = "wiki_pages"
    __table_args__ = (
        Index(None, "parent_id", "position"),
        Index(None, "updated_at", "id", sqlite_where=_LIVE, postgresql_where=_LIVE),
        Index(None, "trashed_with", sqlite_where=_TRASHED, postgresql_where=_TRASHED),
        Index(None, "staged_by", "position", sqlite_where=_STAGED, postgresql_where=_STAGED),
        Index(None, "id", sqlite_where=_LIMITED, postgresql_where=_LIMITED),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("wiki_pages.id"))
    # Distinct among siblings, those in the trash too, which so keep their places.
    position: Mapped[int]
    title: Mapped[str]
    icon: Mapped[str | None]
    # Counts changes to the title, icon and text. A move is not one.
    version: Mapped[int]
    updated_at: Mapped[datetime]
    updated_by: Mapped[str | None]
    deleted_at: Mapped[datetime | None]
    deleted_by: Mapped[str | None]
    # The page whose deletion took this one along, or its own id.
    trashed_with: Mapped[str | None]
    # The import that is still writing it. Until that has finished, the page exists for nobody.
    staged_by: Mapped[str | None]
    # Its own `limits.Limit`, if it has one.
    access: Mapped[dict[str, Any] | None]
    # The nearest page, from this one upwards, that has a limit. `tree.pass_limits_down` keeps it.
    limited_by: Mapped[str | None]

    @property
    def path(self) -> str:
        return page_path(self.id)


class Revision(Base):
    __tablename__ = "wiki_revisions"

    page_id: Mapped[str] = mapped_column(ForeignKey("wiki_pages.id"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime]
    created_by: Mapped[str | None]
    # The assistant, app or automation that wrote it for them.
    client: Mapped[str | None]
    title: Mapped[str]
    icon: Mapped[str | None]
    content: Mapped[str]


class Reference(Base):
    """A page that a page's text links to, or a file that any of its revisions shows."""

    __tablename__ = "wiki_references"
    __table_args__ = (Index(None, "target_id", "page_id"),)

    page_id: Mapped[str] = mapped_column(ForeignKey("wiki_pages.id"), primary_key=True)
    target_id: Mapped[str] = mapped_column(primary_key=True)


class SearchRow(Base):
    """What search knows of a page. Each edit makes a new row, so the newest rows come last."""

    __tablename__ = "wiki_terms"

    id: Mapped[int] = mapped_column(primary_key=True)
    page_id: Mapped[str] = mapped_column(ForeignKey("wiki_pages.id"), unique=True)
    # Repeats the page's state, so that a search reads this table alone.
    trashed: Mapped[bool] = mapped_column(default=False)
    title_terms: Mapped[str] = mapped_column(index=True)
    # From the headings, and the words that the page uses most.
    topic_terms: Mapped[str]
    body_terms: Mapped[str]
    # Without Markdown, for snippets.
    text: Mapped[str]
    # `Document.heading_places`.
    headings: Mapped[list[dict[str, Any]] | None]


class PageSigns(Base):
    """The signs of a page's vectors, passage by passage. An edit removes them, to be made again."""

    __tablename__ = "wiki_signs"

    page_id: Mapped[str] = mapped_column(ForeignKey("wiki_pages.id"), primary_key=True)
    signs: Mapped[bytes]


class PassageVector(Base):
    __tablename__ = "wiki_vectors"

    # The page's id and the passage's number.
    key: Mapped[str] = mapped_column(primary_key=True)
    page_id: Mapped[str] = mapped_column(ForeignKey("wiki_pages.id"), index=True)
    # Of the model's name and the text that it was given.
    digest: Mapped[str]
    # In half precision.
    vector: Mapped[bytes]
