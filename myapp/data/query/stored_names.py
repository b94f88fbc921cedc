"""Filters as saved views and row rules keep them: by column, so that a rename leaves them whole."""

from collections.abc import Iterable, Sequence
from typing import Any

from myapp.data.access import ModelAccess
from myapp.data.catalog import Model
from myapp.data.query.filter_parts import Part, comparisons, rewritten
from myapp.data.query.paths import stored_field
from myapp.data.schemas import Condition
from myapp.data.types.base import Field


def stored_filter(access: ModelAccess, conditions: Sequence[Condition]) -> list[dict[str, Any]]:
    def stored(position: int, condition: Condition) -> list[dict[str, Any]]:
        argument = f"filter.{position}.field"
        return rewritten(
            [condition.as_part()],
            lambda part: {**part, "field": access.path(part["field"], argument).column},
        )

    return [part for position, one in enumerate(conditions) for part in stored(position, one)]


def filtered_fields(model: Model, parts: Iterable[Part]) -> list[Field | None]:
    """None stands for a path into a model that is gone."""
    return [stored_field(model, part["field"]) for part in comparisons(parts)]


def named_filter(model: Model, parts: Iterable[Part]) -> list[dict[str, Any]]:
    """With today's keys, and without the conditions on what is archived or gone."""

    def named(part: Part) -> Part | None:
        field = stored_field(model, part["field"])
        return {**part, "field": field.key} if field and not field.archived else None

    return rewritten(parts, named)
