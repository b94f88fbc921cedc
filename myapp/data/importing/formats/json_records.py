"""JSON: a list of objects, alone or inside an object, or one object on each line."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import accumulate, repeat
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

import ijson

from myapp.core.errors import Invalid, TooLarge
from myapp.core.util import codec
from myapp.data.importing.formats.cells import Cell, Row, Source
from myapp.data.importing.formats.text import TextFile
from myapp.data.importing.schemas import Reading
from myapp.data.model_schemas import MAX_FIELDS

# What marks an object as one of our own records, whose values are under `data`.
_RECORD_KEYS = {"id", "model", "data", "version"}
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
# A page of the API, its items, a record and its data.
_LEVELS_AROUND_VALUES = 4
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")


class JsonRecords(Source):
    format = "JSON"
    numbers_in_text = "none"

    def __init__(self, text: TextFile, reading: Reading) -> None:
        self._text, self.size = text, text.size
        self.reading = reading.model_copy(update={"encoding": text.encoding})
        self._parser = _parser_for(text)
        self._check_depth()
        self._path = self._path_of_records()
        keys: dict[str, Any] = {}
        for _, record in self._records():
            keys.update(record)
            if len(keys) > MAX_FIELDS * 10:
                raise TooLarge(f"An import may have at most {MAX_FIELDS} columns.")
        self.names = list(keys)

    def rows(self) -> Iterator[Row]:
        names = self.names or ()
        for number, record in self._records():
            if record:
                yield number, [_cell(record[name]) if name in record else None for name in names]

    def bytes_read(self) -> int:
        return self._text.file.tell()

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        with self._stream() as stream:
            for number, item in enumerate(
                self._parser.items(stream, self._path, multiple_values=True), 1
            ):
                if not isinstance(item, dict):
                    raise Invalid(f'Item {number} is not an object like {{"name": "A"}}.')
                is_ours = item.keys() >= _RECORD_KEYS and isinstance(item["data"], dict)
                yield number, item["data"] if is_ours else item

    def _check_depth(self) -> None:
        """The parser names each value by its whole path, so memory grows with the depth squared."""
        with self._stream() as stream:
            events = map(itemgetter(0), self._parser.basic_parse(stream, multiple_values=True))
            depths = accumulate(map(_STEPS.get, events, repeat(0)))
            if codec.MAX_JSON_DEPTH + _LEVELS_AROUND_VALUES + 1 in depths:
                raise Invalid(codec.TOO_DEEP)

    def _path_of_records(self) -> str:
        """An object is a record itself if others follow it, or if it holds no list of objects."""
        lists, objects = set[str](), 0
        with self._stream() as stream:
            for path, event, _ in self._parser.parse(stream, multiple_values=True):
                if not path and event == "start_array":
                    return "item"
                objects += not path and event == "start_map"
                if objects > 1:
                    return ""
                if event == "start_map" and path.endswith(".item") and path.count(".") == 1:
                    lists.add(path)
        if len(lists) > 1:
            raise Invalid(
                "The file holds several lists of objects. Save each in a file of its own."
            )
        return lists.pop() if lists else ""

    @contextmanager
    def _stream(self) -> Iterator[object]:
        with self._text.opened() as text:
            try:
                yield SimpleNamespace(read=lambda size: text.read(size).encode())
            except (ijson.JSONError, ArithmeticError, SystemError) as error:
                cause = " ".join(str(error).replace("(right here) ------^", "").split())[:200]
                raise Invalid(f"The file is not valid JSON: {cause}") from None


def _parser_for(file: TextFile) -> Any:
    """The quick parser crashes the process on an integer past Python's limit of 4,300 digits."""
    with file.opened() as text:
        while block := text.read(2**20).encode():
            if b"0" * 2000 in block.translate(_DIGITS_AS_ZERO):
                return ijson.get_backend("python")
    return ijson


def _cell(value: Any) -> Cell:
    if isinstance(value, str | Decimal):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return Decimal(value)
    if not value:
        return ""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return tuple(value)
    codec.check_storable(value)
    return codec.dumps(value)
