from typing import Annotated, Any

from pydantic import Field

from myapp.core.schemas import Input, Notice, Output, optional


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
