"""One query for many models, which says which of them are worth a query of their own.

It looks at every live record, whoever may see it. So its answers only ever spare a query that would
have added nothing, and must not be shown.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Table, bindparam, func, or_, select

from myapp.core.db.cache import cached
from myapp.core.db.scalars import scalar_of_each
from myapp.core.db.statement_cache import parameter_values, unbound_parameters
from myapp.core.db.transactions import in_transaction
from myapp.core.search.index import Search, SearchIndex
from myapp.data.catalog import Model
from myapp.data.query.indexing import large_model_ids
from myapp.data.query.selection import split_slug
from myapp.data.storage.counts import writes_by_model
from myapp.data.types.alphabet import alphabetical, alphabetical_key


def latest_changes(models: Sequence[Model]) -> dict[Model, float]:
    """For each that has records, a time that none of them was changed after."""
    return _latest_of_each(dict.fromkeys(models, ()), None)


def latest_changes_naming(models: Sequence[Model], user_id: str) -> dict[Model, float]:
    """The same for records with this user in a person field."""
    people = {
        model: tuple(one.column for one in model.fields if one.type.is_person and one.is_stored)
        for model in models
    }
    small, large = _by_size(model for model in models if people[model])
    found = _latest_of_each({one: people[one] for one in small}, user_id)
    return dict.fromkeys(large, math.inf) | found


def possible_matches(models: Sequence[Model], query: str) -> list[Model]:
    """Without those in which a search is sure to find nothing. One under long work may refuse it."""
    small, _ = _by_size(model for model in models if not model.lease)
    if not small:
        return list(models)
    search, values = small[0].search.plan_look_up(split_slug(query)[0])
    if not values:
        return list(models)
    found = scalar_of_each(
        _has_match, [(one.search, search) for one in small], parameter_values(values)
    )
    unmatched = {model for model, is_found in zip(small, found, strict=True) if not is_found}
    return [model for model in models if model not in unmatched]


def possible_namesakes(models: Sequence[Model], title: str) -> list[Model]:
    """Without those that are sure to have no record of this title, in any letter case."""
    titles = {one: one.title_field for one in models if one.title_field and not one.lease}
    small, _ = _by_size(one for one, field in titles.items() if "starts" in field.type.operators)
    asked = [(one.table, titles[one].column, title.isascii()) for one in small]
    found = scalar_of_each(_has_title, asked, {"title": alphabetical_key(title)})
    unmatched = {model for model, is_found in zip(small, found, strict=True) if not is_found}
    return [model for model in models if model not in unmatched]


def _by_size(models: Iterable[Model]) -> tuple[list[Model], list[Model]]:
    """A large model needs its own query's plan, and the indexes which that asks for."""
    every, large = list(models), large_model_ids()
    return [one for one in every if one.id not in large], [one for one in every if one.id in large]


def _latest_of_each(
    people: Mapping[Model, tuple[str, ...]], user_id: str | None
) -> dict[Model, float]:
    """Only the models that have been written to since the last time are asked again."""
    # What a transaction sees may yet be rolled back.
    shared = {} if in_transaction() else _known_times(user_id)
    # Read first, so that a write in between makes an answer look old, and never new.
    writes, known = writes_by_model(), shared.copy()
    due = [one for one in people if one.id not in known or known[one.id][0] != writes.get(one.id)]
    times = scalar_of_each(_latest, [(one.table, people[one]) for one in due], {"user": user_id})
    for model, time in zip(due, times, strict=True):
        shared[model.id] = known[model.id] = writes.get(model.id), time
    return {model: time for model in people if (time := known[model.id][1]) is not None}


@cached
def _known_times(_user_id: str | None) -> dict[int, tuple[int | None, float | None]]:
    """By model, its count of writes and the latest change then."""
    return {}


def _latest(table: Table, people: tuple[str, ...]) -> ColumnElement[Any]:
    latest = select(func.max(table.c.updated_at)).where(table.c.deleted_at.is_(None))
    if people:
        latest = latest.where(or_(*(table.c[column] == bindparam("user") for column in people)))
    return latest.scalar_subquery()


def _has_title(table: Table, column: str, is_ascii: bool) -> ColumnElement[bool]:
    """The SQL for any alphabet is long, and hundreds of copies would empty the statement cache."""
    key = func.lower(table.c[column]) if is_ascii else alphabetical(table.c[column])
    return select(table.c.id).where(key == bindparam("title")).exists()


def _has_match(index: SearchIndex, search: Search) -> ColumnElement[bool]:
    return index.has_match(search, unbound_parameters((False,) * search.looked_up))
