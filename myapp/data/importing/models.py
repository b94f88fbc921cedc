from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base


class Upload(Base):
    """A file on its way in from the browser. It holds samples of the file, so it lasts a day."""

    __tablename__ = "data_imports"

    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    # Null for a new model.
    model_key: Mapped[str | None]
    file_id: Mapped[str]
    file_name: Mapped[str]
    # These hold a `Reading`, a `Survey`, `Choices` and a `Report`.
    reading: Mapped[dict[str, Any]]
    survey: Mapped[dict[str, Any] | None]
    choices: Mapped[dict[str, Any] | None]
    report: Mapped[dict[str, Any] | None]
    # The latest job, whose state is the upload's.
    job_id: Mapped[str]
    created_at: Mapped[datetime]
