import threading

import pytest

from myapp.accounts.actors import actor_for
from myapp.core.budget import within_budget
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from myapp.core.registry import registry, set_exposed
from myapp.core.util import codec
from myapp.wiki import tree
from tests.support.pages import AUTHOR, add_many, add_page, edit_page, outline, read_page


def move(ws, page, **place):
    return ws.call(ws.member, "wiki_move_page", {"id": page, **place})


def as_assistant(ws, tool, arguments):
    with ws.context():
        actor = actor_for(ws.member.id, "assistant")
        found = registry().tool(tool)
        result, _ = within_budget(actor, found, arguments, found(actor, arguments))
    assert len(codec.dump_bytes(result)) < 60_000
    return result


def test_pages_are_created_renamed_and_read(ws):
    handbook = add_page(ws, "Handbook")
    leave = add_page(ws, "  Paid\nleave ", "Ask first.", under=handbook)
    add_page(ws, "Recipes")
    ws.call(ws.member, "wiki_update_page", {"id": leave, "icon": "🌴"})
    ws.call(ws.member, "wiki_update_page", {"id": leave, "title": "Leave"})

    page = read_page(ws, leave)
    assert (page["title"], page["icon"], page["content"]) == ("Leave", "🌴", "Ask first.")
    assert page["breadcrumb"] == [{"id": handbook, "title": "Handbook"}]
    assert page["version"] == 4
    assert page["url"].endswith(f"/wiki/{leave}")
    assert outline(ws) == ["Handbook", "Handbook/Leave", "Recipes"]
    under = ws.call(ws.viewer, "wiki_list_pages", {"parentId": handbook})
    assert [item["id"] for item in under["items"]] == [leave]
    assert ws.call(ws.member, "wiki_update_page", {"id": leave, "icon": ""})["icon"] is None


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"title": " "}, Invalid, "title"),
        ({"title": "x" * 201}, Invalid, "200"),
        ({"title": "A", "icon": "<b>"}, Invalid, "emoji"),
        ({"title": "A", "parentId": "pag_gone"}, NotFound, "parentId"),
        ({"title": "A", "content": "Text"}, Invalid, "no such argument"),
    ],
)
def test_a_bad_page_is_refused(ws, arguments, error, message):
    with pytest.raises(error, match=message):
        ws.call(ws.member, "wiki_create_page", arguments)
    assert outline(ws) == []


def test_each_tool_needs_its_permission(ws):
    page = add_page(ws, "Secret plan")
    assert ws.call(ws.viewer, "wiki_get_page", {"id": page})["title"] == "Secret plan"
    for tool in ("create_page", "update_page", "move_page", "delete_page", "edit_content"):
        with pytest.raises(Forbidden):
            ws.call(ws.viewer, f"wiki_{tool}", {"id": page}, opt_ins=AUTHOR)
    for tool in ("list_pages", "get_page", "search"):
        with pytest.raises(Forbidden):
            ws.call(ws.outsider, f"wiki_{tool}", {"id": page})
    with pytest.raises(Forbidden, match="wiki:author"):
        ws.call(ws.admin, "wiki_edit_content", {"id": page, "version": 1, "append": "Hi"})
    moved = ws.call(ws.member, "wiki_move_page", {"id": page}, scopes=["wiki.update"])
    assert "Secret" not in str(moved)


def test_mcp_has_the_tools_only_once_the_wiki_is_exposed(ws):
    def offered():
        tools = registry().tools_for(actor_for(ws.member.id, "mcp"))
        return [tool.name for tool in tools if tool.name.startswith("wiki_")]

    with ws.context():
        assert offered() == []
        with transaction():
            set_exposed("wiki", True)
        assert len(offered()) == 7
        assert "wiki_edit_content" not in offered()


def test_text_is_appended_and_replaced(ws):
    page = add_page(ws, "List", "Buy:")
    edit_page(ws, page, append="- milk")
    edit_page(ws, page, append="- beans\r\n- cups", find="", replace="")
    edit_page(ws, page, find="milk", replace=r"oat \1 milk")
    edit_page(ws, page, find="\n- cups", replace="")
    assert read_page(ws, page)["content"] == "Buy:\n\n- oat \\1 milk\n- beans"


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        ({"append": "x", "version": 1}, Conflict, "version 2"),
        ({"find": "tea", "replace": "x"}, Invalid, "2 times"),
        ({"find": "cocoa", "replace": "x"}, Invalid, "does not have"),
        ({"find": "green"}, Invalid, "replace"),
        ({"append": "x", "find": "green", "replace": "y"}, Invalid, "either"),
        ({"append": True}, Invalid, "append"),
        ({}, Invalid, "either"),
        ({"append": "é" * 2**19}, TooLarge, "1 MB"),
    ],
)
def test_a_bad_edit_changes_nothing(ws, edit, error, message):
    page = add_page(ws, "Teas", "green tea, black tea")
    with pytest.raises(error, match=message):
        edit_page(ws, page, **edit)
    assert read_page(ws, page)["version"] == 2


def test_pages_move_and_reorder(ws):
    a, b, c = (add_page(ws, title) for title in "ABC")
    move(ws, c, beforeId=a)
    assert outline(ws) == ["C", "A", "B"]
    move(ws, a, newParentId=b)
    move(ws, c, newParentId=b, beforeId=a)
    assert outline(ws) == ["B", "B/C", "B/A"]
    move(ws, a, beforeId=c)
    move(ws, a, beforeId=a)
    assert outline(ws) == ["B", "B/A", "B/C"]
    move(ws, a, newParentId=None)
    assert outline(ws) == ["B", "B/C", "A"]
    with pytest.raises(Invalid, match="beforeId"):
        move(ws, a, newParentId=c, beforeId=b)
    for place in ({"newParentId": b}, {"newParentId": c}, {"beforeId": c}):
        with pytest.raises(Invalid, match="cycle"):
            move(ws, b, **place)


def test_of_two_opposite_moves_one_is_refused(ws):
    def race(page, parent, start, outcomes):
        start.wait()
        try:
            outcomes.append(move(ws, page, newParentId=parent)["parentId"] == parent)
        except Invalid:
            outcomes.append(False)

    for _ in range(5):
        pair, start, outcomes = [add_page(ws, "A"), add_page(ws, "B")], threading.Barrier(2), []
        threads = [
            threading.Thread(target=race, args=(*ids, start, outcomes))
            for ids in (pair, pair[::-1])
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert sorted(outcomes) == [False, True]
    assert len(outline(ws)) == 10


def test_a_deep_tree_opens_moves_and_deletes(ws):
    ids = add_many(ws, 200, nested=True)
    assert len(as_assistant(ws, "wiki_get_page", {"id": ids[-1]})["breadcrumb"]) == 199
    assert ws.web(ws.member).get(f"/wiki/{ids[-1]}").status_code == 200
    with pytest.raises(Invalid, match="cycle"):
        move(ws, ids[0], newParentId=ids[-1])
    move(ws, ids[0], newParentId=add_page(ws, "Top"))
    assert ws.call(ws.member, "wiki_delete_page", {"id": ids[0]})["pageIds"] == ids
    assert outline(ws) == ["Top"]


def test_depth_has_a_limit(ws):
    ids = add_many(ws, tree.MAX_DEPTH, nested=True, title="Long " * 30)
    with pytest.raises(TooLarge, match="500 levels"):
        add_page(ws, "Too deep", under=ids[-1])
    with pytest.raises(TooLarge, match="500 levels"):
        move(ws, ids[0], newParentId=add_page(ws, "Top"))
    page = as_assistant(ws, "wiki_get_page", {"id": ids[-1]})
    assert page["breadcrumb"][-1]["id"] == ids[-2]
    assert "breadcrumb is cut" in page["notice"]


def test_a_long_page_is_read_in_parts(ws):
    content = "".join(f'Zeile {n}: "größer" 茶\n' for n in range(12_000))
    page, parts, offset = add_page(ws, "Long", content), [], 0
    while offset is not None:
        part = as_assistant(ws, "wiki_get_page", {"id": page, "offset": offset})
        parts.append(part["content"])
        offset = part.get("nextOffset")
        assert offset is None or f"offset {offset}" in part["notice"]
    assert len(parts) > 5
    assert "".join(parts) == content


def test_a_big_tree_is_listed_in_parts(ws):
    ids, seen, cursor = add_many(ws, 1000, nested=False), [], None
    while cursor or not seen:
        part = as_assistant(ws, "wiki_list_pages", {"cursor": cursor})
        seen += [item["id"] for item in part["items"]]
        cursor = part["nextCursor"]
    assert seen == ids
    with pytest.raises(Invalid, match="cursor"):
        ws.call(ws.member, "wiki_list_pages", {"cursor": "nonsense"})
