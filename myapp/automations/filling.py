"""Fills references in with a run's data, within a budget. Data is never read as a template."""

from collections.abc import Callable
from typing import Any

from myapp.automations.references import Path, Reference, is_template, parse
from myapp.automations.values import FILTERS, as_text
from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.util import codec

# All that one step's references and filters may read, which bounds time as well as memory.
MAX_BYTES = 16 * 2**20

# Gives the value of a root, such as `("trigger",)` or `("steps", "fetch")`.
Lookup = Callable[[tuple[str, ...]], Any]
# Makes a value safe for the text around it.
Escape = Callable[[Reference, Any], str]

_TWO_PART_ROOTS = ("steps", "secrets")
# The tools call these a payload and an output, so references often do too.
_SPOKEN_OF_AS = {"trigger": "payload", "steps": "output"}


class Unresolved(Invalid):
    """A path leads nowhere. Only the `default` filter forgives that."""


class Filler:
    """Fills in the config of one step."""

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self._spent = 0

    def fill(self, value: Any) -> Any:
        """A lone reference keeps its type; among other text it becomes text."""
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if not is_template(value):
            return value
        match parse(value):
            case (Reference() as lone,):
                return self._evaluate(lone)
        return self.text(value)

    def text(self, template: str, escape: Escape = lambda _, value: as_text(value)) -> str:
        return "".join(
            part if isinstance(part, str) else escape(part, self._evaluate(part))
            for part in parse(template)
        )

    def _evaluate(self, reference: Reference) -> Any:
        try:
            value = self._operand(reference.head)
        except Unresolved:
            if not reference.filters or reference.filters[0][0] != "default":
                raise
            value = None
        for name, arguments in reference.filters:
            operands = [self._operand(argument) for argument in arguments]
            try:
                value = self._charged(FILTERS[name](value, *operands))
            except ValueError as error:
                raise Invalid(f"The filter {name} failed on {reference.head}: {error}.") from None
            except ArithmeticError:
                raise Invalid(f"The filter {name} has no result for {reference.head}.") from None
        return value

    def _operand(self, operand: Any) -> Any:
        if not isinstance(operand, Path):
            return operand
        keys = operand.keys
        start = 2 if keys[0] in _TWO_PART_ROOTS else 1
        value = self.lookup(keys[:start])
        notice = ""  # Such as a record's word on the personal fields that it leaves out.
        for depth, key in enumerate(keys[start:], start):
            if isinstance(value, dict) and key in value:
                notice = value.get("notice") or notice
                value = value[key]
            elif isinstance(value, list) and _is_index(key, value):
                value = value[int(key)]
            elif depth > start or key != _SPOKEN_OF_AS.get(keys[0]):
                raise Unresolved(
                    f"{{{{ {operand} }}}} does not resolve: {Path(keys[:depth])} has no "
                    f"{quoted(key)}. {_what_is_there(value)} {as_text(notice)[:500]}".strip()
                )
        return self._charged(value)

    def _charged(self, value: Any) -> Any:
        self._spent += len(value if isinstance(value, str) else codec.dump_bytes(value))
        if self._spent > MAX_BYTES:
            raise TooLarge(f"A step's references may read at most {MAX_BYTES // 2**20} MB.")
        return value


def _is_index(key: str, items: list[Any]) -> bool:
    return key.isdecimal() and len(key) < 10 and int(key) < len(items)


def _what_is_there(value: object) -> str:
    if isinstance(value, dict):
        return f"It has: {choices(value)}."
    if isinstance(value, list):
        return f"It is a list of {len(value)}, counted from 0."
    return "It is empty." if value is None else "It is a single value."
