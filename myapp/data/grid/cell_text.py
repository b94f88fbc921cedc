"""A value as the text that goes to a spreadsheet, and such a text as a value again."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from myapp.core.util.formats import Formats
from myapp.core.util.spreadsheets import guarded, unguarded
from myapp.data.exporting.cells import plain_cell
from myapp.data.forms.values import sent_from
from myapp.data.types.base import Field, Labels, is_empty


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
