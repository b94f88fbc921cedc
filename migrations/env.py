"""Runs migrations on the connection that `myapp.core.db.migrate` hands over."""

from alembic import context

from myapp.core.db import Base
from myapp.core.db.migrate import is_declared, render_type

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    include_name=is_declared,
    render_item=render_type,
    render_as_batch=True,
)
context.run_migrations()
