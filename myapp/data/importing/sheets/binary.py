"""Number formats and links of the binary workbooks, XLS and XLSB, which python-calamine leaves out."""

import io
import posixpath
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from zipfile import ZipFile

from myapp.data.importing.sheets.markup import (
    RowMarkup,
    codes_by_style,
    open_part,
    relationships,
    workbook_parts,
)

# XLSB's record types, from [MS-XLSB] section 2.3.
_ROW, _FORMAT, _STYLE, _SHEET, _LINK = 0, 44, 47, 156, 494
_NUMBER_CELLS = (2, 5, 9)
_BEGIN_CELL_STYLES, _END_CELL_STYLES = 617, 618
_NO_TEXT = 0xFFFFFFFF

Links = dict[int, dict[int, str]]


def xls_markup(content: bytes, name: str) -> Iterator[RowMarkup]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
        logfile=io.StringIO(),  # By default it is standard output, where the rows go.
    )
    sheet = book.sheet_by_name(name)
    own = {str(one.format_key): one.format_str for one in book.format_list}
    codes = codes_by_style(own, [str(style.format_key) for style in book.xf_list])
    links: Links = defaultdict(dict)
    for (row, column), link in sheet.hyperlink_map.items():
        if link.url_or_path and link.type == "url":
            links[row][column] = _address(link.url_or_path, link.textmark)
    for row in range(sheet.nrows):
        styles = (str(sheet.cell_xf_index(row, column)) for column in range(sheet.row_len(row)))
        formats = {column: codes[style] for column, style in enumerate(styles) if style in codes}
        yield RowMarkup(row + 1, formats, links.get(row, {}))


def xlsb_markup(archive: ZipFile, name: str) -> Iterator[RowMarkup]:
    listed = (body for kind, body in _records(archive, "xl/workbook.bin") if kind == _SHEET)
    wanted = next(key for key, title in (_texts(body, 8, 2) for body in listed) if title == name)
    path, styles = workbook_parts(archive, "xl/_rels/workbook.bin.rels", wanted)
    codes, links = _xlsb_codes(archive, styles) if styles else {}, _xlsb_links(archive, path)
    row = RowMarkup(0)
    for kind, body in _records(archive, path) if codes or links else ():
        if kind == _ROW:
            yield row
            number = int.from_bytes(body[:4], "little")
            row = RowMarkup(number + 1, links=links.get(number, {}))
        elif kind in _NUMBER_CELLS and (
            code := codes.get(str(int.from_bytes(body[4:7], "little")))
        ):
            row.formats[int.from_bytes(body[:4], "little")] = code
    yield row


def _xlsb_codes(archive: ZipFile, path: str) -> dict[str, str]:
    own, numbers, is_of_cells = {}, [], False
    for kind, body in _records(archive, path):
        if kind == _FORMAT:
            own[str(int.from_bytes(body[:2], "little"))] = _texts(body, 2, 1)[0]
        elif kind in (_BEGIN_CELL_STYLES, _END_CELL_STYLES):
            is_of_cells = kind == _BEGIN_CELL_STYLES
        elif kind == _STYLE and is_of_cells:
            numbers.append(str(int.from_bytes(body[2:4], "little")))
    return codes_by_style(own, numbers)


def _xlsb_links(archive: ZipFile, path: str) -> Links:
    """They follow the cells, so finding them takes a pass of its own."""
    folder, name = posixpath.split(path)
    addresses: dict[str, str] = {}
    with suppress(KeyError):  # A sheet that refers to nothing has no such part.
        related = relationships(archive, f"{folder}/_rels/{name}.rels")
        addresses = {key: target for key, kind, target in related if kind == "hyperlink"}
    links: Links = defaultdict(dict)
    last_row = 0
    for kind, body in _records(archive, path) if addresses else ():
        if kind == _ROW:
            last_row = int.from_bytes(body[:4], "little")
        elif kind == _LINK:
            top, bottom, left, right = struct.unpack_from("<4I", body)
            key, place = _texts(body, 16, 2)
            for row in range(top, min(bottom, last_row) + 1) if key in addresses else ():
                links[row] |= dict.fromkeys(range(left, right + 1), _address(addresses[key], place))
    return links


def _address(target: str, place: str | None) -> str:
    return f"{target}#{place}" if place else target


def _records(archive: ZipFile, path: str) -> Iterator[tuple[int, bytes]]:
    """Each is its type, its size and its body."""
    with open_part(archive, path) as stream:
        content = io.BytesIO(stream.read())
    while (kind := _number(content)) is not None:
        yield kind, content.read(_number(content) or 0)


def _number(stream: io.BytesIO) -> int | None:
    """Seven bits a byte, lowest first. The eighth says that another follows."""
    number = 0
    for shift in (0, 7, 14, 21):
        if not (byte := stream.read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number


def _texts(body: bytes, start: int, how_many: int) -> list[str]:
    """Each is its length and then UTF-16."""
    texts = []
    for _ in range(how_many):
        length = int.from_bytes(body[start : start + 4], "little")
        end = start + 4 + (0 if length == _NO_TEXT else 2 * length)
        texts.append(body[start + 4 : end].decode("utf-16-le", "replace"))
        start = end
    return texts
