"""`showIf`: what a condition may say, and whether it holds."""

from collections.abc import Mapping
from typing import Any

from myapp.core.errors import Invalid, choices, quoted
from myapp.data.names import field_key
from myapp.data.parsing.notation import parse_moment
from myapp.data.query import comparing
from myapp.data.query.comparing import WITHOUT_OPERAND, folded, is_free_text
from myapp.data.schemas import Comparison
from myapp.data.types.base import (
    OPERATOR_LABELS,
    Context,
    Field,
    FieldType,
    Stored,
    is_empty,
    is_relative,
    parse_value,
    single,
)
from myapp.data.types.choices import as_list
from myapp.forms.schemas import ShowIf, ShowIfSpec


def is_yes_or_no(field: Field) -> bool:
    return field.type.is_yes_or_no


def tests_for(kind: FieldType) -> dict[str, str]:
    """The operators that fit a type of question, in words."""
    words = {**OPERATOR_LABELS, **kind.operator_labels}
    return {op: words.get(op, op) for op in kind.operators}


def checked(spec: ShowIfSpec, earlier: Mapping[str, Field], context: Context) -> ShowIf:
    """Only an earlier answer can be asked about, so conditions can form no circle."""
    source = earlier.get(spec.field) or earlier.get(field_key(spec.field))
    if source is None:
        problem = f"{quoted(spec.field)} is not an earlier field. Valid: {choices(earlier)}."
        raise Invalid.at("showIf.field", problem)
    if spec.op not in source.type.operators:
        valid = choices(source.type.operators)
        raise Invalid.at("showIf.op", f"{spec.op} does not fit {source.label}. Valid: {valid}.")
    if spec.op in WITHOUT_OPERAND:
        return ShowIf(field=source.key, op=spec.op)
    if spec.values and spec.op != "in":
        raise Invalid.at("showIf.values", f"Only in takes values. {spec.op} takes one value.")
    try:
        sent = (spec.values or as_list(spec.value)) if spec.op == "in" else [spec.value]
        if not sent or any(map(is_empty, sent)):
            raise ValueError("Say which answer to compare with.")
        operands = [_operand(source, spec.op, value, context) for value in sent]
    except ValueError as error:
        raise Invalid.at("showIf.value", str(error)) from None
    any_case = (spec.any_case and is_free_text(source)) or None
    if spec.op == "in":
        return ShowIf(field=source.key, op=spec.op, values=operands, any_case=any_case)
    return ShowIf(field=source.key, op=spec.op, value=operands[0], any_case=any_case)


def holds(condition: ShowIf, source: Field, stored: Stored, context: Context) -> bool:
    """`stored` is the answer to `source`, or None."""
    if is_yes_or_no(source) and not source.required:
        stored = stored or None  # A box that is not ticked says no, and is empty too.
    elif stored is None:
        return condition.op in ("ne", "empty")
    shown = None if stored is None else source.type.show(source, stored, {})
    asked = condition.model_dump(include={"field", "op", "value", "values"}, exclude_none=True)
    if condition.any_case:
        shown, operands = folded(str(shown)), list(map(folded, operand_texts(condition)))
        asked |= {"values": operands} if condition.values else {"value": operands[0]}
    return comparing.holds(source, shown, Comparison.parse(asked), context)


def in_words(condition: ShowIf, source: Field) -> str:
    named = source.type.operand_choices(source)
    operands = (named.get(text, text) for text in operand_texts(condition))
    words = f"{source.label} {tests_for(source.type)[condition.op]} {', '.join(operands)}".strip()
    return f"{words} (in any case)" if condition.any_case else words


def operand_texts(condition: ShowIf) -> list[str]:
    return [single(operand, "one value") for operand in condition.operands]


def _operand(source: Field, op: str, value: object, context: Context) -> Any:
    """In its usual spelling."""
    text, kind = single(value, "one value").strip(), source.type
    if op in ("contains", "starts") and not kind.is_list:
        return text
    stored = parse_value(source, [value] if kind.is_list else value, context)
    if kind.periods and text.lower() == "@today":  # It means the day of answering.
        return text.lower()
    if kind.is_instant and not is_relative(text) and parse_moment(text)[1] is None:
        return parse_moment(text)[0].isoformat()  # All of that day.
    shown = kind.show(source, stored, {})
    return shown[0] if kind.is_list else shown
