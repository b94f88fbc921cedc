"""The INSERT that each database spells in its own dialect."""

from typing import Any

from sqlalchemy.dialects import postgresql, sqlite

from myapp.core.db import Base, db, on_sqlite


def insert_if_absent(model: type[Base], **values: Any) -> bool:
    """Whether the row is new. It waits for a transaction that is adding the same key."""
    table = Base.metadata.tables[model.__tablename__]
    insert = sqlite.insert(table) if on_sqlite() else postgresql.insert(table)
    statement = insert.values(values).on_conflict_do_nothing().returning(*table.primary_key)
    return db.session.execute(statement).first() is not None
