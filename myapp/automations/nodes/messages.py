"""Steps that tell people something, or ask a language model."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StringConstraints, field_validator

from myapp.automations.nodes.base import Call, Config, Faults, NodeType, StepFailed, as_list
from myapp.automations.references import is_template
from myapp.automations.values import as_text
from myapp.core import llm
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.net.mail import MailError, send_mail
from myapp.core.schemas import Input
from myapp.core.util.emails import normalize_email
from myapp.core.web.urls import is_local_path
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Context
from myapp.data.types.base import Field as DataField
from myapp.inbox.delivering import deliver

MAX_RECIPIENTS = 50

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
LONG: dict[str, Any] = {"format": "multiline"}

_PERSON = DataField("to", "To", FIELD_TYPES["user"])


def _listed(value: object) -> str:
    return ", ".join(map(as_text, as_list(value)))


class Letter(Input):
    to: list[Annotated[str, AfterValidator(normalize_email)]] = Field(
        min_length=1, max_length=MAX_RECIPIENTS, description="Email addresses."
    )
    subject: Text = Field(max_length=1000)
    body: Text = Field(max_length=2**20, description="Plain text.", json_schema_extra=LONG)


class Email(NodeType):
    name, label, icon, group = "email", "Send an email", "envelope", "Messages"
    description = "Sends plain-text mail through the workspace's mail server."
    config = Letter
    synonyms = {"recipients": "to", "text": "body", "message": "body"}
    outputs = ("to", "refused")
    slow = outside = True

    def run(self, call: Call, config: Letter) -> dict[str, list[str]]:
        try:
            refused = send_mail(config.to, config.subject, config.body, message_id=call.key)
        except MailError as error:
            raise StepFailed(error.message, retryable=error.retryable) from None
        return {"to": [one for one in config.to if one not in refused], "refused": refused}

    def summary(self, config: Config) -> str:
        return _listed(config.get("to"))

    def contacts(self, config: Config) -> list[str]:
        return [
            f"Sends email to {one}{', an address taken from the run’s data' * is_template(one)}."
            for one in map(as_text, as_list(config.get("to")))
        ]


class Note(Input):
    to: list[str] = Field(
        default=[],
        max_length=MAX_RECIPIENTS,
        description="People, by id or full name. Default: whoever the run acts as.",
    )
    title: str = Field(default="", max_length=300)
    message: Text = Field(max_length=20_000, json_schema_extra=LONG)
    link: str = Field(default="", max_length=2000, description="Such as {{ trigger.record.url }}.")

    @field_validator("link")
    @classmethod
    def _web_address(cls, link: str) -> str:
        if link and not (is_local_path(link) or re.match(r"https?://", link)):
            raise ValueError("Give a path of this app, or an address that starts with https://.")
        return link


class Notify(NodeType):
    name, label, icon, group = "notify", "Notify someone", "bell", "Messages"
    description = "Puts a message in people's inboxes in this app."
    config = Note
    synonyms = {
        **dict.fromkeys(("user", "users", "userId", "userIds", "recipients"), "to"),
        **dict.fromkeys(("body", "text"), "message"),
        "subject": "title",
        "url": "link",
    }
    outputs = ("to",)

    def respelled(self, config: Config) -> dict[str, Any]:
        usual = super().respelled(config)
        if "title" in usual and "message" not in usual:
            usual["message"] = usual.pop("title")
        return usual

    def run(self, call: Call, config: Note) -> dict[str, list[str]]:
        if as_list(call.template.get("to")) and not config.to:
            raise Invalid.at("to", "This came out empty, so there is nobody to notify.")
        people = list(dict.fromkeys(_people(call.actor, config.to or ["@me"])))
        for user_id in people:
            deliver(
                user_id,
                sender=call.actor.client or "",
                source_id=call.run_id,
                title=config.title,
                message=config.message,
                link=config.link,
            )
        return {"to": people}

    def faults(self, actor: Actor, config: Config) -> Faults:
        known = [as_text(one) for one in as_list(config.get("to")) if not is_template(one)]
        try:
            # A run seldom has the scope that finding a person by email takes.
            list(_people(replace(actor, permissions=frozenset()), known))
        except Invalid as error:
            yield from error.fields.items()

    def summary(self, config: Config) -> str:
        return as_text(config.get("title") or config.get("message"))


def _people(actor: Actor, names: list[str]) -> Iterator[str]:
    for name in names:
        try:
            yield _PERSON.type.parse(_PERSON, name, Context(actor))
        except ValueError as error:
            raise Invalid.at("to", str(error)) from None


class Question(Input):
    prompt: Text = Field(max_length=200_000, json_schema_extra=LONG)
    system: str = Field(
        default="", max_length=32_000, description="Standing instructions.", json_schema_extra=LONG
    )


class AskModel(NodeType):
    name, label, icon, group = "ask_model", "Ask the model", "stars", "Outside"
    description = "Sends a prompt to the workspace's language model, which is given no tools."
    config = Question
    outputs = ("text",)
    slow = outside = only_waits = True

    def run(self, call: Call, config: Question) -> dict[str, str]:
        try:
            return {"text": llm.ask(config.prompt, system=config.system)}
        except llm.ModelError as error:
            raise StepFailed(error.message, retryable=error.retryable) from None

    def summary(self, config: Config) -> str:
        return as_text(config.get("prompt"))

    def contacts(self, config: Config) -> list[str]:
        return ["Sends a prompt to the workspace’s language model."]
