"""The chat as a page and as a panel, and the fragments that its script swaps in."""

from typing import Any

from flask import Response, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from myapp.assistant import catalog
from myapp.assistant.access import access_call, access_conversation, usable_assistants
from myapp.assistant.area import assistant
from myapp.assistant.display import answers, export, thread, values
from myapp.assistant.display.cards import Card
from myapp.assistant.operations import conversations
from myapp.assistant.permissions import USE_CHAT
from myapp.assistant.schemas import ListConversations, Rename
from myapp.core import llm
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, NotFound
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES
from myapp.core.guards import requires
from myapp.core.llm.choice import workspace_model
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.responses import json_response

assistant.add_app_template_global(values.result_view)
assistant.add_app_template_global(answers.shown_answer)


@assistant.get("/chat")
@assistant.get("/chat/<conversation_id>", endpoint="conversation")
@requires(USE_CHAT)
def page(actor: Actor, conversation_id: str | None = None) -> str:
    chat = _chat(actor, conversation_id)
    return render_template("assistant/page.html", **chat, **_listing(actor))


@assistant.get("/chat/panel")
@requires(USE_CHAT)
def panel(actor: Actor) -> str:
    return render_template("assistant/chat.html", **_chat(actor, request.args.get("conversation")))


@assistant.get("/chat/conversations")
@requires(USE_CHAT)
def listing(actor: Actor) -> str:
    return render_template("assistant/conversations.html", **_listing(actor))


@assistant.get("/chat/<conversation_id>/turns")
@requires(USE_CHAT)
def earlier_turns(actor: Actor, conversation_id: str) -> str:
    conversation = access_conversation(actor, conversation_id)
    before = min(max(request.args.get("before", 0, type=int), 0), conversation.length)
    turns = thread.page_of_turns(actor, conversation, before)
    return render_template("assistant/turns.html", turns=turns)


@assistant.get("/chat/<conversation_id>/turns/<int(max=1000000000):start>")
@requires(USE_CHAT)
def turn(actor: Actor, conversation_id: str, start: int) -> str:
    if not (shown := thread.one_turn(actor, access_conversation(actor, conversation_id), start)):
        raise NotFound("There is no such turn.")
    return render_template("assistant/turn.html", turn=shown)


@assistant.get("/chat/calls/<call_id>")
@requires(USE_CHAT)
def call_details(actor: Actor, call_id: str) -> str:
    return render_template("assistant/details.html", card=Card(actor, access_call(actor, call_id)))


@assistant.post("/chat/<conversation_id>/rename")
@requires(USE_CHAT)
def rename(actor: Actor, conversation_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        args = Rename.parse({"title": request.form.get("title", "")})
        conversations.rename_conversation(actor, conversation_id, args)
    return redirect(url_for(".conversation", conversation_id=conversation_id))


@assistant.post("/chat/<conversation_id>/delete")
@requires(USE_CHAT)
def delete(actor: Actor, conversation_id: str) -> ResponseReturnValue:
    conversations.delete_conversation(actor, conversation_id)
    return redirect(url_for(".page"))


@assistant.get("/chat/<conversation_id>/export")
@requires(USE_CHAT)
def download(actor: Actor, conversation_id: str) -> Response:
    conversation = access_conversation(actor, conversation_id)
    if (kind := request.args.get("format", "md")) not in ("md", "json", "zip"):
        raise Invalid.at("format", "Valid: md, json, zip.")
    turns = thread.turns_between(actor, conversation, 0, conversation.length)
    if kind == "zip":
        response = send_file(export.as_zip(actor, conversation, turns), "application/zip")
    elif kind == "json":
        response = json_response(export.as_json(conversation, turns))
    else:
        response = Response(export.as_markdown(conversation, turns), mimetype="text/markdown")
    response.headers.set("Content-Disposition", "attachment", filename=f"conversation.{kind}")
    return response


def _chat(actor: Actor, conversation_id: str | None) -> dict[str, Any]:
    usable = usable_assistants(actor)
    if conversation := conversation_id and access_conversation(actor, conversation_id):
        turns = thread.page_of_turns(actor, conversation, conversation.length)
        profile = catalog.assistants().get(conversation.assistant_id)
    else:
        turns = []
        asked_for = (one for one in usable if one.key == request.args.get("assistant"))
        profile = next(asked_for, usable[0] if usable else None)
    if model := profile and (profile.model or workspace_model()):
        llm.warm_up(model)
    return {
        "conversation": conversation or None,
        "turns": turns,
        "assistants": usable,
        "profile": profile if profile in usable else None,
        "has_model": bool(model),
        "max_megabytes": MAX_ATTACHMENT_MEGABYTES,
    }


def _listing(actor: Actor) -> dict[str, Any]:
    args = ListConversations.parse({key: request.args.get(key) for key in ("search", "cursor")})
    return {"listed": conversations.list_conversations(actor, args), "search": args.search}
