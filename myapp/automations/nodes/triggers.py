"""What starts a run. A trigger's config takes no references, and its output is the payload."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, field_validator

from myapp.accounts.schemas import TimeZone
from myapp.automations.nodes.base import Config, Faults, NodeType, as_list, fixed_text
from myapp.automations.nodes.tools import model_faults
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Event
from myapp.core.errors import choices, quoted
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.registry import registry
from myapp.core.schemas import Input, NoArguments
from myapp.core.util import clock

ANY_ACTIVITY = "activity.logged"

_CRON_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * SUN",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def is_record_event(event: object) -> bool:
    return str(event).startswith("record.")


class Trigger(NodeType):
    group = "Triggers"
    handles = ("out",)
    is_trigger = True
    config: type[Input] = NoArguments


class Manual(Trigger):
    name, label, icon = "trigger.manual", "By hand", "play-circle"
    description = "Runs only when someone starts it. The payload is whatever they give."


def _known(event: str) -> str:
    if event not in registry().events:
        raise ValueError(f"There is no event {quoted(event)}. Valid: {choices(registry().events)}.")
    return event


class EventConfig(Input):
    event: Annotated[str, AfterValidator(_known)] = Field(description="Such as record.created.")
    events: list[Annotated[str, AfterValidator(_known)]] = Field(
        default=[], max_length=30, description="Further events. {{ trigger.eventName }} says which."
    )
    model: str | None = Field(default=None, description="For a record event: only this model.")
    action: str | None = Field(
        default=None, description=f"For {ANY_ACTIVITY}: only this action, such as model.created."
    )
    changed: list[str] = Field(default=[], description="Only when one of these fields changed.")


class OnEvent(Trigger):
    name, label, icon = "trigger.event", "When something happens", "broadcast"
    description = "Runs after a change in the workspace, such as a new record or a form's answer."
    config = EventConfig
    starts_with = {"event": "record.created"}

    def respelled(self, config: Config) -> dict[str, Any]:
        """Several events may come as a list under either name."""
        usual = dict(config)
        if named := as_list(usual.get("event")) + as_list(usual.pop("events", None)):
            usual |= {"event": named[0]} | ({"events": named[1:]} if named[1:] else {})
        return usual

    def is_about_records(self, config: Config) -> bool:
        return all(is_record_event(event.name) for event in _events(config))

    def outputs_of(self, config: Config) -> list[str]:
        events = _events(config)
        names = dict.fromkeys(name for event in events for name in event.fields)
        return [*names, *["eventName"] * (len(events) > 1)]

    def faults(self, actor: Actor, config: Config) -> Faults:
        events, model = _events(config), fixed_text(config, "model")
        for event in events:
            if model and not is_record_event(event.name):
                yield (
                    "model",
                    f"Only record events have a model. For {event.name}, add a condition.",
                )
            if config.get("action") and event.name != ANY_ACTIVITY:
                yield "action", f"Only the event {ANY_ACTIVITY} takes an action."
            if config.get("changed") and "changed" not in event.fields:
                yield "changed", f"The event {event.name} does not say which fields changed."
            if event.name == ANY_ACTIVITY and len(events) > 1:
                yield "events", f"{ANY_ACTIVITY} includes every other event."
        if model:
            yield from model_faults(actor, "model", model)

    def summary(self, config: Config) -> str:
        labels = [event.label for event in _events(config)]
        labels[1:] = [label[0].lower() + label[1:] for label in labels[1:]]
        changed: Iterable[str] = map(str, as_list(config.get("changed")))
        where = f" in {config['model']}" if config.get("model") else ""
        where += f" ({config['action']})" if config.get("action") else ""
        fields = f": {', '.join(changed)}" if config.get("changed") else ""
        return f"{' or '.join(labels)}{where}{fields}" if labels else ""


def _events(config: Config) -> list[Event]:
    names = map(str, [config.get("event"), *as_list(config.get("events"))])
    return [registry().events[name] for name in dict.fromkeys(names) if name in registry().events]


class ScheduleConfig(Input):
    cron: str = Field(
        max_length=200,
        description="Minute, hour, day, month, weekday. 0 9 * * MON-FRI is 9:00 on weekdays.",
    )
    timezone: TimeZone | None = Field(default=None, description="Default: the organization's.")

    @field_validator("cron")
    @classmethod
    def _recurring(cls, cron: str) -> str:
        if len(cron.split()) != 5:
            raise ValueError("Give five parts: minute, hour, day, month and weekday.")
        try:
            next(CronSim(cron, clock.now()))
        except CronSimError as error:
            raise ValueError(f"{quoted(cron)} is not a schedule: {str(error).lower()}.") from None
        except StopIteration:
            raise ValueError(f"{quoted(cron)} never comes due.") from None
        return cron

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone or ORGANIZATION_TIMEZONE.get())

    def payload_at(self, moment: datetime) -> dict[str, str]:
        local = moment.astimezone(self.zone)
        return {"scheduledAt": local.isoformat(), "date": local.date().isoformat()}

    def next_after(self, moment: datetime) -> datetime:
        """A time that a clock change skips comes right after it. One it repeats comes once."""
        upcoming = CronSim(self.cron, moment.astimezone(self.zone))
        return next(due for due in upcoming if due.timestamp() > moment.timestamp())


class Schedule(Trigger):
    name, label, icon = "trigger.schedule", "On a schedule", "calendar-week"
    description = "Runs at set times in a time zone."
    config = ScheduleConfig
    outputs = ("scheduledAt", "date")
    starts_with = {"cron": "0 9 * * MON-FRI"}
    synonyms = {"timeZone": "timezone", "tz": "timezone"}

    def respelled(self, config: Config) -> dict[str, Any]:
        usual = super().respelled(config)
        cron = _CRON_NICKNAMES.get(fixed_text(usual, "cron").strip().lower())
        return usual | {"cron": cron} if cron else usual

    def sample(self, config: Config) -> dict[str, Any]:
        return ScheduleConfig.parse(config).payload_at(clock.now().replace(microsecond=0))

    def summary(self, config: Config) -> str:
        with suppress(CronSimError):
            zone = f", {config['timezone']}" if config.get("timezone") else ""
            return CronSim(fixed_text(config, "cron"), clock.now()).explain() + zone
        return ""
