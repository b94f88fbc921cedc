"""Steps that tell people something."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, StringConstraints, field_validator

from myapp.accounts import directory
from myapp.accounts.actors import actor_for
from myapp.automations.language.filling import Filler
from myapp.automations.language.references import is_template
from myapp.automations.language.values import as_text
from myapp.automations.nodes.base import Call, Config, Faults, NodeType, as_list
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.schemas import Input
from myapp.core.web.urls import is_local_path
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Context
from myapp.data.types.base import Field as DataField
from myapp.inbox.delivering import deliver

MAX_RECIPIENTS = 50

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
LONG: dict[str, Any] = {"format": "multiline"}

_WORDED = ("title", "message")
_PERSON = DataField("to", "To", FIELD_TYPES["user"])


def recipients(call: Call) -> list[str]:
    """The step's `to`. A reference may give several, or none."""
    call.filler.reader.addressing = True
    given = as_list(call.filler.fill(call.template.get("to")))
    call.filler.reader.addressing = False
    texts = (as_text(text) for one in given for text in as_list(one))
    names = (name.strip() for text in texts for name in re.split("[,;]", text))
    found = list(dict.fromkeys(filter(None, names)))
    if not found and as_list(call.template.get("to")):
        raise Invalid("Its recipient came out empty, so there is nobody to send it to.")
    return found


def subject_of(payload: Config) -> list[str]:
    """The id of the record or page that a run started on, if any."""
    parts = (payload.get(name) for name in ("record", "page", "subject"))
    return [as_text(one["id"]) for one in parts if isinstance(one, dict) and "id" in one]


def as_read_by(call: Call, user_id: str) -> Filler:
    """It reads what the run may read, and writes it in this person's zone and formats."""
    reader = call.filler.reader
    if directory.people()[user_id].active:
        reader.formats = actor_for(user_id, "web").formats
    return Filler(call.filler.lookup, reader)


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

    def fill(self, call: Call) -> dict[str, Any]:
        written = {name: call.template[name] for name in _WORDED if name in call.template}
        rest = {name: one for name, one in call.template.items() if name not in (*_WORDED, "to")}
        return {
            **call.filler.fill(rest),
            **{name: call.filler.message(text) for name, text in written.items()},
            "to": recipients(call),
        }

    def run(self, call: Call, config: Note) -> dict[str, Any]:
        return {"to": self.send(call, config)}

    def send(self, call: Call, config: Note, answer_path: str | None = None) -> list[str]:
        people = list(dict.fromkeys(people_named(call.actor, config.to or ["@me"])))
        for user_id in people:
            filler = as_read_by(call, user_id)
            title, message = (filler.message(call.template.get(name)).strip() for name in _WORDED)
            deliver(
                user_id,
                sender=call.actor.client or "",
                source_id=call.run_id,
                title=title,
                message=message,
                link=config.link,
                answer_path=answer_path,
                quotes=[*subject_of(filler.lookup(("trigger",))), *filler.reader.quoted],
            )
        return people

    def faults(self, actor: Actor, config: Config) -> Faults:
        known = [as_text(one) for one in as_list(config.get("to")) if not is_template(one)]
        try:
            # A run seldom has the scope that finding a person by email takes.
            list(people_named(replace(actor, permissions=frozenset()), known))
        except Invalid as error:
            yield from error.fields.items()

    def summary(self, config: Config) -> str:
        return as_text(config.get("title") or config.get("message"))


def people_named(actor: Actor, names: list[str]) -> Iterator[str]:
    for name in names:
        try:
            yield _PERSON.type.parse(_PERSON, name, Context(actor))
        except ValueError as error:
            raise Invalid.at("to", str(error)) from None
