"""A filter's conditions after an edit of their field, and whether they pick the same records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Integer, cast, column, false, func, select, values

from myapp.core.db import db
from myapp.core.util import codec
from myapp.core.util.ids import digest
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.paths import LEADS_ELSEWHERE, Followed, follow_stored
from myapp.data.long_work.running import long_read
from myapp.data.query.filter_parts import Part, rewritten
from myapp.data.query.filters import compared_values, condition_sql, operands_of
from myapp.data.schemas import Condition
from myapp.data.types.base import Stored

_CHUNK = 2000
_ORDERING = ("lt", "lte", "gt", "gte")
_TEXT_MATCHES: Mapping[str, Any] = {"starts": str.startswith, "contains": str.__contains__}


@dataclass(frozen=True)
class Carried:
    """One condition after the edit."""

    # It names the field as before. Unchanged, if it does not fit.
    part: dict[str, Any]
    # Why the field takes no such condition afterwards.
    misfit: str | None = None
    # Whether it picks the same of today's records, for the actor.
    same_records: bool = True
    # Whether it would also pick the same for other people, and among later records.
    same_meaning: bool = True


@dataclass(frozen=True)
class CarriedFilter:
    """A stored filter, whose conditions name their fields by column."""

    parts: list[dict[str, Any]]
    # Those on the edited field.
    carried: list[Carried]

    @property
    def misfit(self) -> str | None:
        return next((one.misfit for one in self.carried if one.misfit), None)


def carry_filter(edit: FieldEdit, parts: Sequence[Part]) -> CarriedFilter:
    """A condition that does not fit stays with the old column."""
    carried = []

    def carry(part: Part) -> Part:
        if (followed := follow_stored(edit, part["field"])) is None:
            return part
        carried.append(one := carry_along(edit, part, followed))
        return one.part if one.misfit else one.part | {"field": followed.name}

    return CarriedFilter(rewritten(parts, carry), carried)


def carry_along(edit: FieldEdit, part: Part, followed: Followed) -> Carried:
    """A condition on the field, or on a path that uses it."""
    if followed.ends_in_field:
        return carry_condition(edit, part)
    return Carried(dict(part), misfit=LEADS_ELSEWHERE if followed.leads_elsewhere else None)


def carry_condition(edit: FieldEdit, part: Part) -> Carried:
    if not edit.changes_values:
        return Carried(dict(part))
    before = Condition.parse(part)
    try:
        after = _restated(edit, before)
        compared_values(edit.new, after, edit.access.context)
    except ValueError as error:
        return Carried(dict(part), misfit=str(error))
    restated = {"op": after.op} | after.model_dump(exclude_defaults=True)
    return Carried(
        dict(part) if after == before else restated,
        same_records=_same_records(edit, before, after),
        same_meaning=_same_meaning(edit, after.op),
    )


def matches_other_choices(edit: FieldEdit, op: str, text: object) -> bool:
    """Whether `contains` or `starts` would take a choice under just one of its two names."""
    matches, needle = _TEXT_MATCHES[op], str(text).lower()
    return any(
        matches(old.lower(), needle) != matches(new.lower(), needle)
        for old, new in edit.renamed_choices.items()
    )


def _matches_text(edit: FieldEdit, op: str) -> bool:
    return op in _TEXT_MATCHES and not edit.old.type.is_list


def _restated(edit: FieldEdit, condition: Condition) -> Condition:
    field, op, operands = condition.field, condition.op, operands_of(condition)
    if not operands or _matches_text(edit, op):
        return condition
    if op == "contains" and not edit.new.type.is_list:  # It asked for one of a list.
        op = "eq"
    after = [_operand(edit, operand) for operand in operands]
    if (op, after) == (condition.op, operands):
        return condition
    if op == "in":
        return Condition(field=field, op=op, values=after)
    return Condition(field=field, op=op, value=after[0])


def _operand(edit: FieldEdit, operand: Any) -> Any:
    if not edit.convert or edit.keeps_notation:
        return edit.choice(operand)
    try:
        converted = edit.converted(operand)
    except ValueError:
        if edit.old.type.is_number and edit.new.type.is_number:
            return operand  # "More than 2.5" can be asked of whole numbers.
        raise
    if isinstance(converted, list) and len(converted) != 1:
        raise ValueError("Its value would become several.")
    return converted[0] if isinstance(converted, list) else converted


def _same_meaning(edit: FieldEdit, op: str) -> bool:
    old, new = edit.old.type, edit.new.type
    if edit.old.target != edit.new.target or old.is_yes_or_no != new.is_yes_or_no:
        return False
    if old is new or op in ("empty", "present"):
        return True
    if old.periods or new.periods:  # Which day a time falls on depends on who is asking.
        return False
    if op in _ORDERING:  # As text, 10 comes before 9.
        return old.is_number == new.is_number
    return op not in _TEXT_MATCHES or old.is_list == new.is_list


def _same_records(edit: FieldEdit, before: Condition, after: Condition) -> bool:
    if not edit.convert:
        by_text = _matches_text(edit, before.op)
        return not (by_text and matches_other_choices(edit, before.op, before.value))
    asked = digest(codec.dumps(before.model_dump(exclude={"field"})))
    if asked not in edit.comparisons:
        edit.comparisons[asked] = long_read(
            edit.model, f"compare {asked}", lambda _work: _compare(edit, before, after)
        )
    return edit.comparisons[asked]


def _compare(edit: FieldEdit, before: Condition, after: Condition) -> bool:
    """Ask the database about each value in use, the trash included, as it is and as it would be."""
    key, held = edit.model.table.c.id, edit.model.table.c[edit.old.column]
    try:
        picked = func.coalesce(condition_sql(edit.old, held, before, edit.access.context), false())
    except ValueError:  # It names a choice or a record that is gone.
        return False
    query, last = select(key, held, picked).order_by(key).limit(_CHUNK), -1
    while rows := db.session.connection().execute(query.where(key > last)).all():
        if not _agree(edit, after, list({row[1:] for row in rows})):
            return False
        last = rows[-1].id
    return True


def _agree(edit: FieldEdit, after: Condition, rows: Sequence[Sequence[Any]]) -> bool:
    new, converted = edit.new, [_converted(edit, stored) for stored, _ in rows]
    if new.type.has_target:  # Its conditions read the table of links, which is not filled yet.
        return edit.old.target == new.target and converted == [stored for stored, _ in rows]
    kind = new.type.column_type
    listed = values(column("place", Integer), column("held", kind), name="converted")
    table = listed.data(list(enumerate(converted))).cte("converted")
    test = condition_sql(new, cast(table.c.held, kind), after, edit.access.context)
    places = set(db.session.scalars(select(table.c.place).where(test)))
    return places == {place for place, (_, picked) in enumerate(rows) if picked}


def _converted(edit: FieldEdit, stored: Stored) -> Stored:
    converted = edit.convert(stored) if edit.convert and stored is not None else stored
    return None if isinstance(converted, ValueError) else converted
