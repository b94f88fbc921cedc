"""Works out what checked rows would write, under the rules that need the database.

Those are keys, unique values and row rules. It changes nothing, so it is also the dry run.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, false, func, select

from myapp.core.db import db
from myapp.core.db.transactions import in_transaction, rehearsal
from myapp.core.errors import Conflict
from myapp.data import catalog
from myapp.data.access import ModelAccess
from myapp.data.changes import OUTSIDE_RULE, TAKEN
from myapp.data.importing.checking import ABSENT
from myapp.data.importing.planning import RECORD_ID, Plan
from myapp.data.importing.schemas import Problem, Report
from myapp.data.long_work.steps import Pace
from myapp.data.record_ids import record_id
from myapp.data.storage import store
from myapp.data.storage.look_ups import LookUp
from myapp.data.storage.store import Columns
from myapp.data.types.base import Context, Field, parse_value

_MAX_PARAMETERS = 30_000


@dataclass(slots=True)
class Write:
    number: int
    values: Columns
    # The whole row that it changes, if it does not make one.
    old: Columns | None = None


class Matcher:
    """`access` has all of the plan's fields. `live` is the model as it is stored, if it exists."""

    def __init__(
        self, live: ModelAccess | None, access: ModelAccess, plan: Plan, report: Report
    ) -> None:
        self._live, self._context, self._report = live, access.context, report
        model = self._model = access.model
        by_key = {field.key: field for field in model.fields}
        self._fields = [
            RECORD_ID if target.field is RECORD_ID else by_key[target.field.key]
            for target in plan.targets
        ]
        self._names = {
            field: target.column.name
            for field, target in zip(self._fields, plan.targets, strict=True)
        }
        # In a new field nothing can match or clash, except what the check has caught already.
        new = {target.field.key for target in plan.targets if target.spec}
        key = plan.key and self._fields[plan.targets.index(plan.key)]
        self._key = key if key and (key is RECORD_ID or key.key not in new) else None
        self._unique = [field for field in model.fields if field.unique and field.key not in new]
        self._required = [one for one in model.fields if one.required and access.may_change(one)]
        self._defaults: Columns = {}
        for field in model.fields:
            if field.default is not None:
                with suppress(ValueError):  # At the command line, nobody is @me.
                    self._defaults[field.column] = parse_value(field, field.default, access.context)
        self._problems: list[Problem] = []
        self._used_defaults: set[str] = set()
        self._keys: LookUp | None = None
        self._pace = Pace()
        self.rows_done = 0

    @property
    def columns(self) -> list[str]:
        return [field.column for field in self._fields]

    @property
    def is_needed(self) -> bool:
        """Otherwise each row becomes a record just as it is."""
        has_rule = self._live and self._live.has_rule("write")
        return bool(self._key or self._defaults or self._required or self._unique or has_rule)

    def match(self, batches: Iterable[Sequence[Sequence[Any]]]) -> Iterator[list[Write]]:
        with closing(LookUp()) as keys:
            for position, rows in enumerate(batches):
                if position == 1:
                    self._read_keys(keys)
                self.rows_done += len(rows)
                yield self._match(rows)

    def _read_keys(self, keys: LookUp) -> None:
        """Or each batch would read the whole table."""
        if self._live and (key := self._key) and key is not RECORD_ID and not key.unique:
            for rows in store.scan(self._live.model, [key.column]):
                keys.add((stored, row) for row, stored in rows if stored is not None)
            self._keys = keys

    def _match(self, rows: Sequence[Sequence[Any]]) -> list[Write]:
        writes = as_writes(self.columns, rows)
        if self._live and self._key:
            writes = self._matched(self._live, self._key, writes)
        if self._key or self._defaults or self._required:
            context = self._with_labels(writes)
            writes = [write for write in writes if self._completed(write, context)]
        if self._live:
            for field in self._unique:
                writes = self._without_clashes(self._live, field, writes)
            if self._live.has_rule("write"):
                writes = self._within_rule(self._live, writes)
        self._report.reject(self._problems)
        self._problems = []
        return writes

    def _refuse(self, write: Write, field: Field | None, message: str) -> None:
        column = field and self._names.get(field, field.label)
        self._problems.append(Problem(row=write.number, column=column, message=message))

    def _matched(self, live: ModelAccess, key: Field, writes: Sequence[Write]) -> list[Write]:
        """Only records that the actor can see are matched. A hidden one is as good as absent."""
        table, keys = live.model.table, _filled(writes, key)
        may_write = func.coalesce(live.rows("write"), false()).label("may_write")
        among: ColumnElement[bool] = table.c[key.column].in_(keys)
        # A key that thousands of records share would not fit a statement.
        if self._keys and len(numbers := self._keys.rows_of_any(keys)) <= _MAX_PARAMETERS:
            among = table.c.id.in_(numbers)
        query = select(table, may_write).where(among, live.visible)
        if in_transaction():  # Otherwise the lease keeps them as they are, or it is a dry run.
            query = query.with_for_update(of=table)
        found, blank = defaultdict(list), dict.fromkeys(map(str, self._model.table.c.keys()))
        result = db.session.connection().execute(query)
        names = list(map(str, result.keys()))
        for row in result.all():
            record = blank | dict(zip(names, row, strict=True))
            found[record[key.column]].append(record)
        matched = []
        for write in writes:
            value = (
                write.values.pop("id", None) if key is RECORD_ID else write.values.get(key.column)
            )
            records = found.get(value, [])
            if len(records) > 1:
                self._refuse(write, key, f"{len(records)} records have this value.")
            elif records and not records[0]["may_write"]:
                self._refuse(write, key, "Your row rule does not let you change this record.")
            elif value is not None and key is RECORD_ID and not records:
                self._refuse(write, key, f"There is no record {record_id(self._model.id, value)}.")
            elif value is None and key is not RECORD_ID:
                self._refuse(write, key, "This is the key, so it may not be left out.")
            else:
                write.old = records[0] if records else None
                matched.append(write)
        return matched

    def _with_labels(self, writes: Sequence[Write]) -> Context:
        """Links that the actor cannot see are kept, and finding those would take a query a row."""
        fetched = {}
        for field in self._fields:
            if field.type.has_target:
                had = {write.old[field.column] for write in writes if write.old} - {None}
                ids = {one for stored in had for one in field.type.ids(stored)}
                fetched[field] = field.type.labels(field, ids, self._context)
        return replace(self._context, fetched=fetched)

    def _completed(self, write: Write, context: Context) -> bool:
        """Leave in it just what is to be stored, and say whether there is anything to write."""
        old, values = write.old, write.values
        if old is None:
            values = self._defaults | values
            for field in self._required:
                if values.get(field.column) is None:
                    values[field.column] = self._defaults.get(field.column)
        else:
            merged = {
                field.column: field.type.merged(
                    field, old[field.column], values[field.column], context
                )
                for field in self._fields
                if field.column in values
            }
            values = {name: stored for name, stored in merged.items() if stored != old[name]}
            self._report.unchanged += not values
        missing = [field for field in self._required if values.get(field.column, True) is None]
        for field in missing:
            self._refuse(write, field, "This is required.")
        write.values = values
        return not missing and (old is None or bool(values))

    def _without_clashes(
        self, live: ModelAccess, field: Field, writes: Sequence[Write]
    ) -> list[Write]:
        table, default = live.model.table, self._defaults.get(field.column)
        column = table.c[field.column]
        same = select(column).where(
            column.in_(_filled(writes, field)), table.c.deleted_at.is_(None)
        )
        taken, kept = set(db.session.connection().scalars(same)), []
        # The check has caught what the file repeats, but not a default that it uses twice.
        if field.column in self._used_defaults:
            taken.add(default)
        for write in writes:
            if (value := write.values.get(field.column)) is not None and value in taken:
                self._refuse(write, field, TAKEN)
            else:
                taken.add(value)
                kept.append(write)
        if default in taken:
            self._used_defaults.add(field.column)
        return kept

    def _within_rule(self, live: ModelAccess, writes: Sequence[Write]) -> list[Write]:
        """A rule is SQL, so rows are written to be judged, and then taken back."""
        model, kept = live.model, []
        for part in self._pace.slices(writes):
            with self._pace.step(), rehearsal():
                if catalog.locked(model).generation != model.generation:
                    raise changed_meanwhile(model.name)
                rows = self._tried(live, part)
                allowed = select(model.table.c.id).where(model.table.c.id.in_(rows))
                inside = set(db.session.scalars(allowed.where(live.rows("write"))))
            for write, row in zip(part, rows, strict=True):
                if row in inside:
                    kept.append(write)
                else:
                    self._refuse(write, None, OUTSIDE_RULE)
        return kept

    def _tried(self, live: ModelAccess, writes: Sequence[Write]) -> list[int]:
        """The row that each was written to. No rule can name the fields that are still to come."""
        model = live.model
        values = [
            {name: stored for name, stored in write.values.items() if name in model.by_column}
            for write in writes
        ]
        pairs = list(zip(writes, values, strict=True))
        new = [columns for write, columns in pairs if write.old is None]
        made = iter(store.insert_rows(model, new, live.context) if new else ())
        edits = [(write.old, columns) for write, columns in pairs if write.old]
        store.update_rows(model, edits, live.context)
        return [(write.old or next(made))["id"] for write in writes]


def as_writes(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[Write]:
    writes = [Write(row[0], dict(zip(columns, row[1:], strict=True))) for row in rows]
    for write, row in zip(writes, rows, strict=True):
        if ABSENT in row:
            write.values = {name: v for name, v in write.values.items() if v != ABSENT}
    return writes


def changed_meanwhile(model_name: str) -> Conflict:
    return Conflict(f"{model_name} was changed while the file was being read. Try again.")


def _filled(writes: Iterable[Write], field: Field) -> list[Any]:
    return [value for write in writes if (value := write.values.get(field.column)) is not None]
