"""Arguments and results of the tools for models and fields."""

from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    Field,
    StringConstraints,
    field_validator,
)

from myapp.core.errors import choices, quoted
from myapp.core.schemas import (
    AtMost,
    Input,
    Output,
    PageArguments,
    optional,
)
from myapp.data.schemas import ModelKey, Search
from myapp.data.types import DECLARABLE_TYPES
from myapp.data.types.numbers import MAX_DECIMALS

MAX_FIELDS = 300
TOO_MANY_FIELDS = f"A model may have at most {MAX_FIELDS} fields."
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class ByKey(Input):
    key: ModelKey


class ListModels(PageArguments):
    search: Search | None = None


class TypeSpec(Input):
    type: str = Field(default="text", json_schema_extra={"enum": list(DECLARABLE_TYPES)})
    choices: list[str] | None = Field(
        default=None,
        validation_alias=AliasChoices("choices", "options"),
        description="For selects.",
    )
    currency: str | None = Field(default=None, description="For decimal: makes it money.")
    decimals: int | None = Field(default=None, ge=0, le=MAX_DECIMALS)
    percent: bool | None = None
    target: str | None = Field(default=None, description="For relation: a model's key.")
    multiple: bool | None = Field(default=None, description="For relation or file.")
    match_by: str | None = None
    formula: str | None = Field(
        default=None, description="Such as price * qty, customer.country or sum(lines.total)."
    )
    first: str | None = Field(default=None, description="For auto_number, such as INV-0001.")

    @field_validator("type")
    @classmethod
    def _known(cls, name: str) -> str:
        known = name.strip().lower().replace("-", "_").replace(" ", "_")
        if known not in DECLARABLE_TYPES:
            raise ValueError(
                f"There is no type {quoted(name)}. Valid: {choices(DECLARABLE_TYPES)}."
            )
        return known


class FieldSettings(Input):
    key: str | None = Field(default=None, description="snake_case. Default: made from the label.")
    label: Label | None = None
    required: bool = False
    unique: bool = False
    personal: bool | None = Field(default=None, description="Default: true for email and phone.")
    default: Any = None
    help: Prose = ""


class FieldSpec(TypeSpec, FieldSettings):
    pass


class CreateModel(Input):
    key: str | None = Field(default=None, description="dash-case. Default: made from the name.")
    name: Label | None = None
    description: Prose = ""
    fields: Annotated[list[FieldSpec], AtMost(MAX_FIELDS, TOO_MANY_FIELDS)] = []
    title_field: str | None = Field(default=None, description="Default: the first text field.")


class AddField(ByKey):
    field: FieldSpec


class FieldInfo(Output):
    key: str
    label: str
    type: str
    required: bool
    personal: bool
    unique: bool
    read_only: Annotated[bool | None, optional("Your roles may not set it.")] = None
    default: Annotated[Any, optional()] = None
    help: Annotated[str | None, optional()] = None
    choices: Annotated[list[str] | None, optional()] = None
    currency: Annotated[str | None, optional("Values are in major units of it.")] = None
    decimals: Annotated[int | None, optional()] = None
    percent: Annotated[bool | None, optional("0.05 is shown as 5%.")] = None
    target: Annotated[str | None, optional()] = None
    multiple: Annotated[bool | None, optional()] = None
    match_by: Annotated[str | None, optional("Its values name a record of the target.")] = None
    formula: Annotated[str | None, optional()] = None
    result: Annotated[str | None, optional("The type of a formula's values.")] = None
    first: Annotated[str | None, optional()] = None
    notice: Annotated[str | None, optional()] = None


class ModelSummary(Output):
    key: str
    name: str
    description: str
    url: str


class ModelInfo(ModelSummary):
    title_field: str | None
    fields: list[FieldInfo]
