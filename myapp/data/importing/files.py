"""The files of one import, and the tables in them."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from myapp.core.errors import Invalid, TooLarge
from myapp.core.settings import settings
from myapp.core.util.zips import open_zip
from myapp.data.importing.formats import open_table
from myapp.data.importing.formats.table import Table
from myapp.data.importing.formats.workbook import SIGNATURES, zipped_kind
from myapp.data.importing.planning.plans import naming
from myapp.data.importing.schemas import MAX_MEGABYTES, Choices, EmptyFile, Reading, Survey

MAX_TABLES = 50
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".json", ".jsonl")

# What Notion and Airtable add to the name of a table.
_ADDED_TO_NAME = re.compile(r" [0-9a-f]{32}(_all)?$|-Grid view$")


@dataclass(frozen=True)
class InputFile:
    name: str
    path: Path

    @property
    def stem(self) -> str:
        return _ADDED_TO_NAME.sub("", Path(self.name).stem)


@dataclass(eq=False)
class Part:
    """One table of an import."""

    # Its file's, with its sheet where several are read.
    name: str
    table: Table
    # As it was asked for. The table's has what was detected too.
    reading: Reading
    survey: Survey
    choices: Choices


@contextmanager
def unzipped(files: Sequence[InputFile]) -> Iterator[tuple[list[InputFile], list[str]]]:
    """With each zip's tables in its place. It also gives the names of the zips' other files."""
    with TemporaryDirectory(dir=settings().data_dir) as folder:
        tables, others = list[InputFile](), list[str]()
        for file in files:
            if _is_archive(file.path):
                _unzip(file, Path(folder), tables, others)
            else:
                tables.append(file)
            _check_limits(tables)
        yield tables, others


def _sheets_with_tables(file: InputFile, reading: Reading) -> list[str]:
    """Those that are neither hidden nor empty. A file that is no workbook has none."""
    with file.path.open("rb") as content:
        if reading.sheet or content.read(4) not in SIGNATURES:
            return []
    with naming(file.name), open_table(file.path, file.name, reading) as first:
        sheets = [name for name in first.source.sheets if name not in first.source.hidden_sheets]
    check_count(len(sheets))
    filled = []
    for sheet in sheets:
        of_sheet = reading.model_copy(update={"sheet": sheet})
        with naming(file.name), suppress(EmptyFile), open_table(file.path, file.name, of_sheet):
            filled.append(sheet)
    return filled


def check_count(tables: int) -> None:
    if tables > MAX_TABLES:
        raise TooLarge(f"An import may have at most {MAX_TABLES} files or sheets.")


def _is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(4) not in SIGNATURES:
            return False
    with (
        suppress(zipfile.BadZipFile, NotImplementedError, ValueError),
        zipfile.ZipFile(path) as zipped,
    ):
        return zipped_kind(zipped.namelist()) is None
    return False


def _unzip(file: InputFile, folder: Path, tables: list[InputFile], others: list[str]) -> None:
    with file.path.open("rb") as stream, open_zip(stream, MAX_MEGABYTES) as archive:
        # Notion saves a database twice: as its view shows it, and whole.
        wanted = [
            path
            for path in sorted(archive.files)
            if path.suffix.lower() in SUFFIXES
            and path.with_stem(f"{path.stem}_all") not in archive.files
        ]
        if not wanted:
            raise Invalid("The zip has no tables. Save it as XLSX or CSV.")
        check_count(len(tables) + len(wanted))
        others += [str(path) for path in sorted(archive.files.keys() - set(wanted))]
        for path in wanted:
            tables.append(InputFile(path.name, folder / str(len(tables))))
            with tables[-1].path.open("wb") as copy, archive.opened(path) as packed:
                shutil.copyfileobj(packed, copy)


def _check_limits(tables: Sequence[InputFile]) -> None:
    check_count(len(tables))
    if sum(file.path.stat().st_size for file in tables) > MAX_MEGABYTES * 2**20:
        raise TooLarge(f"An import may be at most {MAX_MEGABYTES} MB.")


def tables_in(
    files: Sequence[InputFile], reading: Reading, *, all_sheets: bool
) -> list[tuple[int, str | None]]:
    """Each as its file's place, and its sheet where that file has several."""
    tables: list[tuple[int, str | None]] = []
    for position, file in enumerate(files):
        sheets = _sheets_with_tables(file, reading) if all_sheets else []
        tables += [(position, sheet) for sheet in sheets] if sheets[1:] else [(position, None)]
        check_count(len(tables))
    return tables
