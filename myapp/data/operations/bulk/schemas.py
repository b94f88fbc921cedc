"""Arguments and results of the tools that change many records, and of history."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from myapp.core.audit.subjects import Change
from myapp.core.schemas import AtMost, Input, Output, PageArguments, optional
from myapp.data.schemas import Expressions, RecordId, Selection, Values

MAX_CHANGED = 10_000
MAX_MERGED = 20


class UpdateRecords(Selection):
    data: Values = {}
    set: Expressions = {}
    expect: int | None = Field(default=None, description="Refuse unless this many match.")
    dry_run: bool = False


class MergeRecords(Input):
    keep: str = Field(description="A record's id.")
    merge: Annotated[
        list[str], AtMost(MAX_MERGED, f"At most {MAX_MERGED} records can be merged at once.")
    ]


class GetHistory(PageArguments, RecordId):
    pass


class ChangedValue(Output):
    """As text, in the way that pages show it."""

    field: str
    before: str | None
    after: str | None

    @classmethod
    def all_in(cls, change: Change) -> list["ChangedValue"]:
        return [cls(field=one.label, before=one.before, after=one.after) for one in change.fields]


class Updated(Output):
    class Sample(Output):
        id: str
        title: str
        changes: list[ChangedValue]

    matched: int
    changed: int = Field(description="Those that did not have these values already.")
    change_id: str | None = Field(description="Null if nothing was written.")
    sample: Annotated[list[Sample] | None, optional("Of a dry run.")] = None
    url: str


class HistoryItem(Output):
    at: datetime
    action: str
    version: int | None
    user: str | None
    channel: str | None
    client: str | None
    change_id: str | None
    changes: list[ChangedValue]
