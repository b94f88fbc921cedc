"""A delivery to a model follows its fields, and says when its answers would no longer go in."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.operations.choices import present_name
from myapp.forms.delivery.records import REFERENCE, fits, wording
from myapp.forms.delivery.warnings import may_stay_empty
from myapp.forms.models import Destination, Form
from myapp.forms.permissions import MANAGE
from myapp.forms.questions import Questions


@finds_dependents
def _deliveries(edit: FieldEdit) -> Iterator[Dependent]:
    to_model = (Destination.kind == "record") & (Destination.target == str(edit.model.id))
    found = select(Destination, Form).join(Form, Form.id == Destination.form_id).where(to_model)
    for destination, form in db.session.execute(found).all():
        routes = destination.routes
        if not (keys := [key for key in routes if routes[key]["column"] == edit.old.column]):
            continue
        link = Link("A form that you may not open")
        if edit.actor.can(MANAGE):
            link = Link(form.name, f"{form.staff_path}/delivery")
        questions = Questions.of(form.steps)
        problems = (_problem(edit, questions, key, routes[key]["allowed"]) for key in keys)
        yield Dependent(
            "Form delivery",
            link,
            next(filter(None, problems), None),
            follow=partial(_reroute, destination, keys, edit.new.column),
        )


def _problem(edit: FieldEdit, questions: Questions, key: str, allowed: list[str]) -> str | None:
    old, new = edit.old, edit.new
    if (asked := {REFERENCE.key: REFERENCE, **questions.fields}.get(key)) is None:
        return None
    fails = "Submissions are kept, but are not delivered until the delivery is changed."
    if new.archived:
        return fails
    if edit.convert and not fits(asked, new):
        return f"Its answers do not fit this type. {fails}"
    if edit.changes_values and new.type.has_choices:
        names = [present_name(edit.model, old, one) for one in asked.choices]
        delivered = [one for one in names if one in old.choices or not old.type.has_choices]
        if not all(edit.choice(one) in new.choices for one in delivered):
            return "It offers a choice that the field would not have, so those answers would fail."
    if may_stay_empty(asked, new, questions) and not may_stay_empty(asked, old, questions):
        return "Its question can be skipped, so submissions that skip it would fail."
    opened = old.personal and not new.personal and asked is not REFERENCE
    if opened and wording(questions, key) not in allowed:
        return f"Its answers may go only into a personal field. {fails}"
    return None


def _reroute(destination: Destination, keys: list[str], column: str) -> None:
    routes = destination.routes
    destination.routes = routes | {key: routes[key] | {"column": column} for key in keys}
