from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base
from myapp.core.util.ids import new_id


class Dashboard(Base):
    __tablename__ = "dashboards"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("dsh"))
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    name: Mapped[str]
    shared: Mapped[bool]
    # The date range that it opens with: a key of `periods.RANGES`.
    range: Mapped[str]
    # Raised by each change that a person makes, to its tiles too.
    version: Mapped[int] = mapped_column(default=1)

    @property
    def path(self) -> str:
        return f"/dashboards/{self.id}"


class Tile(Base):
    __tablename__ = "dashboard_tiles"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("til"))
    dashboard_id: Mapped[str] = mapped_column(
        ForeignKey("dashboards.id", ondelete="CASCADE"), index=True
    )
    position: Mapped[int]
    title: Mapped[str]
    kind: Mapped[str]
    width: Mapped[str]
    # See `Question.definition`.
    definition: Mapped[dict[str, Any]]
    # Who last wrote the definition.
    author_id: Mapped[str]
    # What did not follow an edit of a field. It stays until the definition is saved again.
    warning: Mapped[str | None]
