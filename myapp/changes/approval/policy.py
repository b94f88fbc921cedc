"""Which writes need approval: by the credential's own mode, or because an admin requires it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from myapp.accounts.connections import find_connection
from myapp.changes.proposals import is_from_plugin
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.preferences import Preference
from myapp.core.tools import AnyTool
from myapp.data.operations.models import MODEL
from myapp.data.query.incoming_links import fields_linking_to
from myapp.data.record_ids import split_record_id
from myapp.forms.models import Destination, Submission

# Ids under `roles`, `apps` and `models`.
REQUIRED_FOR = Preference[dict[str, list[str]]]("approval.required", {})
# What its tools set up goes on acting, with its user's permissions, and can reach other hosts.
AUTOMATIONS = "automations"

# Each gives the ids of the models that may change because of a write's entries, or of the models
# that those fill later. Automations join this.
FURTHER_REACH: list[Callable[[Sequence[Entry], Collection[int]], Collection[int]]] = []

_CHANGES_LINKS = ("record.deleted", "record.erased", "record.restored")


@dataclass(frozen=True)
class Policy:
    roles: frozenset[str]
    apps: frozenset[str]
    models: frozenset[str]


@cached
def policy() -> Policy:
    stored = REQUIRED_FOR.get()
    return Policy(*(frozenset(stored.get(kind, ())) for kind in ("roles", "apps", "models")))


def is_required_of(actor: Actor) -> bool:
    """Whether an admin requires it of all this agent's writes."""
    required = policy()
    if any(role.id in required.roles for role in actor.roles):
        return True
    return bool(required.apps and actor.credential and _app_of(actor.credential) in required.apps)


def always_waits(actor: Actor, tool: AnyTool) -> bool:
    """Whatever the write turns out to do."""
    if actor.mode == "ask" or is_required_of(actor):
        return True
    if tool.area == AUTOMATIONS and actor.channel == "mcp":
        return True
    # Which models these reach cannot be found by trying them.
    return bool(policy().models) and (tool.area == AUTOMATIONS or is_from_plugin(tool))


def reaches_guarded_model(entries: Sequence[Entry]) -> bool:
    reached: set[object] = set()
    filled: set[int] = set()
    for entry in entries:
        if entry.subject_type == MODEL:
            reached.add(entry.subject_id)
        elif entry.action == "form.submitted":
            filled.update(map(int, _delivered_to(entry.subject_id)))
        elif parts := split_record_id(entry.subject_id):
            reached.add(parts[0])
            # By the schema, since going by the links would tell of hidden ones.
            if entry.action in _CHANGES_LINKS:
                reached.update(source.id for source, _ in fields_linking_to(parts[0]))
    reached.update(filled, *(further(entries, filled) for further in FURTHER_REACH))
    return not policy().models.isdisjoint(map(str, reached))


def _delivered_to(submission_id: str) -> Sequence[str]:
    form = select(Submission.form_id).filter_by(id=submission_id).scalar_subquery()
    models = select(Destination.target).filter_by(kind="record").where(Destination.form_id == form)
    return db.session.scalars(models).all()


@cached
def _app_of(credential: str) -> str | None:
    connection = find_connection(credential)
    return connection.application_id if connection else None
