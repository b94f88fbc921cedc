"""Where a form and the model that it delivers to have grown apart, and telling an admin so."""

from collections.abc import Collection, Iterator

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.operations.users import active_admins
from myapp.core.db import db
from myapp.core.errors import Conflict, choices
from myapp.data.catalog import Model
from myapp.data.operations.choices import present_name
from myapp.data.types.base import Field
from myapp.forms.delivery import records
from myapp.forms.models import Destination, Form
from myapp.forms.permissions import MANAGE
from myapp.forms.questions import Questions
from myapp.inbox.delivering import deliver
from myapp.inbox.items import kind_for_holders

_FOR_STAFF = kind_for_holders(MANAGE)


def _routed(
    destination: Destination, model: Model, questions: Questions
) -> Iterator[tuple[Field, Field]]:
    for key, asked in questions.fields.items():
        route = destination.routes.get(key)
        if route and (target := model.by_column.get(route["column"])):
            yield asked, target


def _needs_an_answer(target: Field) -> bool:
    return target.required and target.default is None


def may_stay_empty(asked: Field, target: Field, questions: Questions) -> bool:
    """Whether a field that needs an answer could be left without one."""
    return _needs_an_answer(target) and asked.key in questions.skippable


def lacking_choices(
    destination: Destination, model: Model, questions: Questions
) -> Iterator[tuple[Field, list[str]]]:
    for asked, target in _routed(destination, model, questions):
        offered = asked.choices if target.type.has_choices else ()
        lacking = [one for one in offered if present_name(model, target, one) not in target.choices]
        if lacking:
            yield target, lacking


def risks(destination: Destination, model: Model, questions: Questions) -> list[str]:
    """Why some submissions would fail, depending on their answers."""
    found = [
        f"{target.label} lacks {choices(lacking)}, so those answers fail."
        for target, lacking in lacking_choices(destination, model, questions)
    ]
    found += [
        f"{target.label} is required, so submissions that skip “{asked.label}” fail."
        for asked, target in _routed(destination, model, questions)
        if may_stay_empty(asked, target, questions)
    ]
    return found


def unfilled(model: Model, columns: Collection[str]) -> str | None:
    for field in model.fields:
        if _needs_an_answer(field) and field.column not in columns:
            return f"{model.name} requires {field.label}. Choose what goes into it."
    return None


def mismatch(destination: Destination, questions: Questions) -> str | None:
    """Why every submission would fail."""
    try:
        model = records.model_of(destination)
        targets = records.targets(destination, model, questions)
    except Conflict as error:
        return error.message
    return unfilled(model, [target.column for target in targets.values()])


def left_out(destination: Destination, model: Model, questions: Questions) -> list[str]:
    routed = {asked.key for asked, _ in _routed(destination, model, questions)}
    return [asked.label for key, asked in questions.fields.items() if key not in routed]


def caused_by_change(form: Form, earlier: Questions) -> Iterator[tuple[Destination, str]]:
    """What the form's present questions do to its deliveries, and the earlier ones did not."""
    to_models = select(Destination).filter_by(form_id=form.id, kind="record")
    for destination in db.session.scalars(to_models).all():
        known = _troubles(destination, earlier, earlier)
        for trouble in _troubles(destination, Questions.of(form.steps), earlier):
            if trouble not in known:
                yield destination, trouble


def _troubles(destination: Destination, questions: Questions, earlier: Questions) -> list[str]:
    if problem := mismatch(destination, questions):
        return [problem]
    model = records.model_of(destination)
    return risks(destination, model, questions) + [
        f"Answers to “{asked.label}” go into {target.label}, beside those to “{was.label}”."
        for asked, target in _routed(destination, model, questions)
        if (was := earlier.fields.get(asked.key)) and was.label != asked.label
    ]


def tell_admin(form: Form, destination: Destination, topic: str, message: str) -> None:
    """Whoever set the delivery up. Admins stand in for one who left."""
    owner = directory.people()[destination.user_id]
    for user_id in [owner.id] if owner.active else [admin.id for admin in active_admins()]:
        deliver(
            user_id,
            sender="Forms",
            source_id=destination.id,
            title=f"Check a delivery of “{form.name}”",
            message=message,
            link=f"{form.staff_path}/delivery",
            topic=f"{topic}:{destination.id}",
            kind=_FOR_STAFF,
        )
