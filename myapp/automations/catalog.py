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
        if automation.enabled and automation.trigger["type"] == "trigger.event":
            config = automation.trigger["config"]
            by_event[str(config.get("action") or config["event"]).strip()].append(automation)
    return dict(by_event)
