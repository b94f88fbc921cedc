from typing import Annotated, Any, Literal

from pydantic import Field

from myapp.analysis.drawing.figures import Kind
from myapp.analysis.periods import RANGES
from myapp.core.schemas import Input, Notice, Output, one_of, optional
from myapp.data.model_schemas import Label

MAX_TILES = 40


class Query(Input):
    sql: str = Field(min_length=1)
    parameters: list[Any] = Field(default=[], max_length=100, description="For $1, $2, …")
    cursor: str | None = Field(default=None, description="nextCursor of the previous page.")


class ResultColumn(Output):
    name: str
    # text, integer, decimal, number, boolean, date, datetime, list or object.
    type: str


class Source(Output):
    id: str
    model: str
    name: str


class QueryResult(Output):
    columns: list[ResultColumn]
    rows: list[list[Any]]
    total: int
    next_cursor: str | None = None
    tables: list[Source]
    notice: Notice = None
    url: str


class DescribeTables(Input):
    search: str | None = Field(default=None, description="Part of a table's or a column's name.")


class TablesDescription(Output):
    tables: str
    notice: Annotated[str | None, optional()] = None


Width = Literal["quarter", "half", "full"]


class DashboardSettings(Input):
    name: Label
    shared: bool = Field(default=False, description="Each viewer sees only what they may read.")
    range: Annotated[str, one_of(RANGES)] = Field(
        default="all",
        description="The date range that it opens with.",
        json_schema_extra={"enum": [*RANGES]},
    )


class TileSettings(Input):
    title: Label
    kind: Kind = "table"
    width: Width | None = None


class NewTile(TileSettings):
    sql: str = Field(min_length=1, json_schema_extra={"format": "multiline"})


class CreateDashboard(DashboardSettings):
    tiles: list[NewTile] = Field(default=[], max_length=MAX_TILES)


class DashboardInfo(Output):
    id: str
    name: str
    url: str
