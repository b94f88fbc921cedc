from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from myapp.core.db import Base
from myapp.core.util import clock
from myapp.core.util.ids import new_id, new_secret

# The kinds of subject in the activity log.
FORM, SUBMISSION, DESTINATION = "form", "form_submission", "form_destination"


class Form(Base):
    __tablename__ = "forms"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("frm"))
    slug: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    # Markdown, shown before the questions and after submitting.
    description: Mapped[str] = mapped_column(default="")
    confirmation: Mapped[str] = mapped_column(default="")
    # draft, published or archived.
    status: Mapped[str]
    # public, signed-in, password or token.
    access: Mapped[str]
    opens_at: Mapped[datetime | None]
    closes_at: Mapped[datetime | None]
    steps: Mapped[list[dict[str, Any]]]
    version: Mapped[int] = mapped_column(default=1)
    password_hash: Mapped[str | None]
    # The link's token is derived from it, so a new one shuts out everyone who was let in.
    salt: Mapped[str] = mapped_column(default=lambda: new_secret())
    # Kept under the form's lock, so that nothing counts rows. A number is never used twice.
    submission_count: Mapped[int] = mapped_column(default=0)
    last_number: Mapped[int] = mapped_column(default=0)

    @property
    def availability(self) -> str:
        now = clock.now()
        if self.status != "published" or (self.closes_at and self.closes_at <= now):
            return "closed"
        return "not_yet" if self.opens_at and now < self.opens_at else "open"

    @property
    def path(self) -> str:
        return f"/forms/{self.slug}"

    @property
    def staff_path(self) -> str:
        return f"/forms/manage/{self.id}"


class FormVersion(Base):
    """The questions as they were. They never change."""

    __tablename__ = "form_versions"

    form_id: Mapped[str] = mapped_column(
        ForeignKey("forms.id", ondelete="CASCADE"), primary_key=True
    )
    version: Mapped[int] = mapped_column(primary_key=True)
    steps: Mapped[list[dict[str, Any]]]
    # An export has no columns for questions that nobody was asked.
    is_answered: Mapped[bool] = mapped_column(default=False)


class Submission(Base):
    __tablename__ = "form_submissions"
    __table_args__ = (UniqueConstraint("form_id", "number"), UniqueConstraint("form_id", "key"))

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("fsb"))
    form_id: Mapped[str] = mapped_column(ForeignKey("forms.id"))
    number: Mapped[int]
    # Made when the form is shown, so that a double click submits once.
    key: Mapped[str]
    # The form's version and access when it was answered.
    version: Mapped[int]
    access: Mapped[str]
    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    # By question key, in the form of a record's `data`.
    answers: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())

    form: Mapped[Form] = relationship()

    @property
    def path(self) -> str:
        return f"/forms/manage/submissions/{self.id}"


class Destination(Base):
    """One place that a form's submissions go to. No tool reads or changes it."""

    __tablename__ = "form_destinations"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("fds"))
    form_id: Mapped[str] = mapped_column(ForeignKey("forms.id", ondelete="CASCADE"), index=True)
    # mail, webhook or record.
    kind: Mapped[str]
    # An email address, a URL or a model's id.
    target: Mapped[str]
    # Encrypted. It signs a webhook.
    secret: Mapped[str | None]
    # For a record, by question key: see `delivery.records.Route`.
    routes: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # Who approved it, and who could fill the form in then. Records are written as that person.
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    access: Mapped[str]
    # For a record, who an admin agreed may read the answers there: see `delivery.readers`.
    readers: Mapped[list[str]] = mapped_column(default=list, server_default="[]")


class Delivery(Base):
    __tablename__ = "form_deliveries"
    __table_args__ = (Index(None, "destination_id", "status", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("fdl"))
    submission_id: Mapped[str] = mapped_column(
        ForeignKey("form_submissions.id", ondelete="CASCADE"), index=True
    )
    destination_id: Mapped[str] = mapped_column(
        ForeignKey("form_destinations.id", ondelete="CASCADE")
    )
    # pending, held, delivered or failed.
    status: Mapped[str] = mapped_column(default="pending")
    # It may quote an answer, so it is kept here, where it is erased with the submission.
    error: Mapped[str | None]
    record_id: Mapped[str | None]

    submission: Mapped[Submission] = relationship()
    destination: Mapped[Destination] = relationship()
