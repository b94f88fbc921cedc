"""Calling a custom tool. It cannot share a transaction, so the call is claimed first, and never repeated."""

import time
from collections.abc import Callable, Generator

from myapp.assistant.chat import calls, sources, state
from myapp.assistant.chat.events import CallChanged, Event
from myapp.assistant.chat.lease import Lease
from myapp.assistant.chat.proposals import propose
from myapp.assistant.chat.toolbox import CustomTool, Toolbox
from myapp.assistant.custom.client import Reply, Unanswered, prepare_visit
from myapp.assistant.custom.credentials import presenting
from myapp.assistant.custom.listing import note_tools
from myapp.assistant.models import Call
from myapp.changes.proposals import Proposal
from myapp.core import budget
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError, NotFound, Unavailable
from myapp.core.llm.messages import parse_arguments
from myapp.core.tools import report
from myapp.core.util import codec

REDEFINED = "The server has changed this tool's definition, so it was not run. Check it again."
_UNKNOWN = "The action may or may not have happened. Check there before trying it again."
_GONE = "The tool server no longer offers this tool."


def call(
    lease: Lease, toolbox: Callable[[], Toolbox], call_id: str
) -> Generator[Event, None, bool]:
    """Returns whether the model is next."""
    lease.conversation()
    claimed = db.session.get_one(Call, call_id)
    outcome: Reply | DomainError
    try:
        outcome = yield from _visit(lease, toolbox(), claimed)
    except DomainError as error:
        outcome = error
    proposal = None
    with transaction():
        conversation = lease.conversation()
        message = state.last_message(conversation)
        with calls.failing(claimed):
            if isinstance(outcome, DomainError):
                raise outcome
            if outcome.result is None:
                proposal = _ask_again(toolbox(), claimed)
            elif outcome.failed:
                told = outcome.result.get("text") or codec.dumps(outcome.result)
                raise Unavailable(f"The tool answered with an error: {told}")
            else:
                calls.succeed(claimed, budget.fit(outcome.result, "Ask the tool for less."))
                state.cite(message, sources.cited(outcome.meta))
        asks_model = state.advance(conversation, message, calls.open_calls(conversation))
    yield CallChanged(claimed, proposal)
    return asks_model


def _visit(lease: Lease, box: Toolbox, claimed: Call) -> Generator[Event, None, Reply]:
    tool = box.find(claimed.name)
    if not isinstance(tool, CustomTool):
        raise NotFound(_GONE)
    # An earlier call of this step may have brought news of a changed definition.
    if not tool.is_safe and propose(box, claimed).fingerprint != claimed.fingerprint:
        return Reply(list(tool.server.tools))
    arguments = tool.definition.checked(parse_arguments(claimed.arguments))
    started = time.perf_counter()
    try:
        with presenting(tool.server) as headers:
            visit = prepare_visit(tool.server.url, headers, (tool.definition, arguments))
            for item in lease.wait(once() for once in [visit]):
                if item is None:
                    yield None
                else:
                    reply = item
    except DomainError as error:
        report(box.agent, tool.name, error.code, error, time.perf_counter() - started)
        if isinstance(error, Unanswered) and tool.is_safe:  # Its admin says that it only reads.
            raise Unavailable(error.message) from None
        if isinstance(error, Unanswered):
            raise Unanswered(f"{error.message} {_UNKNOWN}") from None
        raise
    if reply.result is not None:
        outcome = "error" if reply.failed else "ok"
        report(box.agent, tool.name, outcome, reply.result, time.perf_counter() - started)
    note_tools(tool.server, reply.tools)
    return reply


def _ask_again(box: Toolbox, claimed: Call) -> Proposal:
    if box.find(claimed.name) is None:
        raise NotFound(_GONE)
    proposal = propose(box, claimed)
    calls.hold(claimed, proposal, REDEFINED)
    return proposal
