"""Stored rows as the records that an actor is shown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

from sqlalchemy import Select, bindparam, select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.db.direct import AnyRow, fetch_rows
from myapp.core.db.statement_cache import cached_statement
from myapp.core.util.formats import Formats
from myapp.core.web.urls import absolute_url
from myapp.data.access import ModelAccess
from myapp.data.catalog import Model
from myapp.data.formulas.fields import sql_on
from myapp.data.formulas.rows import EarlierRow
from myapp.data.names import default_slugs
from myapp.data.permissions import PII
from myapp.data.query.paths import personal_holders
from myapp.data.record_ids import record_ids
from myapp.data.types.base import Field, Labels, Stored
from myapp.data.types.dates import moments_by_micros

_SYSTEM_COLUMNS = ("id", "slug", "version", "created_at", "updated_at")

METRIC_LABELS = {
    "count": "Count",
    "sum": "Sum",
    "avg": "Average",
    "min": "Lowest",
    "max": "Highest",
}

_Column = Sequence[Any]


@dataclass(frozen=True, eq=False)
class Presenter:
    access: ModelAccess
    fields: tuple[Field, ...]

    @cached_property
    def query(self) -> Select[Any]:
        """The visible records, with the columns that `records` reads. More may be added after."""
        model = self.access.model
        columns = model.table.c
        return select(
            *(columns[name] for name in _SYSTEM_COLUMNS),
            model.title_column.label("title"),
            *(self.access.expression(field).label(field.column) for field in self.fields),
        ).where(self.access.visible)

    def records(self, rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
        """Rows of `query` in the shape of `Record`, with one query for each kind of reference."""
        if not rows:
            return []
        # Column by column, which leaves the least to do for each row.
        model, width = self.access.model, len(_SYSTEM_COLUMNS) + 1
        columns: list[_Column] = list(zip(*rows, strict=False))
        numbers, slugs, versions, created_at, updated_at, titles = columns[:width]
        stored = columns[width : width + len(self.fields)]
        ids, key, address = record_ids(model.id, numbers), model.key, absolute_url(model.path)
        titles = [
            title if type(title) is str else model.title_of(title, number)
            for title, number in zip(titles, numbers, strict=True)
        ]
        moments = moments_by_micros({*created_at, *updated_at})
        shown, labelled = self._shown(stored)
        values = zip(*shown, strict=True) if shown else repeat(())
        records: list[dict[str, Any]] = [
            {
                "id": public_id,
                "model": key,
                "slug": slug or default_slug,
                "title": title,
                "data": data,
                "version": version,
                "createdAt": moments[created],
                "updatedAt": moments[updated],
                "url": f"{address}/{public_id}",
            }
            for public_id, slug, default_slug, title, data, version, created, updated in zip(
                ids,
                slugs,
                default_slugs(titles, ids),
                titles,
                map(dict, map(zip, repeat(self._keys), values)),
                versions,
                created_at,
                updated_at,
                strict=False,
            )
        ]
        if currencies := self.currencies:
            for record in records:
                record["currencies"] = currencies
        for field, column, labels in labelled:
            for record, value in zip(records, column, strict=True):
                for target in field.type.ids(value) if value is not None else ():
                    if target in labels:
                        record.setdefault("labels", {})[target] = labels[target]
        return records

    def record(self, stored: Mapping[Any, Any]) -> dict[str, Any]:
        """One record, from its stored columns by name."""
        return self.versions([stored])[0]

    def versions(self, versions: Sequence[Mapping[Any, Any]]) -> list[dict[str, Any]]:
        """As `record`, for several records or several versions of one."""
        if self._computed is not None:
            present = {
                row: fetch_rows(self._computed, {"row": row}) for row in {v["id"] for v in versions}
            }
            versions = [{**one, **self._worked_out(present[one["id"]], one)} for one in versions]
        title = self.access.model.title_field
        rows = [
            [
                *(stored[name] for name in _SYSTEM_COLUMNS),
                stored.get(title.column) if title else None,
                *(stored.get(field.column) for field in self.fields),
            ]
            for stored in versions
        ]
        return [record | {"notice": self.notice} for record in self.records(rows)]

    def note_read(self, actor: Actor, count: int) -> None:
        if self._shows_personal:
            note_personal_read(actor, self.access.model, self.fields, count)

    @cached_property
    def notice(self) -> str | None:
        fields = self.access.model.fields
        return withheld_notice([field for field in fields if not self.access.sees(field)])

    @cached_property
    def currencies(self) -> dict[str, str] | None:
        return currencies_of(self.fields)

    def _shown(
        self, stored: Sequence[_Column]
    ) -> tuple[list[_Column], list[tuple[Field, _Column, Labels]]]:
        """Each field's values as shown, and the stored ones that have labels."""
        shown, labelled = list(stored), []
        for position, field in self._converted:
            column = stored[position]
            if labels := labels_for(self.access, field, column):
                labelled.append((field, column, labels))
            shown[position] = field.type.show_all(field, column, labels)
        return shown, labelled

    def _worked_out(
        self, present: Sequence[AnyRow], stored: Mapping[Any, Any]
    ) -> Mapping[Any, Any]:
        """For another version than the present one, as in an event, formulas read the given values."""
        if not present or present[0].version == stored["version"]:
            return present[0]._mapping if present else {}
        values = EarlierRow.parameters(self.access.model, stored)
        earlier = fetch_rows(self._computed_earlier, values)
        return {
            **present[0]._mapping,
            **(earlier[0]._mapping if earlier else {}),
            "version": stored["version"],
        }

    @cached_property
    def _computed_earlier(self) -> Select[Any]:
        model, row = self.access.model, EarlierRow(self.access, self.access.model.table)
        formulas = (field for field in self.fields if field.formula and not field.is_stored)
        columns = (sql_on(row, model, field).label(field.column) for field in formulas)
        return select(row.table.c.id, *columns).where(row.table.c.id == bindparam("row"))

    @cached_property
    def _computed(self) -> Select[Any] | None:
        """For one row, the fields that it does not store."""
        table = self.access.model.table
        columns = [
            self.access.expression(f).label(f.column) for f in self.fields if not f.is_stored
        ]
        if not columns:
            return None
        return select(table.c.version, *columns).where(table.c.id == bindparam("row"))

    @cached_property
    def _keys(self) -> list[str]:
        return [field.key for field in self.fields]

    @cached_property
    def _converted(self) -> list[tuple[int, Field]]:
        return [
            (position, field)
            for position, field in enumerate(self.fields)
            if field.type.is_reference or not field.type.shown_as_stored
        ]

    @cached_property
    def _shows_personal(self) -> bool:
        return any(field.personal for field in self.fields)


@cached_statement
def presenter_for(access: ModelAccess, fields: tuple[Field, ...] | None = None) -> Presenter:
    return Presenter(access, access.fields if fields is None else fields)


def withheld_notice(withheld: Sequence[Field]) -> str | None:
    keys = ", ".join(field.key for field in withheld)
    return f"Personal fields are left out: {keys}. The scope {PII} shows them." if keys else None


def note_personal_read(actor: Actor, model: Model, fields: Iterable[Field], count: int) -> None:
    """In the log of each model whose personal fields were read."""
    for holder in sorted({one for field in fields for one in personal_holders(model, field)}):
        activity.note_personal_read(actor, "model", str(holder), count)


def currencies_of(fields: Iterable[Field]) -> dict[str, str] | None:
    return {field.key: field.currency for field in fields if field.currency} or None


def labels_for(access: ModelAccess, field: Field, values: Iterable[Stored]) -> Labels:
    if not field.type.is_reference:
        return {}
    ids = {target for stored in values if stored is not None for target in field.type.ids(stored)}
    return field.type.labels(field, ids, access.context) if ids else {}


def shown_value(field: Field, stored: Stored, labels: Labels) -> Any:
    return None if stored is None else field.type.show(field, stored, labels)


def display_text(field: Field, shown: Any, labels: Labels | None, formats: Formats) -> str | None:
    return None if shown is None else field.type.text(field, shown, labels or {}, formats)


def metric_text(op: str, field: Field | None, value: Any, formats: Formats) -> str:
    """A figure of a result of totals."""
    if value is None or field is None or op in ("count", "count_distinct"):
        return "" if value is None else formats.number(value)
    if not field.type.is_number or field.currency:
        return field.type.text(field, value, {}, formats)
    figure = round(value, 4) if op == "avg" else value
    return field.type.text(field, figure, {}, formats) if field.percent else formats.number(figure)
