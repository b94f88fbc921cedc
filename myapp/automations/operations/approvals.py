"""A person's answer to a run that waits for one."""

from myapp.automations.engine.execution import Execution
from myapp.automations.engine.jobs import wake
from myapp.automations.nodes.approval import close
from myapp.automations.operations.automations import AUTOMATION_USE
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden
from myapp.core.guards import in_session
from myapp.core.util import clock


@in_session
@transaction()
def answer(actor: Actor, run_id: str, position: int, *, approved: bool) -> None:
    """Only someone who was asked, and only in the browser: an agent cannot answer for them."""
    execution = Execution.load(run_id)
    if execution is None or (frame := execution.waiting_at(position, "approval")) is None:
        raise Conflict("This no longer waits for an answer.")
    step = execution.journal[position]
    if actor.me not in step["output"]["to"]:
        raise Forbidden("Only those who were asked can answer.")
    if frame.asleep[step["node_id"]] <= clock.now().timestamp():
        raise Conflict("This has been answered already, or its time is up.")
    output = step["output"] | {"approved": approved, "by": actor.me}
    execution.journal.change(position, output=output)
    frame.asleep[step["node_id"]] = 0
    wake(execution)
    verb = "approved" if approved else "rejected"
    close(run_id, position, f"{actor.name} {verb} this.")
    automation_id = execution.run.automation_id
    entry = Entry(f"automation.step_{verb}", AUTOMATION_USE, automation_id, after={"run": run_id})
    activity.record(actor, entry)
