"""When a change elsewhere breaks an automation that is on, those who can mend it are told."""

from collections.abc import Sequence

from sqlalchemy import update

from myapp.accounts import directory
from myapp.accounts.actors import actor_for
from myapp.accounts.operations.roles import ROLE
from myapp.accounts.operations.users import USER, active_admins
from myapp.automations import catalog
from myapp.automations.area import automations
from myapp.automations.catalog import Known
from myapp.automations.engine.starting import OWNER_GONE
from myapp.automations.graph.outline import title_of
from myapp.automations.graph.plan import saved_plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.graph.validation import problems_of
from myapp.automations.models import Automation, automation_path
from myapp.automations.nodes import node_types
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.operations.secrets import SECRET
from myapp.automations.permissions import CREATE
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util.ids import digest
from myapp.core.util.wording import for_people
from myapp.data.access import access_to
from myapp.data.operations.models import MODEL
from myapp.inbox.delivering import deliver
from myapp.inbox.items import kind_for_holders

_FOR_BUILDERS = kind_for_holders(CREATE)

# The kinds of subject whose changes can break one.
_BREAKING = frozenset({MODEL, USER, ROLE, SECRET})


@activity.recorded.connect
def _notice_changes(_actor: Actor, entries: Sequence[Entry]) -> None:
    if any(entry.subject_type in _BREAKING for entry in entries) and any(
        one.enabled for one in catalog.known().values()
    ):
        check_health.enqueue({})


@automations.job("automation.check_health", attempts=3, concurrency=1)
def check_health(job: RunningJob) -> None:
    for automation in [one for one in catalog.known().values() if one.enabled]:
        problem = _problem_of(automation)
        told = problem and digest(problem.partition(" Valid: ")[0])
        is_news = (Automation.id == automation.id, Automation.told_of.is_distinct_from(told))
        with transaction():
            # Not through the ORM: this is no change of configuration.
            noted = update(Automation).where(*is_news).values(told_of=told)
            if db.session.connection().execute(noted).rowcount and problem:
                _tell(automation, problem)


def _problem_of(automation: Known) -> str | None:
    if not directory.people()[automation.owner_id].active:
        return OWNER_GONE
    plan, actor = saved_plan(automation.graph_id), automation.live_actor()
    for problem in problems_of(actor, plan, [one for one in automation.opt_ins if actor.can(one)]):
        step = f"{title_of(plan.nodes[problem.node_id])}: " if problem.node_id else ""
        return step + for_people(problem.message)
    for node in plan.in_order:
        kind = node_types()[node.type]
        model = RecordModels(actor, plan).of(node) if kind.is_trigger else None
        if (model and not access_to(actor, model).may("read")) or (
            isinstance(kind, ToolNode) and not kind.tool.access.allows(actor)
        ):
            return f"{title_of(node)}: {actor.name}, whom it runs as, may no longer do this."
    return None


def _tell(automation: Known, problem: str) -> None:
    """Admins stand in for an owner who has left, or who may no longer change it."""
    owner = automation.owner_id
    can_mend = directory.people()[owner].active and actor_for(owner, "web").can(CREATE)
    for user_id in [owner] if can_mend else [admin.id for admin in active_admins()]:
        deliver(
            user_id,
            sender=automation.name,
            source_id=automation.id,
            title=f"“{automation.name}” needs mending",
            message=problem,
            link=automation_path(automation.id),
            topic=f"broken:{automation.id}",
            kind=_FOR_BUILDERS,
        )
