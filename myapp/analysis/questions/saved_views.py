"""A saved view's records, as a result."""

from dataclasses import dataclass

from myapp.analysis.drawing.results import Cell, Column, Result
from myapp.analysis.periods import DateRange
from myapp.analysis.questions.base import Definition, Question
from myapp.core.actor import Actor
from myapp.core.web.urls import app_path
from myapp.data.access import ModelAccess, access_model
from myapp.data.forms.listing import Listing
from myapp.data.operations.browsing import browse_records
from myapp.data.presenting import display_text
from myapp.data.saved_views import SavedView, get_view
from myapp.data.types.base import Field

_MAX_ROWS = 25


@dataclass
class ViewRecords(Question):
    access: ModelAccess
    view: SavedView

    type = "view"

    def __post_init__(self) -> None:
        self.actor = self.access.actor

    @classmethod
    def named(cls, actor: Actor, key: str, view_id: str) -> "ViewRecords":
        return cls(access_model(actor, key, "read"), get_view(actor, key, view_id))

    def definition(self) -> Definition:
        return {"type": self.type, "models": [self.access.model.id], "view": self.view.id}

    def result(self, dates: DateRange | None, rows: int, cursor: str | None = None) -> Result:
        model, view = self.access.model, self.view
        fields = Listing(self.access, view.state).columns
        wanted = {"fields": [field.key for field in fields], "limit": min(rows, _MAX_ROWS)}
        page, total = browse_records(self.actor, view.state.model_copy(update=wanted))
        columns = [Column(model.title_field.label if model.title_field else "Record", "text")]
        columns += [Column(f.label, "number" if f.type.is_number else "text") for f in fields]
        cells = [
            [
                Cell(record["id"], record["title"], app_path(f"{model.path}/{record['id']}")),
                *(self._cell(field, record) for field in fields),
            ]
            for record in page.items
        ]
        notes = [
            f"Its filter on {label} is left out while that is archived."
            for label in view.filters_left_out
        ]
        notes += [] if total.exact else [f"{total} records match."]
        return Result(columns, cells, total.count, notes=notes)

    def address(self, dates: DateRange | None) -> str:
        return app_path(f"{self.access.model.path}/views/{self.view.id}")

    def _cell(self, field: Field, record: Definition) -> Cell:
        value = record["data"].get(field.key)
        return Cell(
            value, display_text(field, value, record.get("labels"), self.actor.formats) or ""
        )
