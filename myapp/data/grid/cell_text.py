"""A value as the text that goes to a spreadsheet, and such a text as a value again."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from myapp.core.util.formats import Formats
from myapp.core.util.spreadsheets import guarded, unguarded
from myapp.data.access import ModelAccess
from myapp.data.exporting.cells import plain_cell
from myapp.data.forms.values import sent_from
from myapp.data.types.base import Field, Labels, is_empty


def row_name(access: ModelAccess, record: Mapping[str, Any]) -> str:
    """Without a title field, such as an order's line, it goes by the links that its row shows."""
    if access.model.title_field is None:
        values, labels, formats = record["data"], record.get("labels", {}), access.actor.formats
        links = (one for one in access.fields if one.target and values.get(one.key))
        if names := [one.type.text(one, values[one.key], labels, formats) for one in links]:
            return " · ".join(names)
    return str(record["title"])


def copied_text(field: Field, shown: Any, labels: Labels | None, formats: Formats) -> str:
    """Numbers are in the person's format, and dates in the one that every spreadsheet reads."""
    kind = field.type
    if kind.is_number:
        return str(kind.widget_data(field, shown, formats))
    if kind.is_yes_or_no:
        return "TRUE" if shown else "FALSE"
    if kind.is_reference:
        return guarded(kind.text(field, shown, labels or {}, formats))
    convert = plain_cell(field, ZoneInfo(formats.timezone))
    cell = convert(shown) if convert else shown
    return guarded(str(cell.replace(tzinfo=None) if isinstance(cell, datetime) else cell))


def pasted_value(field: Field, text: str, formats: Formats) -> Any:
    """As an agent would send it. Raises `ValueError`."""
    if is_empty(text):
        return None
    if field.type.is_file:
        raise ValueError("A file cannot be pasted. Open the cell, and choose one.")
    return sent_from(field, unguarded(text), formats)
