"""Brings a model's records into line with a change to its definition."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, repeat

from sqlalchemy import ColumnElement, delete, or_, select
from sqlalchemy.exc import IntegrityError

from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.formulas.titles import composition
from myapp.data.long_work.drafts import Draft
from myapp.data.long_work.follow_ups import State, follow_up
from myapp.data.long_work.running import Work, is_large, later, long_read, long_step, then
from myapp.data.models import RecordLink
from myapp.data.storage import links, store, tables
from myapp.data.storage.numbering import start_counter
from myapp.data.storage.store import Columns
from myapp.data.types.base import Field, Stored
from myapp.data.types.computed import first_number


@dataclass(frozen=True)
class NewValues:
    """Fills `target` from `source`, which may be the same field. No record gets a new version."""

    source: Field
    target: Field
    # Gives a `ValueError` for a value that is to be left behind.
    convert: Callable[[Stored], Stored]


def rewrite_records(before: Model, values: NewValues | None = None) -> int:
    """Call it once the locked model's definition is changed. It counts the values left behind.

    It sees to search terms and to fields that have become unique, and does nothing if none is due.
    """
    after = catalog.every_model()[before.id]
    was_unique = {field.id for field in before.fields if field.unique}
    unique = [field for field in after.fields if field.unique and field.id not in was_unique]
    was, now = store.searched_columns(before), store.searched_columns(after)
    # Personal text must leave the open terms at once, and cannot wait for a draft.
    moves = was != now and {*was[0], *was[1]} == {*now[0], *now[1]}
    is_retitled = composition(before) != composition(after)
    reviser = _Reviser(after, values, all_terms=is_retitled or (was != now and not moves))
    if is_retitled and before.title_field and before.title_field.formula:
        reviser.filled[before.title_field.column] = repeat(None)
    left_behind = 0
    differing = {*was[0], *was[1]} ^ {*now[0], *now[1]}
    filled = (after.table.c[name].is_not(None) for name in differing)
    is_due = values or unique or is_retitled
    if is_due or (differing and any_record(after, "has terms", or_(*filled))):
        left_behind = _rewrite(before, reviser, unique)
    if moves:
        schedule = later if is_large(before) else then
        schedule(after, _move_terms, {"model": after.id, "after": -1}, closes_search=True)
    return left_behind


def number_records(before: Model, field: Field) -> None:
    """For a new field of automatic numbers: the oldest record gets the first, in the trash or not."""
    reviser = _Reviser(catalog.every_model()[before.id], None, all_terms=True)
    reviser.filled[field.column] = count(first_number(field))
    _rewrite(before, reviser, [])
    start_counter(catalog.every_model()[before.id], field)


def any_record(model: Model, name: str, condition: ColumnElement[bool]) -> bool:
    """Whether one meets the condition, also in the trash. `name` tells it from other questions."""
    first = select(model.table.c.id).where(condition).limit(1)
    return long_read(model, name, lambda _work: db.session.scalar(first) is not None)


class _Reviser:
    def __init__(self, model: Model, values: NewValues | None, *, all_terms: bool) -> None:
        self.model, self.values, self.all_terms = model, values, all_terms
        self.left_behind = 0
        # By column, the values to give the rows in turn.
        self.filled: dict[str, Iterator[Stored]] = {}

    def __call__(self, row: Columns) -> Columns:
        changes = {column: next(values) for column, values in self.filled.items()}
        if (values := self.values) and (stored := row[values.source.column]) is not None:
            if isinstance(new := values.convert(stored), ValueError):
                self.left_behind += 1
            elif new != row[values.target.column]:
                changes[values.target.column] = new
        return store.with_changes(self.model, row, changes, all_terms=self.all_terms)


def _rewrite(before: Model, reviser: _Reviser, unique: list[Field]) -> int:
    after, values = reviser.model, reviser.values

    def fill(work: Work) -> tuple[Draft, int]:
        draft = Draft(work, before, after, [values.target.column] if values else [])
        try:
            draft.copy(reviser)
            draft.complete()
        except IntegrityError:
            raise _not_unique(unique) from None
        return draft, reviser.left_behind

    if filled := long_step(after, "rewrite", fill, is_long=is_large(before)):
        filled[0].publish()
        return filled[1]
    if values and values.target.type.has_target:
        db.session.execute(delete(RecordLink).filter_by(link_set=values.target.link_set))
    try:
        for rows in store.scan(after, after.table.c.keys()[1:]):
            old = [row._asdict() for row in rows]
            store.rewrite(after, old, new := list(map(reviser, old)))
            if values and (field := values.target).type.has_target:
                links.insert(links.of(field, ((row["id"], row[field.column]) for row in new)))
        for field in unique:
            tables.set_unique(after.table, field, True)
    except IntegrityError:
        raise _not_unique(unique) from None
    return reviser.left_behind


def _not_unique(fields: list[Field]) -> Invalid:
    labels = " or ".join(field.label for field in fields) or "value"
    return Invalid.at("unique", f"Some records have the same {labels}. Make them differ first.")


@follow_up("terms", blocking=True)
def _move_terms(state: State, size: int) -> State | None:
    """In place. Those with access search both kinds of terms, and the others must wait."""
    model = catalog.every_model()[state["model"]]
    rows = next(store.scan(model, model.table.c.keys()[1:], after=state["after"], size=size), [])
    old = [row._asdict() for row in rows]
    store.rewrite(model, old, [store.with_changes(model, row, {}, all_terms=True) for row in old])
    return state | {"after": rows[-1].id} if len(rows) == size else None
