"""A run's data has the keys and choices of its day. This gives them their present names."""

from collections import defaultdict
from datetime import datetime
from itertools import product
from typing import Any

from sqlalchemy import Row, select

from myapp.automations.graph.following import TOTAL_PREFIXES
from myapp.automations.language.reader import is_record
from myapp.automations.models import Run
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.operations.choices import present_name
from myapp.data.record_ids import split_record_id
from myapp.data.types.base import Field


class Renames:
    def __init__(self, since: datetime) -> None:
        edits = select(Activity).where(Activity.action == "field.updated", Activity.at > since)
        self._keys: dict[int, list[tuple[str, str]]] = defaultdict(list)
        self._choices: dict[tuple[Field, str], str] = {}
        self.exist = False
        for edit in db.session.scalars(edits.order_by(Activity.id)):
            before, after = edit.before or {}, edit.after or {}
            if before.get("key") != after.get("key"):
                self._keys[int(edit.subject_id)].append((before["key"], after["key"]))
            self.exist |= "choice" in before or bool(self._keys)

    def key(self, model: Model, name: str) -> str:
        """Of a field, or of a path."""
        key, dot, rest = name.partition(".")
        for old, new in self._keys.get(model.id, ()):
            key = new if key == old else key
        field = model.find_field(key)
        target = catalog.every_model().get(field.target) if field and rest else None
        return key + dot + (self.key(target, rest) if target else rest)

    def applied(self, value: Any) -> Any:
        """To every record in a payload, or in a step's input or output."""
        if isinstance(value, list):
            return list(map(self.applied, value))
        if not isinstance(value, dict):
            return value
        if model := _model_of(value):
            return self._record(model, value)
        after = {name: self.applied(one) for name, one in value.items()}
        if (model := _model_of(value.get("record"))) and isinstance(value.get("changed"), list):
            after["changed"] = [self.key(model, str(name)) for name in value["changed"]]
        return after

    def of_totals(self, model: Model, row: Any) -> Any:
        """A row's columns are named like `stage`, `owner_label`, `due:month` and `sum_amount`."""
        if not isinstance(row, dict):
            return row
        after = {self._column(model, name): value for name, value in row.items()}
        for name, value in after.items():
            if (field := model.find_field(name)) and field.choices:
                after[name] = self._choice(model, field, value)
        return after

    def _column(self, model: Model, name: str) -> str:
        stem, colon, period = name.partition(":")
        for prefix, suffix in product(TOTAL_PREFIXES, ("", "_label")):
            key = stem.removeprefix(prefix).removesuffix(suffix)
            if prefix + key + suffix == stem and (renamed := self.key(model, key)) != key:
                return prefix + renamed + suffix + colon + period
        return name

    def _record(self, model: Model, record: dict[str, Any]) -> dict[str, Any]:
        after = dict(record)
        for part in ("data", "currencies"):
            if isinstance(record.get(part), dict):
                after[part] = {self.key(model, key): one for key, one in record[part].items()}
        for field in model.fields:
            if field.choices and field.key in after["data"]:
                after["data"][field.key] = self._choice(model, field, after["data"][field.key])
        return after

    def _choice(self, model: Model, field: Field, value: Any) -> Any:
        if not isinstance(value, str):
            return (
                [self._choice(model, field, one) for one in value]
                if isinstance(value, list)
                else value
            )
        if (field, value) not in self._choices:
            self._choices[field, value] = present_name(model, field, value)
        return self._choices[field, value]


def renames_since(run: Run | Row[*tuple[Any, ...]]) -> Renames:
    """Those that its data has not followed yet."""
    followed = (run.progress or {}).get("renamed_at")
    return Renames(datetime.fromisoformat(followed) if followed else run.created_at)


def _model_of(value: Any) -> Model | None:
    parts = split_record_id(value["id"]) if is_record(value) else None
    return catalog.every_model().get(parts[0]) if parts else None
