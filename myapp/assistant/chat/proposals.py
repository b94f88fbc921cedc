"""What a call that needs Confirm would do. It is made from the stored input, each time anew."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from myapp.assistant.chat.toolbox import CustomTool, Toolbox, is_from_plugin
from myapp.assistant.models import Call
from myapp.core.audit.previews import Preview, preview
from myapp.core.db.transactions import rehearsal
from myapp.core.errors import DomainError, Forbidden
from myapp.core.llm.messages import parse_arguments
from myapp.core.tools import AnyTool, Consequences, Tool, run
from myapp.core.util import codec
from myapp.core.util.crypto import keyed_digest


@dataclass(frozen=True)
class Proposal:
    # None for a name that nobody registered.
    tool: AnyTool | CustomTool | None
    preview: Preview
    # It can be done only after the calls before it, and is previewed as if they had been.
    waits: bool = False

    @property
    def fingerprint(self) -> str:
        """Keyed, because it goes to the browser and covers values that the user may not see."""
        return keyed_digest(self.preview.fingerprint).hex()[:32]

    @property
    def is_rehearsed(self) -> bool:
        return isinstance(self.tool, Tool) and not is_from_plugin(self.tool)

    @property
    def looks(self) -> object:
        """What its card shows, leaving out ids and versions."""
        changes = [(change.action, list(change.fields)) for change in self.preview.changes]
        return changes, list(self.preview.effects)


def propose(box: Toolbox, call: Call, earlier: Sequence[Call] = ()) -> Proposal:
    """Raises just what the call would. `earlier` are the calls that are waiting ahead of it."""
    tool = box.find(call.name)
    if tool is None:
        return Proposal(None, _unrehearsed("unknown"))
    arguments = parse_arguments(call.arguments)
    if isinstance(tool, CustomTool):
        tool.definition.checked(arguments)
        return Proposal(tool, _unrehearsed(tool.server.url + tool.definition.digest))
    if is_from_plugin(tool):  # A rollback would not take back what it does elsewhere.
        tool.access.check(box.agent)
        parsed = tool.input.parse(arguments)
        told = tool.consequences(box.agent, parsed) if tool.consequences else Consequences()
        return Proposal(tool, _unrehearsed(codec.dumps([told.state, list(told.effects)]), told))
    try:
        return Proposal(tool, preview(box.agent, tool, arguments, viewer=box.person))
    except DomainError as error:
        if not earlier or isinstance(error, Forbidden):
            raise
    with rehearsal():
        for other in earlier:
            with suppress(DomainError):
                ahead = box.find(other.name)
                if isinstance(ahead, Tool) and not is_from_plugin(ahead):
                    run(box.agent, ahead, parse_arguments(other.arguments))
        later = preview(box.agent, tool, arguments, viewer=box.person)
    return Proposal(tool, later, waits=True)


def propose_all(box: Toolbox, calls: Sequence[Call]) -> dict[str, Proposal | DomainError]:
    proposals: dict[str, Proposal | DomainError] = {}
    for position, call in enumerate(calls):
        try:
            proposals[call.id] = propose(box, call, calls[:position])
        except DomainError as error:
            proposals[call.id] = error
    return proposals


def _unrehearsed(state: str, consequences: Consequences | None = None) -> Preview:
    consequences = consequences or Consequences()
    return Preview([], consequences, consequences.effects, state)
