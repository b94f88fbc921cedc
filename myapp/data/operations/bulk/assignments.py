"""What `data` and `set` give each record: one value for all, or an expression of its own values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import select

from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.data import changes
from myapp.data.access import ModelAccess
from myapp.data.formulas.expressions import value_for
from myapp.data.presenting import note_personal_read
from myapp.data.set_changes import Edit, about, ids_in, with_labels
from myapp.data.storage.store import Columns
from myapp.data.types.base import Context, Field, Stored, parse_value


class Assignments:
    def __init__(
        self, access: ModelAccess, data: Mapping[str, Any], expressions: Mapping[str, str]
    ) -> None:
        self._access = access
        self._fixed = changes.changed_fields(access, data)
        self._expressions = {}
        if expressions:
            access.require("read")
        for field, text in changes.changed_fields(access, expressions, "set").items():
            if field in self._fixed:
                raise Invalid.at(f"set.{field.key}", f"The field {field.key} is given twice.")
            self._expressions[field] = value_for(access, field, text, f"set.{field.key}")

    @property
    def fields(self) -> list[Field]:
        return [*self._fixed, *self._expressions]

    @property
    def reads(self) -> list[Field]:
        return [field for one in self._expressions.values() for field in one.reads]

    @property
    def results(self) -> list[Any]:
        """To select beside each row, once it is locked, so that no other write comes between."""
        return [one.sql.label(_result_name(field)) for field, one in self._expressions.items()]

    def as_data(self, number: int) -> dict[str, Any]:
        """For one locked row, as a caller would have sent it."""
        table = self._access.model.table
        query = select(*self.results).select_from(table).where(table.c.id == number)
        results = zip(self._expressions.items(), db.session.execute(query).one(), strict=True)
        self._note_read(1)
        sent = self._fixed | {field: one.sent(result) for (field, one), result in results}
        return {field.key: value for field, value in sent.items()}

    def edits(self, rows: Sequence[Columns]) -> list[Edit]:
        """Those of the rows, read with `results`, that would differ."""
        self._note_read(len(rows))
        edits: list[Edit] = [(row, {}) for row in rows]
        for field in self.fields:
            column = field.column
            for (row, new), stored in zip(edits, self._values(field, rows), strict=True):
                # To a caller who may not read, "unchanged" would confirm a guess.
                if stored != row[column] or not self._access.may("read"):
                    new[column] = stored
        return [edit for edit in edits if edit[1]]

    def _values(self, field: Field, rows: Sequence[Columns]) -> Iterator[Stored]:
        context, expression = self._access.context, self._expressions.get(field)
        results = [row[_result_name(field)] for row in rows] if expression else [None] * len(rows)
        if expression:
            sent, parsed = {result: expression.sent(result) for result in set(results)}, {}
        else:
            sent, parsed = {}, {None: _parsed(field, self._fixed[field], context, "data")}
        if field.type.has_target:
            had = ids_in(field, (row[field.column] for row in rows))
            context = with_labels(context, {field: [*had, *map(str, filter(None, sent.values()))]})
        for row, result in zip(rows, results, strict=True):
            try:
                if result not in parsed:
                    parsed[result] = _parsed(field, sent[result], context, "set")
                stored = field.type.merged(field, row[field.column], parsed[result], context)
                if stored is None and field.required:
                    argument = "set" if expression else "data"
                    raise Invalid.at(f"{argument}.{field.key}", "This is required.")
            except Invalid as error:
                raise about(self._access, row, error) from None
            yield stored

    def _note_read(self, count: int) -> None:
        note_personal_read(self._access.actor, self._access.model, self.reads, count)


def _parsed(field: Field, sent: Any, context: Context, argument: str) -> Stored:
    try:
        return parse_value(field, sent, context)
    except ValueError as error:
        places = field.type.digits(field) if argument == "set" else None
        hint = "" if places is None else f" To round it, write round(…, {places})."
        raise Invalid.at(f"{argument}.{field.key}", f"{error}{hint}") from None


def _result_name(field: Field) -> str:
    return f"set_{field.column}"
