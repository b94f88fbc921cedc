"""Confirm and Reject. The check, the write and the call's result commit together or not at all."""

from collections.abc import Sequence

from myapp.assistant.access import access_call, access_conversation
from myapp.assistant.chat import calls, state
from myapp.assistant.chat.events import CallChanged
from myapp.assistant.chat.proposals import propose, propose_all
from myapp.assistant.chat.sources import Source
from myapp.assistant.chat.toolbox import CustomTool, Toolbox, toolbox_for
from myapp.assistant.chat.turn import Turn
from myapp.assistant.models import Call, Conversation
from myapp.assistant.permissions import USE_CHAT
from myapp.assistant.schemas import Choices
from myapp.changes.proposals import CHANGED, Outdated, Proposal, carrying_out
from myapp.core.actor import Actor
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError, Forbidden, NotFound, choices, quoted
from myapp.core.guards import requires

WAITS = "Confirm the action above first: this one builds on it."


@requires(USE_CHAT)
@transaction()
def confirm(actor: Actor, args: Choices) -> Turn:
    """If any chosen card is out of date, nothing is written and that card is drawn again."""
    decision = _Decision(actor, args)
    seen = {choice.id: choice.fingerprint for choice in args.calls}
    outdated = [
        (call, proposal)
        for call in decision.chosen
        if isinstance(proposal := decision.before[call.id], Proposal)
        and decision.box.find(call.name)
        and not proposal.was_shown_as(seen[call.id] or call.fingerprint)
    ]
    for call, proposal in outdated:
        calls.hold(call, proposal, CHANGED)
    if not outdated:
        for call in decision.chosen:
            with calls.failing(call):
                decision.carry_out(call)
    return decision.turn()


@requires(USE_CHAT)
@transaction()
def reject(actor: Actor, args: Choices) -> Turn:
    """Also in a conversation whose assistant is no longer open to the user, which then ends."""
    try:
        decision = _Decision(actor, args)
    except Forbidden:
        conversation, still_open, chosen = _chosen(actor, args)
        _decline(chosen)
        if len(chosen) == len(still_open):
            state.end(conversation, "idle")
        return Turn(conversation, asks_model=False, news=[CallChanged(call) for call in chosen])
    _decline(decision.chosen)
    return decision.turn()


def _decline(chosen: Sequence[Call]) -> None:
    for call in chosen:
        call.status, call.result, call.notice = "rejected", calls.DECLINED, None


def _chosen(actor: Actor, args: Choices) -> tuple[Conversation, list[Call], list[Call]]:
    """The calls' conversation, locked; its open calls; and the chosen ones among them."""
    ids = {choice.id for choice in args.calls}
    (conversation_id, *_) = {access_call(actor, one).conversation_id for one in ids}
    conversation = access_conversation(actor, conversation_id)
    still_open = calls.open_calls(conversation)
    chosen = [call for call in still_open if call.id in ids and call.status == "proposed"]
    if len(chosen) != len(ids):
        raise Conflict("This action is no longer waiting: it was decided or left behind.")
    return conversation, still_open, chosen


class _Decision:
    """The calls that wait in one conversation, which stays locked until the transaction ends."""

    def __init__(self, actor: Actor, args: Choices) -> None:
        self.conversation, self.open, self.chosen = _chosen(actor, args)
        self.box = toolbox_for(actor.me, self.conversation.assistant_id)
        self.waiting = self._still_waiting()
        self.before = propose_all(self.box, self.waiting)
        self.sources: list[Source] = []
        self.has_written = False

    def carry_out(self, call: Call) -> None:
        proposal = self.before[call.id]
        if isinstance(proposal, DomainError):
            raise proposal
        if self.has_written:  # What was confirmed along with it may have changed what it does.
            shown, proposal = proposal, propose(self.box, call, self._ahead_of(call))
            if proposal.looks != shown.looks:
                return calls.hold(call, proposal, CHANGED)
        if proposal.waits:
            return calls.hold(call, proposal, WAITS)
        try:
            with carrying_out(proposal):
                self.sources += _run(self.box, call, proposal)
        except Outdated:
            return calls.hold(call, propose(self.box, call), CHANGED)
        self.has_written = True
        return None

    def turn(self) -> Turn:
        """Bring the cards that still wait up to date with the user's own decision."""
        rest = self._still_waiting()
        after = propose_all(self.box, rest)
        proposals = {}
        for call in rest:
            then, now = self.before[call.id], after[call.id]
            if isinstance(now, DomainError):
                calls.fail(call, now)
                continue
            proposals[call.id] = now
            if isinstance(then, Proposal) and then.fingerprint == call.fingerprint:
                notice = call.notice if now.waits or call.notice != WAITS else None
                calls.hold(call, now, notice)
        message = state.last_message(self.conversation)
        state.cite(message, self.sources)
        asks_model = state.advance(self.conversation, message, self.open)
        news = [CallChanged(call, proposals.get(call.id)) for call in self.waiting]
        return Turn(self.conversation, asks_model=asks_model, news=news)

    def _still_waiting(self) -> list[Call]:
        return [call for call in self.open if call.status == "proposed"]

    def _ahead_of(self, call: Call) -> list[Call]:
        return [other for other in self._still_waiting() if other.number < call.number]


def _run(box: Toolbox, call: Call, proposal: Proposal) -> list[Source]:
    tool = box.find(call.name)
    if tool is None:
        valid = choices(offered.name for offered in box.offered())
        raise NotFound(f"There is no tool named {quoted(call.name)}. Valid: {valid}.")
    if isinstance(tool, CustomTool):  # The turn calls it, once this claim has committed.
        call.status, call.fingerprint, call.notice = "running", proposal.fingerprint, None
        return []
    return calls.run_own(box, call, tool)
