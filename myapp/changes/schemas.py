from typing import Literal

from pydantic import Field

from myapp.core.schemas import Input, Output


class Undo(Input):
    changes: list[str] = Field(min_length=1, max_length=2000)


class ChangeId(Input):
    id: str = Field(description="A write's changeId.")


class ChangeInfo(Output):
    class Item(Output):
        action: str
        title: str
        url: str | None

    class Result(Output):
        count: int = Field(description="How many things it changed.")
        items: list["ChangeInfo.Item"] = Field(description="Some of those that you may see.")

    id: str
    status: Literal["applied", "undone"]
    url: str
    result: Result
