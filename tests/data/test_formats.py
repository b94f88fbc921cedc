"""Numbers, money and dates are shown and read by each person's formats, and by agents in one."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.errors import Invalid
from myapp.core.util.formats import DATE_FORMATS, NUMBER_FORMATS, Formats
from myapp.core.util.money import currency_digits
from myapp.data.parsing.amounts import read_typed
from myapp.data.parsing.notation import parse_moment
from tests.support.accounts import set_profile
from tests.support.deals import add_record, make_model, read_record
from tests.support.record_pages import address, path_of, row_titles, submit

FIELDS = [
    {"key": "name"},
    {"key": "euros", "type": "decimal", "currency": "EUR"},
    {"key": "dollars", "type": "decimal", "currency": "USD"},
    {"key": "weight", "type": "number"},
    {"key": "due", "type": "date"},
    {"key": "at", "type": "datetime"},
]


@pytest.fixture
def record(ws):
    make_model(ws, "deals", FIELDS)
    return add_record(ws, name="Tea")


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2027-03-21 09:30 UTC+2", "07:30"),
        ("2027-03-21 09:30 gmt-5", "14:30"),
        ("2027-03-21T09:30:00UTC+05:30", "04:00"),
        ("21.03.2027 9:30 am UTC −2", "11:30"),
        ("March 21, 2027 9:30 GMT+2", "07:30"),
        ("Sun Mar 21 2027 09:30:00 GMT+0200 (Eastern European Time)", "07:30"),
        ("2027-03-21 9:30 am +02:00", "07:30"),
        ("2027-03-21 09:30 UTC", "09:30"),
        ("2027-03-21 09:30-05:00", "14:30"),
        ("2027-03-21T09:30-10:00", "19:30"),
        ("2027-03-21 09:30 -10:00", "19:30"),
        ("2027-03-21 09:30:00-10", "19:30"),
        ("2027-03-21 09:30 UTC-10", "19:30"),
        ("2027-03-21 09:30:00 +0100 (CET)", "08:30"),
        ("21.03.2027 - 9:30\u202fAM -5:00", "14:30"),
        ("Sun, 21 Mar 2027 09:30:00 -0500", "14:30"),
        ("Sun Mar 21 09:30:00 UTC 2027", "09:30"),
        ("March 21st, 2027 at 9:30 p.m. GMT", "21:30"),
    ],
)
def test_a_zone_is_read_as_people_mean_it(text, utc):
    assert f"{datetime.combine(*parse_moment(text)).astimezone(UTC):%H:%M}" == utc


@pytest.mark.parametrize(
    "text",
    [
        "March 21-23, 2027",
        "21-23 March 2027",
        "March 21, 2027 9am-5pm",
        "2027-03-21 09:00-10:00",
        "2027-03-21 9:00-5:00",
        "2027-03-21 10:00-11:00 AM",
        "21 March 2027 9:00-17:00",
        "21 March 2027 9:00 and 10:00",
        "March 21st, 2027 9:00, 10:00",
    ],
)
def test_a_range_is_not_read_as_some_other_moment(text):
    with pytest.raises(ValueError, match="not a date"):
        parse_moment(text)


@pytest.mark.parametrize("zone", ["CET+1", "Etc/GMT+2", "UTC+5.5", "UTC+25", "CST"])
def test_a_zone_with_two_meanings_is_refused(zone):
    with pytest.raises(ValueError, match="not a date"):
        parse_moment(f"2027-03-21 09:30 {zone}")


def test_a_zone_is_the_same_at_every_door(ws, record, tmp_path):
    text, stored = "2027-03-21 09:30 UTC+2", "2027-03-21T07:30:00Z"
    api = ws.with_token(ws.member)
    made = api.post("/api/v1/models/deals/records", json={"data": {"name": "A", "at": text}})
    assert made.json["data"]["at"] == stored
    submit(ws.web(ws.member), path_of(record), at=text)
    (tmp_path / "more.csv").write_text(f"name,at\nB,{text}\n")
    assert ws.command("import", tmp_path / "more.csv", "--model", "deals").exit_code == 0
    found = api.get(
        address("/api/v1/models/deals/records", filter=[{"field": "at", "value": text}])
    )
    assert [one["data"]["at"] for one in found.json["items"]] == [stored] * 3


def test_what_is_typed_is_read_by_the_profile(ws, record):
    web = ws.web(ws.member)
    for numbers, key, typed, meant in [
        ("", "euros", "1.500", 1500),
        ("", "dollars", "$12,000", 12000),
        ("", "dollars", "USD 12,5", 12.5),
        ("", "dollars", "1.590", "means 1590, write that"),
        ("", "weight", "1.500", 1.5),
        ("", "weight", "2,500", "could be 2.5 or 2500"),
        ("", "dollars", "€12", "is in EUR, and this amount is in USD"),
        ("", "euros", "$12", "this amount is in EUR"),
        ("point", "weight", "2,500", 2500),
        ("comma", "weight", "2,500", 2.5),
        ("comma", "weight", "1.500", 1500),
        ("comma", "dollars", "1.590", 1590),
        ("comma", "euros", "1,590", "means 1590, write that"),
        ("space", "euros", "1 234,50 €", 1234.5),
    ]:
        set_profile(web, number_format=numbers)
        before = read_record(ws, record)["data"][key]
        answer = submit(web, path_of(record), **{key: typed})
        stored = read_record(ws, record)["data"][key]
        if isinstance(meant, str):
            assert (meant in answer.text, typed in answer.text, stored) == (True, True, before)
        else:
            assert stored == meant, (numbers, typed)


def test_agents_keep_one_notation_whatever_their_user_chose(ws, record):
    set_profile(ws.web(ws.member), number_format="comma", date_format="dmy")

    def sent(**data):
        return ws.call(ws.member, "monark_update_record", {"id": record["id"], "data": data})[
            "data"
        ]

    assert sent(weight="1.500")["weight"] == 1.5
    assert sent(dollars="$12,000")["dollars"] == 12000
    for data in ({"dollars": "£12"}, {"dollars": "12 CAD"}, {"due": "01/02/2027"}):
        with pytest.raises(Invalid):
            sent(**data)


def test_pages_and_filters_follow_the_profile(ws, record):
    web = ws.web(ws.member)
    set_profile(web, number_format="comma", date_format="mdy", timezone="America/New_York")
    submit(web, path_of(record), euros="1234,5", weight="1,125", due="01/02/2027")
    submit(web, path_of(record), at="2027-03-21T18:30Z")
    table = web.get("/data/deals").text
    for shown in ("€1.234,50", "1,125", "01/02/2027", "03/21/2027, 2:30 PM"):
        assert shown in table
    assert read_record(ws, record)["data"]["due"] == "2027-01-02"
    assert "€1,234.50" in ws.web(ws.teammate).get("/data/deals").text

    heavy = [{"field": "weight", "op": "eq", "value": "1,125"}]
    link = address("/data/deals", filter=heavy, typed="comma")
    assert row_titles(web.get(link)) == row_titles(ws.web(ws.teammate).get(link)) == ["Tea"]
    assert 'name="value" value="1,125"' in web.get(link).text
    assert 'name="value" value="1.125"' in ws.web(ws.teammate).get(link).text


def test_a_payment_in_another_currency_than_its_sign_is_refused(ws):
    web = ws.web(ws.admin)

    def record_payment(amount, currency):
        given = {"user_id": ws.member.id, "description": "Fee", "method": "cash", "key": "k" * 20}
        return web.post(
            "/admin/billing/payments/new", data=given | {"amount": amount, "currency": currency}
        )

    assert "is in EUR, and this amount is in USD" in record_payment("€12", "USD").text
    assert ws.call(ws.member, "my-payments")["items"] == []
    record_payment("€1.500", "EUR")
    assert [one["amount"] for one in ws.call(ws.member, "my-payments")["items"]] == [1500]


@given(
    st.sampled_from([None, *NUMBER_FORMATS]),
    st.integers(-(10**12), 10**12),
    st.sampled_from(["USD", "EUR", "JPY", "KWD", "CAD", "CHF", "BRL", "GBP", "CNY", "XOF", "ILS"]),
    st.integers(0, 6),
)
def test_what_is_shown_reads_back_the_same(numbers, units, currency, places):
    formats, digits = Formats(numbers=numbers), currency_digits(currency)
    amount, number = Decimal(units).scaleb(-digits), Decimal(units).scaleb(-places)
    assert read_typed(formats.money(units, currency), formats, digits, currency) == amount
    assert read_typed(formats.typed_number(number), formats, places) == number
    assert read_typed(formats.typed_number(number), formats, None) == number
    if numbers:
        assert read_typed(formats.number(number), formats, places) == number


@given(
    st.sampled_from(list(DATE_FORMATS)), st.datetimes(datetime(1900, 1, 1), timezones=st.just(UTC))
)
def test_a_time_that_is_shown_reads_back_the_same(dates, moment):
    formats = Formats(dates=dates)
    read = parse_moment(formats.moment(moment), "dmy" if formats.day_first else "mdy")
    assert datetime.combine(*read, UTC) == moment.replace(second=0, microsecond=0)


def test_an_import_asks_before_it_reads_thousands_as_cents(ws, record, tmp_path):
    (tmp_path / "more.csv").write_text("name,euros\nB,1.500\n")
    refused = ws.command("import", tmp_path / "more.csv", "--model", "deals")
    assert (refused.exit_code, "could be 1.500 or 1500" in refused.stderr) == (1, True)
