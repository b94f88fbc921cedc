"""The expression compiler, on one record: what it gives, and what it refuses."""

from decimal import Decimal

import pytest
from sqlalchemy import select

from myapp.core.db import db
from myapp.core.errors import Forbidden, Invalid
from myapp.data.access import access_model
from myapp.data.formulas.expressions import condition_of, value_for
from tests.support.deals import add_record, make_model

FIELDS = [
    {"key": "name"},
    {"key": "price", "label": "Unit price", "type": "decimal", "currency": "USD"},
    {"key": "euros", "type": "decimal", "currency": "EUR"},
    {"key": "qty", "type": "integer"},
    {"key": "rate", "type": "decimal"},
    {"key": "big", "type": "decimal"},
    {"key": "weight", "type": "number"},
    {"key": "huge", "type": "number"},
    {"key": "tiny", "type": "number"},
    {"key": "none", "type": "integer"},
    {"key": "paid", "type": "boolean"},
    {"key": "start", "type": "date"},
    {"key": "end", "type": "date"},
    {"key": "at", "type": "datetime"},
    {"key": "stage", "type": "select", "choices": ["Lead", "Won"]},
    {"key": "tags", "type": "multi_select", "choices": ["a", "b"]},
    {"key": "owner", "type": "user"},
    {"key": "notes", "type": "long_text"},
    {"key": "email", "type": "email"},
]
VALUES = {
    "name": "Émile O'Neil",
    "price": "9.80",
    "qty": 10,
    "rate": "0.15",
    "big": "-999999999999.999999",
    "weight": 2.5,
    "huge": 1e308,
    "tiny": 1e-308,
    "start": "2024-01-31",
    "end": "2025-03-01",
    "at": "2024-12-31T23:30:00Z",
    "stage": "Won",
    "tags": ["b"],
    "owner": "@me",
}
RESULTS = {
    "price * qty * (1 - rate)": "83.30",
    "={Unit price} * 1.05": "10.29",
    "big * big": "999999999999999998000000.000000000001",
    "big * big - big * big + 1": "1",
    "round(big * big, 2)": "999999999999999998000000",
    "abs(big * 100000000000)": "99999999999999999900000",
    "qty / 3": "3.333333333333",
    "-qty / 6": "-1.666666666667",
    "qty / (qty - 10)": None,
    "qty % 0": None,
    "1 + qty % 3 * 2 - 8 / 2 / 2": "1",
    "qty - (3 - 1) & qty - 3 - 1 & 1 + 1 = '862'": "Yes",
    "start + interval 1 day + interval 2 days - 1": "2024-02-02",
    "-qty % 3": "-1",
    "round(-2.5) & round(qty / 4) & round(1250, -2)": "-331300",
    "floor(-rate) & ceil(rate) & trunc(-rate, 1) & floor(big * big)": "-11-0.1999999999999999998000000",
    "100000 * 100000 * qty": "100000000000",
    "power(qty, 3)": "1000",
    "weight * qty + 0.25": "25.25",
    "round(weight) & floor(-weight) & ceil(weight) & price * weight": "3-3324.50",
    "round(huge * huge) & round(tiny * tiny) & round(1 / tiny / tiny) & round(huge / 0)": "0",
    "qty + none": None,
    "sum(qty, none, 2) & max(qty, none, 3) & least(none, qty, 30)": "121010",
    "coalesce(none, rate)": "0.15",
    'IF(qty > 5, "many", "few") & " " & {Name}': "many Émile O'Neil",
    "if(paid, 1, if(qty < 0, 2, 3))": "3",
    "case stage when 'lead' then 1 when 'WON' then 2 end": "2",
    "case when AND(qty = 10, OR(paid, NOT(paid))) then 'yes' end": "yes",
    "qty between 1 and 10 and qty not in (1, 2) and none is null": "Yes",
    "none > 1": None,
    "none is distinct from 1": "Yes",
    "big * big > big * big - 0.000000000001": "Yes",
    "notes = '' and name != ''": "Yes",
    "name || notes": None,
    "upper(name) & lower(name) & len(name)": "ÉMILE O'NEILémile o'neil12",
    "left(name, 2) & right(name, 3) & mid(name, 7, 2) & right(name, 0)": "ÉmeilO'",
    "substr(name, -qty, big)": None,
    "trim('  a ') & substitute(name, 'il', '') & find('O', name)": "aÉme O'Ne7",
    "contains(name, 'ÉMI') and starts_with(name, 'é') and ends_with(name, 'NEIL')": "Yes",
    "name like 'É%l' and name not like '%o''%' and name ilike 'é_ile%'": "Yes",
    "contains(tags, 'B') and not contains(tags, 'a')": "Yes",
    "'Z' < 'a'": "Yes",
    "'x''); drop table users; --' & ':a %s ?'": "x'); drop table users; --:a %s ?",
    "end - start": "395",
    "start + 30": "2024-03-01",
    "start + interval 1 month": "2024-02-29",
    "date_add(start, -qty, 'years')": "2014-01-31",
    "start + big": None,
    "date_add(start, -3000, 'year') & date_add(start, big, 'month')": "",
    "date_diff('month', start, end) & date_diff('year', end, start)": "13-1",
    "year(start) & quarter(end) & month(end) & day(start) & weekday(start) & week(at)": "2024133131",
    "date_trunc('month', start) & date_trunc('week', end)": "2024-01-012025-02-24",
    "date_trunc('quarter', at) & date(2024, 14, 0)": "2024-10-012025-01-31",
    "extract(hour from at) & minute(at) & ' ' & at + interval '45 minutes'": "2330 2025-01-01 00:15",
    "at > '2024-12-31T23:00Z' and at = date '2024-12-31' and at < end and at < now()": "Yes",
    "end < today() and start < current_date and owner = me() and owner = @me": "Yes",
    "cast(qty as text) & paid": "10No",
    "if(start, 1, 0) & if(notes, 1, 0) & if(none, 1, 0) & if(qty - 10, 1, 0)": "1000",
    "if(weight, 1, 0) & if(tags, 1, 0) & if(owner, 1, 0) & if(name, 1, 0)": "1111",
    "roundup(rate, 1) & roundup(-rate) & roundup(qty, -2) & roundup(weight)": "0.2-11003",
    "is_after(end, start) & is_before(end, at)": "YesNo",
    "DATETIME_FORMAT(end, 'ddd, D MMMM YYYY')": "Sat, 1 March 2025",
    "datetime_format(at, 'DD.MM.YY HH:mm [Q]Q')": "31.12.24 23:30 Q4",
    "datetime_format(start + none, '[Week] W')": None,
}
REFUSALS = {
    "price + euros": "mixes EUR with USD",
    "if(paid, price, euros)": "mixes EUR with USD",
    "price * price": "multiplied by money",
    "qty * nmae": "no field “nmae”.*See “nmae”, at character 7",
    "name + 1": "Join text with &",
    "if('yes', 1, 2)": "needs a condition",
    "stage = 'Won' or 'Lead'": "needs a condition",
    "datetime_format(start, 'YYYY-ww')": "“ww” is no part of a date",
    "if(paid, start, qty)": "needs a date",
    "stage = 'Lost'": "not a choice. Valid: Lead, Won",
    "pg_sleep(10)": "no function “pg_sleep”",
    "round()": "Write round",
    "round(qty": "closing bracket",
    "qty +": "value is missing",
    "'open": "not closed",
    "qty; drop table users": "commas",
    "(select 1)": "operator is missing|not expected|bracket",
    "sum(qty)": "needs linked records",
    "count(*)": "Name the linked records",
    "1e999": "at most 38 digits",
    "power(power(big, 6), 6)": "more than 120 digits",
    "replace(notes, 'a', notes)": "too long",
    "(" * 1500 + "1" + ")" * 1500: "too complex",
    "round(" * 20 + "rate" + " / 3, 3)" * 20: "too complex|120 digits",
    "1" + " " * 4000: "at most 4,000",
    " ": "cannot be empty",
}


@pytest.fixture
def access(ws):
    make_model(ws, "things", FIELDS)
    add_record(ws, "things", **VALUES)
    with ws.acting_as(ws.admin) as actor:
        yield access_model(actor, "things", "read")


def worked_out(access, text, into="notes"):
    assignment = value_for(access, access.field(into, "field"), text, "set")
    query = select(assignment.sql).select_from(access.model.table)
    return assignment.sent(db.session.execute(query).scalar_one())


def test_results(access):
    assert {text: worked_out(access, text) for text in RESULTS} == RESULTS


def test_refusals_say_what_is_wrong(access):
    for text, problem in REFUSALS.items():
        with pytest.raises(Invalid, match=problem):
            worked_out(access, text)


def test_a_value_is_given_as_its_field_takes_it(access):
    assert worked_out(access, "price * 1.05", "price") == Decimal("10.29")
    assert worked_out(access, "qty - 10", "qty") == 0
    assert worked_out(access, "not paid", "paid") is True
    assert worked_out(access, "at", "start") == "2024-12-31"
    assert worked_out(access, "tags", "tags") == ["b"]
    assert worked_out(access, "null", "owner") is None
    for text, into in (("price", "euros"), ("start", "qty"), ("qty", "paid")):
        with pytest.raises(Invalid, match="This gives"):
            worked_out(access, text, into)


def test_a_condition_is_yes_or_no_and_names_no_withheld_field(ws, access):
    assert condition_of(access, "email is null", "where").personal
    with pytest.raises(Invalid, match="where: This needs a condition"):
        condition_of(access, "qty", "where")
    with ws.acting_as(ws.viewer) as actor, pytest.raises(Forbidden, match="data-models:pii"):
        condition_of(access_model(actor, "things", "read"), "email like 'a%'", "where")
