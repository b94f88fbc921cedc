"""A tool's result as a person reads it: by label, in their formats, and with names for ids."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy.exc import NoResultFound

from myapp.accounts import directory
from myapp.changes.cards import DOORS, phrase
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, NotFound
from myapp.core.util.ids import ids_in
from myapp.core.util.wording import without_scopes
from myapp.core.web.urls import absolute_url, base_url
from myapp.data.access import access_to, find_model, known_model
from myapp.data.catalog import BUILT_IN_FIELDS, Model
from myapp.data.presenting import METRIC_LABELS, display_text, metric_text
from myapp.data.query.paths import read_path
from myapp.data.record_ids import split_record_id
from myapp.data.types.base import Field, Labels
from myapp.forms.access import questions_at

_DISTINCT = "count_distinct_"
_BOOKKEEPING = {"id", "url", "model", "slug", "version", "parentId", "labels", "currencies"}
_BOOKKEEPING |= {"nextCursor", "nextOffset", "notice", "titleField", "truncated"}
_MONEY = {"amount", "price", "refunded"}
_STATES = {"status", "availability", "action"}
_Values = dict[str, Any]


@dataclass(frozen=True)
class Thing:
    """One object in the result of a tool of ours."""

    title: str | None
    url: str | None
    # By label.
    values: _Values


@dataclass(frozen=True)
class ResultView:
    whole: Thing
    rows: list[Thing]
    columns: list[str]
    notice: str


def result_view(viewer: Actor, arguments: Any, result: _Values) -> ResultView:
    """A list in a result becomes a table, and the rest a list of values."""
    listed = next((key for key in ("items", "rows") if _is_table(result.get(key))), None)
    if listed == "rows" and (model := _model(viewer, arguments.get("key"))):
        rows = [Thing(None, None, _labelled(_totals(viewer, model, row))) for row in result[listed]]
    else:
        rows = [_thing(viewer, item) for item in result[listed]] if listed else []
    labels = dict.fromkeys(label for row in rows for label in row.values)
    columns = [one for one in labels if any(row.values.get(one) is not None for row in rows)]
    whole = _thing(viewer, {key: value for key, value in result.items() if key != listed})
    return ResultView(whole, rows, columns, without_scopes(result.get("notice") or ""))


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _model(viewer: Actor, key: Any) -> Model | None:
    with suppress(NotFound):
        model = find_model(viewer, str(key))
        return model if access_to(viewer, model).may("read") else None
    return None


def _model_of(viewer: Actor, record: _Values) -> Model | None:
    """A lean record names its model only in its id."""
    parts = split_record_id(str(record.get("id")))
    model = parts and known_model(viewer, parts[0])
    return _model(viewer, model.key if model else record.get("model"))


def _fields(viewer: Actor, model: Model, names: Iterable[str]) -> dict[str, Field]:
    """The model's own, and those of the names that are paths."""
    fields = {field.key: field for field in (*model.fields, *BUILT_IN_FIELDS)}
    for name in names:
        with suppress(Invalid):
            if "." in name:
                fields[name] = read_path(access_to(viewer, model), name, "")
    return fields


def _thing(viewer: Actor, item: _Values) -> Thing:
    named_by = next((key for key in ("title", "name", "label") if item.get(key)), None)
    model = _model_of(viewer, item) if isinstance(item.get("data"), dict) else None
    url = str(item.get("url"))
    if model:
        data = {k: v for k, v in item["data"].items() if k != getattr(model.title_field, "key", "")}
        values = _by_field(viewer, _fields(viewer, model, data), data, item.get("labels") or {})
        url = item.get("url") or absolute_url(f"{model.path}/{item.get('id')}")
    else:
        values = _plain(viewer, {k: v for k, v in item.items() if k != named_by})
    is_ours = str(url).startswith(base_url() + "/")
    return Thing(
        str(item[named_by]) if named_by else None, url if is_ours else None, _labelled(values)
    )


def _labelled(values: Iterator[tuple[str, str, Any]]) -> _Values:
    """From keys, labels and values. A label that is used twice gets its key."""
    labelled: _Values = {}
    for key, label, value in values:
        labelled[f"{label} ({key})" if label in labelled else label] = value
    return labelled


def _by_field(
    viewer: Actor, fields: Mapping[str, Field], data: _Values, labels: Labels
) -> Iterator[tuple[str, str, Any]]:
    for key, shown in data.items():
        field, text = fields.get(key), shown
        # The result is as it was, and the field may since have been given another type.
        with suppress(ValueError, TypeError, KeyError, ArithmeticError):
            text = display_text(field, shown, labels, viewer.formats) if field else shown
        yield key, field.label if field else phrase(key), text


def _totals(viewer: Actor, model: Model, row: _Values) -> Iterator[tuple[str, str, Any]]:
    for name, value in row.items():
        key, (op, _, measured) = name.partition(":")[0], name.partition("_")
        fields = _fields(viewer, model, [key, measured, measured.removeprefix("distinct_")])
        if (group := fields.get(key)) and f"{name}_label" in row:
            yield name, group.label, row[f"{name}_label"]
        elif group and (group.type.is_list or (name != key and group.type.periods)):
            yield name, group.label, value
        elif group:
            yield from _by_field(viewer, fields, {key: value}, {})
        elif op in METRIC_LABELS and (field := fields.get(measured)):
            text = value
            with suppress(ValueError, TypeError, ArithmeticError):
                text = metric_text(op, field, value, viewer.formats)
            yield name, f"{METRIC_LABELS[op]} of {field.label}", text
        elif name.startswith(_DISTINCT) and (field := fields.get(name.removeprefix(_DISTINCT))):
            yield name, f"Different values of {field.label}", viewer.formats.number(value)
        elif name.removesuffix("_label") not in row or not name.endswith("_label"):
            yield name, phrase(name), _scalar(viewer, name, value, row)


def _plain(viewer: Actor, item: _Values) -> Iterator[tuple[str, str, Any]]:
    has_money = item.get("currency") and not _MONEY.isdisjoint(item)
    for key, value in item.items():
        if key == "answers" and isinstance(value, dict) and "formId" in item:
            yield from _by_field(viewer, _questions(item), value, {})
        elif key.endswith("Id") and ids_in(str(value)):
            if person := directory.people().get(value):
                yield key, phrase(key.removesuffix("Id")), person.name
        elif key not in _BOOKKEEPING and not (key == "currency" and has_money):
            yield key, phrase(key), _nested(viewer, key, value, item)


def _questions(submission: _Values) -> Mapping[str, Field]:
    with suppress(NoResultFound):  # The form has been erased.
        return questions_at(submission["formId"], submission["version"]).fields
    return {}


def _nested(viewer: Actor, key: str, value: Any, around: _Values) -> Any:
    if isinstance(value, list):
        return [_nested(viewer, key, one, around) for one in value]
    if isinstance(value, dict):
        return {k: v for k, v in _labelled(_plain(viewer, value)).items() if v is not None}
    return _scalar(viewer, key, value, around)


def _scalar(viewer: Actor, key: str, value: Any, around: _Values) -> Any:
    if key in _STATES and isinstance(value, str):
        return phrase(value)
    if key == "channel" and isinstance(value, str):
        return DOORS.get(value, value)
    with suppress(ValueError, TypeError):
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            if key in _MONEY and around.get("currency"):
                return viewer.formats.amount(value, around["currency"])
            return viewer.formats.number(value)
        if (
            isinstance(value, str)
            and "T" in value
            and (moment := datetime.fromisoformat(value)).tzinfo
        ):
            return viewer.formats.moment(moment)
    return None if value == "" else value
