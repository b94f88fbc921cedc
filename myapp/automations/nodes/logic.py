"""Steps that steer a run. The engine itself does the looping and the waiting."""

import operator
import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from pydantic import Field, field_validator

from myapp.automations.nodes.base import Call, Config, Faults, NodeType, as_list
from myapp.automations.schemas import MAX_LOOP_ITEMS
from myapp.automations.values import as_number, as_text, is_blank, is_number
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, quoted
from myapp.core.schemas import Input
from myapp.core.util import clock
from myapp.data.schemas import Operator

MAX_DELAY_SECONDS = 366 * 86_400

OPERATOR_WORDS = {
    "eq": "is",
    "ne": "is not",
    "lt": "is less than",
    "lte": "is at most",
    "gt": "is more than",
    "gte": "is at least",
    "contains": "contains",
    "starts": "starts with",
    "in": "is one of",
    "empty": "is empty",
    "present": "is not empty",
}
# Without case, spaces or underscores.
_OTHER_SPELLINGS = {
    "eq": ("=", "==", "===", "is", "equal", "equals"),
    "ne": ("!=", "!==", "<>", "neq", "isnot", "notequal", "notequals"),
    "lt": ("<", "lessthan"),
    "lte": ("<=", "le", "lessthanorequal"),
    "gt": (">", "greaterthan"),
    "gte": (">=", "ge", "greaterthanorequal"),
    "starts": ("startswith",),
    "empty": ("isempty",),
    "present": ("notempty", "isnotempty"),
}
_OPERATORS = {word: op for op in OPERATOR_WORDS for word in (op, *_OTHER_SPELLINGS.get(op, ()))}
_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_BARE_PATH = re.compile(r"(trigger|steps|item)\.[\w.\[\]-]{1,200}")
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def _missing_braces(config: Config, name: str) -> Faults:
    """As plain text it would be compared or looped over, and the run would quietly go wrong."""
    for text in as_list(config.get(name)):
        if isinstance(text, str) and _BARE_PATH.fullmatch(text):
            yield name, f"A reference needs braces. Write {{{{ {text} }}}}."


class Comparison(Input):
    left: Any = Field(description="Usually a reference.")
    op: Operator = "eq"
    right: Any = Field(default=None, description="Not needed for empty and present.")


def holds(left: Any, op: str, right: Any) -> bool:
    """Text is compared without regard to case, and text beside a number is read as a number."""
    match op:
        case "eq" | "ne":
            return _same(left, right) == (op == "eq")
        case "empty" | "present":
            return is_blank(left) == (op == "empty")
        case "in":
            options = right if isinstance(right, list) else as_text(right).split(",")
            return any(_same(left, option) for option in options)
        case "contains" if isinstance(left, list | dict):
            return any(_same(item, right) for item in left)
        case "contains":
            return _folded(right) in _folded(left)
        case "starts":
            return _folded(left).startswith(_folded(right))
    if is_blank(left) or is_blank(right):
        return False
    return bool(_ORDERINGS[op](*_comparable(left, right)))


def _folded(value: object) -> str:
    return as_text(value).strip().casefold()


def _same(left: Any, right: Any) -> bool:
    if is_number(left) or is_number(right):
        return as_number(left) == as_number(right)
    return bool(left == right) or _folded(left) == _folded(right)


def _comparable(left: Any, right: Any) -> tuple[Any, Any]:
    numbers = as_number(left), as_number(right)
    if None not in numbers:
        return numbers
    if not (isinstance(left, str) and isinstance(right, str)) or numbers != (None, None):
        raise Invalid(
            f"{quoted(as_text(left))} and {quoted(as_text(right))} cannot be put in order."
        )
    with suppress(ValueError):
        first, second = datetime.fromisoformat(left), datetime.fromisoformat(right)
        return (first, second) if first.tzinfo and second.tzinfo else _by_wall_clock(first, second)
    return _folded(left), _folded(right)


def _by_wall_clock(first: datetime, second: datetime) -> tuple[datetime, datetime]:
    return first.replace(tzinfo=None), second.replace(tzinfo=None)


class Condition(NodeType):
    name, label, icon, group = "condition", "Check a condition", "signpost-split", "Logic"
    description = "Compares two values, then goes on by true or by false. Text ignores case."
    config = Comparison
    handles = ("true", "false", "error")
    synonyms = {"operator": "op"}
    outputs = ("result",)

    def respelled(self, config: Config) -> dict[str, Any]:
        usual = super().respelled(config)
        word = as_text(usual.get("op")).lower().replace("_", "").replace(" ", "")
        return usual | {"op": _OPERATORS[word]} if word in _OPERATORS else usual

    def run(self, call: Call, config: Comparison) -> dict[str, bool]:
        return {"result": holds(config.left, config.op, config.right)}

    def handle_for(self, output: Any) -> str:
        return "true" if output["result"] else "false"

    def faults(self, actor: Actor, config: Config) -> Faults:
        yield from _missing_braces(config, "left")
        if "right" not in config and str(config.get("op")).lower() not in ("empty", "present"):
            yield "right", "This is required, unless op is empty or present."

    def summary(self, config: Config) -> str:
        op = as_text(config.get("op") or "eq")
        sides = as_text(config.get("left")), as_text(config.get("right"))
        return f"{sides[0]} {OPERATOR_WORDS.get(op, op)} {sides[1]}" if sides[0] else ""


class Loop(Input):
    items: list[Any] = Field(
        description=f"A list of up to {MAX_LOOP_ITEMS:,}, usually a reference."
    )

    @field_validator("items", mode="before")
    @classmethod
    def _within_limit(cls, items: object) -> object:
        if isinstance(items, list) and len(items) > MAX_LOOP_ITEMS:
            raise ValueError(f"A loop takes at most {MAX_LOOP_ITEMS:,} items, not {len(items):,}.")
        return items


class ForEach(NodeType):
    name, label, icon, group = "for_each", "Repeat for each", "arrow-repeat", "Logic"
    description = (
        "Runs the steps after each once for every item, with {{ item }} and {{ index }}, and then "
        "the steps after done. No edge leads back to it."
    )
    config = Loop
    handles = ("each", "done", "error")
    outputs = ("count",)

    def fill(self, call: Call) -> dict[str, Any]:
        filled = super().fill(call)
        # Looping once over a page of records, or over a text, is never what was meant.
        if not isinstance(items := filled["items"], list):
            raise Invalid.at("items", f"{quoted(as_text(items))} is not a list.")
        return filled

    def run(self, call: Call, config: Loop) -> dict[str, int]:
        return {"count": len(config.items)}

    def faults(self, actor: Actor, config: Config) -> Faults:
        return _missing_braces(config, "items")

    def summary(self, config: Config) -> str:
        return as_text(config.get("items"))


class Pause(Input):
    seconds: float = Field(ge=0, le=MAX_DELAY_SECONDS, description="3600 is an hour; 86400, a day.")


class Delay(NodeType):
    name, label, icon, group = "delay", "Wait", "hourglass-split", "Logic"
    description = "Waits for up to a year. Other branches go on meanwhile."
    config = Pause
    outputs = ("until",)

    def run(self, call: Call, config: Pause) -> dict[str, str]:
        return {"until": (clock.now() + timedelta(seconds=config.seconds)).isoformat()}

    def summary(self, config: Config) -> str:
        seconds = as_number(config.get("seconds"))
        if not seconds or not 0 < seconds <= MAX_DELAY_SECONDS:
            return as_text(config.get("seconds"))
        unit, size = next((pair for pair in _UNITS if seconds % pair[1] == 0), _UNITS[-1])
        return f"{float(seconds / size):g} {unit}{'' if seconds == size else 's'}"


class Values(Input):
    values: dict[str, Any] = Field(description="Later steps read each as {{ steps.<id>.<name> }}.")


class SetValues(NodeType):
    name, label, icon, group = "set", "Set values", "braces", "Logic"
    description = "Gives names to values, for later steps to use. They are its output."
    config = Values

    def run(self, call: Call, config: Values) -> dict[str, Any]:
        return config.values

    def summary(self, config: Config) -> str:
        values = config.get("values")
        return ", ".join(values) if isinstance(values, dict) else as_text(values)
