"""A list of records, or of a query's rows, as a table for a message or a file."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from myapp.automations.language.reader import Found, Reader, as_moment, is_record
from myapp.automations.language.values import is_number
from myapp.core.util.spreadsheets import Cell

MAX_TABLE_ROWS = 1000

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Within a table's cell, the others mean nothing.
_INLINE_MARKS = re.compile(r"[\\`*_\[\]<>|~&]")


def as_plain_markdown(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", text)


def message_table(reader: Reader, items: Sequence[Found]) -> Found:
    """As Markdown, and as lines for a message that is only text."""
    if len(items) > MAX_TABLE_ROWS:
        raise ValueError(f"a table has at most {MAX_TABLE_ROWS:,} rows; attach a file for more")
    if not items:
        return Found("None.", is_markdown=True)
    header, rows = _table(reader, items)

    def cell(text: str) -> str:
        return _INLINE_MARKS.sub(r"\\\g<0>", " ".join(text.split()))

    def words(found: Found) -> str:
        is_fraction = isinstance(found.value, float) and not (
            found.currency or reader.field_of(found)
        )
        return reader.formats.number(found.value) if is_fraction else reader.in_words(found)

    lines = [[*map(cell, header)], ["---"] * len(header)]
    plain = [header]
    for item, row in zip(items, rows, strict=True):
        plain.append([" ".join(words(found).split()) for found in row])
        lines.append(list(map(cell, plain[-1])))
        if is_record(item.value) and (model := reader.model_of(item.value)):
            address = str(item.value.get("url"))
            if re.fullmatch(rf"https?://[\w.:/-]+{model.path}/\w+", address):
                lines[-1][0] = f"[{lines[-1][0]}]({address})"
    markdown = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    text = "\n".join(" · ".join(one or "–" for one in line) for line in plain)
    return Found(f"\n{markdown}\n", is_markdown=True, plain=f"\n{text}\n")


def spreadsheet(reader: Reader, items: Sequence[Found]) -> tuple[list[str], Iterator[list[Cell]]]:
    def cell(found: Found) -> Cell:
        if found.value is None or is_number(found.value) or isinstance(found.value, bool):
            plain: Cell = found.value
            return plain
        if isinstance(moment := as_moment(found.value), datetime):
            return reader.formats.local(moment).replace(microsecond=0)
        return moment or reader.in_words(found)

    header, rows = _table(reader, items)
    return header, (list(map(cell, row)) for row in rows)


def _table(reader: Reader, items: Sequence[Found]) -> tuple[list[str], Iterator[list[Found]]]:
    values = [item.value for item in items]
    if values and all(map(is_record, values)):
        first = values[0]
        model = reader.model_of(first)
        title = model and model.title_field
        keys = [key for key in first["data"] if not (title and key == title.key)]
        fields = [reader.field_of(Found(None, first, key)) for key in keys]
        labels = [field.label if field else key for key, field in zip(keys, fields, strict=True)]
        return [title.label if title else "Title", *labels], (
            [Found(one.get("title")), *(Found(one["data"].get(key), one, key) for key in keys)]
            for one in values
        )
    if values and all(isinstance(one, dict) for one in values):
        header = names = list(dict.fromkeys(name for one in values for name in one))
        if items[0].currencies is not None:  # A row of totals shows labels in place of ids.
            names = [name for name in names if name not in [f"{one}_label" for one in names]]
            header = [re.sub("[_.]", " ", name).capitalize() for name in names]
        # All at once, so that the titles of linked records take one look-up.
        cells = [[reader.inside(one, name) or Found(None) for name in names] for one in items]
        return header, iter(cells)
    return ["Value"], ([item] for item in items)
