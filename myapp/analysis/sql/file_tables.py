"""A stored spreadsheet as a table. Its name is the file's id, or `id:sheet`."""

from collections.abc import Iterable
from dataclasses import dataclass

from myapp.analysis.sql.engines import Engine
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge, quoted
from myapp.core.files import FILE_ID
from myapp.core.util import codec
from myapp.data.importing.typed_columns import TypedColumn, is_spreadsheet, read_sheet
from myapp.data.operations.attachments import file_for_reading, record_of

MAX_FILES = 4


@dataclass(frozen=True)
class FileTable:
    name: str
    file_name: str
    # What erasure knows it by: its record, or else the file.
    trace: str
    columns: list[TypedColumn]
    notes: list[str]

    def load(self, engine: Engine) -> None:
        columns = [
            {"name": one.name, "sent_as": "VARCHAR", "value": f"{{sent}}::{one.sql_type}"}
            for one in self.columns
        ]
        numbers = list(range(len(self.columns[0].values)))
        arrays = [codec.dumps(codec.storable(one.values)) for one in self.columns]
        engine.tell("create", table=self.name, columns=columns)
        engine.tell(
            "append", [codec.dumps(numbers), *arrays], table=self.name, count=len(arrays) + 1
        )
        engine.tell("finish", table=self.name, version=True)


def file_id_in(table_name: str) -> str | None:
    file_id = table_name.partition(":")[0]
    return file_id if FILE_ID.fullmatch(file_id) else None


def file_tables(actor: Actor, names: Iterable[str]) -> list[FileTable]:
    named = {name: file_id for name in names if (file_id := file_id_in(name))}
    if len(named) > MAX_FILES:
        raise TooLarge(f"A statement may read at most {MAX_FILES} spreadsheets.")
    tables = []
    for name, file_id in named.items():
        file = file_for_reading(actor, file_id)
        if not is_spreadsheet(file):
            raise Invalid.at("sql", f"{quoted(file.name)} is no spreadsheet. Use monark_read_file.")
        sheet = read_sheet(actor, file, name.partition(":")[2] or None)
        trace = record_of(file) or file.id
        tables.append(FileTable(name, file.name, trace, sheet.columns, sheet.notes))
    return tables
