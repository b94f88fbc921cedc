"""Fills references in with a run's data, within a budget. Data is never read as a template."""

import re
from collections.abc import Callable
from typing import Any

from myapp.automations.language.filters import FILTERS, ON_WORDS
from myapp.automations.language.reader import Found, Reader
from myapp.automations.language.references import Path, Reference, is_template, parse
from myapp.automations.language.tables import as_plain_markdown
from myapp.automations.language.values import as_text
from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.util import codec
from myapp.core.util.ids import ids_in

# All that one step's references and filters may read, which bounds time as well as memory.
MAX_BYTES = 64 * 2**20

# Gives the value of a root, such as `("trigger",)` or `("steps", "fetch")`.
Lookup = Callable[[tuple[str, ...]], Any]
# Makes a value safe for the text around it.
Escape = Callable[[Reference, Any], str]

_TWO_PART_ROOTS = ("steps", "secrets")
# The tools call these a payload and an output, so references often do too.
_SPOKEN_OF_AS = {"trigger": "payload", "steps": "output"}
_WITHIN_ADDRESS = re.compile(r"https?://[^\s)>]*\Z")


class Unresolved(Invalid):
    """A path leads nowhere. Only the `default` filter forgives that."""


class Filler:
    """Fills in the config of one step."""

    def __init__(self, lookup: Lookup, reader: Reader) -> None:
        self.lookup, self.reader = lookup, reader
        self._spent = 0

    def fill(self, value: Any) -> Any:
        """A lone reference keeps its type; among other text it becomes text."""
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        return self.find(value).value if is_template(value) else value

    def find(self, value: Any) -> Found:
        """As `fill`, but a lone reference also says which field it came from."""
        if not is_template(value):
            return Found(self.fill(value))
        match parse(value):
            case (Reference() as lone,):
                return self._evaluate(lone)
        return Found(self.text(value))

    def text(self, template: str, escape: Escape = lambda _, value: as_text(value)) -> str:
        return "".join(
            part if isinstance(part, str) else escape(part, self._evaluate(part).value)
            for part in parse(template)
        )

    def message(self, template: object, *, markdown: bool = False) -> str:
        """Text for people: names, money and times as they read them. A value is never markup."""
        pieces: list[str] = []
        in_address = False
        for part in parse(as_text(template)):
            if isinstance(part, str):
                in_address = bool(_WITHIN_ADDRESS.search("http://" * in_address + part[-2000:]))
                pieces.append(part)
                continue
            found = self._evaluate(part, in_words=not in_address)
            self.reader.quoted |= dict.fromkeys(ids_in(as_text(found.value)))
            text = as_text(found.value) if in_address else self.reader.in_words(found)
            text = text if markdown else found.plain or text
            is_markup = found.is_markdown or _is_model_answer(part)
            pieces.append(as_plain_markdown(text) if markdown and not is_markup else text)
        return "".join(pieces)

    def _evaluate(self, reference: Reference, *, in_words: bool = False) -> Found:
        try:
            found = self._operand(reference.head)
        except Unresolved:
            if not reference.filters or reference.filters[0][0] != "default":
                raise
            found = Found(None)
        for name, arguments in reference.filters:
            operands = [self._operand(argument).value for argument in arguments]
            if in_words and name in ON_WORDS:
                words, is_joined = self.reader.in_words, name == "join"
                is_list = is_joined and isinstance(found.value, list)
                found = Found(list(map(words, found.items)) if is_list else words(found))
            try:
                found = self._charged(FILTERS[name](self.reader, found, *operands))
            except ValueError as error:
                cause = str(error).rstrip(".")
                raise Invalid(f"The filter {name} failed on {reference.head}: {cause}.") from None
            except ArithmeticError:
                raise Invalid(f"The filter {name} has no result for {reference.head}.") from None
        return found

    def _operand(self, operand: Any) -> Found:
        if not isinstance(operand, Path):
            return Found(operand)
        keys = operand.keys
        start = 2 if keys[0] in _TWO_PART_ROOTS else 1
        found = Found(self.lookup(keys[:start]))
        notice = ""  # Such as a record's word on the personal fields that it leaves out.
        for depth, key in enumerate(keys[start:], start):
            further, there = self.reader.inside(found, key), found.value
            if isinstance(there, str) and (linked := self.reader.linked.get(there)):
                notice, there = linked["notice"], linked["data"]
            elif isinstance(there, dict):
                notice = there.get("notice") or notice
            if further:
                found = further
            elif depth > start or key != _SPOKEN_OF_AS.get(keys[0]):
                raise Unresolved(
                    f"{{{{ {operand} }}}} does not resolve: {Path(keys[:depth])} has no "
                    f"{quoted(key)}. {_what_is_there(there)} {as_text(notice)[:500]}".strip()
                )
        return self._charged(found)

    def _charged(self, found: Found) -> Found:
        value = found.value
        self._spent += len(value if isinstance(value, str) else codec.dump_bytes(value))
        if self._spent > MAX_BYTES:
            raise TooLarge(f"A step's references may read at most {MAX_BYTES // 2**20} MB.")
        return found


def _is_model_answer(reference: Reference) -> bool:
    """Models answer in Markdown."""
    keys = reference.head.keys if isinstance(reference.head, Path) else ()
    return not reference.filters and keys[:1] + keys[2:] == ("steps", "text")


def _what_is_there(value: object) -> str:
    if isinstance(value, dict):
        return f"It has: {choices(value)}."
    if isinstance(value, list):
        return f"It is a list of {len(value)}, counted from 0."
    return "It is empty." if value is None else "It is a single value."
