"""A file of any supported format as a `Table`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from myapp.core.errors import TooLarge
from myapp.core.settings import settings
from myapp.data.importing.formats.delimited import Delimited
from myapp.data.importing.formats.json_records import JsonRecords
from myapp.data.importing.formats.table import Table
from myapp.data.importing.formats.text import TextFile
from myapp.data.importing.formats.workbook import SIGNATURES, Workbook
from myapp.data.importing.schemas import MAX_MEGABYTES, EmptyFile, Reading

_JSON_START = re.compile(r'\s*(\[\s*[{\]]|\{\s*")')


@contextmanager
def open_table(
    path: Path, name: str, reading: Reading, scratch_folder: Path | None = None
) -> Iterator[Table]:
    """The content decides the format, since files are often named wrongly."""
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise TooLarge(f"An import may be at most {MAX_MEGABYTES} MB.")
    with path.open("rb") as file:
        start = file.read(4)
        if not start:
            raise EmptyFile("The file is empty.")
        if start in SIGNATURES:
            with TemporaryFile(dir=scratch_folder or settings().data_dir) as scratch:
                yield Table(Workbook(path, reading, scratch))
            return
        text = TextFile(file, reading.encoding)
        is_json = name.lower().endswith((".json", ".jsonl")) or _JSON_START.match(text.start())
        yield Table(JsonRecords(text, reading) if is_json else Delimited(text, reading))
