"""Proof that a browser's request has been acted on, which every web process can see."""

from datetime import datetime, timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base, db
from myapp.core.db.inserts import insert_if_absent
from myapp.core.util import clock
from myapp.core.util.ids import digest

KEPT_FOR = timedelta(days=7)


class Receipt(Base):
    __tablename__ = "form_receipts"

    # A digest of the secret that names the request.
    id: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(index=True)
    # Encrypted with that secret, so that neither the database nor a backup gives it away.
    # For the last save of a settings form, it is the random mark of `overlaps`.
    answer: Mapped[str | None]


def add_receipt(secret: str) -> bool:
    """False if there is one already."""
    return insert_if_absent(Receipt, id=digest(secret), at=clock.now())


def prune_receipts() -> None:
    db.session.execute(delete(Receipt).where(Receipt.at <= clock.now() - KEPT_FOR))
