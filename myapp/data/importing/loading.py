"""Writes checked rows, under the rules that need the database: keys, unique values, row rules."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import false, func, select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.data.access import ModelAccess
from myapp.data.changes import OUTSIDE_RULE, RECORD, TAKEN
from myapp.data.importing.checking import ABSENT
from myapp.data.importing.planning import RECORD_ID, Plan
from myapp.data.importing.schemas import Problem, Report
from myapp.data.record_ids import record_id
from myapp.data.storage import store
from myapp.data.storage.store import Columns
from myapp.data.storage.tables import PERSONAL_TERMS, TERMS
from myapp.data.types.base import Field, parse_value


@dataclass(slots=True)
class _Write:
    number: int
    values: Columns
    # The record that it changes, if it does not make one.
    old: Mapping[Any, Any] | None = None
    # The record's row and version, once written.
    row: int = 0
    version: int = 1


class _Outside(Exception):
    pass


class Loader:
    """Runs inside the import's transaction, on a locked model that has all of the plan's fields."""

    def __init__(self, actor: Actor, access: ModelAccess, plan: Plan, report: Report) -> None:
        self._actor, self._cached_access, self._plan, self._report = actor, access, plan, report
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
        self._required = [field for field in model.fields if field.required]
        self._defaults: Columns = {}
        for field in model.fields:
            if field.default is not None:
                with suppress(ValueError):  # At the command line, nobody is @me.
                    self._defaults[field.column] = parse_value(field, field.default, access.context)
        self._problems: list[Problem] = []

    def load(self, rows: Sequence[Sequence[Any]], *, has_gaps: bool) -> None:
        columns = [field.column for field in self._fields]
        writes = [_Write(row[0], dict(zip(columns, row[1:], strict=True))) for row in rows]
        if has_gaps:
            for write in writes:
                write.values = {name: v for name, v in write.values.items() if v != ABSENT}
        if self._key:
            writes = self._matched(self._key, writes)
        if self._key or self._defaults or self._required:
            writes = [write for write in writes if self._completed(write)]
        for field in self._unique:
            writes = self._without_clashes(field, writes)
        self._log(self._written_within_rule(writes))
        self._report.reject(self._problems)
        self._problems = []

    def _refuse(self, write: _Write, field: Field | None, message: str) -> None:
        column = field and self._names.get(field, field.label)
        self._problems.append(Problem(row=write.number, column=column, message=message))

    def _matched(self, key: Field, writes: Sequence[_Write]) -> list[_Write]:
        """Only records that the actor can see are matched. A hidden one is as good as absent."""
        table, access = self._model.table, self._cached_access
        may_write = func.coalesce(access.rows("write"), false()).label("may_write")
        stored = [column for column in table.c if column.name not in (TERMS, PERSONAL_TERMS)]
        keys = _filled(writes, key)
        query = select(*stored, may_write).where(table.c[key.column].in_(keys), access.visible)
        found = defaultdict(list)
        result = db.session.connection().execute(query.with_for_update(of=table))
        names = list(result.keys())
        for row in result.all():
            record = dict(zip(names, row, strict=True))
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

    def _completed(self, write: _Write) -> bool:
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
                    field, old[field.column], values[field.column], self._cached_access.context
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

    def _without_clashes(self, field: Field, writes: Sequence[_Write]) -> list[_Write]:
        table = self._model.table
        column = table.c[field.column]
        same = select(column).where(
            column.in_(_filled(writes, field)), table.c.deleted_at.is_(None)
        )
        taken, kept = set(db.session.connection().scalars(same)), []
        for write in writes:
            if (value := write.values.get(field.column)) is not None and value in taken:
                self._refuse(write, field, TAKEN)
            else:
                taken.add(value)
                kept.append(write)
        return kept

    def _written_within_rule(self, writes: Sequence[_Write]) -> Sequence[_Write]:
        """A rule is SQL, so rows are written to be judged, and taken back if one falls outside."""
        if not self._cached_access.has_rule("write"):
            self._write(writes)
            return writes
        table, inside = self._model.table, set[int]()
        try:
            with transaction():
                self._write(writes)
                written = table.c.id.in_([write.row for write in writes])
                allowed = select(table.c.id).where(written, self._cached_access.rows("write"))
                inside.update(db.session.scalars(allowed))
                if len(inside) < len(writes):
                    raise _Outside
        except _Outside:
            for write in writes:
                if write.row not in inside:
                    self._refuse(write, None, OUTSIDE_RULE)
            writes = [write for write in writes if write.row in inside]
            self._write(writes)
        return writes

    def _write(self, writes: Sequence[_Write]) -> None:
        model, context = self._model, self._cached_access.context
        if new := [write for write in writes if write.old is None]:
            rows = store.insert_rows(model, [write.values for write in new], context)
            for write, row in zip(new, rows, strict=True):
                write.row = row["id"]
        if changed := [write for write in writes if write.old is not None]:
            edits = [(write.old or {}, write.values) for write in changed]
            for write, row in zip(changed, store.update_rows(model, edits, context), strict=True):
                write.row, write.version = row["id"], row["version"]

    def _log(self, writes: Sequence[_Write]) -> None:
        """A change needs its entry, to be reverted. A new record needs one only as a trigger."""
        announce = self._plan.choices.fire_automations
        updated = [write for write in writes if write.old is not None]
        self._report.updated += len(updated)
        self._report.created += len(writes) - len(updated)
        entries = map(self._entry, writes if announce else updated)
        activity.record(self._actor, *entries, announce=announce)

    def _entry(self, write: _Write) -> Entry:
        subject, old = record_id(self._model.id, write.row), write.old
        if old is None:
            values = {name: stored for name, stored in write.values.items() if stored is not None}
            return Entry("record.created", RECORD, subject, None, values, 1)
        before = {name: old[name] for name in write.values}
        return Entry("record.updated", RECORD, subject, before, write.values, write.version)


def _filled(writes: Iterable[_Write], field: Field) -> list[Any]:
    return [value for write in writes if (value := write.values.get(field.column)) is not None]
