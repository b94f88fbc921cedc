from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base
from myapp.core.util import clock


class UndoneChange(Base):
    __tablename__ = "undone_changes"

    change_id: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=lambda: clock.now())
