"""Triggers on the records of one model: when one starts to match, by a date, and by a button."""

from typing import Literal

from pydantic import Field

from myapp.automations.language.values import as_text
from myapp.automations.nodes.base import Config, Faults, fixed_text
from myapp.automations.nodes.tools import model_faults
from myapp.automations.nodes.triggers import Trigger
from myapp.core.actor import Actor
from myapp.core.schemas import Input
from myapp.data.access import access_model, known_models
from myapp.data.names import model_key
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import MAX_CONDITIONS, Condition, Match, Selection

MATCH, DATE, BUTTON = "trigger.match", "trigger.date", "trigger.button"


class OfModel(Input):
    model: str = Field(description="The model's key.")


class Narrowed(Input):
    filter: list[Condition] = Field(default=[], max_length=MAX_CONDITIONS)
    match: Match = "all"
    where: str | None = Field(default=None, description="A condition such as paid < total.")


class MatchConfig(Narrowed, OfModel):
    pass


class Timing(OfModel):
    field: str = Field(description="A date field.")
    days: int = Field(default=0, ge=0, le=3660)
    when: Literal["before", "after"] = "before"
    time: str = Field(
        default="09:00",
        pattern=r"^([01]?[0-9]|2[0-3]):[0-5][0-9]$",
        description="Such as 09:00, in the zone of whom it runs as.",
    )


class DateConfig(Narrowed, Timing):
    pass


class Labelled(OfModel):
    label: str = Field(min_length=1, max_length=40, description="What the button says.")


class ButtonConfig(Narrowed, Labelled):
    pass


def picked_by(actor: Actor, config: Config, *within: Condition) -> RecordQuery:
    """The records that a trigger's model and filter pick, of those that the actor may read."""
    access = access_model(actor, str(config["model"]), "read")
    narrowed = {name: config[name] for name in Narrowed.model_fields if name in config}
    return RecordQuery(access, Selection.parse({"key": config["model"], **narrowed}), within=within)


class RecordTrigger(Trigger):
    outputs: tuple[str, ...] = ("record",)
    synonyms = {"key": "model"}

    def is_about_records(self, config: Config) -> bool:
        return True

    def faults(self, actor: Actor, config: Config) -> Faults:
        if model := fixed_text(config, "model"):
            yield from model_faults(actor, "model", model)


class OnMatch(RecordTrigger):
    name, label, icon = MATCH, "When a record starts to match", "funnel"
    description = (
        "Runs when a record comes to match a filter, and again only once it has stopped matching "
        "in between. Those that match when it is switched on start nothing."
    )
    config = MatchConfig

    def faults(self, actor: Actor, config: Config) -> Faults:
        yield from super().faults(actor, config)
        if not (config.get("filter") or config.get("where")):
            yield "filter", "Say what a record must match."

    def summary(self, config: Config) -> str:
        return f"A record in {config['model']} starts to match" if config.get("model") else ""


class OnDate(RecordTrigger):
    name, label, icon = DATE, "Before or after a record’s date", "calendar-event"
    description = "Runs once for each record, some days before or after a date in it."
    config = DateConfig
    starts_with = {"days": 3}

    def faults(self, actor: Actor, config: Config) -> Faults:
        yield from super().faults(actor, config)
        model = known_models(actor).get(model_key(fixed_text(config, "model")))
        field = model and model.find_field(fixed_text(config, "field"), built_in=True)
        if field and not field.type.periods:
            yield "field", f"{field.label} is not a date."

    def summary(self, config: Config) -> str:
        days = as_text(config.get("days") or 0)
        lead = f"{days} day{'s' * (days != '1')} {config.get('when', 'before')}"
        where = f"{config.get('field')} in {config.get('model')}"
        return f"{'On' if days == '0' else lead} {where}" if config.get("field") else ""


class OnButton(RecordTrigger):
    name, label, icon = BUTTON, "From a button on a record", "hand-index"
    description = (
        "Puts a button on the page of each record that matches, for those who may change it."
    )
    config = ButtonConfig
    outputs = ("record", "by")

    def summary(self, config: Config) -> str:
        return f"“{config['label']}” in {config.get('model')}" if config.get("label") else ""
