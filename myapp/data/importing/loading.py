"""Writes an import's records: a few in place, and many into a draft of the model's table."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.data.access import ModelAccess
from myapp.data.catalog import Model
from myapp.data.changes import RECORD, long_text_columns
from myapp.data.importing.checking import Spool
from myapp.data.importing.matching import Matcher, as_writes
from myapp.data.long_work.drafts import Draft
from myapp.data.long_work.follow_ups import State, follow_up
from myapp.data.long_work.running import SMALL_BYTES, Work
from myapp.data.long_work.steps import Pace
from myapp.data.record_ids import new_rows, record_id
from myapp.data.storage import store
from myapp.data.storage.store import Columns

# What fits one short transaction, counted in new records. The others cost as several.
SMALL_IMPORT = 4000
_COST_OF_AN_UPDATE = 2
_COST_OF_A_TRIGGER = 10
# In one step.
_ENTRIES, _TRIGGERS = 500, 50

Edit = tuple[Columns, Columns]


class Writes:
    """What an import is going to write, on disk."""

    def __init__(self, matcher: Matcher, checked: Spool, work: Work, *, keep: bool) -> None:
        self._columns = None if matcher.is_needed else matcher.columns
        self._new, self._edits = Spool(1) if matcher.is_needed else checked, Spool(1)
        self.created, self.updated = 0 if matcher.is_needed else checked.rows, 0
        # The columns that get another value in some record.
        self.columns = set(matcher.columns if self.created else ())
        batches = checked.batches() if matcher.is_needed else ()
        for writes in matcher.match(batches):
            new = [write.values for write in writes if write.old is None]
            edits = [(write.old, write.values) for write in writes if write.old is not None]
            self.created += len(new)
            self.updated += len(edits)
            if keep:
                self._new.add(new)
                self._edits.add(edits)
                self.columns.update(*(write.values for write in writes))
            work.progress("Matching", matcher.rows_done / checked.rows)

    def are_many(self, *, announced: bool) -> bool:
        size = self._new.bytes + self._edits.bytes
        return is_long(self.created, self.updated, size, announced=announced)

    def new(self) -> Iterator[list[Columns]]:
        for rows in self._new.batches():
            yield [w.values for w in as_writes(self._columns, rows)] if self._columns else rows

    def edits(self) -> Iterator[list[Edit]]:
        return self._edits.batches()


def is_long(created: int, updated: int, size: int, *, announced: bool) -> bool:
    triggers = (created + updated) * _COST_OF_A_TRIGGER * announced
    return (
        created + updated * _COST_OF_AN_UPDATE + triggers > SMALL_IMPORT or size > 2 * SMALL_BYTES
    )


def write_in_place(actor: Actor, access: ModelAccess, writes: Writes, *, announce: bool) -> None:
    """A change needs its entry, to be reverted. A new record needs one only as a trigger."""
    model, texts = access.model, long_text_columns(access.model)
    for edits in writes.edits():
        store.update_rows(model, edits, access.context)
        activity.record(actor, *_updated(model, edits), announce=announce, texts=texts)
    for records in writes.new():
        rows = store.insert_rows(model, records, access.context)
        if announce:
            activity.record(actor, *_created(model, records, rows))


def write_draft(
    actor: Actor,
    live: Model | None,
    access: ModelAccess,
    writes: Writes,
    work: Work,
    *,
    announce: bool,
) -> Draft:
    """The log gets its entries only once the draft is published, and so do automations."""
    model, pace, done = access.model, Pace(), 0
    draft = Draft(work, live, model, writes.columns)
    who = {name: getattr(actor, name) for name in ("channel", "user_id", "client", "change_id")}

    def stage(entries: Sequence[Entry]) -> None:
        size = _TRIGGERS if announce else _ENTRIES
        state = {"actor": who, "announce": announce, "texts": long_text_columns(model)}
        for some in pace.slices(entries):
            rows = [list(vars(entry).values()) for entry in some]
            with work.step(pace):
                for start in range(0, len(rows), size):
                    _log.add(work.lease_id, state | {"entries": rows[start : start + size]})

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
    for records in writes.new():
        rows = store.first_versions(model, records, access.context)
        for row, number in zip(rows, new_rows(len(rows)), strict=True):
            row["id"] = number
        draft.add(rows)
        if announce:
            stage(_created(model, records, rows))
        advance(len(rows))
    draft.complete()
    return draft


@follow_up("import entries", blocking=True)
def _log(state: State, _count: int) -> None:
    entries = (Entry(*values) for values in state["entries"])
    activity.record(
        Actor(**state["actor"]), *entries, announce=state["announce"], texts=state["texts"]
    )


def _created(model: Model, records: Sequence[Columns], rows: Sequence[Columns]) -> list[Entry]:
    filled = ({k: v for k, v in values.items() if v is not None} for values in records)
    return [
        Entry("record.created", RECORD, record_id(model.id, row["id"]), None, values, 1)
        for values, row in zip(filled, rows, strict=True)
    ]


def _updated(model: Model, edits: Sequence[Edit]) -> list[Entry]:
    def entry(old: Columns, new: Columns) -> Entry:
        subject, before = record_id(model.id, old["id"]), {name: old[name] for name in new}
        return Entry("record.updated", RECORD, subject, before, new, old["version"] + 1)

    return [entry(old, new) for old, new in edits]
