"""The proposals of the calls that wait for Confirm."""

from collections.abc import Sequence

from myapp.assistant.chat.toolbox import CustomTool, Toolbox
from myapp.assistant.models import Call
from myapp.changes.proposals import Proposal, Write, propose_in_order, unrehearsed
from myapp.core.errors import DomainError
from myapp.core.llm.messages import parse_arguments
from myapp.core.tools import Consequences
from myapp.core.util.ids import time_of

_UNKNOWN = Consequences(
    effects=["No tool has this name, so confirming does nothing."], state="unknown"
)


def propose(box: Toolbox, call: Call, earlier: Sequence[Call] = ()) -> Proposal:
    """Raises just what the call would. `earlier` are the calls that are waiting ahead of it."""
    outlook = propose_all(box, [*earlier, call])[call.id]
    if isinstance(outlook, DomainError):
        raise outlook
    return outlook


def propose_all(box: Toolbox, calls: Sequence[Call]) -> dict[str, Proposal | DomainError]:
    outlooks: dict[str, Proposal | DomainError] = {}
    writes: dict[str, Write] = {}
    for call in calls:
        try:
            asked = _asked_for(box, call)
        except DomainError as error:
            outlooks[call.id] = error
            continue
        if isinstance(asked, Write):
            writes[call.id] = asked
        else:
            outlooks[call.id] = unrehearsed(asked)
    proposed = propose_in_order(box.agent, list(writes.values()), viewer=box.person)
    return outlooks | dict(zip(writes, proposed, strict=True))


def _asked_for(box: Toolbox, call: Call) -> Write | Consequences:
    """A write of this workspace, or else all that can be said of the call."""
    if (tool := box.find(call.name)) is None:
        return _UNKNOWN
    arguments = parse_arguments(call.arguments)
    if not isinstance(tool, CustomTool):
        return Write(tool, arguments, time_of(call.id))
    tool.definition.checked(arguments)
    effect = (
        f"This is sent to {tool.server.name}, outside this workspace, "
        "where it cannot be previewed or undone."
    )
    return Consequences(effects=[effect], state=tool.server.url + tool.definition.digest)
