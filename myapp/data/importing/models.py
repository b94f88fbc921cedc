from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base


class Upload(Base):
    """Files on their way in from the browser. It holds samples of them, so it lasts a day."""

    __tablename__ = "data_imports"

    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    # Null for new models.
    model_key: Mapped[str | None]
    # It holds a `pages.contents.Contents`.
    contents: Mapped[dict[str, Any]]
    # The latest job, whose state is the upload's.
    job_id: Mapped[str]
    created_at: Mapped[datetime]


class LastImport(Base):
    """See `planning.memory`."""

    __tablename__ = "data_last_imports"

    model_id: Mapped[int] = mapped_column(
        ForeignKey("data_models.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    memory: Mapped[dict[str, Any]]
