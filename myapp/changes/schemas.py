from typing import Annotated, Any, Literal

from pydantic import Field

from myapp.changes.models import Status
from myapp.core.schemas import Input, Output, optional


class Undo(Input):
    changes: list[str] = Field(min_length=1, max_length=2000)


class Decision(Input):
    fingerprint: str | None = None
    reason: str = Field(default="", max_length=2000)


class ChangeId(Input):
    id: str = Field(description="A write's changeId.")


class ChangeInfo(Output):
    class Item(Output):
        id: str
        action: str
        title: str
        url: str | None

    class Result(Output):
        count: int = Field(description="How many things it changed.")
        items: list["ChangeInfo.Item"] = Field(description="Some of those that you may see.")
        writes: Annotated[
            list[dict[str, Any]] | None,
            optional(
                "For an approved change: each write's tool, and the ids and counts of its result."
            ),
        ] = None

    id: str
    status: Literal[Status, "undone"]
    url: str
    result: Result | None = Field(description="Null unless it was applied.")
    reason: Annotated[str | None, optional("Why it was rejected, failed or expired.")] = None
