"""A small prompt whose start never changes within a turn, and from which every tool is reached."""

import json
import re

import pytest

from myapp.accounts.actors import actor_for
from myapp.core.registry import registry
from tests.support.chat import Chat, define_assistant
from tests.support.deals import make_model
from tests.support.models import Calls, Fails

NEW_MODEL = {"key": "pets", "name": "Pets", "fields": [{"label": "Name", "type": "text"}]}


def size_of(seen):
    return len(json.dumps(seen.body, separators=(",", ":"), ensure_ascii=False).encode())


def use(name, /, **arguments):
    return "use_tool", {"name": name, "arguments": arguments}


@pytest.mark.one_database
@pytest.mark.parametrize(("is_compact", "most"), [(False, 16_000), (True, 8_000)])
def test_an_admin_starts_small_and_reaches_every_tool(
    ws, each_model, monkeypatch, is_compact, most
):
    monkeypatch.setattr(ws.settings, "compact_prompt", is_compact)
    for number in range(8):
        make_model(ws, f"deals-{number}")
    Chat(ws, ws.admin).say()
    first = each_model.requests[0]
    assert size_of(first) <= most
    assert first.tools.keys() >= {"monark_query", "workspace_search", "monark_create_record"}

    reached = set(first.tools) - {"load_tools", "use_tool"}
    wanted = re.findall(r"(?m)^(\w+): ", first.system.partition("<more_tools>")[2].split("</")[0])
    while wanted:
        each_model.will(Calls(("load_tools", {"names": wanted[:50]})))
        Chat(ws, ws.admin).say()
        loaded = json.loads(each_model.requests[-1].results[0])
        reached |= {tool["name"] for tool in loaded["tools"]}
        wanted = wanted[50:] + re.findall(r"[\w-]+", loaded.get("notice", "").partition(":")[2])
    with ws.context():
        agent = actor_for(ws.admin.id, "assistant")
        assert reached == {tool.name for tool in registry().tools_for(agent)}


def test_a_loaded_tool_is_confirmed_like_any_other_and_the_prefix_stays(ws, each_model):
    each_model.will(
        Calls(("load_tools", {"names": ["data"]})),
        Calls(use("monark_create_model", **NEW_MODEL)),
        Fails(400),
        Calls(use("monark_list_models")),
    )
    chat = Chat(ws, ws.admin)
    _, waiting = chat.say().calls
    assert (waiting["name"], waiting["status"]) == ("monark_create_model", "proposed")
    assert chat.confirm(waiting).errors
    assert chat.retry().statuses == ["succeeded"]
    first, *later = each_model.requests
    assert [(seen.system, seen.tools) for seen in later] == [(first.system, first.tools)] * 4
    assert '"pets"' in later[-1].results[-1]
    # It is shown no call of a tool that is not in its list.
    assert not re.search(
        r'"name": "monark_create_model", "(arguments": "|input)', json.dumps(later[-1].body)
    )

    chat.say()
    assert "pets(" in each_model.requests[-1].system
    ws.set_role("member", "chat.use")
    Chat(ws, ws.member).say()
    assert "pets(" not in each_model.requests[-1].system


def test_the_next_turn_drops_what_the_user_has_lost(ws, model, chat, deal):
    model.will(Calls(("monark_delete_record", {"id": deal["id"]})))
    assert chat.say().status == "awaiting_confirmation"
    ws.set_role("member", "chat.use")
    chat.say()
    before, after = model.requests
    assert ("deals(" in before.system, "deals(" in after.system) == (True, False)
    assert "monark_get_record" not in after.system + str(after.tools)


@pytest.mark.one_database
def test_only_what_is_allowed_can_be_loaded_or_used(ws, model, chat):
    model.will(
        Calls(
            ("load_tools", {"names": ["create-event"]}),
            use("monark_create_model", **NEW_MODEL),
            ("use_tool", {"arguments": {}}),
            use("use_tool"),
        )
    )
    assert chat.say().statuses == ["failed"] * 4
    unknown, forbidden, nameless, circular = model.requests[-1].results
    assert "Areas: data, wiki" in unknown and "forbidden" in forbidden
    assert "name" in nameless and "Name the tool" in circular


@pytest.mark.one_database
def test_the_page_brings_its_area_once(ws, model, chat):
    for path in ("/data/deals", "/wiki/some-page", "/wiki"):
        chat.say(context={"path": path})
    assert ["wiki_move_page" in text for text in model.requests[-1].user_texts] == [
        False,
        True,
        False,
    ]
    assert len({json.dumps([seen.system, seen.tools]) for seen in model.requests}) == 1


@pytest.mark.one_database
def test_an_assistant_with_few_tools_has_them_all_at_once(ws, model, chat):
    define_assistant(ws, areas=["wiki"])
    chat.say()
    (seen,) = model.requests
    assert "wiki_move_page" in seen.tools and "load_tools" not in seen.tools
    assert "wiki_edit_content" not in json.dumps(seen.body)
