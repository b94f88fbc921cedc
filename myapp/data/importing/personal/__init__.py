"""Which columns hold personal data beyond emails and phones: by their names, or by their values."""

import re
from collections.abc import Sequence
from importlib import import_module

from myapp.data.importing.personal import headers
from myapp.data.importing.personal.headers import (
    BANK_ACCOUNTS,
    BIRTH_DATES,
    HOME_ADDRESSES,
    NATIONAL_IDS,
    PRIVATE_DETAILS,
)
from myapp.data.importing.schemas import Finding
from myapp.data.types import FIELD_TYPES

# Enough to tell a check digit from chance.
VALUES_CHECKED = 100

# A shape that little else has, and the module of python-stdnum that checks it.
_NUMBERS = [
    (what, re.compile(shape, re.IGNORECASE), module)
    for what, shape, module in (
        (BANK_ACCOUNTS, r"[A-Z]{2}\d\d( ?[A-Z\d]){11,30}", "iban"),
        (BANK_ACCOUNTS, r"(4\d|5[1-5]|2[2-7]|6[025])([ -]?\d){14}|3[47]([ -]?\d){13}", "luhn"),
        (NATIONAL_IDS, r"\d{3}-\d\d-\d{4}", "us.ssn"),
        (NATIONAL_IDS, r"\d{8}-?[A-Z]", "es.dni"),
        (NATIONAL_IDS, r"[XYZ]-?\d{7}-?[A-Z]", "es.nie"),
        (NATIONAL_IDS, r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]", "it.codicefiscale"),
        (NATIONAL_IDS, r"\d{3}\.\d{3}\.\d{3}-\d\d", "br.cpf"),
        (NATIONAL_IDS, r"756\.\d{4}\.\d{4}\.\d\d", "ch.ssn"),
        (NATIONAL_IDS, r"(19|20)?\d{6}[-+]\d{4}", "se.personnummer"),
        (NATIONAL_IDS, r"[12]( ?\d){14}", "fr.nir"),
        (NATIONAL_IDS, r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d", "mx.curp"),
        (NATIONAL_IDS, r"\d{17}[\dX]", "cn.ric"),
    )
]
# Goods and papers may be numbered like an American social security number, which has no check digit.
_THING_NAME = re.compile(r"(^|_)(sku|part|item|product|order|invoice|serial|parcel|lot)(_|$)")


def personal_by_values(header: str, values: Sequence[str]) -> str | None:
    """What most of these distinct values are, if that is personal."""
    if _THING_NAME.search(headers.words_of(header)):
        return None
    for what, shape, module in _NUMBERS:
        shaped = [value for value in map(str.strip, values) if shape.fullmatch(value)]
        # One plain number in ten passes a check digit, so a few of those prove nothing.
        needed = max(len(values) / 2, 3 if all(map(str.isdigit, shaped)) else 1)
        if len(shaped) >= needed:
            is_valid = import_module(f"stdnum.{module}").is_valid
            valid = sum(is_valid(re.sub("[ -]", "", one)) for one in shaped)
            if valid >= max(needed, len(shaped) * 0.8):
                return what
    return None


def mark_by_headers(columns: Sequence[Finding]) -> None:
    """Together, since the other columns tell whether an address is someone's home."""
    names = [headers.words_of(column.name) for column in columns]
    _mark(columns, names, of_people=False)
    if _are_people(columns, names):
        _mark(columns, names, of_people=True)


def _mark(columns: Sequence[Finding], names: Sequence[str], *, of_people: bool) -> None:
    patterns = headers.OF_PEOPLE if of_people else headers.ALWAYS
    for column, name in zip(columns, names, strict=True):
        found = (what for what, pattern in patterns.items() if pattern.search(name))
        what = next((what for what in found if _could_hold(column, name, what)), None)
        if what and not column.personal:
            column.personal, column.seems_to_hold = True, what


def _could_hold(column: Finding, name: str, what: str) -> bool:
    kind = FIELD_TYPES[column.type]
    if headers.ABOUT_ONE.search(name):
        return False
    if what == PRIVATE_DETAILS:
        return True
    return not (
        kind.is_yes_or_no
        or column.decimals is not None
        or (what == HOME_ADDRESSES and bool(headers.NOT_A_HOME.search(name)))
    )


def _are_people(columns: Sequence[Finding], names: Sequence[str]) -> bool:
    def has(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, names))

    if any(column.seems_to_hold in (BIRTH_DATES, NATIONAL_IDS) for column in columns):
        return True
    is_named = has(headers.PERSONS_NAMES) or (
        has(headers.GIVEN_NAMES) and has(headers.FAMILY_NAMES)
    )
    return is_named and not has(headers.COMPANIES)  # Contacts at a company are reached at work.
