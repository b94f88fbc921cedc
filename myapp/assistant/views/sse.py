"""A turn as server-sent events."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing

from flask import Response, render_template, request, stream_with_context

from myapp.assistant.access import current_conversation
from myapp.assistant.chat.events import CallChanged, Event, Token
from myapp.assistant.chat.turn import Turn
from myapp.assistant.display.cards import cards_for
from myapp.assistant.display.thread import one_turn
from myapp.core.actor import Actor
from myapp.core.db.outages import outage_behind
from myapp.core.errors import RateLimited
from myapp.core.util import codec
from myapp.core.util.markdown import render_markdown
from myapp.core.web.capacity import MAX_STREAMS_PER_PROCESS

KEEP_ALIVE_SECONDS = 5
_KEEP_ALIVE = b": keep-alive\n\n"
# Markdown is drawn afresh from its start, so a streaming answer is redrawn only so often.
_REDRAW_SECONDS = 0.5

_slots = threading.BoundedSemaphore(MAX_STREAMS_PER_PROCESS)


def streamed(actor: Actor, begin: Callable[[], Turn]) -> Response:
    """`begin` runs only once there is room for its stream. What it refuses is a plain error.

    Hanging up stops the turn, unless the request says `X-Keep-Going`, as our pages do so that an
    answer survives a click on a link.
    """
    if not _slots.acquire(blocking=False):
        raise RateLimited(
            f"The limit of {MAX_STREAMS_PER_PROCESS} answers at once has been reached. "
            "Try again in a moment.",
            retry_after=5,
        )
    with ExitStack() as until_begun:
        until_begun.callback(_slots.release)
        turn = begin()
        slot = until_begun.pop_all()
    keeps_going = "X-Keep-Going" in request.headers

    def body() -> Iterator[bytes]:
        with slot:
            try:
                yield from _answer(actor, turn, keeps_going)
            except Exception as error:
                if (outage := outage_behind(error)) is None:
                    raise
                # With no HTML, the page goes on asking for the turn until it can be drawn.
                yield _frame("error", message=outage.message)
                yield _frame("done", conversationId=turn.conversation_id, status="done")

    response = Response(
        stream_with_context(body()),
        content_type="text/event-stream; charset=utf-8",
        headers={
            "Cache-Control": "no-store, no-transform",
            "X-Accel-Buffering": "no",
            "X-Conversation-Id": turn.conversation_id,
            "X-Turn": str(turn.start),
        },
    )
    response.call_on_close(slot.close)  # For a body that is never read.
    return response


def _answer(actor: Actor, turn: Turn, keeps_going: bool) -> Iterator[bytes]:
    with closing(turn.events()) as events:
        try:
            yield from _frames(actor, events)
        except GeneratorExit:
            if keeps_going:
                for _ in events:
                    pass
            raise
    yield from _ending(actor, turn)


def _frames(actor: Actor, events: Iterator[Event]) -> Generator[bytes, None, None]:
    said: list[str] = []
    sent_at, drawn_at = -math.inf, time.monotonic()
    for event in events:
        now = time.monotonic()
        if isinstance(event, Token):
            said.append(event.text)
            if "\n" in event.text and now - drawn_at >= _REDRAW_SECONDS:
                drawn_at = now
                yield _frame("token", text=event.text, html=str(render_markdown("".join(said))))
            else:
                yield _frame("token", text=event.text)
        elif isinstance(event, CallChanged):
            said, call = [], event.call
            (card,) = cards_for(actor, [call], {call.id: event.proposal} if event.proposal else {})
            html = render_template("assistant/card.html", card=card)
            yield _frame("tool", id=call.id, name=call.name, status=call.status, html=html)
        elif now - sent_at >= KEEP_ALIVE_SECONDS:
            yield _KEEP_ALIVE
        else:
            continue
        sent_at = now


def _ending(actor: Actor, turn: Turn) -> Iterator[bytes]:
    conversation = current_conversation(turn.conversation_id)
    shown = conversation and one_turn(actor, conversation, turn.start)
    if not conversation or not shown:  # It was deleted meanwhile.
        yield _frame("done", conversationId=turn.conversation_id, status="done")
        return
    if shown.sources:
        yield _frame("sources", items=shown.sources)
    if shown.state == "failed":
        yield _frame("error", message=shown.ending)
    yield _frame(
        "done",
        conversationId=conversation.id,
        status=shown.state if shown.state in ("awaiting_confirmation", "max_steps") else "done",
        title=conversation.title,
        tokens=conversation.tokens,
        html=render_template("assistant/turn.html", turn=shown),
    )


def _frame(event: str, /, **data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (event.encode(), codec.dump_bytes(data))
