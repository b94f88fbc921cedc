"""Files as spreadsheets, banks and other apps save them."""

import io
import zipfile

import pytest
import xlsxwriter

from myapp.core.util.formats import Formats
from myapp.data import catalog
from myapp.data.importing.formats.number_formats import number_format
from tests.support.deals import add_record, make_model
from tests.support.transfers import fields_of, imported, refusal, run_import, stored

pytestmark = pytest.mark.one_database


def formatted(*rows, merge=None):
    """A cell may be a value with its number format."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        if merge:
            sheet.merge_range(merge, "")
        for number, row in enumerate(rows):
            for column, cell in enumerate(row, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(number, column, value, book.add_format({"num_format": code}))
    return file.getvalue()


@pytest.mark.parametrize(
    ("code", "currency", "places"),
    [
        ('#,##0.00\\ "€";[Red]-#,##0.00\\ "€"', "EUR", 2),
        ("[$$-409]#,##0.00", "USD", 2),
        ("[$$-en-CA]#,##0", "CAD", 0),
        ("#,##0.00 [$kr-41D]", "SEK", 2),
        ("[$CHF] 0.00", "CHF", 2),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_)', "$", 2),
        ('0.0 "kg"', None, 1),
        ("0.0%", None, 3),
        ('#,##0.0,,"M"', None, None),
        ("0.00E+00", None, None),
    ],
)
def test_what_a_number_format_says(code, currency, places):
    assert (number_format(code).currency, number_format(code).places) == (currency, places)


def test_a_workbooks_formats_count(ws):
    content = formatted(
        ["area", "code", "price", "share", "weight", "mixed"],
        ["North", (501, "00000"), (5, "[$€-407]0.00"), (0.05, "0%"), (2, "0.000"), (1, "£0")],
        ["", (90210, "000-00"), (7.5, "[$€-407]0.00"), (1, "0%"), (3, "0.000"), (2, "€0")],
        merge="B2:B3",
    )
    assert [list(row.values()) for row in imported(ws, content)] == [
        ["North", "00501", 5, 0.05, 2, "1 GBP"],
        ["North", "902-10", 7.5, 1, 3, "2 EUR"],
    ]
    fields = fields_of(ws)
    assert fields["price"]["currency"] == "EUR"
    assert (fields["share"]["percent"], fields["weight"]["decimals"]) == (True, 3)


def test_a_links_address_is_kept_beside_its_label(ws):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["bill", "site"])
        sheet.write_url(1, 0, "https://example.com/1", string="Open")
        sheet.write_url(1, 1, "https://example.com/")
        sheet.write_formula(2, 0, '=HYPERLINK("https://example.com/2","Open")', None, "Open")
    assert [list(row.values()) for row in imported(ws, file.getvalue())] == [
        ["Open", "https://example.com/", "https://example.com/1"],
        ["Open", None, "https://example.com/2"],
    ]
    assert list(fields_of(ws)) == ["bill", "site", "bill_link"]


def test_money_is_rounded_as_shown_when_asked_and_never_changes_currency(ws):
    make_model(ws, "things", [{"key": "n"}, {"key": "due", "type": "decimal", "currency": "USD"}])
    content = formatted(["n", "due"], ["a", (21.639175, "$0.00")], ["b", (0.125, "$0.00")])
    result = run_import(ws, content)
    assert (result.exit_code, "21.639175 in row 2. --round" in result.stdout) == (1, True)
    assert [row["due"] for row in imported(ws, content, "--round")] == [21.64, 0.13]
    assert "shows it in EUR" in refusal(ws, formatted(["n", "due"], ["c", (1, "€0.00")]))


def test_an_opendocument_sheet_has_formats_too(ws):
    def text(value, more=""):
        return number("string", None, value, more)

    def number(kind, value, shown, more=""):
        held = f'office:value="{value}"' if value else ""
        start = f'<table:table-cell office:value-type="{kind}" {held} {more}>'
        return f"{start}<text:p>{shown}</text:p></table:table-cell>"

    euro = 'office:currency="EUR"'
    rows = [
        text("area") + text("code") + text("price") + text("share"),
        text("North", 'table:number-rows-spanned="2"')
        + number("float", 501, "00501")
        + number("currency", 1200.5, "1.200,50 €", euro)
        + number("percentage", 0.05, "5,0%"),
        "<table:covered-table-cell/>" + number("float", 90210, "90210"),
        text("Most")
        + text("")
        + number("currency", 9, "9,00 €", f'{euro} table:formula="of:=MAX([.C2:.C3])"'),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:body><table:table table:name="S">{body}</table:table></office:body>',
        )
    assert [list(row.values()) for row in imported(ws, file.getvalue())] == [
        ["North", "00501", 1200.5, 0.05],
        ["North", "90210", None, None],
    ]
    assert fields_of(ws)["price"]["currency"] == "EUR"


def test_a_code_page_is_shown_beside_its_values_and_asked_about_where_a_sign_is_at_stake(ws):
    german = "Kunde;Betrag\nBäckerei Groß;2.361,25 €\nMüller GmbH;1,00 €\n".encode("cp1252")
    assert "windows-1252, which gives “Bäckerei Groß”" in run_import(ws, german).stdout
    assert stored(ws)[0] == {"kunde": "Bäckerei Groß", "betrag": 2361.25}
    lines = (f'Item {n},{n + 1:02}/03/2026,"£{1000 + 13.5 * n:,.2f}"\r\n' for n in range(25))
    british = ("Item,Date,Cost\r\n" + "".join(lines)).encode("cp1252")
    assert "“Ł1,000.00”" in refusal(ws, british, model="uk")
    assert imported(ws, british, "--encoding", "windows-1252", model="uk")[0]["cost"] == 1000


def test_a_row_of_dates_and_amounts_names_no_columns(ws):
    assert len(imported(ws, "18.09.2027;Baker;-3,87\n19.09.2027;Grocer;-2,55\n")) == 2
    by_day = "place,1/22/27,1/23/27\nOslo,1,2\nRome,3,4\n"
    assert len(imported(ws, by_day, model="wide")) == 2


def test_a_zone_with_several_meanings_is_asked_about(ws):
    content = "at,n\n2027/01/21 9:30 AM CST,1\n2027/01/21 9:30 AM EST,2\n"
    assert "--zone: CST in the column “at”" in refusal(ws, content)
    assert [row["at"] for row in imported(ws, content, "--zone", "CST=-06:00")] == [
        "2027-01-21T15:30:00Z",
        "2027-01-21T14:30:00Z",
    ]


def test_a_range_gives_its_start_and_its_end(ws):
    content = (
        'n,span\n1,"May 1, 2027 9:00 AM (GMT+2) → 10:30 AM"\n'
        '2,"May 2, 2027 → May 4, 2027"\n3,"May 5, 2027"\n'
    )
    assert [
        (row["span"][5:16], (row["span_end"] or "")[5:16]) for row in imported(ws, content)
    ] == [
        ("05-01T07:00", "05-01T08:30"),
        ("05-02T00:00", "05-04T00:00"),
        ("05-05T00:00", ""),
    ]


def test_a_list_that_could_be_a_decimal_gets_a_note(ws):
    assert "“2,2” is read as one number" in run_import(ws, 'a,b\nx,"2,2"\ny,3\n').stdout


def test_a_percentage_is_a_way_to_show_a_decimal(ws):
    share, count = (
        {"key": "share", "type": "decimal", "percent": True},
        {"key": "n", "type": "integer"},
    )
    make_model(ws, "things", [{"key": "name"}, share, count])
    record = add_record(ws, "things", name="A", share="7.5%")
    assert record["data"]["share"] == 0.075
    assert ">7.5%<" in ws.web(ws.admin).get("/data/things").text
    assert "“100%” is not a number" in refusal(ws, "name,n\nB,100%\n")
    with ws.context():
        field, german = catalog.model_by_key("things").field("share", ""), Formats(numbers="comma")
        assert field.type.widget_data(field, 0.075, german) == "7,5%"
        assert {field.type.from_widget(field, typed, german) for typed in ("7,5", "7,5 %")} == {
            "0.075"
        }


def test_a_title_is_never_a_price(ws):
    imported(ws, "price,weight\n9.50,2\n")
    assert ws.call(ws.admin, "monark_get_model", {"key": "things"})["titleField"] is None
    imported(ws, "price,town,orderID\n9.50,Oslo,7\n2.50,Oslo,8\n", model="orders")
    assert ws.call(ws.admin, "monark_get_model", {"key": "orders"})["titleField"] == "orderid"


def test_a_two_digit_year_puts_no_birth_in_the_future_and_a_far_one_is_named(ws):
    file = "Name,Birth date,Since,Due\nA,3/14/65,3/14/68,3/14/20\nB,4/2/05,4/2/99,4/2/21\n"
    notes = run_import(ws, file + "C,1/2/2066,,3/14/2068\n").stdout
    assert [row["birth_date"] for row in stored(ws)] == ["1965-03-14", "2005-04-02", "2066-01-02"]
    assert "“3/14/65” in the column “Birth date” is read as a day in 1965" in notes
    assert "“3/14/68” in the column “Since” is read as a day in 2068. If it is 1968" in notes
    assert "“Due”" not in notes


def test_neither_people_named_by_email_nor_postcodes_get_a_warning(ws):
    make_model(ws, "things", [{"key": "name"}, {"key": "owner", "type": "user"}])
    file = f"name,owner,postcode\nA,{ws.member.email},12209\nB,{ws.admin.email},WA1 1DP\n"
    result = run_import(ws, file, "--add-fields")
    assert (result.exit_code, "Note" in result.stdout) == (0, False)
