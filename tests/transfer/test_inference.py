import csv
import io
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from myapp.data.importing.inference import Profile
from myapp.data.parsing.notation import parse_number
from tests.support.transfers import fields_of, imported, model_keys, refusal, run_import

pytestmark = pytest.mark.one_database


def finding(cells, name="value", batch=1000):
    profile = Profile(name, "any")
    for start in range(0, len(cells), batch):
        part = cells[start : start + batch]
        profile.add(range(start + 2, start + 2 + len(part)), part)
    return profile.finding()


def one_column(cells, name="value", separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["n", name], *enumerate(cells)])
    return text.getvalue()


@pytest.mark.parametrize(
    "cells",
    [
        ["0E0", "0E8"],
        ["1E5", "12E3", "7"],
        ["007", "12"],
        ["NA", "NO"],
        ["NO", "NO"],
        ["1-2", "3-4"],
        ["12345678901234567890", "1"],
        ["4111111111111111"],
        ["+4912345", "12"],
        ["192.168.100.200"],
        ["1.2.3", "1.2.10"],
        ["SEPT2", "MARCH1"],
        ["12%", "7"],
        ["12", "n/a", "13"],
        ["$5", "€5"],
        ["1.5", "2,5"],
        ["0.12345678901234567890123"],
        ["2024-02-30", "2024-02-28"],
    ],
)
def test_codes_and_doubtful_values_stay_text_and_unchanged(ws, cells):
    assert [row["value"] for row in imported(ws, one_column(cells))] == cells


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["0", "1", "1"], "integer", [0, 1, 1]),
        (["1,200", "1,234,567", ""], "integer", [1200, 1234567, None]),
        (["0.0", "10.9"], "decimal", [0, 10.9]),
        (["1.234", "2.500"], "decimal", [1.234, 2.5]),
        (["1.234", "1.234,5", "12,5"], "decimal", [1234, 1234.5, 12.5]),
        (["1\u00a0234,5", "−3"], "decimal", [1234.5, -3]),
        (["1'234.50", "(12.25)", "7.5-"], "decimal", [1234.5, -12.25, -7.5]),
        (["12,34,567.5", "１２"], "decimal", [1234567.5, 12]),
        (["$1,200.50", "-$3"], "decimal", [1200.5, -3]),
        (["1.5e-3", "2E+3"], "decimal", [0.0015, 2000]),
        (["1.5e-30", "0.30000000000000004"], "number", [1.5e-30, 0.30000000000000004]),
        ([" $-   ", "$(1,200.50)"], "decimal", [0, -1200.5]),
        (["12,5 %", "100%", "-7%"], "decimal", [0.125, 1, -0.07]),
        (["checked", ""], "boolean", [True, None]),
        (["2019.04.19.", "21.03.2027."], "date", ["2019-04-19", "2027-03-21"]),
        (["Montag, 1. März 2027", "Okt 2, 2027"], "date", ["2027-03-01", "2027-10-02"]),
        (["2027. március 21.", "1er mai 2027"], "date", ["2027-03-21", "2027-05-01"]),
        (["3 марта 2027 г.", "4. října 2027"], "date", ["2027-03-03", "2027-10-04"]),
        (
            ["2027/01/21 9:30:05 AM EST", "March 21, 2027 9:30 AM (GMT+1)", "2. Mai 2027 um 09:30"],
            "datetime",
            ["2027-01-21T14:30:05Z", "2027-03-21T08:30:00Z", "2027-05-02T09:30:00Z"],
        ),
        (["WAHR", "Falsch", ""], "boolean", [True, False, None]),
        (["15-01-2025", "09-01-2025"], "date", ["2025-01-15", "2025-01-09"]),
        (["1/9/25", "1/15/25"], "date", ["2025-01-09", "2025-01-15"]),
        (["15. März 2025", "3 févr. 2025"], "date", ["2025-03-15", "2025-02-03"]),
        (["Jan 5, 2025", "05-Feb-25"], "date", ["2025-01-05", "2025-02-05"]),
        (["2025年1月5日", "2025/1/6 00:00"], "date", ["2025-01-05", "2025-01-06"]),
        (
            ["13.01.2025 9:30 PM", "2025-01-05T10:00:00+02:00"],
            "datetime",
            ["2025-01-13T21:30:00Z", "2025-01-05T08:00:00Z"],
        ),
        (["https://example.com/a"], "url", ["https://example.com/a"]),
        (["one\r\ntwo", "x"], "long_text", ["one\r\ntwo", "x"]),
    ],
)
def test_values_in_any_notation(ws, cells, kind, values):
    assert [row["value"] for row in imported(ws, one_column(cells))] == values
    assert fields_of(ws)["value"]["type"] == kind


def test_the_last_value_of_a_long_column_counts():
    numbers = [str(n) for n in range(1, 5000)]
    assert finding(numbers).type == "integer"
    assert finding([*numbers, "0.5"]).type == "decimal"
    assert finding([*numbers, "007"]).type == "text"
    assert finding([*numbers, "n/a"]).note == "It has numbers, but row 5001 has “n/a”."


def test_a_name_can_mark_numbers_as_codes():
    assert finding(["98101", "10115"], "Zip").type == "text"
    assert finding(["1.10", "1.2"], "version").type == "text"
    assert finding(["123 456 789", "12.345.678"], "Tax number").type == "text"
    assert finding(["1", "2"], "id").type == "integer"


def test_decimals_leave_room_and_money_gets_its_currency():
    assert finding(["1.5"]).decimals == 6
    assert finding(["31.95376472"]).decimals == 8
    assert finding(["123456789012345.25"]).decimals == 2
    assert finding(["12,50 €", "3 €"]).currency == "EUR"
    assert finding(["$12.50"]).currency is None


def test_only_a_small_closed_set_becomes_a_select():
    assert finding(["rain", "sun", "fog"] * 10).type == "select"
    assert finding(["rain", "sun", "fog"] * 2).type == "text"
    assert finding(["USA"] * 100 + ["Palau"]).type == "text"
    assert finding(["rain", "Rain", "fog"] * 10).type == "text"
    assert finding([f"k{n}" for n in range(13)] * 10).type == "text"
    assert finding(["Oslo", "Rome"] * 20, "City").type == "text"


def test_a_personal_column_never_shows_its_values_as_choices(ws):
    imported(ws, one_column(["yes please", "never"] * 20), "--personal", "value")
    field = fields_of(ws)["value"]
    assert (field["type"], field["personal"], field.get("choices")) == ("text", True, None)


def test_contacts_are_personal_even_when_messy_and_never_the_title(ws):
    imported(
        ws,
        "Contact,Backup,Mobile,Other,Mobile sales,Team\n"
        "a@example.com,b@example.com,0171 2345678,+49 171 2345678,12,Red\n"
        "c@example.com,ask Bo,5551234567,(555) 123-4567,7,Blue\n",
    )
    assert {key: (f["type"], f["personal"]) for key, f in fields_of(ws).items()} == {
        "contact": ("email", True),
        "backup": ("text", True),
        "mobile": ("phone", True),
        "other": ("phone", True),
        "mobile_sales": ("integer", False),
        "team": ("text", False),
    }
    (record, _) = ws.call(ws.admin, "monark_list_records", {"key": "things"})["items"]
    assert (record["title"], record["data"]) == ("Blue", {"mobile_sales": 7, "team": "Blue"})


def test_an_email_is_the_title_only_when_named_and_not_personal(ws):
    content = "email\na@example.com\n"
    assert "cannot be personal" in refusal(ws, content, "--title", "email", "--personal", "email")
    assert "every reader will see it" in run_import(ws, content, "--title", "email").stdout
    imported(ws, content, model="untitled")
    assert ws.call(ws.admin, "monark_get_model", {"key": "untitled"})["titleField"] is None


def test_a_wholly_ambiguous_date_column_asks(ws):
    content = one_column(["01/02/2025", "03/04/2025"])
    assert "--date-order: “01/02/2025” in row 2" in refusal(ws, content)
    assert model_keys(ws) == []
    assert imported(ws, content, "--date-order", "dmy")[0]["value"] == "2025-02-01"
    assert imported(ws, content, "--date-order", "mdy")[2]["value"] == "2025-01-02"
    against = one_column(["15/01/2025"])
    assert "with the month first" in refusal(ws, against, "--date-order", "mdy")
    assert "both orders" in refusal(ws, one_column(["15/01/2025", "01/15/2025", "01/02/2025"]))


def test_an_ambiguous_number_follows_the_rest_of_the_file_or_asks(ws):
    assert "could be 1.234 or 1234" in refusal(ws, one_column(["1.234"], separator=";"))
    assert "--decimal-mark" in refusal(ws, one_column(["1,234"]))
    assert imported(ws, "a;b\n1.234;2,5\n", model="a") == [{"a": 1234, "b": 2.5}]
    assert imported(ws, 'a,b\n"1,234",2.5\n', model="b") == [{"a": 1234, "b": 2.5}]
    assert imported(ws, "a;b\n1,234;x\n", "--decimal-mark", "comma")[0]["a"] == 1.234


def test_thousands_follow_the_mark_of_the_file_and_stay_whole(ws):
    assert imported(ws, "a;b\n1.200;2,5\n3;1\n")[0] == {"a": 1200, "b": 2.5}
    assert fields_of(ws)["a"]["type"] == "integer"


def test_numbers_are_dates_only_in_a_date_field(ws):
    content = "due,at\n45306,45306.75\n20240203,\n"
    assert "day numbers" in run_import(ws, content, model="plain").stdout
    assert imported(ws, content, "--type", "due=date", "--type", "at=datetime") == [
        {"due": "2024-01-15", "at": "2024-01-15T18:00:00Z"},
        {"due": "2024-02-03", "at": None},
    ]
    assert "is not a date" in refusal(ws, "due\n2024\n")


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=20),
    st.sampled_from(["en_US", "de_DE", "fr_FR", "en_IN", "sv_SE"]),
)
def test_amounts_in_any_locale_are_read_exactly(amounts, locale):
    amounts = [amount + Decimal(0) for amount in amounts]
    pattern = "#,##,##0.00" if locale == "en_IN" else "#,##0.00"
    cells = [format_decimal(amount, pattern, locale) for amount in amounts]
    found = finding(cells, batch=7)
    assert (found.type, len(found.marks)) == ("decimal", 1)
    assert [parse_number(cell, found.marks[0]) for cell in cells] == amounts


@given(
    st.lists(st.from_regex(r"[+-]?[0-9]{1,22}([eE][0-9])?", fullmatch=True), min_size=1, max_size=3)
)
def test_a_column_of_digits_is_a_number_only_if_it_prints_back_as_written(cells):
    prints_back = all(f"{parse_number(cell):f}" == cell != "-0" for cell in cells)
    is_short = all(len(cell.lstrip("-")) <= 15 for cell in cells)
    assert (finding(cells).type == "integer") == (prints_back and is_short)


@pytest.mark.parametrize(
    ("cells", "currency", "amounts"),
    [
        (["CHF 1'234.50", "CHF 12.00", "-CHF 3.10"], "CHF", [1234.5, 12, -3.1]),
        (["12 USD", "1,250.75 USD"], "USD", [12, 1250.75]),
        (["1.234,50 SEK", "7,00 SEK"], "SEK", [1234.5, 7]),
    ],
)
def test_amounts_with_a_currency_code_become_money(ws, cells, currency, amounts):
    records = imported(ws, one_column(cells))
    assert fields_of(ws)["value"]["currency"] == currency
    assert sorted(record["value"] for record in records) == sorted(amounts)


@pytest.mark.parametrize(
    "cells", [["TOP 10", "TOP 20"], ["12 PCS", "3 PCS"], ["1 USD", "2 EUR"], ["1.2345 USD"]]
)
def test_other_values_with_three_letters_stay_text(cells):
    assert finding(cells).type == "text"


def test_what_may_be_a_date_or_a_footer_gets_a_note(ws):
    rows = "name,due,qty\nA,1.3.26,1\nB,2.3.26,2\nPrinted on Monday,,\n"
    output = run_import(ws, rows).output
    assert "give it the type date" in output
    assert "The last row holds only “Printed on Monday”" in output
