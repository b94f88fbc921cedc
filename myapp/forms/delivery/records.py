"""A submission as a record. Answers go into personal fields, unless an admin has said otherwise."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypedDict

from myapp.accounts.actors import actor_for
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, NotFound, Unauthenticated
from myapp.core.files import StoredFile, delete_files, store_file
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.util import codec
from myapp.core.util.formats import Formats
from myapp.core.util.ids import digest
from myapp.data import catalog, changes
from myapp.data.access import access_model
from myapp.data.catalog import Model
from myapp.data.operations.choices import present_name
from myapp.data.permissions import PII as DATA_PII
from myapp.data.record_ids import record_id
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field
from myapp.forms import presenting
from myapp.forms.access import questions_at
from myapp.forms.models import Destination, Submission
from myapp.forms.permissions import delivery_admin
from myapp.forms.questions import Questions, is_file

# Delivered like an answer, but not personal, so it can be a record's title.
REFERENCE = Field("@reference", "Form name and submission number", FIELD_TYPES["text"])


class Route(TypedDict):
    # The model's field, in a form that survives a rename.
    column: str
    # The wordings of the question for which an admin allowed a field that is not personal.
    allowed: list[str]


def wording(questions: Questions, key: str) -> str:
    """Changes with what is asked, or of whom, so that a tool cannot repurpose an allowed question."""
    step, question = next(
        (step, asked) for step in questions.steps for asked in step.fields if asked.key == key
    )
    # An upgrade added anyCase to conditions for which an admin had allowed this already.
    apart: dict[str, Any] = {"required": True, "show_if": {"any_case"}}
    meaning = [
        question.model_dump(exclude=apart),
        step.model_dump(include={"show_if"}, exclude=apart),
    ]
    return digest(codec.dumps(meaning))[:24]


def fits(asked: Field, target: Field) -> bool:
    if target.computed:
        return False
    if target.type is asked.type:
        return asked.currency == target.currency
    return target.type.takes_any_text and not is_file(asked)


def model_of(destination: Destination) -> Model:
    if model := catalog.model_by_id(int(destination.target)):
        return model
    raise Conflict("The model has been deleted.")


def targets(destination: Destination, model: Model, questions: Questions) -> dict[str, Field]:
    """The field for each question that has one, judged by the model as it is now."""
    found, sources = {}, {REFERENCE.key: REFERENCE, **questions.fields}
    for key in [key for key in sources if key in destination.routes]:
        asked, route = sources[key], destination.routes[key]
        target = model.by_column.get(route["column"])
        if target is None or target.archived or not fits(asked, target):
            raise Conflict(f"The field for “{asked.label}” is gone, or no longer fits its answers.")
        is_safe = target.personal or asked is REFERENCE
        if not is_safe and wording(questions, key) not in route["allowed"]:
            raise Conflict(
                f"“{asked.label}” would go into {target.label}, which is not personal. "
                "An admin has not allowed that for the question as it is asked now."
            )
        found[key] = target
    return found


@contextmanager
def copied_files(destination: Destination, submission: Submission) -> Iterator[dict[str, str]]:
    """The record gets files of its own, copied before the transaction so that no writer waits."""
    copies: dict[str, str] = {}
    try:
        for key, file in presenting.files_of([submission])[submission.id].items():
            if key in destination.routes:
                with file.path.open("rb") as stream:
                    copies[key] = store_file(stream, file.name, uploaded_by=destination.user_id).id
        yield copies
    finally:
        if copies:
            with transaction():
                delete_files(StoredFile.id.in_(copies.values()) & StoredFile.owner_id.is_(None))


def write(destination: Destination, submission: Submission, files: Mapping[str, str]) -> str:
    """Create the record as whoever approved the delivery, with the rights that they have now."""
    form, questions = submission.form, questions_at(submission.form_id, submission.version)
    try:
        delivery_admin.check(actor_for(destination.user_id, "web"))
        client = f"Form: {form.name}"
        actor = actor_for(destination.user_id, "automation", opt_ins=(DATA_PII,), client=client)
        access = access_model(actor, model_of(destination).key, "write")
    except (Unauthenticated, Forbidden, NotFound):
        raise Conflict("Whoever set this delivery up may no longer do so. Save it again.") from None
    answers = {**submission.answers, **files, REFERENCE.key: f"{form.name} #{submission.number}"}
    data = {
        target.key: _value(access.model, questions.fields.get(key, REFERENCE), target, answers[key])
        for key, target in targets(destination, access.model, questions).items()
        if key in answers
    }
    row = changes.create(actor, access, changes.new_values(access, data, None))
    return record_id(access.model.id, row["id"])


def _value(model: Model, asked: Field, target: Field, answer: Any) -> Any:
    if target.type is not asked.type:
        return asked.type.text(asked, answer, {}, Formats(ORGANIZATION_TIMEZONE.get()))
    if not target.type.has_choices:
        return answer
    if target.type.is_list:
        return [present_name(model, target, one) for one in answer]
    return present_name(model, target, answer)
