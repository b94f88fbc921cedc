"""No error has a library's phrasing. People see no argument's path and no id, and agents do."""

import re
from html import unescape

import pytest

from myapp.assistant.custom.definitions import Definition
from myapp.core.errors import DomainError, Invalid
from myapp.core.registry import registry
from myapp.core.util.wording import for_people
from tests.support.deals import add_record, make_model
from tests.support.html_forms import input_values

LIBRARY = re.compile(
    r"should (be|have|match)|Input |Value error|Not a valid|Invalid Choice|field is required"
    r"|is not of type|required property|not one of \[|unable to parse"
)
INTERNAL = re.compile(r"(^|\. )[a-z][\w.]*: |[a-z]_[\d_]*[0-9a-f]{16}")
GONE = "66419eab26214d19e3b3f"


def problems_on(html):
    found = re.findall(r'(?s)class="(?:field-error|notice notice-bad)[^>]*>(.*?)</div>', html)
    return [text for part in found if (text := unescape(re.sub("<.*?>", "", part)).strip())]


@pytest.mark.parametrize(
    ("message", "plain"),
    [
        (f"newParentId: There is no page “pag_{GONE}”.", "New parent: There is no such page."),
        (f"There is no form with the id “frm_{GONE}”.", "There is no such form."),
        (f"id: There is no page “pag_{GONE}” in the trash.", "There is no such page in the trash."),
        ("to.0: This must be text. subject: Empty.", "To: This must be text. Subject: Empty."),
        (
            "Nothing was written. create.2: data.due_on: No.",
            "Nothing was written. Due on (item 3): No.",
        ),
        ("filter.0 (amount): “a. b: c” is not a number.", "Amount: “a. b: c” is not a number."),
        ("data.email: Email must be unique.", "Email must be unique."),
        ("https://example.com: It did not answer.", "https://example.com: It did not answer."),
    ],
)
def test_an_agents_error_is_reworded_for_people(message, plain):
    assert for_people(message) == plain


def test_every_tool_refuses_bad_values_in_our_words(ws):
    with ws.context():
        tools = list(registry().tools.values())
    refusals = 0
    for tool in tools:
        names = tool.input_schema["properties"]
        for bad in ("", "x" * 70_000, -1, 1.5, 10**9, True, [None], [{}], {"a": 1}):
            try:
                tool.input.parse(dict.fromkeys(names, bad))
            except Invalid as error:
                refusals += 1
                assert not LIBRARY.search(error.message), (tool.name, error.message)
                assert all(f"{path}: " in error.message for path in error.fields)
                assert not INTERNAL.search(error.for_people()), (tool.name, error.for_people())
    assert refusals > 300


def test_agents_are_told_the_argument_the_id_and_the_choices(ws):
    make_model(ws)
    answer = ws.with_token(ws.member).get("/api/v1/models/deals/records?match=some&limit=0")
    assert answer.json["error"]["fields"] == {
        "match": "This is not one of the choices. Valid: all, any.",
        "limit": "This must be at least 1.",
    }
    page = ws.call(ws.member, "wiki_create_page", {"title": "Tea"})
    with pytest.raises(DomainError) as refusal:
        ws.call(ws.member, "wiki_move_page", {"id": page["id"], "newParentId": f"pag_{GONE}"})
    assert refusal.value.message == f"newParentId: There is no page “pag_{GONE}”."


def test_a_custom_tool_is_refused_in_the_same_words():
    properties = {"size": {"enum": ["s", 2]}, "count": {"type": "integer", "minimum": 1}}
    properties |= {"note": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "to": {}}
    schema = {"properties": properties, "required": ["to"], "additionalProperties": False}
    with pytest.raises(Invalid) as refusal:
        Definition("send", "", "", schema, {}).checked(
            {"size": "x", "count": 0, "note": [], "cc": 1}
        )
    assert refusal.value.fields == {
        "size": "This is not one of the choices. Valid: s, 2.",
        "count": "This must be at least 1.",
        "note": "This must be text.",
        "to": "This is required.",
        "cc": "There is no such argument. Valid arguments: size, count, note, to.",
    }


def test_every_form_refuses_bad_values_in_plain_words(ws):
    make_model(ws)
    web, seen = ws.web(ws.admin), []
    routes = [rule for rule in ws.app.url_map.iter_rules() if {"GET", "POST"} <= rule.methods]
    paths = [rule.rule.replace("<key>", "deals") for rule in routes if rule.arguments <= {"key"}]
    for path in paths:
        for bad in ("", "x" * 3000, "-1"):
            page = web.get(path)
            start = input_values(page.text) if page.status_code == 200 else {}
            hidden = re.findall(r'<input(?=[^>]*type="hidden")[^>]* name="([^"]+)"', page.text)
            shown = re.findall(r'<(?:input|select|textarea)[^>]* name="([^"]+)"', page.text)
            sent = start | {name: bad for name in shown if name not in hidden}
            seen += [(path, text) for text in problems_on(web.post(path, data=sent).text)]
    assert len({path for path, _ in seen}) >= 15
    assert [one for one in seen if LIBRARY.search(one[1]) or INTERNAL.search(one[1])] == []


def test_a_page_that_is_gone_is_not_named_by_its_id(ws):
    make_model(ws)
    record = add_record(ws, name="Tea")
    ws.call(ws.admin, "monark_delete_record", {"id": record["id"], "hard": True})
    web = ws.web(ws.admin)
    for path in (f"/wiki/pag_{GONE}", f"/data/deals/{record['id']}", f"/forms/manage/frm_{GONE}"):
        assert "There is no such " in web.get(path).text, path
        asked_by_script = web.get(path, headers={"X-CSRFToken": web.csrf_token})
        assert asked_by_script.json["error"]["message"].startswith("There is no such ")


def test_a_restore_that_clashes_names_the_field(ws):
    make_model(ws, "deals", [{"key": "name"}, {"key": "ref", "label": "Order no.", "unique": True}])
    old = add_record(ws, name="Old", ref="A1")
    ws.call(ws.admin, "monark_delete_record", {"id": old["id"]})
    add_record(ws, name="New", ref="A1")
    restoring = {"ids": old["id"]}
    page = ws.web(ws.member).post(
        "/data/deals/selected/restore", data=restoring, follow_redirects=True
    )
    assert "Order no. must be unique" in page.text
