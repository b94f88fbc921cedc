"""What the workbook library leaves out, read from the XML: number formats, formulas and links."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import IO
from xml.parsers import expat
from zipfile import ZipFile

Attributes = dict[str, str]
Span = tuple[tuple[int, int], tuple[int, int]]

_BLOCK = 2**16
# Those that a workbook names only by number. The currency of 5 to 8 is the reader's own.
_BUILT_IN = {"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
_BUILT_IN |= dict.fromkeys(("5", "6", "37", "38", "41", "42"), "#,##0")
_BUILT_IN |= dict.fromkeys(("7", "8", "39", "40", "43", "44"), "#,##0.00")
_TOTAL = re.compile(r"(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|COUNTA?|MIN|MAX)\(([^()!]*)\)")
_WORTH_READING = re.compile(rb"(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|COUNTA?|MIN|MAX|HYPERLINK)\(")
_RANGE = re.compile(r"([A-Z]{1,3})(\d+)(?::([A-Z]{1,3})(\d+))?")
_HYPERLINK = re.compile(r'HYPERLINK\("((?:[^"]|"")*)"[,;)]')


@dataclass
class RowMarkup:
    number: int
    # By column, counted from 0.
    formats: dict[int, str] = field(default_factory=dict)
    links: dict[int, str] = field(default_factory=dict)
    # Only where the library does not give them. Counted from 0, and including their ends.
    merged: list[Span] = field(default_factory=list)
    is_total: bool = False

    def add_formula(self, formula: str, column: int) -> None:
        if link := _HYPERLINK.match(formula):
            self.links[column] = link[1].replace('""', '"')
        elif total := _TOTAL.fullmatch(formula.strip()):
            self.is_total |= _is_of_other_rows(total[1].replace("$", ""), self.number, column)


def _is_of_other_rows(arguments: str, row: int, column: int) -> bool:
    """Whether they are in a cell's own column, as a total's are and a running total's are not."""
    if "[" in arguments:  # A table's totals row, as in SUBTOTAL(109,[Sales]).
        return arguments[:1].isdigit() and "@" not in arguments and "#" not in arguments
    ranges = _RANGE.findall(arguments)
    return bool(ranges) and all(
        _column(left) == _column(right or left) == column
        and not int(top) <= row <= int(bottom or top)
        for left, top, right, bottom in ranges
    )


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(letters))) - 1


@cache
def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _parsing(
    stream: IO[bytes],
    start: Callable[[str, Attributes], None],
    parser: expat.XMLParserType | None = None,
) -> Iterator[None]:
    """Pauses after each block."""
    parser = parser or expat.ParserCreate()
    parser.StartElementHandler, parser.buffer_text = start, True
    for block in iter(partial(stream.read, _BLOCK), b""):
        parser.Parse(block)
        yield


def _elements(archive: ZipFile, path: str) -> list[tuple[str, Attributes]]:
    found: list[tuple[str, Attributes]] = []

    def start(name: str, attributes: Attributes) -> None:
        found.append((_local(name), {_local(key): value for key, value in attributes.items()}))

    with open_part(archive, path) as stream:
        list(_parsing(stream, start))
    return found


def open_part(archive: ZipFile, path: str) -> IO[bytes]:
    names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    return archive.open(names[path.lower()])


def relationships(archive: ZipFile, path: str) -> list[tuple[str, str, str]]:
    """Each one's id, kind and target."""
    return [
        (one["Id"], one.get("Type", "").rpartition("/")[2], one["Target"])
        for name, one in _elements(archive, path)
        if name == "Relationship"
    ]


def workbook_parts(archive: ZipFile, relations: str, sheet_id: str) -> tuple[str, str | None]:
    """The paths of a sheet and of the styles."""
    paths = {
        (key, kind): posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
        for key, kind, target in relationships(archive, relations)
    }
    sheet = next(path for (key, _), path in paths.items() if key == sheet_id)
    return sheet, next((path for (_, kind), path in paths.items() if kind == "styles"), None)


def xlsx_markup(archive: ZipFile, sheet: str) -> Iterator[RowMarkup]:
    listed = _elements(archive, "xl/workbook.xml")
    wanted = next(one["id"] for name, one in listed if name == "sheet" and one["name"] == sheet)
    path, styles = workbook_parts(archive, "xl/_rels/workbook.xml.rels", wanted)
    codes = _format_codes(_elements(archive, styles)) if styles else {}
    with open_part(archive, path) as stream:
        # Searching is many times quicker than parsing, and most large sheets have neither.
        if not (codes or any(map(_WORTH_READING.search, _overlapping_blocks(stream)))):
            return
    with open_part(archive, path) as stream:
        yield from _xlsx_rows(stream, codes)


def _overlapping_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    block = b""
    while more := stream.read(_BLOCK):
        block = block[-16:] + more
        yield block


def _format_codes(styles: list[tuple[str, Attributes]]) -> dict[str, str]:
    own, numbers, section = {}, [], ""
    for name, attributes in styles:
        if name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = name
        elif (section, name) == ("numFmts", "numFmt"):
            own[attributes.get("numFmtId", "")] = attributes.get("formatCode", "")
        elif (section, name) == ("cellXfs", "xf"):
            numbers.append(attributes.get("numFmtId", ""))
    return codes_by_style(own, numbers)


def codes_by_style(own: dict[str, str], numbers: list[str]) -> dict[str, str]:
    """The formats of numbers, given each style's format number. The library reads dates."""
    known = _BUILT_IN | own
    codes = {str(style): known.get(number, "") for style, number in enumerate(numbers)}
    return {style: code for style, code in codes.items() if re.search("[0#]", code)}


def _xlsx_rows(stream: IO[bytes], codes: dict[str, str]) -> Iterator[RowMarkup]:
    parser, rows, formula, column = expat.ParserCreate(), [RowMarkup(0)], list[str](), -1

    def start(name: str, attributes: Attributes) -> None:
        nonlocal column
        if name == "v":
            return
        if (name := _local(name)) == "c":
            cell = attributes.get("r")
            column = _column(cell.rstrip("0123456789").upper()) if cell else column + 1
            if code := codes.get(attributes.get("s", "0")):
                rows[-1].formats[column] = code
        elif name == "row":
            rows.append(RowMarkup(int(attributes.get("r") or rows[-1].number + 1)))
            column = -1
        elif name == "f":
            parser.CharacterDataHandler, parser.EndElementHandler = formula.append, end_formula

    def end_formula(_name: str) -> None:
        parser.CharacterDataHandler = parser.EndElementHandler = None
        rows[-1].add_formula("".join(formula), column)
        formula.clear()

    for _ in _parsing(stream, start, parser):
        yield from rows[:-1]
        del rows[:-1]
    yield from rows


def ods_markup(archive: ZipFile, sheet: str) -> Iterator[RowMarkup]:
    reader = _OdsReader(sheet)
    with archive.open("content.xml") as stream:
        for _ in _parsing(stream, reader.start, reader.parser):
            for row, repeats in reader.done:
                yield row
                for offset in range(1, repeats if row.formats or row.links else 0):
                    yield RowMarkup(row.number + offset, row.formats, row.links)
            reader.done.clear()


class _OdsReader:
    """A cell there has its type, its currency and the text that it shows, which give a format."""

    def __init__(self, sheet: str) -> None:
        self.parser = expat.ParserCreate()
        self.parser.EndElementHandler = self._end
        self.done: list[tuple[RowMarkup, int]] = []
        self._sheet, self._is_wanted = sheet, False
        self._row, self._repeats, self._column = RowMarkup(1), 0, 0
        self._cell: Attributes = {}
        self._shown: list[str] = []

    def start(self, name: str, attributes: Attributes) -> None:
        if name == "table:table":
            self._is_wanted = attributes.get("table:name") == self._sheet
        elif not self._is_wanted:
            return
        elif name == "table:table-row":
            self._row, self._column = RowMarkup(self._row.number + self._repeats), 0
            self._repeats = int(attributes.get("table:number-rows-repeated", 1))
        elif name in ("table:table-cell", "table:covered-table-cell"):
            self._cell = attributes
        elif name == "text:p" and "office:value" in self._cell:
            self._shown.clear()  # Any earlier one was a comment's.
            self.parser.CharacterDataHandler = self._shown.append
        elif name == "text:a":
            self._row.links[self._column] = attributes.get("xlink:href", "")

    def _end(self, name: str) -> None:
        if not self._is_wanted:
            return
        if name == "table:table-row":
            self.done.append((self._row, self._repeats))
        elif name in ("table:table-cell", "table:covered-table-cell"):
            self.parser.CharacterDataHandler = None
            self._end_cell(self._cell, self._row, self._column)
            self._cell, self._shown = {}, []

    def _end_cell(self, cell: Attributes, row: RowMarkup, column: int) -> None:
        self._column += int(cell.get("table:number-columns-repeated", 1))
        if "office:value" in cell and (code := _ods_code(cell, "".join(self._shown))):
            row.formats |= dict.fromkeys(range(column, self._column), code)
        if formula := cell.get("table:formula"):
            plain = re.sub(r"\[\.([^\]]*)\]", lambda found: found[1].replace(".", ""), formula)
            row.add_formula(plain.partition("=")[2], column)
        down, across = (int(cell.get(f"table:number-{n}-spanned", 1)) for n in ("rows", "columns"))
        if down > 1:
            row.merged.append(
                ((row.number - 1, column), (row.number + down - 2, column + across - 1))
            )


def _ods_code(cell: Attributes, shown: str) -> str | None:
    kind = cell.get("office:value-type")
    if kind == "float":
        return "0" * len(shown) if re.fullmatch(r"0\d+", shown) else None
    is_percent = kind == "percentage"
    whole = len(f"{abs(float(cell['office:value'])) * (100 if is_percent else 1):.9f}") - 10
    runs = re.findall(r"\d+", shown)
    places = len(runs[-1]) if runs[1:] and len("".join(runs[:-1])) >= whole else 0
    currency = f"[${cell['office:currency']}]" if "office:currency" in cell else ""
    digits = "0." + "0" * places if runs else "#"
    return currency + digits + "%" * is_percent
