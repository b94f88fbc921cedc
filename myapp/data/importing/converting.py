"""Cells as the values that a field's type takes, in the notation of their column."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cache, lru_cache

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, quoted
from myapp.core.util import clock
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.importing.formats.cells import Cell, cell_text
from myapp.data.importing.linking.resolving import chosen_field, link_parser
from myapp.data.importing.personal.headers import BIRTH_DATES
from myapp.data.importing.planning.plans import RECORD_ID, Plan, Target, column_argument
from myapp.data.importing.schemas import Finding, Survey
from myapp.data.importing.tallies import lacks_century, unclear_zone
from myapp.data.parsing.amounts import without_currency
from myapp.data.parsing.notation import (
    PLAIN_NUMBER,
    DateOrder,
    DecimalMark,
    parse_moment,
    parse_number,
    parse_share,
    serial_date,
)
from myapp.data.parsing.zones import offsets_of
from myapp.data.record_ids import split_record_id
from myapp.data.storage.look_ups import RecordFinder
from myapp.data.types.base import Context, Field, Stored
from myapp.data.types.numbers import takes_percentages

# A filled cell to its stored value, or `ValueError`.
Converter = Callable[[Cell], Stored]


def converter(actor: Actor, survey: Survey, plan: Plan, target: Target) -> Converter:
    field, column = target.field, target.column
    if field is RECORD_ID and plan.access:
        return _id_converter(plan.access.model.id)
    if field.type.has_target:
        return cell_text if target.is_deferred else _link_converter(actor, plan, target)
    context = Context(actor)
    parse = field.type.parse
    if "sum" in field.type.metrics:
        _check_currency(column, field)
        mark = plan.choices.decimal_mark or _decimal_mark(survey, column, field)
        return lambda cell: parse(field, _number(field, cell, mark), context)
    if field.type.periods:
        order = _date_order(column, plan.choices.date_order)
        read = _birth if column.short_year and column.seems_to_hold == BIRTH_DATES else _moment
        if zones := _zones(column, plan.choices.zones):
            return lambda cell: parse(field, read(_zoned(cell_text(cell), zones), order), context)
        return lambda cell: parse(field, read(cell_text(cell), order), context)

    def convert(cell: Cell) -> Stored:
        if type(cell) is str:
            return parse(field, cell, context)
        is_list = isinstance(cell, tuple) and field.type.is_list
        return parse(field, list(cell) if is_list else cell_text(cell), context)  # type: ignore[arg-type]

    # Each reference costs a look-up.
    return lru_cache(maxsize=50_000)(convert) if field.type.is_reference else convert


def _link_converter(actor: Actor, plan: Plan, target: Target) -> Converter:
    field, spec, related = target.field, target.spec, catalog.model_by_id(target.field.target)
    access = access_to(actor, related) if related else None
    by = chosen_field(target, access) if access and access.may("read") else None
    context = (
        replace(access.context, targets=cache(access.context.targets)) if access else Context(actor)
    )
    if spec is None or target in plan.key:
        return link_parser(field, by, context, RecordFinder())
    field = replace(field, options={**field.options, "multiple": True})
    parse = link_parser(field, by, context, RecordFinder())

    def convert(cell: Cell) -> Stored:
        """Only its records tell whether a comma parts two names, so the new field follows them."""
        if (stored := parse(cell)) and "," in stored:
            spec.multiple = True
        return stored

    return convert


def _id_converter(model_id: int) -> Converter:
    def convert(cell: Cell) -> int:
        parts = split_record_id(cell_text(cell))
        if parts is None or parts[0] != model_id:
            raise ValueError(f"There is no record {quoted(cell_text(cell))}.")
        return parts[1]

    return convert


def _number(field: Field, cell: Cell, mark: DecimalMark | None) -> Cell:
    if type(cell) is not str:
        return cell if isinstance(cell, Decimal) else cell_text(cell)
    if (currency := field.currency) and not PLAIN_NUMBER.fullmatch(cell):
        cell = without_currency(cell, currency)
    if mark != "," and "," not in cell:  # The type reads it just the same.
        return cell
    return (parse_share if takes_percentages(field) else parse_number)(cell, mark)


def _check_currency(column: Finding, field: Field) -> None:
    """A workbook's numbers are bare, so none of them would be refused by itself."""
    if (sign := column.formatted_as) and field.currency:
        try:
            without_currency(f"{sign} 1", field.currency)
        except ValueError:
            problem = f"The sheet shows it in {sign}, and {field.label} is in {field.currency}."
            raise Invalid.at(column_argument(column.name), problem) from None


def _zones(column: Finding, given: Mapping[str, str]) -> dict[str, str]:
    for zone in column.zones:
        if given.get(zone) not in (offsets := offsets_of(zone)):
            meanings = " or ".join(f"{zone}={offset}" for offset in offsets)
            problem = f"{zone} in the column {quoted(column.name)} has several meanings. Choose {meanings}."
            raise Invalid.at("zones", problem)
    return {zone: given[zone] for zone in column.zones}


def _zoned(text: str, zones: Mapping[str, str]) -> str:
    return (
        text.replace(zone, f"UTC{zones[zone]}")
        if (zone := unclear_zone(text)) in zones and zone
        else text
    )


def _moment(text: str, order: DateOrder | None) -> str:
    if (serial := serial_date(text)) or order is None:
        return serial or text
    try:
        day, time_of_day = parse_moment(text, order)
    except ValueError:
        first = "day" if order == "dmy" else "month"
        raise ValueError(f"{quoted(text)} is not a date with the {first} first.") from None
    return f"{day}T{time_of_day}" if time_of_day else str(day)


def _birth(text: str, order: DateOrder | None) -> str:
    """3/14/55 is in 1955."""
    day, time_of_day = parse_moment(moment := _moment(text, order))
    if serial_date(text) or day.year <= clock.now().year or not lacks_century(text, day):
        return moment
    day = day.replace(year=day.year - 100)
    return f"{day}T{time_of_day}" if time_of_day else str(day)


def _date_order(column: Finding, given: DateOrder | None) -> DateOrder | None:
    """None where each value can be read by itself."""
    if not column.orders and not column.unclear_date:
        return None
    if given or len(column.orders) == 1:
        return given or column.orders[0]
    if example := column.unclear_date:
        cause = "has both orders" if column.orders else "never shows which"
        raise Invalid.at(
            "date_order",
            f"{quoted(example.text)} in row {example.row} could have the day or the month first, "
            f"and the column {quoted(column.name)} {cause}. Choose dmy or mdy.",
        )
    return None


def _decimal_mark(survey: Survey, column: Finding, field: Field) -> DecimalMark | None:
    if len(column.marks) == 1:
        return column.marks[0]
    if (example := column.unclear_number) is None:
        return None
    # Spreadsheets separate with semicolons just where the comma is the decimal mark.
    is_point_likely = "." in example.text and survey.reading.separator != ";"
    keeps_three_places = (places := field.type.digits(field)) is None or places >= 3
    if not column.marks and is_point_likely and keeps_three_places:
        return "."
    low, high = sorted((parse_share(example.text, "."), parse_share(example.text, ",")), key=abs)
    raise Invalid.at(
        "decimal_mark",
        f"{quoted(example.text)} in row {example.row}, column {quoted(column.name)}, could be "
        f"{low} or {high}. Say whether the decimal mark is a point or a comma.",
    )
