"""The name that ends the link to a form or an event."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import select

from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.errors import Invalid, quoted
from myapp.data.names import slugify


def free_slug(row: Any, noun: str, text: str, reserved: Collection[str]) -> str:
    """For a row with a unique `slug`. The reserved ones are addresses of other pages."""
    slug, model = slugify(text), type(row)
    if slug == row.slug:
        return slug
    if not slug or slug in reserved:
        raise Invalid.at("slug", f"{quoted(text)} cannot name a link. Choose another.")
    lock(f"{noun} slugs")
    if db.session.scalar(select(model.id).filter_by(slug=slug)):
        raise Invalid.at("slug", f"Another {noun} has the link name {quoted(slug)}.")
    return slug
