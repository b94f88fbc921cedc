"""Import marks what is personal, and leaves ordinary business columns open."""

import csv
import io

import pytest

from tests.support.transfers import fields_of, imported, refusal, run_import, submit, upload

pytestmark = pytest.mark.one_database

STAFF = (
    "Name,Birth date,Address,City,Account\nAna,1990-05-21,1 Main St,Oslo,DE89370400440532013000\n"
)


def marked(ws, columns, *options):
    text = io.StringIO()
    csv.writer(text).writerows(
        [["Title", *columns], *(["A", *row] for row in zip(*columns.values(), strict=True))]
    )
    imported(ws, text.getvalue(), *options)
    fields = ws.call(ws.admin, "monark_list_model_fields", {"key": "things"})["items"]
    return [name for name, field in zip(columns, fields[1:], strict=True) if field["personal"]]


def test_names_in_common_spellings_and_languages_are_personal(ws):
    names = [
        *("DOB", "D.O.B.", "birthDate", "Date of Birth", "Geburtsdatum", "Date de naissance"),
        *(
            "Fecha de nacimiento",
            "Дата рождения",
            "生年月日",
            "생년월일",
            "Home Address 2",
            "Privatadresse",
        ),
        *("employeeSSN", "Social Security #", "National ID", "Passport No.", "Driver's License"),
        *(
            "N° de sécurité sociale",
            "Fødselsnummer",
            "身份证号",
            "IBAN",
            "Bank account no",
            "Sort code",
        ),
        *("Emergency contact", "Marital status", "ID card"),
    ]
    assert marked(ws, {name: ["x"] for name in names}) == names


def test_ordinary_business_columns_stay_open(ws):
    names = [
        *(
            "companyName",
            "First name",
            "Last name",
            "address",
            "postalCode",
            "shipAddress",
            "homePage",
        ),
        *("Account Number", "Tax ID", "VAT number", "Routing number", "hireDate", "Birth rate"),
        *(
            "Birthday cake",
            "Passport required",
            "Social security tax",
            "Salary",
            "Dobson",
            "Caribana",
        ),
    ]
    columns = {name: ["x", "y", "z"] for name in names} | {
        "DNI": ["512.5", "610.25", "0.5"],
        "Part": ["123-45-6789", "223-45-6789", "323-45-6789"],
        "Tracking": ["4111111111111111", "4111111111111112", "4111111111111113"],
        "Code": ["DE00370400440532013000", "DE01370400440532013000", "DE02370400440532013000"],
    }
    assert marked(ws, columns) == []


def test_an_address_is_personal_where_the_rows_are_people(ws):
    private = ["Street", "ZIP", "Account number", "Salary"]
    names = ["firstName", "lastName", *private, "City", "Office address", "Web address"]
    assert marked(ws, {name: ["x"] for name in names}) == private


def test_values_are_personal_under_any_name(ws):
    values = [
        ["DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432", "n/a"],
        ["4111111111111111", "5555555555554444", "378282246310005"],
        ["536-90-4399", "219-45-1234", ""],
        ["54362315K", "", ""],
        ["RCCMNL83S18D969H", "", ""],
        ["390.533.447-05", "", ""],
        ["756.9217.0769.85", "", ""],
        ["880320-0016", "", ""],
    ]
    columns = {f"Column {n}": one for n, one in enumerate(values)}
    assert marked(ws, columns) == list(columns)


def test_the_command_says_what_it_marks_and_agents_get_none_of_it(ws):
    said = run_import(ws, STAFF).output
    assert "“Birth date” is personal: it seems to hold dates or places of birth" in said
    assert "“Account” is personal: it seems to hold bank accounts" in said
    (record,) = ws.call(ws.admin, "monark_list_records", {"key": "things"})["items"]
    assert record["data"] == {"name": "Ana", "city": "Oslo"}
    assert fields_of(ws)["birth_date"]["type"] == "date"


def test_the_command_can_be_told_otherwise(ws):
    assert "named by --personal too" in refusal(
        ws, STAFF, "--personal", "City", "--not-personal", "City"
    )
    said = run_import(ws, STAFF, "--not-personal", "Address").output
    assert "“Address” is not personal, so every reader will see it" in said
    assert (
        "seems to hold home addresses, but Address is not personal" in run_import(ws, STAFF).output
    )
    assert "exists, and is personal" in refusal(ws, STAFF, "--not-personal", "Account")


def test_the_preview_says_what_it_marks_and_a_tick_can_be_removed(ws):
    browser = ws.web(ws.admin)
    address = upload(ws, browser, STAFF)
    assert "It seems to hold home addresses." in browser.get(address).text
    submit(browser, address, personal_2="")
    ws.run_jobs()
    personal = [key for key, field in fields_of(ws).items() if field["personal"]]
    assert personal == ["birth_date", "account"]
