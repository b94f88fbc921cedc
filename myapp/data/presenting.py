"""Stored rows as the records that an actor is shown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import Select, select

from myapp.core import activity
from myapp.core.actor import Actor
from myapp.core.urls import absolute_url
from myapp.data.access import Reach
from myapp.data.permissions import PII
from myapp.data.record_ids import record_id
from myapp.data.types.base import Field, Labels, Stored
from myapp.data.types.dates import from_micros

_SYSTEM_COLUMNS = ("id", "slug", "version", "created_at", "updated_at")


@dataclass(frozen=True, eq=False)
class Presenter:
    reach: Reach
    fields: tuple[Field, ...]

    @cached_property
    def query(self) -> Select[Any]:
        """The visible records, with the columns that `records` reads. More may be added after."""
        model = self.reach.model
        columns = model.table.c
        return select(
            *(columns[name] for name in _SYSTEM_COLUMNS),
            model.title_column.label("title"),
            *(columns[field.column] for field in self.fields),
        ).where(self.reach.visible)

    def records(self, rows: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
        """Rows of `query` in the shape of `Record`, with one query for each kind of reference."""
        model, keys, currencies = self.reach.model, self._keys, self.currencies
        address = absolute_url(model.path)
        records = []
        for number, slug, version, created_at, updated_at, title, *values in rows:
            public_id, created = record_id(model.id, number), from_micros(created_at)
            if type(title) is not str:
                title = model.title_of(title, number)
            records.append(
                {
                    "id": public_id,
                    "model": model.key,
                    "slug": slug or model.default_slug(title, number),
                    "title": title,
                    "data": dict(zip(keys, values, strict=False)),
                    "version": version,
                    "createdAt": created,
                    "updatedAt": created if updated_at == created_at else from_micros(updated_at),
                    "url": f"{address}/{public_id}",
                }
            )
        if currencies:
            for record in records:
                record["currencies"] = currencies
        for field in self._converted:
            self._convert(field, records)
        return records

    def record(self, stored: Mapping[Any, Any]) -> dict[str, Any]:
        """One record, from its stored columns by name."""
        title = self.reach.model.title_field
        row = [
            *(stored[name] for name in _SYSTEM_COLUMNS),
            stored.get(title.column) if title else None,
            *(stored.get(field.column) for field in self.fields),
        ]
        return self.records([row])[0] | {"notice": self.notice}

    def note_read(self, actor: Actor, count: int) -> None:
        if self._shows_personal:
            activity.note_personal_read(actor, "model", str(self.reach.model.id), count)

    @cached_property
    def notice(self) -> str | None:
        withheld = [field.key for field in self.reach.model.fields if not self.reach.sees(field)]
        if not withheld:
            return None
        return f"Personal fields are left out: {', '.join(withheld)}. The scope {PII} shows them."

    @cached_property
    def currencies(self) -> dict[str, str] | None:
        return currencies_of(self.fields)

    def _convert(self, field: Field, records: list[dict[str, Any]]) -> None:
        kind, key = field.type, field.key
        labels = labels_for(self.reach, field, (record["data"][key] for record in records))
        for record in records:
            if (stored := record["data"][key]) is not None:
                record["data"][key] = kind.show(field, stored, labels)
                if labels:
                    mine = {
                        target: labels[target] for target in kind.ids(stored) if target in labels
                    }
                    if mine:
                        record.setdefault("labels", {}).update(mine)

    @cached_property
    def _keys(self) -> list[str]:
        return [field.key for field in self.fields]

    @cached_property
    def _converted(self) -> list[Field]:
        return [
            field
            for field in self.fields
            if field.type.is_reference or not field.type.shown_as_stored
        ]

    @cached_property
    def _shows_personal(self) -> bool:
        return any(field.personal for field in self.fields)


@lru_cache(maxsize=512)
def presenter_for(reach: Reach, fields: tuple[Field, ...] | None = None) -> Presenter:
    return Presenter(reach, reach.fields if fields is None else fields)


def currencies_of(fields: Iterable[Field]) -> dict[str, str] | None:
    return {
        field.key: field.options["currency"] for field in fields if "currency" in field.options
    } or None


def labels_for(reach: Reach, field: Field, values: Iterable[Stored]) -> Labels:
    if not field.type.is_reference:
        return {}
    ids = {target for stored in values if stored is not None for target in field.type.ids(stored)}
    return field.type.labels(field, ids, reach.context) if ids else {}


def shown_value(field: Field, stored: Stored, labels: Labels) -> Any:
    return None if stored is None else field.type.show(field, stored, labels)


def display_text(field: Field, shown: Any, labels: Labels | None, timezone: str) -> str | None:
    return None if shown is None else field.type.text(field, shown, labels or {}, timezone)
