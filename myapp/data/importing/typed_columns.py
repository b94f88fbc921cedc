"""A spreadsheet's columns with the types that an import would give them, for a question in SQL."""

from dataclasses import dataclass

from pydantic import BaseModel

from myapp.core.actor import Actor
from myapp.core.documents.reading import ask_child
from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.files import StoredFile
from myapp.data.importing.schemas import Survey

MAX_CELLS = 1_000_000

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class NeedsImport(TooLarge):
    """A sheet that is too large, too slow or in a doubtful encoding to be read any other way."""


@dataclass(frozen=True)
class TypedColumn:
    name: str
    sql_type: str
    # As text that casts to that type.
    values: list[str | None]


@dataclass(frozen=True)
class TypedSheet:
    survey: Survey
    columns: list[TypedColumn]
    # What was left out, or read in a way that may surprise.
    notes: list[str]

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)


class Asked(BaseModel):
    """What the child process is told."""

    path: str
    name: str
    sheet: str | None
    timezone: str
    max_cells: int


class Answer(BaseModel):
    sheet: TypedSheet | None = None
    # An error's code, or `needs_import`.
    refused: str | None = None
    problem: str = ""


def is_spreadsheet(file: StoredFile) -> bool:
    return file.name.lower().endswith(_SUFFIXES)


def read_sheet(actor: Actor, file: StoredFile, sheet: str | None = None) -> TypedSheet:
    asked = Asked(
        path=str(file.path.resolve()),
        name=file.name,
        sheet=sheet and sheet[:200],
        timezone=actor.timezone,
        max_cells=MAX_CELLS,
    )
    printed = ask_child("myapp.data.importing.sheets.typed", file, asked.model_dump())
    answer = Answer.model_validate(printed)
    if answer.sheet:
        return answer.sheet
    if answer.refused == "needs_import" or not answer.problem:
        cause = answer.problem or "It takes too much time or memory to read."
        raise NeedsImport(
            f"{quoted(file.name)} cannot be queried as it is. {cause} Import it, and query that."
        )
    raise (TooLarge if answer.refused == TooLarge.code else Invalid)(answer.problem)
