"""Arguments and results of the tools for records."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    ConfigDict,
    Field,
    GetPydanticSchema,
    SkipValidation,
    field_validator,
    model_validator,
)

from myapp.core.schemas import (
    AtMost,
    Input,
    Notice,
    Ok,
    Output,
    PageArguments,
    ResumablePage,
    optional,
)
from myapp.data.formulas.syntax import parsed_ahead
from myapp.data.types.base import is_empty

MAX_BATCH = 200
MAX_CONDITIONS = 50
GROUP_NAMES = ("all", "any", "and", "or")
MAX_GROUPS = 10_000
_WITHIN_BATCH = AtMost(MAX_BATCH, f"A batch may have at most {MAX_BATCH} parts.")
_METRIC = re.compile(r"(count_distinct|[a-z]+)(?:[:(_]([\w*.]+)\)?)?", re.IGNORECASE)

Operator = Literal[
    "eq", "ne", "lt", "lte", "gt", "gte", "contains", "starts", "in", "empty", "present"
]
Match = Literal["all", "any"]
ModelKey = Annotated[str, Field(description="The model's key.")]
Search = Annotated[str, Field(max_length=500)]
Values = Annotated[
    dict[str, Any], Field(description="Values by field key. Money is in major units.")
]
Expression = Annotated[str, AfterValidator(parsed_ahead)]
Expressions = Annotated[
    dict[str, Expression], Field(description="SQL by field key, such as qty - 1.")
]


def _requires_nothing(schema: dict[str, Any]) -> None:
    del schema["required"]


class Comparison(Input):
    field: str
    op: Operator = "eq"
    value: Any = None
    values: list[Any] = Field(default_factory=list)


class Condition(Comparison):
    """A comparison, or a group of them. Groups go no deeper, so that the schema stays flat."""

    model_config = ConfigDict(json_schema_extra=_requires_nothing)

    field: str = Field(description="A key, or a path such as customer.country.")
    value: Any = Field(
        default=None, description="Also @me, @now, @today, @today-7, @this-week, @last-month."
    )
    values: list[Any] = Field(default_factory=list, description="For in.")
    all: list[Comparison] = Field(
        default_factory=list,
        max_length=MAX_CONDITIONS,
        validation_alias=AliasChoices("all", "and"),
        description="A group, in place of field.",
    )
    any: list[Comparison] = Field(
        default_factory=list, max_length=MAX_CONDITIONS, validation_alias=AliasChoices("any", "or")
    )

    @model_validator(mode="before")
    @classmethod
    def _group_has_no_field(cls, raw: Any) -> Any:
        is_group = isinstance(raw, dict) and not raw.keys().isdisjoint(GROUP_NAMES)
        return {**raw, "field": raw.get("field") or ""} if is_group else raw

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        compares = self.field or self.values or not is_empty(self.value)
        if not (self.field or self.group) or (self.group and compares) or (self.all and self.any):
            raise ValueError("Give a field, or else a list of conditions as either all or any")
        return self

    @property
    def group(self) -> list[Comparison]:
        return self.all or self.any

    @property
    def match(self) -> Match:
        return "any" if self.any else "all"

    def leaves(self) -> list[Comparison]:
        return self.group or [self]

    def as_part(self) -> dict[str, Any]:
        """As addresses and stored filters hold it."""
        parts = [
            {"field": one.field, "op": one.op} | one.model_dump(exclude_defaults=True)
            for one in self.leaves()
        ]
        return {self.match: parts} if self.group else parts[0]


class Selection(Input):
    """Which records of a model."""

    key: ModelKey
    search: Search | None = Field(default=None, description="Starts of words in the text fields.")
    filter: list[Condition] = Field(default_factory=list, max_length=MAX_CONDITIONS)
    match: Match = "all"
    where: Expression | None = Field(
        default=None, description="SQL condition, such as paid < total."
    )

    @field_validator("filter")
    @classmethod
    def _few_enough(cls, conditions: list[Condition]) -> list[Condition]:
        if sum(len(condition.leaves()) for condition in conditions) > MAX_CONDITIONS:
            raise ValueError(f"A filter may have at most {MAX_CONDITIONS} conditions in all")
        return conditions


class ListRecords(PageArguments, Selection):
    sort: str | None = Field(
        default=None, description="Such as -amount,title. Default: latest change first."
    )
    fields: list[str] = Field(
        default_factory=list, description="Only these, with id and title. Add url for links."
    )
    count: bool = Field(default=True, description="false leaves out total.")

    @field_validator("sort", mode="before")
    @classmethod
    def _joined(cls, sort: object) -> object:
        return ",".join(map(str, sort)) if isinstance(sort, list) else sort


class Metric(Input):
    op: Literal["count", "count_distinct", "sum", "avg", "min", "max"]
    field: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, metric: object) -> object:
        """Callers often write `count`, `sum:amount` or `sum(amount)`."""
        if isinstance(metric, str) and (match := _METRIC.fullmatch(metric.strip())):
            return {"op": match[1].lower(), "field": match[2]}
        return metric


class AggregateRecords(Selection):
    metrics: list[Metric] = Field(
        default_factory=list, max_length=20, description="Default: count."
    )
    group_by: list[str] = Field(
        default_factory=list,
        max_length=4,
        description="Fields. A date as due:month (day, week, quarter, year).",
    )
    sort: str | None = Field(default=None, description="Result columns, such as -sum_amount.")
    limit: int = Field(default=MAX_GROUPS, ge=1, le=MAX_GROUPS)
    cursor: str | None = None


class RecordId(Input):
    id: str


class GetRecord(RecordId):
    field: str | None = Field(default=None, description="Read only this long text, in parts.")
    offset: int = Field(default=0, ge=0)


class NewRecord(Input):
    data: Values
    slug: str | None = None


class CreateRecord(NewRecord):
    key: ModelKey


class UpdateRecord(RecordId):
    data: Values = Field(default_factory=dict)
    set: Expressions = Field(default_factory=dict)
    slug: str | None = None
    clear_slug: bool = Field(default=False, description="Let the slug follow the title again.")
    version: int | None = Field(default=None, description="Refuse if the record has changed since.")


class DeleteRecord(RecordId):
    hard: bool = Field(default=False, description="Erase it and its history's values for good.")


class WriteRecords(Input):
    key: ModelKey
    create: Annotated[list[NewRecord], _WITHIN_BATCH] = []
    update: Annotated[list[UpdateRecord], _WITHIN_BATCH] = []
    delete: Annotated[list[str], _WITHIN_BATCH] = Field(
        default_factory=list, description="Record ids."
    )
    match_on: list[str] = Field(
        default_factory=list,
        description="Fields. A create updates the record with the same values.",
    )

    @field_validator("create", mode="before")
    @classmethod
    def _bare_values(cls, records: object) -> object:
        """Callers often give each record's values without `data` around them."""
        if not isinstance(records, list):
            return records
        return [
            {"data": item} if isinstance(item, dict) and "data" not in item else item
            for item in records
        ]

    @field_validator("delete", mode="before")
    @classmethod
    def _wrapped_ids(cls, ids: object) -> object:
        if not isinstance(ids, list):
            return ids
        return [
            item["id"] if isinstance(item, dict) and set(item) == {"id"} else item for item in ids
        ]


class Identity(Output):
    user_id: str
    organization_id: str
    name: str
    timezone: str


Currencies = Annotated[
    dict[str, str] | None, optional("By money field. Amounts are in major units.")
]


class Record(Output):
    id: str
    model: str
    slug: str
    title: str
    data: dict[str, Any]
    version: int
    created_at: datetime
    updated_at: datetime
    url: str
    labels: Annotated[
        dict[str, str] | None, optional("Names of the people, records and files in data, by id.")
    ] = None
    currencies: Currencies = None
    notice: Notice = None


class ListedRecord(Record):
    """With `fields`, it has only its id, title, data and labels, and what else is named there."""

    model_config = ConfigDict(json_schema_extra={"required": ["id", "title", "data"]})


class RecordPage(ResumablePage):
    """Its items are the presenter's dictionaries, which have the keys of `Record` and no others.

    Making a model of each, only to turn it back into a dictionary, took a fifth of a list's time.
    """

    items: Annotated[
        list[dict[str, Any]],
        GetPydanticSchema(lambda _, make: make(SkipValidation[list[ListedRecord]])),
    ]
    next_cursor: str | None = None
    total: Annotated[int | None, optional()] = None
    notice: Notice = None
    currencies: Currencies = None
    url: Annotated[str | None, optional("With fields. A record's page is this, / and its id.")] = (
        None
    )

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return {"items": self.items} | super().model_dump(exclude={"items"}, **options)


class RecordPart(Record):
    next_offset: Annotated[int | None, optional("Where the next part of a long text starts.")] = (
        None
    )


class Aggregates(ResumablePage):
    listed = "rows"

    rows: list[dict[str, Any]]
    next_cursor: str | None = None
    total: int = Field(description="How many groups there are.")
    notice: Notice = None
    currencies: Currencies = None
    url: str


LinkedFrom = Annotated[
    int | None, optional("How many records that you see link to what was deleted.")
]


class Deleted(Ok):
    linked_from: LinkedFrom = None
    notice: Notice = None


class Written(Output):
    """What a batch did. Records are named, not repeated, so that the result stays small."""

    class Item(Output):
        id: str
        title: str
        version: int

    created: list[Item]
    updated: list[Item]
    deleted: list[str]
    url: str
    linked_from: LinkedFrom = None
    notice: Notice = None
