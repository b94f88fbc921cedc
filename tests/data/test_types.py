"""Each field type: what it takes, what it gives back, and what it refuses."""

from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.util import money
from myapp.data.names import field_key, slugify
from myapp.data.parsing.notation import Ambiguous, parse_moment, parse_number
from tests.support.deals import add_record, make_model, read_record, titles

FIELDS = [
    {"key": "text"},
    *(
        {"key": kind, "type": kind}
        for kind in ("long_text", "integer", "decimal", "number", "boolean")
    ),
    *(
        {"key": kind, "type": kind}
        for kind in ("date", "datetime", "email", "phone", "url", "user", "file")
    ),
    {"key": "select", "type": "select", "choices": ["Lead", "Won"]},
    {"key": "multi_select", "type": "multi_select", "choices": ["a", "b", "c, d"]},
    {"key": "yen", "type": "decimal", "currency": "jpy"},
    {"key": "dinar", "type": "decimal", "currency": "KWD"},
]
ACCEPTED = [
    ("text", '{"a":1}', '{"a":1}'),
    ("text", 12, "12"),
    ("text", " 007 ", " 007 "),
    ("text", "  ", None),
    ("long_text", "one\r\ntwo", "one\r\ntwo"),
    ("integer", "1,234,567", 1234567),
    ("integer", 3.0, 3),
    ("integer", 123456789012345678, 123456789012345678),
    ("decimal", "1.234,5", 1234.5),
    ("decimal", 0.1, 0.1),
    ("decimal", "(12.50)", -12.5),
    ("number", 1e-9, 1e-9),
    ("number", "12,5", 12.5),
    ("boolean", "Yes", True),
    ("boolean", 0, False),
    ("date", "21/05/2024", "2024-05-21"),
    ("date", "May 21, 2024", "2024-05-21"),
    ("date", "2024-05-21T00:00:00Z", "2024-05-21"),
    ("datetime", "2024-05-21T10:00:00.25+02:00", "2024-05-21T08:00:00.250000Z"),
    ("datetime", "2024-05-21 3:30 pm", "2024-05-21T15:30:00Z"),
    ("select", " won ", "Won"),
    ("multi_select", "B, a", ["a", "b"]),
    ("multi_select", '["c, d", "a", "a"]', ["a", "c, d"]),
    ("multi_select", "c, d", ["c, d"]),
    ("multi_select", [], None),
    ("email", "Ann@EXAMPLE.com", "Ann@example.com"),
    ("phone", "+49 (30) 123-456", "+49 (30) 123-456"),
    ("url", "example.com/a?b", "https://example.com/a?b"),
    ("yen", 500, 500),
    ("dinar", 1.234, 1.234),
]
REFUSED = [
    ("text", ["a"], "not a list"),
    ("text", "x" * 2001, "2,000 bytes"),
    ("long_text", "The start… [cut]", "was cut"),
    ("integer", 1.5, "no decimal places"),
    ("integer", 10**19, "18 digits"),
    ("number", "1,234", "could be"),
    ("integer", True, "not a number"),
    ("decimal", 0.1234567, "6 decimal places"),
    ("number", "1e999", "floating-point"),
    ("number", 2**53 + 1, "floating-point"),
    ("boolean", "maybe", "neither"),
    ("date", "01/02/2024", "day or the month"),
    ("date", "2024-02-30", "not a date"),
    ("date", "May 2024", "not a date"),
    ("date", "2024-05-21 10:00", "time of day"),
    ("datetime", "2024-05-21 10:00 CST", "not a date"),
    ("select", "Lost", "Valid: Lead, Won"),
    ("multi_select", ["a", {"b": 1}], "one choice"),
    ("email", "nobody", "not an email"),
    ("phone", "call me", "not a phone"),
    ("url", "javascript:alert(1)", "not a web address"),
    ("user", "member@example.com", "named by their email"),
    ("user", "Nobody", "not a user"),
    ("file", "fil_guess", "just uploaded"),
    ("yen", 0.5, "no decimal places"),
]


def test_values_are_read_as_people_and_models_send_them(ws):
    make_model(ws, "all", FIELDS)
    for key, sent, kept in ACCEPTED:
        record = add_record(ws, "all", **{key: sent})
        assert (key, record["data"][key]) == (key, kept)
        stored = read_record(ws, record)
        assert stored == record
        # What was read can be sent back, and that is not a change.
        again = {"id": record["id"], "data": stored["data"], "slug": stored["slug"]}
        assert (
            ws.call(ws.admin, "monark_update_record", again, opt_ins=["data-models:pii"]) == record
        )


def test_a_value_that_cannot_be_kept_is_refused_by_name(ws):
    make_model(ws, "all", FIELDS)
    for key, sent, cause in REFUSED:
        with pytest.raises(Invalid) as refusal:
            ws.call(ws.admin, "monark_create_record", {"key": "all", "data": {key: sent}})
        assert cause in refusal.value.fields[f"data.{key}"]
    assert titles(ws, ws.admin, "all") == []


@pytest.mark.parametrize(
    ("zone", "instant"),
    [("Etc/GMT+8", "2024-05-22T07:30:00Z"), ("Etc/GMT-13", "2024-05-21T10:30:00Z")],
)
def test_a_date_is_the_same_day_everywhere_and_a_time_is_local(ws, zone, instant):
    make_model(ws, "all", FIELDS)
    with ws.context(), transaction():
        ORGANIZATION_TIMEZONE.set(zone)
    record = add_record(ws, "all", text="Late", date="2024-05-21", datetime="2024-05-21 23:30")
    assert (record["data"]["date"], record["data"]["datetime"]) == ("2024-05-21", instant)
    for op, found in (("eq", ["Late"]), ("lte", ["Late"]), ("gt", []), ("lt", [])):
        assert (
            titles(
                ws, ws.admin, "all", filter=[{"field": "datetime", "op": op, "value": "2024-05-21"}]
            )
            == found
        )
    periods = {
        "day": "2024-05-21",
        "week": "2024-05-20",
        "month": "2024-05",
        "quarter": "2024-Q2",
        "year": "2024",
    }
    for period, name in periods.items():
        arguments = {"key": "all", "groupBy": [f"date:{period}", f"datetime:{period}"]}
        rows = ws.call(ws.admin, "monark_aggregate_records", arguments)["rows"]
        assert rows == [{"date": name, "datetime": name, "count": 1}]


@given(st.decimals(-(10**11), 10**11, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_the_same_in_every_notation(number, marks):
    written = f"{number:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(written) == number


@given(
    st.dates(date(1970, 1, 1), date(2068, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%m-%d-%Y", "%d.%m.%y", "%d %b %Y"]),
)
def test_a_date_is_read_rightly_or_called_ambiguous(day, pattern):
    try:
        assert parse_moment(day.strftime(pattern)) == (day, None)
    except Ambiguous:
        assert day.day <= 12


@given(st.integers(-(10**18) + 1, 10**18 - 1), st.integers(0, 15))
def test_stored_units_survive_the_trip_through_a_json_number(units, digits):
    shown = money.from_units(units, digits)
    assert Decimal(str(shown)) == Decimal(units).scaleb(-digits)
    assert money.to_units(shown, digits) == units


@given(st.text(st.characters(max_codepoint=127)))
def test_the_quick_slug_of_ascii_equals_the_general_one(text):
    assert slugify(text) == slugify(text + "\u00a0")


def test_keys_are_made_from_labels():
    labels = ["Cost Total $", "firstName", "Größe", "価格", "IATA"]
    assert list(map(field_key, labels)) == ["cost_total", "first_name", "grosse", "価格", "iata"]
