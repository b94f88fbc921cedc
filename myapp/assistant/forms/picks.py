"""What the tool picker offers by name, in place of an input for an id."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from myapp.automations.models import Automation, Run
from myapp.automations.operations.automations import find_automations
from myapp.automations.permissions import VIEW as VIEW_AUTOMATIONS
from myapp.changes.operations import list_agent_changes
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.files import StoredFile
from myapp.core.guards import requires
from myapp.core.json_schema import Schema
from myapp.core.registry import registry
from myapp.core.schemas import PageArguments
from myapp.core.tools import run
from myapp.core.util.text import counted
from myapp.core.web.schema_form import choosing
from myapp.data.access import access_to, readable_models
from myapp.data.operations.attachments import may_read_file
from myapp.data.operations.browsing import list_trash
from myapp.events import permissions as events
from myapp.events.models import Event, TicketType
from myapp.forms import permissions as forms
from myapp.forms.models import Form, Submission
from myapp.wiki.subjects import page_links

# Of things that pile up, such as runs, the latest are offered.
_LATEST = 100
_MAX_PAGES = 10

Options = dict[str, str]


@dataclass(frozen=True)
class Source:
    label: str
    # None where there are too many to list.
    options: Callable[[Actor], Options | None]
    # Whether the choice decides what other inputs offer.
    reshapes: bool = False

    def pick(self, agent: Actor) -> Schema | None:
        options = self.options(agent)
        if options is None:
            return None
        return choosing(options, title=self.label, reshapes=self.reshapes)


@dataclass(frozen=True)
class Pages:
    """They are searched for, as a wiki can have too many to list."""

    label: str

    def pick(self, agent: Actor) -> Schema:
        def titles(ids: Sequence[str]) -> Options:
            return {one: link.title for one, link in page_links(agent, ids).items()}

        return {"title": self.label, "searchAt": "/wiki", "titles": titles}


def _listed_by(tool_name: str, key: str = "id") -> Callable[[Actor], Options | None]:
    def options(agent: Actor) -> Options | None:
        lister, found = registry().tool(tool_name), Options()
        arguments: dict[str, Any] = {"limit": 100} if "limit" in lister.input.model_fields else {}
        for _ in range(_MAX_PAGES):
            page = run(agent, lister, arguments).model_dump()
            found |= {one[key]: one.get("title") or one["name"] for one in page["items"]}
            if not page.get("nextCursor"):
                return found
            arguments["cursor"] = page["nextCursor"]
        return None

    return options


def _deleted_records(agent: Actor) -> Options:
    trashed = [
        (record, model)
        for model in readable_models(agent)
        if access_to(agent, model).may("delete")
        for record in list_trash(agent, model.key, PageArguments(limit=_LATEST)).rows
    ]
    trashed.sort(key=lambda pair: pair[0].deleted_at, reverse=True)
    return {record.id: f"{record.title} · {model.name}" for record, model in trashed[:_LATEST]}


def _own_changes(agent: Actor) -> Options:
    return {
        done.id: f"{agent.formats.moment(done.first.at)} · {counted(done.count, 'change')}"
        + "".join(f" · {change.subject.title}" for change in done.changes[:1])
        for done in list_agent_changes(agent, PageArguments()).rows
    }


@forms.staff_only
def _submissions(agent: Actor) -> Options:
    query = select(Submission.id, Form.name, Submission.number).join_from(Submission, Form)
    rows = db.session.execute(query.order_by(Submission.id.desc()).limit(_LATEST))
    return {one: f"{form} #{number}" for one, form, number in rows}


@events.staff_only
def _ticket_types(agent: Actor) -> Options:
    query = select(TicketType.id, Event.name, TicketType.name).join(TicketType.event)
    ordered = query.order_by(Event.starts_at.desc(), TicketType.id).limit(_LATEST * _MAX_PAGES)
    return {one: f"{event}: {name}" for one, event, name in db.session.execute(ordered)}


@requires(VIEW_AUTOMATIONS)
def _runs(agent: Actor) -> Options:
    query = select(Run.id, Automation.name, Run.created_at, Run.status).join_from(Run, Automation)
    known = Automation.id.in_([one.id for one in find_automations(agent, None)])
    rows = db.session.execute(query.where(known).order_by(Run.id.desc()).limit(_LATEST))
    return {
        one: f"{name} · {agent.formats.moment(at)} · {status}" for one, name, at, status in rows
    }


def _attachments(agent: Actor) -> Options:
    latest = select(StoredFile.id, StoredFile.name).where(StoredFile.owner_id.is_not(None))
    rows = db.session.execute(latest.order_by(StoredFile.id.desc()).limit(_LATEST)).all()
    return {one: name for one, name in rows if may_read_file(agent, one)}


_AUTOMATIONS = _listed_by("automation_list")
_EVENT = Source("Event", _listed_by("list-all-events"))
_FORM = Source("Form", _listed_by("list-all-forms"))
# Members' tools name a thing by its slug, and list only what is published.
_PUBLISHED_FORM = Source("Form", _listed_by("list-forms", "slug"))

_BY_AREA: dict[str, dict[str, Source | Pages]] = {
    "wiki": {
        "id": Pages("Page"),
        "parentId": Pages("Under"),
        "newParentId": Pages("Under"),
        "beforeId": Pages("Before"),
    },
    "automations": {"id": Source("Automation", _AUTOMATIONS), "runId": Source("Run", _runs)},
    "events": {"id": _EVENT, "eventId": _EVENT},
    "forms": {"id": _FORM, "formId": _FORM},
}
_BY_TOOL = {
    "get-event": {"slug": Source("Event", _listed_by("list-events", "slug"))},
    "get-form": {"slug": _PUBLISHED_FORM},
    "submit-form": {"slug": _PUBLISHED_FORM},
    "automation_test": {"id": Source("Automation", _AUTOMATIONS, reshapes=True)},
    "update-ticket-type": {"id": Source("Ticket type", _ticket_types)},
    "get-submission": {"id": Source("Submission", _submissions)},
    "monark_read_file": {"id": Source("File", _attachments)},
    "monark_get_change": {"id": Source("Change", _own_changes)},
    "monark_undo_change": {"id": Source("Change", _own_changes)},
    "monark_restore_record": {"id": Source("Deleted record", _deleted_records)},
}
# Their `id` is not that of the event or the form on screen.
TAKE_ANOTHER_ID = {"update-ticket-type", "get-submission"}


def source_for(area: str, tool_name: str, argument: str) -> Source | Pages | None:
    return (_BY_TOOL.get(tool_name) or _BY_AREA.get(area, {})).get(argument)
