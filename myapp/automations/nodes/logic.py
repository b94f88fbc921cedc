"""Steps that steer a run. The engine itself does the looping and the waiting."""

import re
from datetime import timedelta
from typing import Any

from pydantic import Field

from myapp.automations.language.comparing import holds
from myapp.automations.language.values import as_number, as_text
from myapp.automations.nodes.base import Call, Config, Faults, NodeType, as_list
from myapp.automations.schemas import MAX_LIST_BYTES, MAX_LOOP_ITEMS
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, quoted
from myapp.core.schemas import Input
from myapp.core.util import clock
from myapp.data.query.comparing import OPERATOR_WORDS
from myapp.data.schemas import Operator

MAX_DELAY_SECONDS = 366 * 86_400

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
    any_case: bool = Field(default=False, description="Whether Acme is the same as acme.")


class Condition(NodeType):
    name, label, icon, group = "condition", "Check a condition", "signpost-split", "Logic"
    description = (
        "Compares two values, then goes on by true or by false. It works as a filter does."
    )
    config = Comparison
    handles = ("true", "false", "error")
    synonyms = {"operator": "op"}
    outputs = ("result",)

    def respelled(self, config: Config) -> dict[str, Any]:
        usual = super().respelled(config)
        word = as_text(usual.get("op")).lower().replace("_", "").replace(" ", "")
        return usual | {"op": _OPERATORS[word]} if word in _OPERATORS else usual

    def run(self, call: Call, config: Comparison) -> dict[str, bool]:
        left, reader = call.filler.find(call.template["left"]), call.filler.reader
        return {"result": holds(reader, left, config.op, config.right, any_case=config.any_case)}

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


class ForEach(NodeType):
    name, label, icon, group = "for_each", "Repeat for each", "arrow-repeat", "Logic"
    description = (
        "Runs the steps after each once for every item, with {{ item }} and {{ index }}, and then "
        "the steps after done. No edge leads back to it."
    )
    config = Loop
    handles = ("each", "done", "error")
    outputs = ("count",)
    max_bytes = MAX_LIST_BYTES

    def fill(self, call: Call) -> dict[str, Any]:
        filled = super().fill(call)
        # Looping once over a page of records, or over a text, is never what was meant.
        if not isinstance(items := filled["items"], list):
            raise Invalid.at("items", f"{quoted(as_text(items))} is not a list.")
        if len(items) > MAX_LOOP_ITEMS:
            problem = f"A loop takes at most {MAX_LOOP_ITEMS:,} items, not {len(items):,}."
            raise Invalid.at("items", problem)
        return filled

    def parsed(self, filled: dict[str, Any]) -> Loop:
        """Its items come from the run, so they have been checked, and writers are waiting."""
        return Loop.model_construct(items=filled["items"])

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
    sleeps = True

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
