"""Automations, the assistant's pages, and MCP's listings."""

from typing import Any

from benchmarks.wide.case import Case, as_admin, get, mcp, post, set_up, submit, tool
from benchmarks.wide.seeding.agents import graph
from myapp.assistant.models import ToolServer
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util import codec

_AUTOMATION, _CHAT = "/automation/$automation", "/chat/$conversation"

READS = [
    get("/inbox", "Something changed"),
    get("/inbox/unread", "unread"),
    get("/automation/inbox", "Something changed"),
    get("/automation/inbox/unread", "unread"),
    get("/chat", "cnv_"),
    get("/chat/panel?conversation=$conversation", "open deals"),
    get("/chat/conversations", "cnv_"),
    get("/chat/conversations?search=nowhere", grows=True),
    get(_CHAT, "open deals"),
    get(f"{_CHAT}/turns?before=50", "open deals"),
    get(f"{_CHAT}/turns/10", "open deals"),
    get(f"{_CHAT}/export", "open deals", grows=True),
    get("/chat/calls/$call", "Deal "),
    get("/chat/tools", "monark_list_records"),
    get("/chat/tools/monark_create_record?path=/data/assets", "C99"),
    get("/account/changes", "Deal "),
    get("/account/changes", who="admin", note="with none"),
    get("/account/connect", "monark_list_records"),
    tool("list_destinations", {}, "Deals"),
    tool("navigate", {"url": "/wiki", "label": "Wiki"}, "/wiki"),
    mcp("tools/list", {}, "wiki_search"),
    mcp("prompts/list", {}, "summarize_model"),
    mcp("prompts/get", {"name": "summarize_model", "arguments": {"model": "assets"}}, "c99"),
    mcp("resources/list", {}, "monark://models/deals"),
    mcp("resources/read", {"uri": "monark://wiki/$page"}, "everywhere"),
    *as_admin(
        get("/automation", "Watch 1"),
        get("/automation/new", "New automation"),
        get("/automation/templates", "Deals"),
        get(f"{_AUTOMATION}?node=start", "Watch 0"),
        get(f"{_AUTOMATION}?node=tell", "Something changed"),
        get(f"{_AUTOMATION}/runs", "run_"),
        get(f"{_AUTOMATION}/runs?status=failed"),
        get(f"{_AUTOMATION}/test", "Deal "),
        get(f"{_AUTOMATION}/webhook", "Watch 0"),
        get("/automation/runs/$run", "Deal 0"),
        get("/automation/runs/$run/progress", "$run"),
        get("/automation/secrets", "Name"),
        tool("automation_list", {}, "Watch 1"),
        tool("automation_get", {"id": "$automation"}, "Watch 0"),
        tool("automation_get_run", {"runId": "$run"}, "succeeded"),
        tool("automation_list_node_types", {}, "for_each"),
        tool("automation_list_trigger_events", {}, "record.created"),
        get("/admin/model", "Provider"),
        get("/admin/assistants", "Assistant"),
        get("/admin/assistants/new", "Instructions"),
        get("/admin/assistants/default", "Instructions"),
        get("/admin/tool-servers/new", "Address"),
        get("/admin/usage", "Sample 1", grows=True),
        get("/admin/usage?days=365", "Sample 1", grows=True),
        get("/admin/mcp", "Wiki"),
    ),
]

_HOOK = "/automation/$hook"
_WAITING = {
    "nodes": [
        {"id": "start", "type": "trigger.webhook"},
        {"id": "wait", "type": "delay", "config": {"seconds": 3600}},
    ],
    "edges": [{"source": "start", "target": "wait"}],
}
_ASKING = {
    "nodes": [
        {"id": "start", "type": "trigger.button", "config": {"model": "deals", "label": "Ask"}},
        {"id": "ask", "type": "approval", "config": {"to": ["$member"], "message": "May we?"}},
    ],
    "edges": [{"source": "start", "target": "ask"}],
}
_DRAFT = {"name": "Draft $n", "graph": codec.dumps(graph("manual")), "selected": "", "do": "save"}
_SECRET = {"name": "KEY_$n", "value": "a sample value", "hosts": "api.example.com"}


_UNDO_SINCE = "/account/changes/by/$asker/undo?since=2020-01-01"


def _asking(note: str) -> Case:
    body = {"data": {"name": f"Asked $n {note}"}, "changeId": "new"}
    return post("/api/v1/models/deals/records", json=body, keep={"asked": r"chg_\w+"}, note=note)


def _proposal(note: str) -> Case:
    return post(
        "/chat/tools/wiki_create_page",
        {"arg.title": "Proposed", "run": ""},
        keep={"proposed": r'"id":"(\w+)"', "new_chat": r"cnv_\w+"},
        note=note,
    )


def _add_tool_server(ws: Any, _known: object) -> str:
    """With no address, so that nothing can ever call it."""
    with ws.context(), transaction():
        db.session.add(server := ToolServer(name="handbook", url=""))
    return server.id


def _remove_tool_server(ws: Any, known: dict[str, Any]) -> None:
    with ws.context(), transaction():
        db.session.delete(db.session.get_one(ToolServer, known["server"]))


_SEVERAL = {"calls": [{"id": "$proposed"}]}
STORIES = [
    as_admin(
        tool(
            "automation_create", {"name": "Hook $n", "graph": _WAITING}, keep={"hook": r"auto_\w+"}
        ),
        tool("automation_update", {"id": "$hook", "description": "Waits."}),
        submit(_HOOK, {"do": "save"}, shows="Saved"),
        post(f"{_HOOK}/webhook"),
        get(f"{_HOOK}/webhook", keep={"secret": r"hooks/auto_\w+/([\w-]+)"}, note="new secret"),
        post(f"{_HOOK}/switch", {"enabled": "on"}, shows="is on"),
        post("/automation/hooks/$hook/$secret", json={}, keep={"new_run": r"run_\w+"}),
        post("/automation/runs/$new_run/cancel"),
        tool("automation_enable", {"id": "$hook", "enabled": False}, '"enabled":false'),
        post(f"{_HOOK}/delete", shows="deleted"),
    ),
    [
        *as_admin(
            tool(
                "automation_create",
                {"name": "Ask $n", "graph": _ASKING},
                keep={"button": r"auto_\w+"},
                note="a button",
            ),
            tool("automation_enable", {"id": "$button", "enabled": True}, note="a button"),
        ),
        post("/automation/$button/press", {"record": "$deal"}, shows="has started"),
        get("/inbox", keep={"question": r"/automation/runs/\w+/answer/\d+"}, note="a question"),
        post("$question", {"answer": "yes"}, shows="Approved", note="an approval step"),
        post("/automation/$button/delete", shows="deleted", who="admin"),
    ],
    as_admin(
        post(f"{_AUTOMATION}/runs/retry", shows="Retrying"),
        post("/automation/new", _DRAFT | {"description": ""}, shows="Saved"),
        tool("automation_test", {"id": "$automation", "recordId": "$deal"}, "run_"),
        post(f"{_AUTOMATION}/test", {"record": "$deal"}, shows="run_"),
        post(f"{_AUTOMATION}/runs/cancel", shows="Cancelled"),
        submit("/automation/secrets", _SECRET, shows="saved"),
        post("/automation/secrets/KEY_$n/delete", shows="deleted"),
    ),
    [
        _asking("to approve"),
        get("/changes/$asked", "Approve"),
        get("/changes", "Asked"),
        post("/changes/$asked/approve", json={}, shows="applied"),
        get("/changes/$asked", "Undo", keep={"approved": r"chg_\w+"}, note="applied"),
        _asking("to reject"),
        get("/changes/$asked", keep={"asker": r"tok_\w+"}, note="to reject"),
        post("/changes/$asked/reject", json={}, shows="rejected"),
        _asking("to reject with others"),
        post("/changes", {"change": "$asked", "decision": "reject"}, shows="Rejected"),
        get(_UNDO_SINCE, "can be undone", grows=True),
        post(_UNDO_SINCE, {"change": "$approved"}, shows="Undone"),
    ],
    [post("/inbox/read", grows=True), post("/inbox/clear", grows=True)],
    [post("/automation/inbox/read", grows=True), post("/automation/inbox/clear", grows=True)],
    [
        _proposal("to confirm"),
        post("/chat/calls/$proposed/confirm", json={}, shows="succeeded"),
        post("/account/changes/undo", {"change": "$proposed"}, shows="Undone"),
        _proposal("to reject"),
        post("/chat/calls/$call/next", json={}, shows="succeeded"),
        post("/chat/calls/$proposed/reject", json={}, shows="rejected"),
        _proposal("to confirm with others"),
        post("/chat/calls/confirm", json=_SEVERAL, shows="succeeded"),
        _proposal("to reject with others"),
        post("/chat/calls/reject", json=_SEVERAL, shows="rejected"),
        post("/chat/$new_chat/stop", json={}),
        post("/chat/$new_chat/rename", {"title": "Renamed"}),
        post("/chat/$new_chat/delete"),
    ],
    as_admin(
        set_up("server", _add_tool_server),
        get("/admin/tool-servers", "handbook"),
        get("/admin/tool-servers/$server", "handbook"),
        set_up("server", _remove_tool_server),
    ),
    as_admin(
        submit("/admin/assistants/new", {"name": "Guide $n"}, shows="Saved"),
        submit("/admin/assistants/guide-$n", {"instructions": "Be brief."}, shows="Saved"),
        post("/admin/assistants/guide-$n/delete"),
        submit("/admin/model", {"name": "sample", "key": "never-sent"}, shows="Saved"),
        post("/admin/model/forget"),
        submit("/admin/mcp", shows="Saved"),
    ),
]
