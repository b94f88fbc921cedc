"""The preview of several tables: which of them go in, and with which links."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import wtforms

from myapp.core.actor import Actor
from myapp.data.access import known_model, known_models
from myapp.data.importing.pages.contents import Contents, UploadedTable, linked_key
from myapp.data.importing.pages.forms import OutcomeForm
from myapp.data.importing.schemas import Choices, ColumnChoice


@dataclass(frozen=True)
class ShownLink:
    table: UploadedTable
    column: str
    target: str
    by: str
    # The checkbox that turns it on. A relation that exists already has none.
    switch: str | None


class OverviewForm(OutcomeForm):
    contents: Contents
    links: list[ShownLink]

    def choices(self, actor: Actor) -> list[Choices | None]:
        tables = [t for n, t in enumerate(self.contents.tables) if self[f"table_{n}"].data]
        there = {*known_models(actor), *(table.key for table in tables)}
        return [
            self._of(t, there) if self[f"table_{n}"].data else None
            for n, t in enumerate(self.contents.tables)
        ]

    def _of(self, table: UploadedTable, there: set[str]) -> Choices:
        columns = dict(table.choices.columns)
        for link in self.links:
            if link.table is table and link.switch:
                if self[link.switch].data and link.target in there:
                    columns[link.column] = table.links[link.column]
                elif linked_key(columns[link.column]):
                    columns[link.column] = ColumnChoice(add=True)
        return table.choices.model_copy(update=self.outcome_choices() | {"columns": columns})


def overview_form(actor: Actor, contents: Contents) -> OverviewForm:
    links = [link for n, table in enumerate(contents.tables) for link in _links(actor, n, table)]
    fields: dict[str, Any] = {"contents": contents, "links": links}
    for position, table in enumerate(contents.tables):
        fields[f"table_{position}"] = wtforms.BooleanField(
            table.name, default=not table.is_left_out
        )
    for link in links:
        if link.switch:
            is_on = linked_key(link.table.choices.columns[link.column]) is not None
            fields[link.switch] = wtforms.BooleanField(link.column, default=is_on)
    first = (contents.included or contents.tables)[0]
    form: OverviewForm = type("OverviewForm", (OverviewForm,), fields)(
        data=first.choices.model_dump(exclude_none=True)
    )
    return form


def _links(actor: Actor, position: int, table: UploadedTable) -> Iterator[ShownLink]:
    model = table.model(actor)
    for number, column in enumerate(table.survey.columns if table.survey else ()):
        filled = table.choices.columns[column.name].field
        field = model.find_field(filled) if model and filled else None
        if (link := table.links.get(column.name)) and (key := linked_key(link)):
            by = link.match_by or (link.type or "").partition(".")[2]
            yield ShownLink(table, column.name, key, by, f"link_{position}_{number}")
        elif field and (target := known_model(actor, field.target)):
            yield ShownLink(table, column.name, target.key, "", None)
