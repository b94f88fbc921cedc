"""A change that waits follows a field or a choice that is renamed meanwhile."""

from collections.abc import Iterator, Sequence
from functools import partial

from sqlalchemy import select, update

from myapp.changes.approval.sequences import Stored
from myapp.changes.models import PENDING, ProposedChange
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data import catalog
from myapp.data.dependents.arguments import ArgumentEditor
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents

_WAITING = select(ProposedChange.id).filter_by(status=PENDING)


@finds_dependents
def _waiting_changes(edit: FieldEdit) -> Iterator[Dependent]:
    if (edit.old.key, edit.old.label) == (
        edit.new.key,
        edit.new.label,
    ) and not edit.renamed_choices:
        return
    for change_id in db.session.scalars(_WAITING).all():
        # The later writes of a job that renames the field know of that already.
        if change_id != edit.actor.change_id and _followed(edit, change_id):
            link = Link("A change that waits for approval")
            yield Dependent("Agent change", link, follow=partial(_follow, edit, change_id))


def _follow(edit: FieldEdit, change_id: str) -> None:
    # Locked first, so that a write which its agent is adding is not lost.
    db.session.execute(_WAITING.filter_by(id=change_id).with_for_update())
    if writes := _followed(edit, change_id):
        db.session.execute(update(ProposedChange).filter_by(id=change_id).values(writes=writes))


def _followed(edit: FieldEdit, change_id: str) -> Sequence[Stored] | None:
    """Its writes afterwards, if they differ."""
    stored = _WAITING.filter_by(id=change_id).with_only_columns(ProposedChange.writes)
    before = db.session.scalar(stored) or []
    after = [_followed_write(edit, write) for write in before]
    return None if after == before else after


def _followed_write(edit: FieldEdit, write: Stored) -> Stored:
    if (model := catalog.models().get(write["model"])) is None:
        return write
    return {**write, "arguments": ArgumentEditor(edit, model).arguments(write["arguments"])}
