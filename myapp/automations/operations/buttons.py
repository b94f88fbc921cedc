"""The buttons that automations put on records."""

from collections.abc import Iterator
from contextlib import suppress

from myapp.automations import catalog
from myapp.automations.catalog import Known
from myapp.automations.engine.starting import record_payload, start_live
from myapp.automations.nodes.finding import among
from myapp.automations.nodes.record_triggers import BUTTON, picked_by
from myapp.automations.operations.automations import AUTOMATION_USE
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError
from myapp.core.guards import in_session
from myapp.data.access import access_record
from myapp.data.catalog import Model
from myapp.data.names import model_key


def buttons_on(model: Model, number: int) -> Iterator[Known]:
    """Those that are on, whose filter the record matches, and whose owner may see it."""
    for automation in catalog.known().values():
        kind, config = automation.trigger["type"], automation.trigger["config"]
        if automation.enabled and kind == BUTTON and model_key(config["model"]) == model.key:
            with suppress(DomainError):  # Its owner has been told what is wrong with it.
                if among(picked_by(automation.live_actor(), config), [number]):
                    yield automation


@in_session
@transaction()
def press(actor: Actor, automation_id: str, record_id: str) -> str:
    """Whoever may change the record may press. The run acts as the automation's owner."""
    access, row = access_record(actor, record_id, "write")
    offered = {one.id: one for one in buttons_on(access.model, row.id)}
    automation = offered.get(automation_id)
    if not (automation and (payload := record_payload(automation.live_actor(), record_id))):
        raise Conflict("This record no longer has that button.")
    run_id = start_live(automation, payload | {"by": actor.me})
    entry = Entry("automation.button_pressed", AUTOMATION_USE, automation.id, after={"run": run_id})
    activity.record(actor, entry)
    return str(automation.trigger["config"]["label"])
