"""The limits on a file to import."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from zipfile import ZipFile

import xlsxwriter

from benchmarks.limits.doors import MB, WORKS, Case, Doors, filler, zip_of

_SHEET = "xl/worksheets/sheet1.xml"


def _import(doors: Doors) -> str:
    doors.command(["import", str(doors.file), "--model", f"file-{os.urandom(4).hex()}"], "")
    return WORKS


def _text(chunks: Callable[[], Iterable[bytes]]) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(chunks())

    return write


def _orders(count: int) -> Iterator[bytes]:
    """Each row has 104 bytes."""
    yield b"name,amount,due,note\n"
    note = b"Deliver to the back door and ring twice before noon on any working day"[:69]
    for row in range(count):
        yield b"Order %08d,%04d.50,2027-01-%02d,%s\n" % (row, 1000 + row % 9000, 1 + row % 28, note)


def _hollow(path: Path) -> None:
    path.write_bytes(b"name\n")
    os.truncate(path, 5 * 1024 * MB)


def _workbook(rows: Callable[[], Iterable[bytes]], text: str = "Text") -> Callable[[Path], None]:
    """The rows are written by hand, which is many times quicker. `text` is its shared string."""

    def write(path: Path) -> None:
        with xlsxwriter.Workbook(path) as book:
            book.add_worksheet().write("A1", text)
        with ZipFile(path) as made:
            parts: dict[str, Iterable[bytes]] = {
                name: [made.read(name)] for name in made.namelist()
            }
        start, end = b"<worksheet><sheetData>", b"</sheetData></worksheet>"
        parts[_SHEET] = (chunk for part in ([start], rows(), [end]) for chunk in part)
        path.write_bytes(zip_of(parts))

    return write


def _grid(height: int) -> Iterator[bytes]:
    """Five columns of the shared string, and five of numbers."""
    text = b'<c t="s"><v>0</v></c>'
    yield b"<row>%s</row>" % (text * 10)
    for row in range(height):
        yield b"<row>%s%s</row>" % (text * 5, b"<c><v>%d</v></c>" % row * 5)


def _stray() -> list[bytes]:
    return [*_grid(2), b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>']


def _upload(size: int | None) -> Callable[[Doors], str]:
    return lambda doors: doors.upload("/data/-/import", filler(5 * 1024), size)


_IMPORT, _WORKBOOK = "Import, 500 MB and 5 million rows", "Workbook, 1 GB of memory"
_MEMORY = "1,024 MB of memory"

CASES = [
    Case(
        _IMPORT,
        "5 million rows in 496 MB",
        _import,
        cost="large",
        file=_text(lambda: _orders(5_000_000)),
    ),
    Case(_IMPORT, "5 GB", _import, "500 MB", "cheap", _hollow),
    Case(_IMPORT, "5 GB uploaded", _upload(5 * 1024 * MB), "500 MB"),
    Case(_IMPORT, "5 GB uploaded in chunks", _upload(None), "500 MB", "large"),
    Case(
        _IMPORT,
        "200 million rows",
        _import,
        "5,000,000 rows",
        "large",
        _text(lambda: [b"a\n" * MB] * 200),
    ),
    Case(_IMPORT, "One line of 100 MB", _import, "16,777,216", file=_text(lambda: filler(100))),
    Case(
        _IMPORT,
        "A million columns",
        _import,
        "300 columns",
        file=_text(lambda: [b"a," * MB + b"\n"] * 20),
    ),
    Case(
        _IMPORT,
        "JSON a million levels deep",
        _import,
        "32 levels",
        "cheap",
        file=_text(lambda: [b'[{"a":', b"[" * MB, b"]" * MB, b"}]"]),
    ),
    Case(
        _WORKBOOK,
        "500,000 rows of 10 cells",
        _import,
        cost="large",
        file=_workbook(lambda: _grid(500_000)),
    ),
    Case(_WORKBOOK, "It unpacks to 600 MB", _import, "500 MB", file=_workbook(lambda: filler(600))),
    Case(_WORKBOOK, "A value in the last cell", _import, _MEMORY, file=_workbook(_stray)),
    Case(
        _WORKBOOK,
        "One text of 32 kB in 500,000 cells",
        _import,
        _MEMORY,
        file=_workbook(lambda: _grid(100_000), "x" * 32_000),
    ),
]
