"""XLS and XLSB files give what the same sheet gives as XLSX."""

import io
import struct

import pytest
import xlwt

from tests.support.transfers import fields_of, imported, run_import, stored, zip_of

pytestmark = pytest.mark.one_database

CODES = ["General", "00000", "[$€-407]0.00", "0.0%", "yyyy-mm-dd", "£0", "€0"]
# A number comes with its place in `CODES`.
ROWS = [
    ["area", "code", "price", "share", "day", "mixed"],
    ["North", (501, 1), (5, 2), (0.05, 3), (46467, 4), (1, 5)],
    ["South", (90210, 1), (7.5, 2), (1, 3), (46468, 4), (2, 6)],
]
LINK = "https://example.com/north"


def xls():
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sales")
    for number, row in enumerate(ROWS):
        for column, cell in enumerate(row):
            value, style = cell if isinstance(cell, tuple) else (cell, 0)
            sheet.write(number, column, value, xlwt.easyxf(num_format_str=CODES[style]))
    book.save(file)
    return file.getvalue()


def xlsb():
    def record(kind, body=b""):
        start = bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
        return start + bytes([len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def related(*targets):
        each = (f'<Relationship Id="{k}" Type="x/{k}" Target="{to}"/>' for k, to in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    count = struct.pack("<I", len(CODES))
    styles = [
        record(615, count),
        *(record(44, struct.pack("<H", 164 + n) + text(code)) for n, code in enumerate(CODES)),
        record(617, count),
        *(record(47, struct.pack("<HH12x", 0, 164 + n)) for n in range(len(CODES))),
        record(618),
    ]
    sheet = [record(148, struct.pack("<4I", 0, 2, 0, 5)), record(145)]
    for number, row in enumerate(ROWS):
        sheet.append(record(0, struct.pack("<I13x", number)))
        sheet += [
            record(5, struct.pack("<IId", column, cell[1], cell[0]))
            if isinstance(cell, tuple)
            else record(6, struct.pack("<II", column, 0) + text(cell))
            for column, cell in enumerate(row)
        ]
    link = struct.pack("<4I", 1, 1, 0, 0) + text("hyperlink") + text("") * 3
    listed = record(156, struct.pack("<II", 0, 1) + text("worksheet") + text("Sales"))
    return zip_of(
        {
            "_rels/.rels": related(("officeDocument", "xl/workbook.bin")),
            "xl/workbook.bin": listed + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": related(
                ("worksheet", "worksheets/sheet1.bin"), ("styles", "styles.bin")
            ),
            "xl/styles.bin": b"".join(styles),
            "xl/worksheets/sheet1.bin": b"".join(
                [*sheet, record(146), record(494, link), record(130)]
            ),
            "xl/worksheets/_rels/sheet1.bin.rels": related(("hyperlink", LINK)),
        }
    )


@pytest.mark.parametrize(("content", "links"), [(xls, [[], []]), (xlsb, [[LINK], [None]])])
def test_their_formats_count(ws, content, links):
    assert [list(row.values()) for row in imported(ws, content())] == [
        ["North", "00501", 5, 0.05, "2027-03-21", "1 GBP", *links[0]],
        ["South", "90210", 7.5, 1, "2027-03-22", "2 EUR", *links[1]],
    ]
    fields = fields_of(ws)
    assert (fields["price"]["currency"], fields["share"]["percent"]) == ("EUR", True)


def test_a_file_that_miscounts_its_texts_is_read_with_a_word_on_its_formats(ws):
    counts = struct.pack("<II", 8, 8)
    result = run_import(ws, xls().replace(counts, struct.pack("<II", 8, 9)))
    assert "number formats could not be read" in result.stdout
    assert [row["area"] for row in stored(ws)] == ["North", "South"]
