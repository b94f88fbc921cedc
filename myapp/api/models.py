from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base


class StoredAnswer(Base):
    """What a write with an `Idempotency-Key` answered."""

    __tablename__ = "idempotent_answers"

    # A digest of the credential and the key.
    id: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(index=True)
    # A keyed digest of the tool and its arguments.
    request: Mapped[str]
    # Null is the route's usual one.
    status: Mapped[int | None]
    # None once something in it has been erased.
    body: Mapped[str | None]
    # The records and fields in the body that the caller could see then.
    visible: Mapped[list[str]]
