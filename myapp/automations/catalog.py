"""The automations as cached plain values, for the paths that run on every write and every step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import select

from myapp.accounts.actors import actor_for
from myapp.automations.models import Automation
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.cache import cached


@dataclass(frozen=True)
class Known:
    id: str
    name: str
    enabled: bool
    graph_id: str
    trigger: Mapping[str, Any]
    owner_id: str
    opt_ins: Sequence[str]
    webhook_digest: str | None
    signing_secret: str | None

    @property
    def events(self) -> list[str]:
        """The actions that it listens for."""
        kind, config = self.trigger["type"], self.trigger["config"]
        if kind == "trigger.match":
            return [f"record.{verb}" for verb in ("created", "updated", "deleted", "restored")]
        if kind != "trigger.event":
            return []
        named = [config.get("action") or config["event"], *(config.get("events") or ())]
        return list(dict.fromkeys(str(name).strip() for name in named))

    def live_actor(self) -> Actor:
        """Who its live runs act as. A deactivated owner is `Unauthenticated`."""
        return actor_for(self.owner_id, "automation", opt_ins=tuple(self.opt_ins), client=self.name)


@cached
def known() -> Mapping[str, Known]:
    columns = [getattr(Automation, field.name) for field in fields(Known)]
    rows = db.session.connection().execute(select(*columns).order_by(Automation.id))
    return {row.id: Known(*row) for row in rows}


@cached
def listeners() -> Mapping[str, Sequence[Known]]:
    """The automations that are on, by event or by the one action that they narrow it to."""
    by_event: dict[str, list[Known]] = defaultdict(list)
    for automation in known().values():
        for event in automation.events if automation.enabled else ():
            by_event[event].append(automation)
    return dict(by_event)
