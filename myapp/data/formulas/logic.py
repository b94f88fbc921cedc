"""Comparisons and conditions. As in SQL, comparing with an empty value gives an empty value."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from sqlalchemy import BigInteger, Boolean, Text, and_, case, cast, false, func, literal, or_, true

from myapp.accounts import directory
from myapp.core.db import on_sqlite, position
from myapp.core.errors import choices, quoted
from myapp.core.util import codec
from myapp.data.formulas import dates, numbers, texts, whole_numbers
from myapp.data.formulas.functions import function
from myapp.data.formulas.values import Kind, Value, empty, written_number, written_text, yes_or_no
from myapp.data.formulas.whole_numbers import SQL, whole
from myapp.data.record_ids import split_record_id

Test = Callable[[Any, Any], Any]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NAMED = (Kind.RECORD, Kind.PERSON)
_UNORDERED = (Kind.YES_OR_NO, *_NAMED)


def as_condition(value: Value) -> SQL:
    if value.kind not in (Kind.YES_OR_NO, Kind.EMPTY):
        hint = "Compare it with something, or test it with “is not null”."
        raise ValueError(f"{value.misfit('a condition')} {hint}")
    return empty(Kind.YES_OR_NO).sql if value.kind is Kind.EMPTY else value.sql


def alike(values: Sequence[Value]) -> list[Value]:
    """The values as one kind, so that they can be compared, or stand in for each other."""
    filled = [value for value in values if value.kind is not Kind.EMPTY]
    lead = next((one for one in filled if one.written is None), filled[0] if filled else empty())
    if lead.kind in (Kind.EXACT, Kind.FLOAT):
        return numbers.alike(values)
    if lead.kind in (Kind.DAY, Kind.INSTANT):
        return dates.alike(list(values))
    if any(value.kind is Kind.TEXT and value.written is None for value in values):
        values = [texts.as_text(one) if one.kind in _NAMED else one for one in values]
        lead = next(one for one in values if one.kind is Kind.TEXT and one.written is None)
    return [_like(lead, value) for value in values]


def _like(lead: Value, value: Value) -> Value:
    if value.kind is Kind.EMPTY or (value.written == "" and lead.kind is not Kind.TEXT):
        return replace(lead, held=empty(lead.kind).held, written=None, title=_no_title)
    if value.kind is Kind.TEXT and (text := value.written) is not None:
        if lead.kind is Kind.TEXT and lead.field and text in lead.field.choices:
            value.names_choice(lead.field, text)
            return replace(value, field=lead.field)
        if lead.kind is Kind.PERSON:
            if text not in directory.people():
                raise ValueError(
                    "Compare a person with me(), a user's id, or text(person) by name."
                )
            return replace(lead, held=value.sql)
        if lead.kind is Kind.RECORD:
            if not (parts := split_record_id(text)) or parts[0] != lead.model_id:
                raise ValueError("Compare a record with its id, or one of its fields with a value.")
            return replace(lead, held=literal(parts[1], BigInteger), title=None)
    if (value.kind, value.model_id) != (lead.kind, lead.model_id) or lead.kind is Kind.INTERVAL:
        other = "one of another model" if value.kind is lead.kind else value.described
        raise ValueError(f"This mixes {lead.described} with {other}.")
    return value


def _no_title() -> Value:
    return empty(Kind.TEXT)


def one_of(values: Sequence[Value], pick: Callable[[list[SQL]], SQL]) -> Value:
    """A value that is one of the given ones, by SQL that is made from theirs."""
    values = alike(values)
    first, sql = values[0], pick([value.sql for value in values])
    if first.kind is Kind.EXACT:
        units = whole(sql, max(value.units.bound for value in values))
        return Value(Kind.EXACT, units, first.places, first.currency)
    return Value(
        first.kind,
        sql,
        length=max(value.length for value in values),
        zone=first.zone,
        field=first.field if all(value.field is first.field for value in values) else None,
        model_id=first.model_id,
        title=lambda: one_of([texts.as_text(value) for value in values], pick),
    )


def compared(test: Test, left: Value, right: Value) -> SQL:
    left, right = alike([left, right])
    if left.kind in (Kind.CHOICES, Kind.FILE):
        raise ValueError("Test a list of choices with contains(), and a file with “is null”.")
    if left.kind in _UNORDERED and test not in (operator.eq, operator.ne):
        raise ValueError(f"{left.described.capitalize()} has no order.")
    if left.kind is Kind.EXACT:
        return whole_numbers.compared(test, left.units, right.units)
    first = left.sql
    if left.kind is Kind.TEXT and not on_sqlite():
        first = cast(first, Text).collate("C")
    elif left.kind is Kind.YES_OR_NO:
        first = cast(first, Boolean)
    result: SQL = test(first, right.sql)
    return result


@function("=")
def equals(left: Value, right: Value) -> Value:
    for one, other in ((left, right), (right, left)):
        if other.kind is Kind.EMPTY or other.written == "":
            return is_blank(one)
    return yes_or_no(compared(operator.eq, _as_choice(left, right), _as_choice(right, left)))


@function("!=")
def differs(left: Value, right: Value) -> Value:
    return negated(equals(left, right))


@function("is")
def same(left: Value, right: Value) -> Value:
    if right.kind is Kind.EMPTY:
        return is_blank(left)
    both_empty = and_(is_blank(left).sql, is_blank(right).sql)
    return yes_or_no(func.coalesce(equals(left, right).sql, both_empty, type_=Boolean))


@function("is not")
def not_same(left: Value, right: Value) -> Value:
    return negated(same(left, right))


def _ordered(test: Test, left: Value, right: Value) -> Value:
    return yes_or_no(compared(test, left, right))


for _symbol, _test in _ORDERS.items():
    function(_symbol)(partial(_ordered, _test))


@function("is_after(date, other)")
def is_after(moment: Value, other: Value) -> Value:
    """The same as date > other."""
    return _ordered(operator.gt, *dates.alike([moment, other]))


@function("is_before(date, other)")
def is_before(moment: Value, other: Value) -> Value:
    """The same as date < other."""
    return is_after(other, moment)


@function("between")
def between(value: Value, low: Value, high: Value) -> Value:
    return yes_or_no(and_(compared(operator.ge, value, low), compared(operator.le, value, high)))


@function("in")
def among(value: Value, *listed: Value) -> Value:
    return yes_or_no(or_(*(equals(value, one).sql for one in listed)))


@function("contains(text, part)")
def contains(text: Value, part: Value) -> Value:
    """Whether text has the part, in any letter case, or a multi-select has the choice."""
    if text.kind is not Kind.CHOICES:
        return yes_or_no(texts.has_part(text, part))
    if (choice := _as_choice(part, text).written) is None:
        raise ValueError("This needs a choice in quotes.")
    found = [position(text.sql, lead + codec.dumps(choice)) > 0 for lead in "[,"]
    return yes_or_no(func.coalesce(or_(*found), false(), type_=Boolean))


@function("isblank(value)")
def is_blank(value: Value) -> Value:
    """Whether it is empty."""
    sql = texts.unless_blank(value.sql) if value.kind is Kind.TEXT else value.sql
    return yes_or_no(sql.is_(None))


@function("blank()")
def blank() -> Value:
    """An empty value, also written null."""
    return empty()


@function("true")
def yes() -> Value:
    return yes_or_no(cast(true(), Boolean))


@function("false")
def no() -> Value:
    return yes_or_no(cast(false(), Boolean))


@function("not(condition)")
def negated(condition: Value) -> Value:
    """The opposite."""
    return yes_or_no(~as_condition(condition))


@function("and(condition, condition, …)")
def all_hold(first: Value, *others: Value) -> Value:
    """Whether all hold. Also written a and b."""
    return yes_or_no(and_(*map(as_condition, (first, *others))))


@function("or(condition, condition, …)")
def any_holds(first: Value, *others: Value) -> Value:
    """Whether one holds. Also written a or b."""
    return yes_or_no(or_(*map(as_condition, (first, *others))))


@function("if(condition, then, otherwise)", "ifs", "iif")
def first_that_holds(condition: Value, then: Value, *more: Value) -> Value:
    """One value or the other. A field alone holds unless it is empty or 0."""
    given = [condition, then, *more]
    otherwise = given.pop() if len(given) % 2 else empty()
    tests = list(map(_holds, given[::2]))
    return one_of(
        [*given[1::2], otherwise],
        lambda sqls: case(*zip(tests, sqls, strict=False), else_=sqls[-1]),
    )


def _holds(value: Value) -> SQL:
    """As in a spreadsheet. Only if() is so lenient, since `a = 'x' or 'y'` must stay an error."""
    if value.kind in (Kind.YES_OR_NO, Kind.EMPTY) or value.written is not None:
        return as_condition(value)
    is_number = value.kind in (Kind.EXACT, Kind.FLOAT)
    return differs(value, written_number("0") if is_number else empty()).sql


@function("switch(value, match, then, …, otherwise)")
def switch(value: Value, match: Value, then: Value, *more: Value) -> Value:
    """What follows the first match."""
    given = [match, then, *more]
    for place in range(0, len(given) - 1, 2):
        given[place] = equals(value, given[place])
    return first_that_holds(*given)


@function("coalesce(value, otherwise, …)", "ifnull")
def coalesce(first: Value, second: Value, *more: Value) -> Value:
    """The first that is not empty."""
    return one_of([first, second, *more], lambda sqls: func.coalesce(*sqls))


@function("nullif(value, other)")
def nullif(value: Value, other: Value) -> Value:
    """The value, or nothing where it equals the other."""
    return first_that_holds(equals(value, other), empty(), value)


@function("least(value, value, …)")
def least(first: Value, *others: Value) -> Value:
    """The lowest of those that are not empty."""
    return reduce(partial(_extreme, operator.lt), others, first)


@function("greatest(value, value, …)")
def greatest(first: Value, *others: Value) -> Value:
    """The highest of those that are not empty."""
    return reduce(partial(_extreme, operator.gt), others, first)


def _extreme(test: Test, one: Value, other: Value) -> Value:
    wins = or_(compared(test, one, other), other.sql.is_(None))
    return first_that_holds(yes_or_no(wins), one, other)


def _as_choice(value: Value, beside: Value) -> Value:
    """Text that is compared with a select must be one of its choices, in any letter case."""
    field, text = beside.field, value.written
    if not (field and field.choices) or text is None or value.kind is not Kind.TEXT:
        return value
    for choice in field.choices:
        if choice.casefold() == text.casefold():
            value.names_choice(field, choice)
            return written_text(choice)
    raise ValueError(f"{quoted(text)} is not a choice. Valid: {choices(field.choices)}.")
