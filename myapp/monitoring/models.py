from datetime import datetime

from sqlalchemy import Double
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base


class Heartbeat(Base):
    """A web process or a worker, and when it last reported."""

    __tablename__ = "heartbeats"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    role: Mapped[str]
    uses_redis: Mapped[bool]
    seen_at: Mapped[datetime]


class Total(Base):
    """One series of a metric, summed over every process that has ever served the workspace."""

    __tablename__ = "metric_totals"

    name: Mapped[str] = mapped_column(primary_key=True)
    # The labels' values, as a JSON array.
    labels: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float] = mapped_column(Double)
