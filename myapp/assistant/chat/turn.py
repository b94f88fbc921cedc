"""One request's share of a turn: ask the model, run or hold its calls, and go round again."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from myapp.analysis.operations.querying import query
from myapp.analysis.stopping import Stoppable
from myapp.assistant.access import current_conversation
from myapp.assistant.chat import calls, custom_calls, given_files, history, offer, sources, state
from myapp.assistant.chat.events import CallChanged, Event, Token
from myapp.assistant.chat.lease import Lease, Stopped
from myapp.assistant.chat.prompt import Briefing, briefing_of, new_briefing, room_of
from myapp.assistant.chat.sources import Source
from myapp.assistant.chat.toolbox import Toolbox, runs_unasked, toolbox_for
from myapp.assistant.models import Call, ChatMessage, Conversation, TokenUse
from myapp.core import llm
from myapp.core.db import db
from myapp.core.db.outages import outage_behind
from myapp.core.db.scope import current_scope
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError, Invalid, TooLarge
from myapp.core.llm.choice import Endpoint
from myapp.core.llm.messages import (
    Answer,
    ModelError,
    PicturesRefused,
    Prompt,
    PromptTooLong,
    RequestRefused,
)
from myapp.core.util import codec
from myapp.data.operations.file_reading import read_file

log = logging.getLogger(__name__)

MAX_CALLS_PER_STEP = 64
_SLOW_READS = (query.name, read_file.name)
_CUT_OFF = "Your answer reached its length limit inside this call. Send less at a time."
_TOO_MUCH = (
    "This is more than the model can read at once. Send less, or ask an admin to switch on the "
    "compact prompt under Admin, AI model."
)


class Turn:
    """Made in the transaction that gave it its work, and then read as a stream of events."""

    def __init__(
        self, conversation: Conversation, *, asks_model: bool, news: Sequence[CallChanged] = ()
    ) -> None:
        self.conversation_id, self.start = conversation.id, conversation.turn_start
        self._lease = Lease(conversation)
        self._user_id, self._assistant_id = conversation.user_id, conversation.assistant_id
        self._asks_model = asks_model
        self._news = news
        # Custom tools that this request has claimed. No other request will call them.
        self._claimed = [event.call.id for event in news if event.call.status == "running"]
        self._room = offer.FULL.history
        self._briefing: Briefing | None = None
        # Of the step under way.
        self._length = self._window_start = 0
        self._sources: list[Source] = []
        self._said: list[str] = []

    def events(self) -> Generator[Event, None, None]:
        try:
            yield None  # So that the listener hears at once that the turn has begun.
            yield from self._news
            while self._claimed or self._asks_model:
                if self._claimed:
                    call_id = self._claimed.pop(0)
                    self._asks_model = yield from custom_calls.call(self._lease, self._box, call_id)
                else:
                    yield from self._step()
        except Stopped:
            self._keep_what_was_said()
        except GeneratorExit:
            self._lease.give_up("stopped")
            self._keep_what_was_said()
            raise
        except DomainError as error:
            self._lease.give_up("failed", codec.storable(error.message))
        except Exception as error:
            if (outage := outage_behind(error)) is None:
                log.exception("A turn failed")
            current_scope().rollback()
            problem = outage.message if outage else "Something went wrong on the server."
            self._lease.give_up("failed", problem)

    def _box(self) -> Toolbox:
        return toolbox_for(self._user_id, self._assistant_id)

    def _step(self) -> Iterator[Event]:
        box = self._box()
        target = llm.endpoint(box.profile.model)
        answer = yield from self._ask(box, target)
        # The model took its time, in which roles may have changed.
        box = self._box()
        asked = [offer.as_meant(box, one) for one in answer.calls]
        asked = [given_files.with_copies(box, self.conversation_id, one) for one in asked]
        made = [calls.new_call(box, one, number) for number, one in enumerate(asked)]
        for call in made:
            with calls.failing(call):
                _check_whole(answer, call)
                if call.name == offer.USE_TOOL.name:
                    offer.read_use(call.arguments)  # Which says why it could not be unwrapped.
                if call.name == offer.LOAD_TOOLS.name:
                    calls.succeed(call, offer.Offer(box, room_of(box)).load(call.arguments))
                    continue
                if runs_unasked(box.find(call.name)):
                    yield CallChanged(call)
                if call.name not in _SLOW_READS:
                    self._sources += calls.begin(box, call)
            if call.name in _SLOW_READS and call.status == "running":
                yield from self._read_slowly(box, call)
        proposals = calls.hold_writes(box, made)
        with transaction():
            conversation = self._store(answer, made)
            _count(conversation, target, answer)
        self._claimed = [call.id for call in made if call.status == "running"]
        for call in made:
            if call.status != "running":
                yield CallChanged(call, proposals.get(call.id))

    def _read_slowly(self, box: Toolbox, call: Call) -> Iterator[Event]:
        """A statement or a file may take long, so the turn goes on listening for Stop."""

        def begin() -> list[Source]:
            with calls.failing(call):
                return calls.begin(box, call)
            return []

        with closing(Stoppable(begin)) as work:
            for cited in self._lease.wait(work.as_items()):
                self._sources += cited or []
                yield None

    def _ask(self, box: Toolbox, target: Endpoint) -> Generator[Event, None, Answer]:
        conversation = self._lease.conversation()
        self._length, is_first = conversation.length, not conversation.steps
        is_at_start = self._length == self.start + 1
        self._sources = [] if is_at_start else list(state.last_message(conversation).sources)
        briefing = self._briefing = self._briefing or briefing_of(box, conversation)
        window = history.load_window(conversation)
        self._room = min(self._room, briefing.room.history)
        messages = history.trimmed(window, self._room)
        while True:
            self._window_start = self._length - len(messages)
            tools = briefing.tools
            prompt = Prompt(briefing.system, offer.rewrapped(messages, tools), tools)
            try:
                for item in self._lease.wait(llm.stream(target, prompt)):
                    if isinstance(item, Answer):
                        answer = item
                    elif item is None:
                        yield None
                    else:
                        self._said.append(codec.storable(item))
                        yield Token(self._said[-1])
                break
            except PicturesRefused:
                if messages == (unseen := history.without_pictures(messages)):
                    raise
                messages, window = unseen, history.without_pictures(window)
            except RequestRefused:
                # Perhaps for a custom tool's schema. Behind `load_tools` that is only text.
                if not box.has_custom([tool.name for tool in tools]):
                    raise
                briefing = self._briefing = new_briefing(box, lists_custom_tools=False)
            except PromptTooLong:
                before = history.size(messages)
                self._room = before * 2 // 3
                messages = history.trimmed(window, self._room)
                if history.size(messages) >= before:
                    raise ModelError(_TOO_MUCH) from None
        if is_first and not answer.calls and not answer.text.strip():
            raise ModelError("The model's answer was empty.", retryable=True)
        return answer

    def _store(self, answer: Answer, made: Sequence[Call]) -> Conversation:
        conversation = self._lease.conversation()
        message = ChatMessage(
            role="assistant",
            text=codec.storable(answer.text),
            opaque=answer.opaque,
            sources=sources.merged(self._sources),
        )
        state.append(conversation, message, made)
        conversation.window_start = self._window_start
        if made and self._briefing:
            conversation.briefing = self._briefing.stored()
        conversation.steps += 1
        self._asks_model = bool(made) and state.advance(conversation, message, made)
        if not made:
            cut = "The answer reached the model's length limit. Ask it to go on."
            state.end(conversation, "idle", cut if answer.cut else None)
        self._said = []
        return conversation

    def _keep_what_was_said(self) -> None:
        """After Stop, but not after a newer message."""
        if text := "".join(self._said).strip():
            with transaction():
                conversation = current_conversation(self.conversation_id)
                if conversation and not conversation.lease and conversation.length == self._length:
                    cited = sources.merged(self._sources)
                    state.append(
                        conversation, ChatMessage(role="assistant", text=text, sources=cited)
                    )


def _check_whole(answer: Answer, call: Call) -> None:
    if call.number >= MAX_CALLS_PER_STEP:
        raise TooLarge(f"One step may make at most {MAX_CALLS_PER_STEP} calls. Use a batch.")
    if answer.cut and call.number == len(answer.calls) - 1:
        raise Invalid(_CUT_OFF)


def _count(conversation: Conversation, target: Endpoint, answer: Answer) -> None:
    usage = answer.usage
    conversation.tokens += usage.input + usage.output
    db.session.add(
        TokenUse(
            user_id=conversation.user_id,
            conversation_id=conversation.id,
            model=target.model,
            **vars(usage),
        )
    )
