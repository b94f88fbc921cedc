"""Writes an import's records: a few in place, and many into a draft of the model's table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import after_commit
from myapp.data.access import ModelAccess
from myapp.data.assignments import ImportedAssignments
from myapp.data.catalog import Model
from myapp.data.changes import RECORD, long_text_columns
from myapp.data.importing.checking import Spool
from myapp.data.importing.rows.writes import Write, as_writes
from myapp.data.long_work.drafts import Draft
from myapp.data.long_work.follow_ups import State, follow_up
from myapp.data.long_work.running import SMALL_BYTES, Work, long_step
from myapp.data.long_work.steps import Pace
from myapp.data.models import RecordLink
from myapp.data.record_ids import record_id
from myapp.data.storage import store, tables
from myapp.data.storage.numbering import skip_numbers
from myapp.data.storage.store import Columns
from myapp.data.types.computed import first_number
from myapp.inbox.following import tell_followers

# What fits one short transaction, counted in new records. The others cost as several.
SMALL_IMPORT = 4000
_COST_OF_AN_UPDATE = 2
_COST_OF_A_TRIGGER = 10
# In one step.
_ENTRIES, _TRIGGERS = 500, 50
# What the log and the Inbox need of an actor.
_WHO = ("channel", "user_id", "name", "client", "change_id")

Edit = tuple[Columns, Columns]


class Writes:
    """What is going to be written to one model, on disk."""

    def __init__(self, rows: range = range(0)) -> None:
        """A new record's number is that of `rows` at its row of the file."""
        self.rows, self._new, self._edits = rows, Spool(1), Spool(1)
        self._spooled_columns: Sequence[str] = ()
        self.created = self.updated = self.trashed = 0
        # The columns that get another value in some record.
        self.columns: set[str] = set()
        self.assignments = ImportedAssignments()

    def take_whole(self, checked: Spool, columns: Sequence[str]) -> None:
        """Each checked row becomes a record just as it is."""
        self._new, self._spooled_columns, self.created = checked, columns, checked.rows
        self.columns.update(columns if checked.rows else ())

    def add(self, writes: Sequence[Write], *, keep: bool = True) -> None:
        edits = [(write.old, write.values) for write in writes if write.old is not None]
        self.created += len(writes) - len(edits)
        self.updated += len(edits)
        self.trashed += sum("deleted_at" in values for _, values in edits)
        if keep:
            self.columns.update(*(write.values for write in writes))
            self._new.add(self._numbered([write for write in writes if write.old is None]))
            self._edits.add(edits)

    @property
    def bytes(self) -> int:
        return self._new.bytes + self._edits.bytes

    def new(self) -> Iterator[list[Columns]]:
        for rows in self._new.batches():
            yield (
                self._numbered(as_writes(self._spooled_columns, rows))
                if self._spooled_columns
                else rows
            )

    def edits(self) -> Iterator[list[Edit]]:
        return self._edits.batches()

    def count_assignments(self, model: Model) -> None:
        for records in self.new():
            self.assignments.add(model, records)
        for edits in self.edits():
            self.assignments.add(model, [new for _, new in edits])

    def _numbered(self, writes: Sequence[Write]) -> list[Columns]:
        for write in writes:
            write.values["id"] = self.rows.start + write.number
        return [write.values for write in writes]


@dataclass(frozen=True, eq=False)
class Load:
    # The model as it is stored, if it exists.
    live: Model | None
    access: ModelAccess
    writes: Writes
    announce: bool


def is_long(created: int, updated: int, size: int, *, announced: bool) -> bool:
    triggers = (created + updated) * _COST_OF_A_TRIGGER * announced
    return (
        created + updated * _COST_OF_AN_UPDATE + triggers > SMALL_IMPORT or size > 2 * SMALL_BYTES
    )


def write_all(actor: Actor, loads: Sequence[Load]) -> None:
    """As a step of long work. The smallest are written in place, as many as fit one transaction."""
    created = updated = size = 0
    many = []
    for load in sorted(loads, key=lambda load: load.writes.bytes):
        writes = load.writes
        created, updated, size = (
            created + writes.created,
            updated + writes.updated,
            size + writes.bytes,
        )
        if writes.bytes and is_long(created, updated, size, announced=load.announce):
            many.append(loads.index(load))

    def fill(work: Work) -> dict[int, Draft]:
        return {position: _write_draft(actor, loads[position], work) for position in many}

    first, *others = [load.access.model for load in loads]
    drafts = long_step(first, "write", fill, is_long=bool(many), others=others) or {}
    for position, load in enumerate(loads):
        if draft := drafts.get(position):
            draft.publish(created=load.writes.created - load.writes.trashed)
            if load.live is None:
                skip_numbers(load.access.model, load.writes.created)
    # Last, so that the automations that these start find every record that they link to.
    entries = [(load, _write_in_place(load)) for n, load in enumerate(loads) if n not in drafts]
    for load, logged in entries:
        _record(actor, logged, long_text_columns(load.access.model), announce=load.announce)
    filled = [load.access.model for load in loads if load.writes.created]
    names = [load.access.model.table.name for load, _ in entries if load.writes.created]
    if any(field.type.has_target for model in filled for field in model.fields):
        names.append(RecordLink.__tablename__)
    after_commit(partial(tables.analyze_unless_busy, names))


def _write_in_place(load: Load) -> list[Entry]:
    """A change needs its entry, to be reverted. A new record needs one only as a trigger."""
    model, context, entries = load.access.model, load.access.context, []
    for edits in load.writes.edits():
        store.update_rows(model, edits, context)
        entries += _updated(model, edits)
    for records in load.writes.new():
        store.insert_rows(model, records, context)
        entries += _created(model, records) if load.announce else ()
    return entries


def _write_draft(actor: Actor, load: Load, work: Work) -> Draft:
    """The log gets its entries only once the draft is published, and so do automations."""
    model, writes, pace, done = load.access.model, load.writes, Pace(), 0
    draft = Draft(work, load.live, model, writes.columns)
    who = {name: getattr(actor, name) for name in _WHO}

    def stage(entries: Sequence[Entry]) -> None:
        size = _TRIGGERS if load.announce else _ENTRIES
        state = {"actor": who, "announce": load.announce, "texts": long_text_columns(model)}
        for some in pace.slices(entries):
            rows = [list(vars(entry).values()) for entry in some]
            with work.step(pace):
                for start in range(0, len(rows), size):
                    _log.add(draft.lease_id, state | {"entries": rows[start : start + size]})

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        work.progress("Writing", done / (writes.created + writes.updated))

    for edits in writes.edits():
        rows = [store.with_changes(model, old, new | store.next_version(old)) for old, new in edits]
        draft.add(sorted(rows, key=itemgetter("id")))
        stage(_updated(model, edits))
        advance(len(edits))
    draft.copy()
    counted = [field for field in model.fields if field.type.is_automatic and load.live is None]
    for records in writes.new():
        for field in counted:
            for number, values in enumerate(records, first_number(field) + done):
                values[field.column] = number
        draft.add(store.first_versions(model, records, load.access.context))
        if load.announce:
            stage(_created(model, records))
        advance(len(records))
    draft.complete()
    return draft


@follow_up("import entries", blocking=True)
def _log(state: State, _count: int) -> None:
    entries = [Entry(*values) for values in state["entries"]]
    _record(Actor(**state["actor"]), entries, state["texts"], announce=state["announce"])


def _record(
    actor: Actor, entries: Sequence[Entry], texts: Sequence[str], *, announce: bool
) -> None:
    """Followers hear of the edits even where automations do not."""
    activity.record(actor, *entries, announce=announce, texts=texts)
    if not announce:
        tell_followers(actor, entries)


def _created(model: Model, records: Sequence[Columns]) -> list[Entry]:
    return [
        Entry(
            "record.created", RECORD, record_id(model.id, row["id"]), None, _filled(model, row), 1
        )
        for row in records
    ]


def _updated(model: Model, edits: Sequence[Edit]) -> list[Entry]:
    def entry(old: Columns, new: Columns) -> Entry:
        subject, version = record_id(model.id, old["id"]), old["version"] + 1
        if "deleted_at" in new:
            return Entry("record.deleted", RECORD, subject, _filled(model, old), None, version)
        return Entry(
            "record.updated", RECORD, subject, {name: old[name] for name in new}, new, version
        )

    return [entry(old, new) for old, new in edits]


def _filled(model: Model, row: Columns) -> Columns:
    columns = (field.column for field in model.fields if not field.formula)
    return {column: stored for column in columns if (stored := row.get(column)) is not None}
