"""One row on its way to a record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from myapp.data.importing.checking import ABSENT
from myapp.data.storage.store import Columns


@dataclass(slots=True)
class Write:
    number: int
    values: Columns
    # The whole row that it changes, if it does not make one.
    old: Columns | None = None
    # The version of that record which the file was exported from.
    exported_version: int | None = None


def as_writes(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[Write]:
    writes = [Write(row[0], dict(zip(columns, row[1:], strict=True))) for row in rows]
    for write, row in zip(writes, rows, strict=True):
        if ABSENT in row:
            write.values = {name: v for name, v in write.values.items() if v != ABSENT}
    return writes
