"""The step that asks a language model, for text or for named, typed fields."""

from typing import Any, Literal

from pydantic import Field

from myapp.automations.language.values import as_text
from myapp.automations.nodes.base import Call, Config, Faults, NodeType, StepFailed, as_list
from myapp.automations.nodes.messages import LONG, Text
from myapp.core import llm
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.core.schemas import Input
from myapp.core.util import codec
from myapp.data.presenting import shown_value
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Context, parse_value
from myapp.data.types.base import Field as DataField

_INSTRUCTION = (
    "Answer with one JSON object and nothing else. It has exactly these keys, each with a value "
    "that fits its JSON Schema, or null where the text does not say:"
)


class Wanted(Input):
    key: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$", description="Such as category.")
    type: Literal["text", "number", "integer", "boolean", "date", "select"] = "text"
    choices: list[str] = Field(default=[], max_length=200, description="For select.")
    description: str = Field(default="", max_length=1000, description="What the model is to find.")

    @property
    def field(self) -> DataField:
        kind = FIELD_TYPES["select" if self.choices else self.type]
        return DataField(self.key, self.key, kind, {"choices": self.choices})


class Question(Input):
    prompt: Text = Field(max_length=200_000, json_schema_extra=LONG)
    system: str = Field(
        default="", max_length=32_000, description="Standing instructions.", json_schema_extra=LONG
    )
    fields: list[Wanted] = Field(
        default=[], max_length=30, description="Later steps read each as {{ steps.<id>.<key> }}."
    )


class AskModel(NodeType):
    name, label, icon, group = "ask_model", "Ask the model", "stars", "Outside"
    description = (
        "Sends a prompt to the workspace's language model, which is given no tools. With fields, "
        "it classifies or extracts."
    )
    config = Question
    outputs = ("text",)
    slow = irreversible = only_waits = True

    def run(self, call: Call, config: Question) -> dict[str, Any]:
        system = "\n\n".join(filter(None, [config.system, _instruction(config.fields)]))
        try:
            text = llm.ask(config.prompt, system=system)
        except llm.ModelError as error:
            raise StepFailed(error.message, retryable=error.retryable) from None
        return {"text": text} | (_read(call.actor, text, config.fields) if config.fields else {})

    def outputs_of(self, config: Config) -> list[str]:
        wanted = (one for one in as_list(config.get("fields")) if isinstance(one, dict))
        return ["text", *(as_text(one.get("key")) for one in wanted)]

    def faults(self, actor: Actor, config: Config) -> Faults:
        taken = {"text", "error"}
        for position, one in enumerate(as_list(config.get("fields"))):
            if not isinstance(one, dict):
                continue
            if (key := as_text(one.get("key"))) in taken:
                yield f"fields.{position}.key", f"The step has an output called {key} already."
            if one.get("type") == "select" and not one.get("choices"):
                yield f"fields.{position}.choices", "A select needs choices."
            taken.add(key)

    def summary(self, config: Config) -> str:
        return as_text(config.get("prompt"))

    def contacts(self, config: Config) -> list[str]:
        return ["Sends a prompt to the workspace’s language model."]


def _instruction(wanted: list[Wanted]) -> str:
    schemas = {
        one.key: one.field.type.json_schema(one.field)
        | ({"description": one.description} if one.description else {})
        for one in wanted
    }
    return f"{_INSTRUCTION}\n{codec.dumps(schemas)}" if schemas else ""


def _read(actor: Actor, text: str, wanted: list[Wanted]) -> dict[str, Any]:
    """Another try may fit, so an answer that does not is a failure to retry."""
    values, key = {}, ""
    try:
        # Models often wrap the object in a code fence or a sentence.
        answer = codec.parse(text[text.index("{") : text.rindex("}") + 1])
        for one in wanted:
            key = one.key
            values[key] = shown_value(
                one.field, parse_value(one.field, answer[key], Context(actor)), {}
            )
    except (ValueError, KeyError, DomainError) as error:
        cause = f"has no {key}." if isinstance(error, KeyError) else f"has a wrong {key}: {error}"
        message = f"The model's answer {cause if key else 'is not a JSON object.'}"
        raise StepFailed(message, retryable=True, output={"text": text}) from None
    return values
