"""Automations follow their fields: renamed keys and choices carry over into their graphs."""

from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from myapp.automations import catalog
from myapp.automations.access import knows_automation
from myapp.automations.catalog import Known
from myapp.automations.graph.following import GraphEditor
from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.models import Run, automation_path
from myapp.automations.operations.automations import follow_schema
from myapp.automations.permissions import VIEW
from myapp.automations.schemas import Graph
from myapp.core.audit.subjects import Link
from myapp.core.db import paging
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.permissions import PII


@finds_dependents
def _automations(edit: FieldEdit) -> Iterator[Dependent]:
    for known in catalog.known().values():
        editor = GraphEditor(edit, saved_plan(known.graph_id))
        is_changed = editor.graph() != editor.plan.graph
        if not editor.uses_field:
            continue
        link = Link("An automation that you may not open")
        if edit.actor.can(VIEW) and knows_automation(edit.actor, known):
            link = Link(known.name, automation_path(known.id))
        problems = [*editor.problems, *_problems(edit, known, is_changed=is_changed)]
        follow = partial(follow_schema, edit.actor, known.id, partial(_followed, edit))
        problem = " ".join(dict.fromkeys(problems)) or None
        yield Dependent("Automation", link, problem, follow=follow if is_changed else None)


def _problems(edit: FieldEdit, known: Known, *, is_changed: bool) -> Iterator[str]:
    if edit.new.archived:
        yield "Its steps that name this field fail or never start while the field is archived."
    if edit.new.personal and not edit.old.personal and PII not in known.opt_ins:
        yield "It has not been given personal fields, so it would no longer see this one."
    unfinished = select(Run).where(
        Run.automation_id == known.id, Run.status.in_(("pending", "running", "waiting"))
    )
    if is_changed and paging.count(unfinished):
        yield "New runs follow. Its unfinished runs keep the steps that they began with, and may fail."


def _followed(edit: FieldEdit, plan: Plan) -> Graph:
    return GraphEditor(edit, plan).graph()
