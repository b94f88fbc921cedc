"""What is known of an upload's files, and what has been chosen for them."""

from pydantic import BaseModel

from myapp.core.actor import Actor
from myapp.core.util.text import counted
from myapp.data.access import access_to, known_models
from myapp.data.catalog import Model
from myapp.data.importing.planning import export_columns, holds_ids, matching_field
from myapp.data.importing.planning.plans import RECORD_ID, RECORD_VERSION
from myapp.data.importing.schemas import Choices, ColumnChoice, Finding, Reading, Report, Survey
from myapp.data.names import model_key
from myapp.data.types.base import Field


class UploadedTable(BaseModel):
    # Its place among the files, once zips are unpacked.
    file: int
    name: str
    choices: Choices
    reading: Reading
    # With neither, it is still to be read.
    survey: Survey | None = None
    error: str | None = None
    # Whether its choices started as those of its model's last file.
    is_recalled: bool = False
    is_left_out: bool = False
    # By column, each relation that has been proposed or chosen, even if it is turned off.
    links: dict[str, ColumnChoice] = {}
    report: Report | None = None

    @property
    def key(self) -> str:
        return model_key(self.choices.model)

    @property
    def ignored(self) -> list[str]:
        return [name for name, choice in self.choices.columns.items() if choice.ignore]

    def model(self, actor: Actor) -> Model | None:
        """None where it makes one."""
        return None if self.choices.name else known_models(actor).get(self.key)

    def choose(self, choices: Choices) -> None:
        self.choices, self.report = choices, None
        self.links |= {name: one for name, one in choices.columns.items() if linked_key(one)}


class Contents(BaseModel):
    # By the id of each stored file, its name.
    files: dict[str, str]
    all_sheets: bool
    tables: list[UploadedTable] = []
    # Those of a zip that hold no table.
    other_files: list[str] = []

    @property
    def name(self) -> str:
        names = list(self.files.values())
        return names[0] if len(names) == 1 else counted(len(names), "file")

    @property
    def included(self) -> list[UploadedTable]:
        return [table for table in self.tables if not table.is_left_out]

    @property
    def total(self) -> Report | None:
        """Of all of its tables, once each has a report."""
        reports = [table.report for table in self.included if table.report]
        if not reports or len(reports) < len(self.included):
            return None
        names = ("created", "updated", "unchanged", "bad_rows", "conflicts")
        sums = {name: sum(getattr(report, name) for report in reports) for name in names}
        return reports[0].model_copy(update=sums)

    @property
    def is_stopped(self) -> bool:
        """By bad rows."""
        return any(
            t.report and t.report.bad_rows and not t.choices.skip_bad_rows for t in self.included
        )

    @property
    def is_checked(self) -> bool:
        """Whether a dry run has counted what these choices would do."""
        return self.total is not None and not self.is_stopped

    def needs_check(self, actor: Actor) -> bool:
        """An import that may change records says how many before it does."""
        return any(table.choices.key and table.model(actor) for table in self.included)


def linked_key(choice: ColumnChoice) -> str | None:
    kind, _, argument = (choice.type or "").partition(":")
    return argument.partition(".")[0] if kind == "relation" else None


def completed(actor: Actor, model: Model | None, survey: Survey, choices: Choices) -> Choices:
    """With a choice for each column, as the preview starts with."""
    ids, versions = export_columns(survey)
    is_own = bool(model and ids and holds_ids(model, ids))

    def first_choice(column: Finding) -> ColumnChoice:
        if column in (ids, versions) and is_own:
            return ColumnChoice(field=(RECORD_ID if column is ids else RECORD_VERSION).key)
        if versions and column in (ids, versions):
            return ColumnChoice(ignore=True)
        if model is None:
            return ColumnChoice(add=True)
        field = matching_field(model, column.name)
        if field and field in fillable(actor, model):
            return ColumnChoice(field=field.key)
        return ColumnChoice(ignore=True)

    columns = {c.name: choices.columns.get(c.name) or first_choice(c) for c in survey.columns}
    key = [ids.name] if ids and is_own else choices.key
    return choices.model_copy(update={"columns": columns, "key": key})


def fillable(actor: Actor, model: Model) -> list[Field]:
    may_change = access_to(actor, model).may_change
    return [
        one for one in model.fields if one.type.convertible and not one.computed and may_change(one)
    ]
