"""What a table shows. It is kept in the address, in the same words as the REST API takes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlencode

from flask import request

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.util import codec
from myapp.core.web.urls import app_path
from myapp.data.access import ModelAccess, access_model
from myapp.data.forms.conditions import (
    ConditionGroup,
    ConditionRow,
    LostRow,
    condition_rows,
    filter_fields,
    queryable_fields,
    read_typed_filter,
)
from myapp.data.grid.columns import NO_TOTAL, TOTALS, can_group_by, usual_total
from myapp.data.grid.layout import MAX_FROZEN, GridLayout
from myapp.data.layouts.layout import has_columns, has_days, placing_fields
from myapp.data.operations.browsing import Total
from myapp.data.presenting import METRIC_LABELS
from myapp.data.query.offered_paths import value_paths
from myapp.data.query.paths import column_field, hops_of
from myapp.data.query.selection import MAX_SORT_FIELDS, Order, parse_sort, sort_text
from myapp.data.saved_views import SavedView, list_views, may_share
from myapp.data.schemas import ListRecords
from myapp.data.types.base import Field

PAGE_SIZE = 50
# Until someone chooses. A model may have 300 fields, and nobody reads them all at once.
MAX_TOTALLED_UNASKED = 100_000
DEFAULT_COLUMNS = 20
_SELECTION = ("search", "filter", "match")
_STATE = (*_SELECTION, "sort", "fields")


def state_query(state: ListRecords) -> dict[str, str]:
    """The query arguments that lead to a state."""
    conditions = [condition.as_part() for condition in state.filter]
    query = {
        "search": state.search,
        "filter": codec.dumps(conditions) if conditions else None,
        "match": state.match if conditions and state.match != "all" else None,
        "sort": state.sort,
        "fields": ",".join(state.fields),
    }
    return {name: value for name, value in query.items() if value}


def _column_key(access: ModelAccess, name: str) -> str | None:
    with suppress(Invalid):  # An old link still opens, without its column.
        if access.sees(field := column_field(access, name)):
            return field.key
    return None


@dataclass
class Listing:
    access: ModelAccess
    state: ListRecords
    # Why the records could not be listed, which the page shows beside the means to put it right.
    refusal: Invalid | None = None
    layout: GridLayout = dataclass_field(default_factory=GridLayout)

    max_sort_fields = MAX_SORT_FIELDS
    max_frozen = MAX_FROZEN
    total_labels = {NO_TOTAL: "No total"} | {op: METRIC_LABELS[op] for op in TOTALS}

    @classmethod
    def from_request(cls, actor: Actor, key: str) -> "Listing":
        access = access_model(actor, key, "read")
        sent = {name: request.args[name] for name in _STATE if name in request.args}
        state = ListRecords.parse({"key": access.model.key, **sent})
        read_typed_filter(access, state, request.args.get("typed"))
        column_key = partial(_column_key, access)
        state.fields = list(dict.fromkeys(filter(None, map(column_key, state.fields))))
        return cls(access, state, layout=GridLayout.from_query(request.args).renamed(column_key))

    @cached_property
    def query(self) -> dict[str, str]:
        return state_query(self.state) | self.layout.query

    def address(self, page: str = "", **changes: str | None) -> str:
        """Another page of the model, such as `/summary`, with this state and some changes."""
        query = {name: value for name, value in (self.query | changes).items() if value}
        return app_path(self.access.model.path + page) + (f"?{urlencode(query)}" if query else "")

    def layout_address(self, section: str) -> str:
        """The same records on the board or the calendar."""
        query = urlencode({n: value for n, value in self.query.items() if n in _SELECTION})
        return app_path(f"{section}/{self.state.key}") + (f"?{query}" if query else "")

    @property
    def selection(self) -> dict[str, Any]:
        return {name: getattr(self.state, name) for name in ("key", *_SELECTION)}

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return queryable_fields(self.access)

    @cached_property
    def paths(self) -> list[Field]:
        """Linked records' fields that can be shown or sorted by: those on offer, and those in use."""
        used = filter(hops_of, (*self.columns, *(field for field, _ in self.order)))
        return list(dict.fromkeys([*value_paths(self.access), *used]))

    @property
    def filter_fields(self) -> tuple[Field, ...]:
        return filter_fields(self.access)

    @cached_property
    def columns(self) -> list[Field]:
        """Those after the title, which always comes first."""
        chosen = [self.access.path(name, "fields") for name in self.state.fields]
        fields = chosen or self.access.fields[:DEFAULT_COLUMNS]
        return [field for field in fields if field is not self.access.model.title_field]

    @cached_property
    def shown_fields(self) -> list[Field]:
        return [field for field in (self.access.model.title_field, *self.columns) if field]

    @property
    def read_fields(self) -> list[Field]:
        """Those that a row is drawn from."""
        return list(dict.fromkeys(filter(None, (*self.shown_fields, self.group))))

    @cached_property
    def group(self) -> Field | None:
        field = self.access.path(self.layout.grouped, "grouped") if self.layout.grouped else None
        return field if field and can_group_by(field) else None

    @property
    def group_fields(self) -> list[Field]:
        offered = dict.fromkeys(filter(None, (*self.fields, *self.paths, self.group)))
        return list(filter(can_group_by, offered))

    @property
    def row_order(self) -> str | None:
        """The sort, after the field that groups the rows."""
        if not self.group:
            return self.state.sort
        # Unsorted, a group's rows are in the order of adding, which the group's index has already.
        order = dict(parse_sort(self.access, self.state.sort) if self.state.sort else ())
        if len({self.group, *order}) > MAX_SORT_FIELDS:
            raise Invalid(f"Groups can be sorted by at most {MAX_SORT_FIELDS - 1} other fields.")
        return sort_text([(self.group, order.pop(self.group, False)), *order.items()])

    @cached_property
    def totals(self) -> dict[str, str]:
        """By key, the figure under each column that has one."""
        chosen = {
            field.key: self.layout.totals.get(field.key) or usual_total(self.access, field)
            for field in self.columns
            if field.type.is_number
        }
        return {key: op for key, op in chosen.items() if op != NO_TOTAL}

    def totals_wait(self, matching: Total) -> bool:
        """Adding up reads every match, so for very many it is done only for someone who asks."""
        is_many = not matching.exact or matching.count > MAX_TOTALLED_UNASKED
        return is_many and bool(self.totals) and not (self.layout.totals or self.group)

    @cached_property
    def order(self) -> Order:
        with suppress(Invalid):
            return parse_sort(self.access, self.state.sort) if self.state.sort else ()
        return ()

    @cached_property
    def conditions(self) -> list[ConditionRow | ConditionGroup | LostRow]:
        problems: Mapping[str, str] = self.refusal.fields if self.refusal else {}
        return condition_rows(self.access, self.state.filter, problems)

    @cached_property
    def views(self) -> list[SavedView]:
        return list_views(self.access.actor, self.access.model.key)

    @cached_property
    def view(self) -> SavedView | None:
        return next((view for view in self.views if view.id == request.args.get("view")), None)

    @property
    def has_unsaved_changes(self) -> bool:
        saved = state_query(self.view.state) | self.view.state.layout.query if self.view else {}
        return saved != {name: value for name, value in self.query.items() if name != "search"}

    @property
    def has_board(self) -> bool:
        return bool(placing_fields(self.access, has_columns))

    @property
    def has_calendar(self) -> bool:
        return bool(placing_fields(self.access, has_days))

    @property
    def may_share(self) -> bool:
        return may_share(self.access)
