"""A few of the records that an import would write, in words."""

from collections.abc import Sequence

from myapp.core.audit.subjects import FieldChange
from myapp.data.access import ModelAccess
from myapp.data.importing.rows.writes import Write
from myapp.data.importing.schemas import Outcome, Report, Sample
from myapp.data.presenting import display_text, labels_for, shown_value
from myapp.data.types.base import Field, Stored

SAMPLES = 5
_CELLS = 6


def add_samples(
    report: Report, access: ModelAccess, outcome: Outcome, writes: Sequence[Write]
) -> None:
    room = SAMPLES - sum(sample.outcome == outcome for sample in report.samples)
    report.samples += [_sample(access, outcome, write) for write in writes[:room]]


def texts_of(
    access: ModelAccess, field: Field, old: Stored, new: Stored
) -> tuple[str | None, str | None]:
    labels = labels_for(access, field, [old, new])
    if field.type.has_target and new:  # One that was not there before is not hidden, but to come.
        added = set(field.type.ids(new)) - set(field.type.ids(old) if old else ())
        labels = dict.fromkeys(added, "a new record") | dict(labels)
    shown = (shown_value(field, stored, labels) for stored in (old, new))
    before, after = (display_text(field, one, labels, access.actor.formats) for one in shown)
    return before and before[:200], after and after[:200]


def _sample(access: ModelAccess, outcome: Outcome, write: Write) -> Sample:
    model, old = access.model, write.old or {}
    column = model.title_field.column if model.title_field else ""
    title = (old or write.values).get(column)
    fields = [
        field
        for field in access.fields
        if write.values.get(field.column, old.get(field.column)) != old.get(field.column)
        and (old or field is not model.title_field)
    ]
    changes = [
        FieldChange(
            field.label, *texts_of(access, field, old.get(field.column), write.values[field.column])
        )
        for field in fields[:_CELLS]
    ]
    return Sample(
        outcome=outcome,
        row=write.number,
        title=model.title_of(title, old.get("id", 0))[:200] if old or title is not None else "",
        changes=changes,
        more_changes=len(fields) - len(changes),
    )
