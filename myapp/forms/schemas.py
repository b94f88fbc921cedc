from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, Field, StringConstraints, field_validator, model_validator

from myapp.accounts.schemas import Name
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.schemas import Input, Notice, Output, Page, PageArguments, optional
from myapp.data.model_schemas import Label, Prose
from myapp.data.schemas import Operator
from myapp.data.types import FIELD_TYPES
from myapp.data.types.numbers import MAX_DECIMALS

MAX_STEPS = 20
MAX_QUESTIONS = 300
# A relation or a person would show records and names to whoever opens the form.
QUESTION_TYPES = {
    name: kind for name, kind in FIELD_TYPES.items() if name not in ("relation", "user")
}

Status = Literal["draft", "published", "archived"]
Audience = Literal["public", "signed-in", "password", "token"]
Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Markdown = Annotated[str, Field(max_length=20_000)]

_MOMENT = "Like 2027-03-21T18:00, in the organization's time zone unless it has an offset."
_ACCESS = "Who can fill it in. A password, or the link with its token, is on the form's page."


class ShowIfSpec(Input):
    field: str = Field(description="The key of an earlier field.")
    op: Operator = "eq"
    value: Any = Field(
        default=None,
        validation_alias=AliasChoices("value", "equals"),
        description="The answer to compare with. empty and present take none.",
    )
    values: list[Any] = Field(default=[], max_length=500, description="For in.")
    any_case: bool = Field(default=False, description="Whether Acme is the same as acme.")

    @model_validator(mode="after")
    def _values_mean_in(self) -> Self:
        if self.values and not self.sent("op"):
            self.op = "in"
        return self


class QuestionSpec(Input):
    key: Short | None = Field(default=None, description="snake_case. Default: from the label.")
    label: Label | None = Field(default=None, description="The question, as people read it.")
    type: str = Field(default="text", json_schema_extra={"enum": list(QUESTION_TYPES)})
    required: bool = False
    help: Prose = ""
    choices: list[str] | None = Field(
        default=None,
        validation_alias=AliasChoices("choices", "options"),
        description="For select and multi_select.",
    )
    currency: str | None = Field(default=None, description="For decimal: a code such as USD.")
    decimals: int | None = Field(
        default=None, ge=0, le=MAX_DECIMALS, description="For decimal, where it is not money."
    )
    show_if: ShowIfSpec | None = Field(default=None, description="Ask it only when this holds.")

    @field_validator("type")
    @classmethod
    def _askable(cls, name: str) -> str:
        known = "_".join(name.lower().replace("-", " ").split())
        if known not in QUESTION_TYPES:
            raise ValueError(f"A form has no type {quoted(name)}. Valid: {choices(QUESTION_TYPES)}")
        return known


class StepSpec(Input):
    title: Short = ""
    fields: list[QuestionSpec] = Field(default=[], max_length=MAX_QUESTIONS)
    show_if: ShowIfSpec | None = Field(default=None, description="Skip the step unless this holds.")


class Steps(Input):
    steps: list[StepSpec] = Field(
        default=[], max_length=MAX_STEPS, description="The form's pages. One is enough."
    )


class FormDetails(Steps):
    slug: Short | None = Field(default=None, description="The end of its link, such as feedback.")
    description: Markdown | None = Field(default=None, description="Markdown, above the fields.")
    confirmation: Markdown | None = Field(default=None, description="Shown after submitting.")
    opens_at: Short | None = Field(default=None, description=f"{_MOMENT} null is at once.")
    closes_at: Short | None = Field(default=None, description="Likewise. null is never.")

    @model_validator(mode="before")
    @classmethod
    def _no_delivery(cls, raw: Any) -> Any:
        if isinstance(raw, Mapping) and "delivery" in raw:
            raise Invalid.at("delivery", "Only an admin sets this, on the form's Delivery page.")
        return raw


class CreateForm(FormDetails):
    name: Name
    status: Status = "draft"
    access: Audience = Field(default="signed-in", description=_ACCESS)


class UpdateForm(FormDetails):
    id: str
    name: Name | None = None
    status: Status | None = None
    access: Audience | None = Field(default=None, description=_ACCESS)
    version: int | None = Field(default=None, description="If it is stale, nothing changes.")


class ById(Input):
    id: str


class BySlug(Input):
    slug: str = Field(description="From list-forms.")


class SubmitForm(BySlug):
    answers: dict[str, Any] = Field(description="By field key. Money is in major units.")
    version: int | None = Field(
        default=None, description="From get-form. If the fields have changed since, it is refused."
    )
    key: Short | None = Field(
        default=None, description="Any text. A second call with the same key submits nothing more."
    )


class ListAllForms(PageArguments):
    status: Status | None = None


class ListSubmissions(PageArguments):
    form_id: str


class ShowIf(Output):
    field: str
    op: str
    value: Annotated[Any, optional()] = None
    values: Annotated[list[Any] | None, optional()] = None
    any_case: Annotated[bool | None, optional()] = None

    @property
    def operands(self) -> list[Any]:
        return self.values or ([] if self.value is None else [self.value])


class Question(Output):
    key: str
    label: str
    type: str
    required: bool
    help: Annotated[str | None, optional()] = None
    choices: Annotated[list[str] | None, optional()] = None
    currency: Annotated[str | None, optional("Answers are in major units of it.")] = None
    decimals: Annotated[int | None, optional()] = None
    show_if: Annotated[ShowIf | None, optional()] = None


class Step(Output):
    title: str
    fields: list[Question]
    show_if: Annotated[ShowIf | None, optional()] = None


class FormSummary(Output):
    id: str
    slug: str
    name: str
    status: str
    access: str
    availability: str = Field(description="open, not_yet or closed.")
    opens_at: datetime | None
    closes_at: datetime | None
    url: str


class PublishedForm(FormSummary):
    description: str
    version: int
    steps: list[Step]
    notice: Notice = None


class ManagedForm(FormSummary):
    submission_count: int


class FormDefinition(ManagedForm):
    description: str
    confirmation: str
    version: int
    steps: list[Step]
    notice: Notice = None


class Receipt(Output):
    id: str
    form_id: str
    version: int
    created_at: datetime
    confirmation: str
    url: str
    notice: Notice = None


class Submitter(Output):
    id: str
    name: str
    email: str


class Attachment(Output):
    field: str
    name: str
    size: int
    url: str


class SubmissionInfo(Output):
    id: str
    form_id: str
    number: int
    status: str = "submitted"
    version: int = Field(description="The version of the form that it answered.")
    created_at: datetime
    url: str
    submitter: Annotated[Submitter | None, optional("Absent for a visitor.")] = None
    answers: Annotated[dict[str, Any] | None, optional("A file is given by its name.")] = None
    files: Annotated[list[Attachment] | None, optional()] = None


class SubmissionDetail(SubmissionInfo):
    steps: list[Step] = Field(description="The questions, as they were asked.")
    notice: Notice = None


class Submissions(Page[SubmissionInfo]):
    url: str
