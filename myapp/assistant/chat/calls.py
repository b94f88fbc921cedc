"""One call's way from the model's words to its result."""

import base64
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from myapp.analysis.operations.querying import query
from myapp.analysis.stored_answers import access_marks, file_marks
from myapp.assistant.chat import sources
from myapp.assistant.chat.proposals import propose, propose_all
from myapp.assistant.chat.sources import Source
from myapp.assistant.chat.toolbox import CustomTool, Toolbox, runs_unasked
from myapp.assistant.custom.client import Unanswered
from myapp.assistant.models import Call, Conversation
from myapp.changes.cards import phrase
from myapp.changes.proposals import Proposal
from myapp.core import budget
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.outages import outage_behind
from myapp.core.errors import DomainError, Forbidden, Unavailable
from myapp.core.llm.messages import ToolCall, parse_arguments
from myapp.core.registry import permission_catalog, registry
from myapp.core.tools import AnyTool, Tool, invoke
from myapp.core.util import codec
from myapp.core.util.ids import new_id
from myapp.data.operations.file_reading import read_file

log = logging.getLogger(__name__)

DECLINED = "The user declined to run this action."
ABANDONED = "This action was not run: the user went on without confirming it."
INTERRUPTED = "This call was interrupted, so it may or may not have taken effect."
_CRASHED = "The tool failed on the server, whose log has the details."


def new_call(box: Toolbox, asked: ToolCall, number: int) -> Call:
    """Not yet stored: a step is saved whole, so a crash leaves no half of one."""
    try:
        tool = box.find(asked.name)
    except Forbidden:
        tool = registry().tools[asked.name]
    return Call(
        id=new_id("cal"),
        number=number,
        provider_id=codec.storable(asked.id),
        name=codec.storable(asked.name),
        label=tool.label if tool else phrase(asked.name),
        server=tool.server.name if isinstance(tool, CustomTool) else None,
        arguments=codec.storable(asked.arguments),
        status="running",
        result="",
        subjects=[],
        needs=[],
    )


def begin(box: Toolbox, call: Call) -> list[Source]:
    """Run a read, mark a write `proposed`, or leave a safe custom tool `running` for the turn."""
    tool = box.find(call.name)
    if isinstance(tool, Tool) and not tool.writes:
        return run_own(box, call, tool)
    if runs_unasked(tool):
        propose(box, call)  # Which checks its input.
    else:
        call.status = "proposed"
    return []


def hold_writes(box: Toolbox, made: Sequence[Call]) -> dict[str, Proposal]:
    """Give a step's writes their cards, and fail those that could not be done."""
    waiting = [call for call in made if call.status == "proposed"]
    proposals = {}
    with failing(*waiting):
        outlooks = propose_all(box, waiting)
        for call in waiting:
            if isinstance(outlook := outlooks[call.id], DomainError):
                fail(call, outlook)
            else:
                hold(call, outlook)
                proposals[call.id] = outlook
    return proposals


def hold(call: Call, proposal: Proposal, notice: str | None = None) -> None:
    call.status, call.fingerprint, call.notice = "proposed", proposal.fingerprint, notice


def run_own(box: Toolbox, call: Call, tool: AnyTool) -> list[Source]:
    agent = replace(box.agent, change_id=call.id) if tool.writes else box.agent
    arguments = parse_arguments(call.arguments)
    if tool is query:  # Its error may quote a value too.
        call.access_marks = access_marks(box.person, str(arguments.get("sql")))
    elif tool is read_file:
        call.access_marks = file_marks(box.person, call.arguments)
    output = invoke(agent, tool, arguments)
    result = budget.within_budget(agent, tool, arguments, output)[0]
    if tool is read_file and output.attachments:
        call.picture = base64.b64encode(output.attachments[0].body).decode()
    cited = sources.cited(result.pop("_meta", None))
    subjects = list(sources.links_to(box.person, sources.returned_ids(result)))
    succeed(call, result)
    call.subjects = subjects
    call.needs = _reading_permissions(agent, tool)
    return [*sources.with_headings(subjects, result), *cited]


def _reading_permissions(agent: Actor, tool: AnyTool) -> list[str]:
    """Those that may have shaped the result: the agent's opt-ins, and its reading in the tool's area."""
    known, area = permission_catalog(), registry().areas.get(tool.area)
    of_area = {permission.key for permission in area.permissions} if area else set()
    return sorted(
        permission.key
        for permission in map(known.__getitem__, agent.permissions)
        if not permission.writes
        and permission.within not in agent.permissions
        and (permission.opt_in or (permission.within or permission.key) in of_area)
    )


def succeed(call: Call, result: dict[str, Any]) -> None:
    call.status, call.result, call.notice = "succeeded", codec.dumps(result), None


def fail(call: Call, error: DomainError) -> None:
    # The message names each field already.
    told = error.as_json()["error"] | {"message": codec.storable(error.message[:8000])}
    told.pop("fields", None)
    call.status, call.result, call.notice = "failed", codec.dumps({"error": told}), None


@contextmanager
def failing(*calls: Call) -> Iterator[None]:
    """What goes wrong in the block becomes the calls' result, and the turn goes on.

    Not so an outage: it may have ended the transaction, and a confirmed call must still be waiting.
    """
    try:
        yield
    except Exception as error:
        if outage_behind(error):
            raise
        if not isinstance(error, DomainError):
            log.exception("The tool %s raised", " or ".join(call.name for call in calls))
        for call in calls:
            fail(call, error if isinstance(error, DomainError) else Unavailable(_CRASHED))


def open_calls(conversation: Conversation) -> list[Call]:
    """Those without a result. Only the last message can have any."""
    found = db.session.scalars(
        select(Call)
        .where(Call.conversation_id == conversation.id, Call.position == conversation.length - 1)
        .where(Call.status.in_(("proposed", "running")))
        .order_by(Call.number)
        .execution_options(populate_existing=True)
    )
    return list(found)


def abandon(calls: Sequence[Call]) -> None:
    """Give each open call a true result, so that it never runs and the history stays whole."""
    for call in calls:
        if call.status == "proposed":
            call.status, call.result, call.notice = "rejected", ABANDONED, None
        elif call.status == "running":
            fail(call, Unanswered(INTERRUPTED))
