"""Automations follow their fields: renamed keys and choices carry over into their graphs."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from myapp.automations import catalog
from myapp.automations.access import knows_automation
from myapp.automations.catalog import Known
from myapp.automations.graph.following import GraphEditor
from myapp.automations.graph.plan import Plan, saved_plan
from myapp.automations.graph.successors import last_successor
from myapp.automations.models import UNFINISHED, Run, automation_path
from myapp.automations.operations.automations import follow_schema
from myapp.automations.permissions import VIEW
from myapp.automations.schemas import Graph
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.permissions import PII

_OLD_COPY = "Its unfinished runs may hold a copy of the old name, and fail. Let them finish first."


@finds_dependents
def _automations(edit: FieldEdit) -> Iterator[Dependent]:
    in_use = _graphs_of_unfinished_runs()
    for known in catalog.known().values():
        graph_ids = dict.fromkeys([known.graph_id, *map(last_successor, in_use[known.id])])
        editors = [GraphEditor(edit, saved_plan(one)) for one in graph_ids]
        changed = [editor for editor in editors if editor.graph() != editor.plan.graph]
        if not any(editor.uses_field for editor in editors):
            continue
        link = Link("An automation that you may not open")
        if edit.actor.can(VIEW) and knows_automation(edit.actor, known):
            link = Link(known.name, automation_path(known.id))
        problems = [
            *(one for editor in editors for one in editor.problems),
            *_problems(edit, known),
        ]
        if edit.renamed_choices and in_use[known.id] and any(one.copies_value for one in editors):
            problems.append(_OLD_COPY)
        follow = partial(
            follow_schema, edit.actor, known.id, in_use[known.id], partial(_followed, edit)
        )
        problem = " ".join(dict.fromkeys(problems)) or None
        yield Dependent("Automation", link, problem, follow=follow if changed else None)


def _graphs_of_unfinished_runs() -> dict[str, list[str]]:
    """By automation."""
    found = defaultdict(list)
    unfinished = select(Run.automation_id, Run.graph_id).where(
        Run.automation_id.in_(catalog.known()), Run.status.in_(UNFINISHED)
    )
    for automation_id, graph_id in db.session.execute(unfinished.distinct().order_by(Run.graph_id)):
        found[automation_id].append(graph_id)
    return found


def _problems(edit: FieldEdit, known: Known) -> Iterator[str]:
    if edit.new.archived:
        yield "Its steps that name this field fail or never start while the field is archived."
    if edit.new.personal and not edit.old.personal and PII not in known.opt_ins:
        yield "It has not been given personal fields, so it would no longer see this one."


def _followed(edit: FieldEdit, plan: Plan) -> Graph:
    return GraphEditor(edit, plan).graph()
