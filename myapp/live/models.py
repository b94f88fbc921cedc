from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base


class Editor(Base):
    """Someone has a wiki page open in the editor."""

    __tablename__ = "wiki_editors"

    page_id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(
        ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
    )
    until: Mapped[datetime]
