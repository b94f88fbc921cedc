"""Works out what checked rows would write, under the rules that need the database.

Those are links, keys, unique values and row rules. It changes nothing, so it is also the dry run.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from sqlalchemy import ColumnElement, false, func, select

from myapp.core.db import db
from myapp.core.db.transactions import in_transaction
from myapp.core.errors import quoted
from myapp.data.access import ModelAccess
from myapp.data.changes import OUTSIDE_RULE, TAKEN
from myapp.data.importing.checking import Spool
from myapp.data.importing.linking.resolving import Parser
from myapp.data.importing.planning.plans import RECORD_ID, RECORD_VERSION
from myapp.data.importing.readying import Ready
from myapp.data.importing.rows.row_rules import outside_rule
from myapp.data.importing.rows.samples import add_samples, texts_of
from myapp.data.importing.rows.versions import values_when_exported
from myapp.data.importing.rows.writes import Write, as_writes
from myapp.data.importing.schemas import Problem, Report
from myapp.data.long_work.steps import Pace
from myapp.data.record_ids import record_id
from myapp.data.set_changes import ids_in, with_labels
from myapp.data.storage import store
from myapp.data.storage.look_ups import LookUp
from myapp.data.storage.store import Columns
from myapp.data.types.base import Context, Field, parse_value

_MAX_PARAMETERS = 30_000

Batches = Iterable[Sequence[Sequence[Any]]]


class Matcher:
    def __init__(
        self,
        part: Ready,
        parsers: Mapping[str, Parser],
        report: Report,
        *,
        with_samples: bool = False,
    ) -> None:
        """`parsers` resolve the columns that link to a model of the same import."""
        plan, access = part.plan, part.access
        self._live, self._access, self._report = part.live, access, report
        self._parsers, self._with_samples = parsers, with_samples
        self._on_conflict, self._fields = plan.choices.on_conflict, part.fields
        model = self._model = access.model
        planned = dict(zip(self._fields, plan.targets, strict=True))
        self._names = {field: target.column.name for field, target in planned.items()}
        self._key = [field for field, target in planned.items() if target in plan.key]
        # In a new field nothing can match or clash, except what the check has caught already.
        new = {field for field, target in planned.items() if target.spec}
        self._can_match = bool(self._key) and new.isdisjoint(self._key)
        is_checked = len(self._key) == 1 and not self._key[0].type.has_target
        self._seen_keys = Spool() if self._key and not is_checked else None
        self._unique = [field for field in model.fields if field.unique and field not in new]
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
        # The rows of the latest batch that it has refused.
        self.refused: set[int] = set()

    @property
    def columns(self) -> list[str]:
        return [field.column for field in self._fields]

    @property
    def is_needed(self) -> bool:
        """Otherwise each row becomes a record just as it is."""
        has_rule = self._live and self._live.has_rule("write")
        settles = self._can_match or self._seen_keys or self._parsers or self._with_samples
        return bool(settles or self._defaults or self._required or self._unique or has_rule)

    def match(self, batches: Batches) -> Iterator[list[Write]]:
        for writes in self._identified(batches, self._parsers):
            if self._can_match or self._defaults or self._required:
                writes = self._completed(writes)
            if self._live:
                for field in self._unique:
                    writes = self._without_clashes(self._live, field, writes)
                for write in outside_rule(self._live, writes, self._pace):
                    self._refuse(write, None, OUTSIDE_RULE)
            self.refused = {problem.row for problem in self._problems}
            self._report.reject(self._problems)
            writes = [write for write in writes if write.number not in self.refused]
            if self._with_samples:
                add_samples(self._report, self._access, "new", [w for w in writes if not w.old])
                add_samples(self._report, self._access, "changed", [w for w in writes if w.old])
            yield writes

    def identify(self, batches: Batches) -> Iterator[list[Write]]:
        """Only which record each row is, for which only the links in its key must be known."""
        of_key = {field.column for field in self._key}
        return self._identified(batches, {n: p for n, p in self._parsers.items() if n in of_key})

    def _identified(self, batches: Batches, parsers: Mapping[str, Parser]) -> Iterator[list[Write]]:
        with closing(LookUp()) as keys:
            for position, rows in enumerate(batches):
                if position == 1:
                    self._read_keys(keys)
                self.rows_done, self._problems = self.rows_done + len(rows), []
                writes = as_writes(self.columns, rows)
                if parsers:
                    writes = [write for write in writes if self._linked(write, parsers)]
                if self._seen_keys:
                    writes = self._without_repeats(self._seen_keys, writes)
                yield (
                    self._matched(self._live, writes) if self._live and self._can_match else writes
                )

    def _read_keys(self, keys: LookUp) -> None:
        """Or each batch would read the whole table."""
        is_indexed = any(field is RECORD_ID or field.unique for field in self._key)
        if self._live and self._can_match and not is_indexed:
            for rows in store.scan(self._live.model, [field.column for field in self._key]):
                keys.add((repr(tuple(row[1:])), row[0]) for row in rows if None not in row)
            self._keys = keys

    def _key_of(self, values: Columns) -> tuple[Any, ...]:
        return tuple([values.get(field.column) for field in self._key])

    def _refuse(self, write: Write, field: Field | None, message: str) -> None:
        column = field and self._names.get(field, field.label)
        self._problems.append(Problem(row=write.number, column=column, message=message))

    def _linked(self, write: Write, parsers: Mapping[str, Parser]) -> bool:
        before = len(self._problems)
        for column, parse in parsers.items():
            if (text := write.values.get(column)) is not None:
                try:
                    write.values[column] = parse(text)
                except ValueError as error:
                    self._refuse(write, self._model.by_column[column], str(error))
        return len(self._problems) == before

    def _without_repeats(self, seen: Spool, writes: Sequence[Write]) -> list[Write]:
        earlier = dict(seen.repeats(0, [(repr(self._key_of(w.values)), w.number) for w in writes]))
        for write in writes:
            if write.number in earlier:
                self._refuse(write, self._key[0], f"Row {earlier[write.number]} has the same key.")
        return [write for write in writes if write.number not in earlier]

    def _matched(self, live: ModelAccess, writes: Sequence[Write]) -> list[Write]:
        """Only records that the actor can see are matched. A hidden one is as good as absent."""
        found, first, matched = self._stored(live, writes), self._key[0], []
        for write in writes:
            key = self._key_of(write.values)
            records = found.get(key, [])
            if first is RECORD_ID:
                write.values.pop(RECORD_ID.column, None)
                write.exported_version = write.values.pop(RECORD_VERSION.column, None)
            if len(records) > 1:
                self._refuse(write, first, f"{len(records)} records have this value.")
            elif key[0] is not None and first is RECORD_ID and not records:
                self._refuse(
                    write, first, f"There is no record {record_id(self._model.id, key[0])}."
                )
            elif None in key and first is not RECORD_ID:
                self._refuse(write, first, "This is the key, so it may not be left out.")
            elif records and (write.exported_version or 0) > records[0]["version"]:
                self._refuse(write, RECORD_VERSION, "The record has had no such version.")
            else:
                write.old = records[0] if records else None
                matched.append(write)
        return matched

    def _stored(
        self, live: ModelAccess, writes: Sequence[Write]
    ) -> dict[tuple[Any, ...], list[Columns]]:
        table = live.model.table
        among: list[ColumnElement[bool]] = [
            table.c[field.column].in_(set(_filled(writes, field))) for field in self._key
        ]
        if self._keys:
            numbers = self._keys.rows_of_any([repr(self._key_of(write.values)) for write in writes])
            # A key that thousands of records share would not fit a statement.
            among = [table.c.id.in_(numbers)] if len(numbers) <= _MAX_PARAMETERS else among
        may_write = func.coalesce(live.rows("write"), false()).label("may_write")
        query = select(table, may_write).where(*among, live.visible)
        if in_transaction():  # Otherwise the lease keeps them as they are, or it is a dry run.
            query = query.with_for_update(of=table)
        found, blank = defaultdict(list), dict.fromkeys(map(str, self._model.table.c.keys()))
        result = db.session.connection().execute(query)
        names = list(map(str, result.keys()))
        for row in result.all():
            record = blank | dict(zip(names, row, strict=True))
            found[self._key_of(record)].append(record)
        return found

    def _completed(self, writes: Sequence[Write]) -> list[Write]:
        """Those with anything to write, each with just what is to be stored."""
        exported = values_when_exported(self._live, writes) if self._live else {}
        sides = [*(write.old for write in writes if write.old), *exported.values()]
        # Links that the actor cannot see are kept, and finding those would take a query a row.
        had = {
            field: ids_in(
                field,
                (
                    side.get(field.column)
                    for side in sides
                    if not isinstance(side.get(field.column), ValueError)
                ),
            )
            for field in self._fields
            if field.type.has_target
        }
        context = with_labels(self._access.context, had)
        kept, unchanged = list[Write](), list[Write]()
        for write in writes:
            before = len(self._problems)
            if write.old is None:
                self._fill_defaults(write)
            else:
                self._keep_edits(write, write.old, exported.get(write.number, {}), context)
            for field in self._required:
                if write.values.get(field.column, True) is None:
                    self._refuse(write, field, "This is required.")
            if len(self._problems) == before:
                (kept if write.old is None or write.values else unchanged).append(write)
        self._report.unchanged += len(unchanged)
        if self._with_samples:
            add_samples(self._report, self._access, "unchanged", unchanged)
        return kept

    def _fill_defaults(self, write: Write) -> None:
        write.values = self._defaults | write.values
        for field in self._required:
            if write.values.get(field.column) is None:
                write.values[field.column] = self._defaults.get(field.column)

    def _keep_edits(self, write: Write, old: Columns, exported: Columns, context: Context) -> None:
        """A cell that is as it was exported changes nothing, whatever has been stored since."""
        values, edits = write.values, {}
        for field in self._fields:
            if (name := field.column) not in values:
                continue
            if (new := field.type.merged(field, old[name], values[name], context)) == old[name]:
                continue
            if name in exported and (then := exported[name]) != old[name]:
                is_known = not isinstance(then, ValueError)
                if is_known and field.type.merged(field, then, values[name], context) == then:
                    continue
                if not self._wins_conflict(write, field, old[name], new):
                    continue
            edits[name] = new
        if edits and not old["may_write"]:
            self._refuse(write, self._key[0], "Your row rule does not let you change this record.")
        write.values = edits

    def _wins_conflict(self, write: Write, field: Field, stored: Any, new: Any) -> bool:
        self._report.conflicts += 1
        if self._on_conflict is None:
            theirs, ours = (
                quoted(t) if t else "nothing" for t in texts_of(self._access, field, stored, new)
            )
            self._refuse(
                write,
                field,
                f"Since the export this was changed to {theirs}, and the file has {ours}.",
            )
        return self._on_conflict == "overwrite"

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


def _filled(writes: Iterable[Write], field: Field) -> list[Any]:
    return [value for write in writes if (value := write.values.get(field.column)) is not None]
