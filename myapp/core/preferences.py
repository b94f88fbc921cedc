"""Workspace-wide choices that admins make in the browser, kept in the database."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from sqlalchemy import select
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base, Json, db
from myapp.core.db.cache import Configuration, cached
from myapp.core.db.transactions import lock

T = TypeVar("T")


class StoredPreference(Configuration, Base):
    __tablename__ = "preferences"

    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(Json, nullable=True)


@dataclass(frozen=True)
class Preference(Generic[T]):
    """One named JSON value. What `get` returns is shared between threads: do not change it."""

    key: str
    default: T

    def get(self) -> T:
        return cast(T, _stored().get(self.key, self.default))

    def set(self, value: T) -> None:
        lock(f"preference {self.key}")  # Or two that both find no row would both add one.
        db.session.merge(StoredPreference(key=self.key, value=value))


@cached
def _stored() -> dict[str, Any]:
    rows = db.session.execute(select(StoredPreference.key, StoredPreference.value))
    return {row.key: row.value for row in rows}


ORGANIZATION_ID = Preference("organization.id", "")
ORGANIZATION_NAME = Preference("organization.name", "Monark")
ORGANIZATION_TIMEZONE = Preference("organization.timezone", "UTC")
