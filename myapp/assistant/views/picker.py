"""Typing `/`: any tool, a form made from its schema, and the same cards. It needs no model."""

from flask import render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from myapp.assistant.access import access_call
from myapp.assistant.area import assistant
from myapp.assistant.chat.toolbox import CustomTool, Toolbox
from myapp.assistant.forms.picks import TAKE_ANOTHER_ID
from myapp.assistant.forms.tool import TAKE_A_RECORD_OR_PAGE, ToolForm
from myapp.assistant.operations.linked_records import create_linked_records
from myapp.assistant.operations.turns import run_by_hand, toolbox_of
from myapp.assistant.permissions import USE_CHAT
from myapp.assistant.schemas import Addressed
from myapp.assistant.views.sse import streamed
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.errors import DomainError, NotFound, quoted
from myapp.core.guards import requires
from myapp.core.llm.messages import parse_arguments
from myapp.core.registry import registry
from myapp.core.tools import AnyTool
from myapp.core.util import codec
from myapp.data import catalog

_AREA_BY_PREFIX = {
    "rec": "data",
    "pag": "wiki",
    "auto": "automations",
    "evt": "events",
    "frm": "forms",
}


@assistant.get("/chat/tools")
@requires(USE_CHAT)
def list_tools(actor: Actor) -> str:
    offered = toolbox_of(actor, _addressed()).offered()
    # A person creates linked records one at a time, with a form for each.
    tools = [(tool, _home(tool)) for tool in offered if tool is not create_linked_records]
    return render_template("assistant/tools.html", tools=tools)


@assistant.route("/chat/tools/<name>", methods=["GET", "POST"])
@requires(USE_CHAT)
def tool_form(actor: Actor, name: str) -> ResponseReturnValue:
    """Answers with the form, or with the stream once `run` is sent and the input is accepted."""
    to = _addressed()
    box = toolbox_of(actor, to)
    tool = next((tool for tool in box.offered() if tool.name == name), None)
    if tool is None:
        raise NotFound(f"There is no tool named {quoted(name)}.")
    form = ToolForm(box, tool, request.form if request.method == "POST" else _on_screen(box, tool))
    if "run" in request.form:
        try:
            return streamed(actor, lambda: run_by_hand(actor, to, name, form.arguments()))
        except DomainError as error:
            form.show(error)
    return render_template("assistant/tool_form.html", form=form)


@assistant.post("/chat/calls/<call_id>/next")
@requires(USE_CHAT)
def next_page(actor: Actor, call_id: str) -> ResponseReturnValue:
    """Run a read again, from where its result ended."""
    call = access_call(actor, call_id)
    tool = registry().tools.get(call.name)
    is_read = tool and not tool.writes and call.status == "succeeded"
    if not (cursor := is_read and codec.loads(call.result).get("nextCursor")):
        raise NotFound("This result has no next page.")
    to = Addressed(conversation_id=call.conversation_id)
    arguments = {**parse_arguments(call.arguments), "cursor": cursor}
    return streamed(actor, lambda: run_by_hand(actor, to, call.name, arguments))


def _addressed() -> Addressed:
    return Addressed.parse({key: request.args.get(key) for key in ("conversationId", "assistant")})


def _home(tool: AnyTool | CustomTool) -> str:
    if isinstance(tool, CustomTool):
        return tool.server.name
    area = registry().areas.get(tool.area)
    return area.title if area else tool.area


def _on_screen(box: Toolbox, tool: AnyTool | CustomTool) -> MultiDict[str, str]:
    """The form starts with what the user is looking at."""
    start = MultiDict[str, str]()
    subject, path = request.args.get("subject", ""), request.args.get("path", "")
    area = None if isinstance(tool, CustomTool) else tool.area
    if area == "data" and tool.name != "monark_create_model":
        here = (one for one in catalog.models().values() if f"{path}/".startswith(f"{one.path}/"))
        start["arg.key"] = next((model.key for model in here), "")
    areas = {"data", "wiki"} if tool.name in TAKE_A_RECORD_OR_PAGE else {area}
    takes_it = area and _AREA_BY_PREFIX.get(subject.partition("_")[0]) in areas
    if takes_it and tool.name not in TAKE_ANOTHER_ID and previews.links(box.agent, [subject]):
        start.update(dict.fromkeys(("arg.id", "arg.eventId", "arg.formId"), subject))
    return start
