"""Starting a turn, taking it up again, and stopping it."""

from typing import Any

from myapp.assistant.access import access_assistant, access_conversation
from myapp.assistant.chat import calls, sources, state
from myapp.assistant.chat.events import CallChanged
from myapp.assistant.chat.prompt import context_note
from myapp.assistant.chat.proposals import propose
from myapp.assistant.chat.toolbox import Toolbox, toolbox_for
from myapp.assistant.chat.turn import Turn
from myapp.assistant.models import ChatMessage, Conversation
from myapp.assistant.operations.files import attach
from myapp.assistant.permissions import USE_CHAT
from myapp.assistant.schemas import MAX_MESSAGE, Addressed, NewMessage
from myapp.assistant.withholding import check_can_go_on
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, TooLarge
from myapp.core.guards import requires
from myapp.core.llm.messages import ToolCall
from myapp.core.util import clock, codec

TITLE_LENGTH = 60


@requires(USE_CHAT)
def toolbox_of(actor: Actor, to: Addressed) -> Toolbox:
    if to.conversation_id:
        conversation = access_conversation(actor, to.conversation_id)
        check_can_go_on(actor, conversation.id)
        return toolbox_for(actor.me, conversation.assistant_id)
    return toolbox_for(actor.me, access_assistant(actor, to.assistant).id)


@requires(USE_CHAT)
def send_message(actor: Actor, args: NewMessage) -> Turn:
    """Whatever was under way or waiting for Confirm in the conversation is abandoned."""
    if len(args.content) > MAX_MESSAGE:
        problem = f"A message may have at most {MAX_MESSAGE:,} characters."
        raise TooLarge(f"content: {problem}", fields={"content": problem})
    if not (text := args.content.strip()):
        raise Invalid.at("content", "Write a message first.")
    box = toolbox_of(actor, args)
    with transaction():
        conversation = _conversation(box, args, text)
        files = attach(conversation, args.files)
        context = context_note(box, conversation, args.context, files)
        message = ChatMessage(role="user", text=text, context=context, files=files or None)
        _open_turn(conversation, message)
        return Turn(conversation, asks_model=True)


@requires(USE_CHAT)
def run_by_hand(actor: Actor, to: Addressed, name: str, arguments: dict[str, Any]) -> Turn:
    """A call from the tool picker. A refusal is raised, for the form to show, and nothing is kept."""
    box = toolbox_of(actor, to)
    call = calls.new_call(box, ToolCall("", name, codec.dumps(arguments)), 0)
    found, proposal = calls.begin(box, call), None
    if call.status == "proposed":
        calls.hold(call, proposal := propose(box, call))
    with transaction():
        conversation = _conversation(box, to, call.label)
        _open_turn(conversation, ChatMessage(role="user", text=f"/{call.label}", by_hand=True))
        message = ChatMessage(
            role="assistant", text="", by_hand=True, sources=sources.merged(found)
        )
        state.append(conversation, message, [call])
        state.advance(conversation, message, [call])
        return Turn(conversation, asks_model=False, news=[CallChanged(call, proposal)])


@requires(USE_CHAT)
@transaction()
def retry(actor: Actor, conversation_id: str) -> Turn:
    """Ask the model again, from where the turn failed or ran out of steps. No call is repeated."""
    conversation = access_conversation(actor, conversation_id)
    check_can_go_on(actor, conversation.id)
    has_halted = conversation.state in ("failed", "max_steps") or state.is_orphaned(conversation)
    if not has_halted:
        raise Conflict("There is nothing to try again.")
    state.start(conversation)
    if state.last_message(conversation).by_hand:
        state.end(conversation, "idle")
    return Turn(conversation, asks_model=conversation.state == "working")


@requires(USE_CHAT)
@transaction()
def stop(actor: Actor, conversation_id: str) -> None:
    conversation = access_conversation(actor, conversation_id)
    if conversation.lease:
        state.interrupt(conversation, "stopped")


def _conversation(box: Toolbox, to: Addressed, first_words: str) -> Conversation:
    if to.conversation_id:
        return access_conversation(box.person, to.conversation_id)
    title = " ".join(first_words.split())
    conversation = Conversation(
        user_id=box.person.me,
        assistant_id=box.profile.id,
        title=title if len(title) <= TITLE_LENGTH else title[:TITLE_LENGTH].rstrip() + "…",
    )
    db.session.add(conversation)
    db.session.flush()
    return conversation


def _open_turn(conversation: Conversation, message: ChatMessage) -> None:
    state.leave_turn(conversation)
    state.start(conversation)
    conversation.briefing = None
    conversation.turn_start, conversation.asked_at = conversation.length, clock.now()
    state.append(conversation, message)
