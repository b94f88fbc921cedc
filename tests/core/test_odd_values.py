"""Values that one database would keep and the other refuse get the same answer at every door."""

import io
import json
import random
import zipfile

import pytest
from werkzeug import Response

from myapp.automations.operations.automations import new_webhook_secret
from myapp.core.errors import Invalid
from myapp.core.util import codec
from myapp.data.query import indexing
from tests.support.chat import Chat
from tests.support.deals import add_record, make_model, titles
from tests.support.graphs import node, run_steps, save, stored_runs
from tests.support.mcp import Mcp, Refused
from tests.support.models import Calls, stand_in_model
from tests.support.tool_server import says, tool_server
from tests.support.transfers import refusal, run_import
from tests.support.website import website

UNSTORABLE = ("a\0b", "a\ud800b")
MENDED = "a\ufffdb"
# It shows as "Invoice exe.pdf".
DISGUISED = "Invoice \u202efdp.exe"


@pytest.fixture
def doors(ws, monkeypatch):
    """Each takes a record's name, and returns what was answered."""
    make_model(ws, fields=[{"key": "name"}])
    api, web = ws.with_token(ws.admin), ws.web(ws.admin)
    step = node("add", "monark_create_record", key="deals", data={"name": "{{ trigger.body.a }}"})
    automation = save(ws, node("start", "trigger.webhook"), step, enabled=True)
    with ws.acting_as(ws.admin) as admin:
        hook = f"/automation/hooks/{automation}/{new_webhook_secret(admin, automation)}"

    def arguments(name):
        return {"key": "deals", "data": {"name": name}}

    def mcp(name):
        try:
            return str(Mcp(api).call("monark_create_record", arguments(name)))
        except Refused as error:
            return str(error)

    def command(name):
        given = json.dumps(arguments(name))
        return ws.command("call", ws.admin.email, "monark_create_record", given).output

    return {
        "REST": lambda name: api.post("/api/v1/models/deals/records", json=arguments(name)).text,
        "MCP": mcp,
        "command": command,
        "webhook": lambda name: web.post(hook, json={"a": name}).text,
        "page": lambda name: web.post("/data/deals/new", data={"data.name": name}).text,
        "import": lambda name: run_import(ws, f"name\n{'plain' * 9}\n{name}", model="deals").output,
    }


def test_nul_and_half_a_pair_are_refused_and_direction_marks_are_kept(ws, doors):
    for name, door in doors.items():
        # A form and a text file are UTF-8, which has no way to send the second.
        for text in UNSTORABLE[: 1 if name in ("page", "import") else 2]:
            assert "NUL characters or broken Unicode" in door(text), name
    assert titles(ws, ws.admin) == stored_runs(ws) == []
    for door in doors.values():
        door(f"\u200f{DISGUISED}")
    ws.run_jobs()
    assert titles(ws, ws.admin, search="invoice") == [f"\u200f{DISGUISED}"] * len(doors)


def test_addresses_headers_and_arguments_are_refused_in_a_line(ws):
    make_model(ws)
    api = ws.with_token(ws.admin)
    for path in ("/models/a%00", "/models?search=%00", "/models?limit=" + "9" * 5000):
        assert api.get(f"/api/v1{path}").status_code == 400
    assert api.get("/api/v1/models/%ED%A0%80").status_code == 404
    assert ws.web().get("/api/v1/me", headers={"Authorization": "Bearer \0\xff"}).status_code == 401
    # As Python reads an argument that is not UTF-8.
    odd = "caf\udce9"
    for arguments in (
        ("user", "add", "ana@example.com", "--name", odd),
        ("token", "create", odd),
        ("export", odd),
        ("call", ws.admin.email, odd),
        ("mcp", "expose", odd),
    ):
        assert ws.command(*arguments).exit_code == 1
    assert "broken Unicode" in refusal(ws, "a\n1\n", "--title", odd)
    assert run_import(ws, "a\n1\n", name=f"{odd}.csv").exit_code == 0


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_what_a_model_sends_is_mended(ws, monkeypatch, provider):
    chat = Chat(ws, ws.member)
    with stand_in_model(ws, monkeypatch, provider) as model:
        assert "NUL" in chat.send("a\0b").text
        for text in UNSTORABLE:
            model.will(Calls((text, f'{{"{text}": 1}}'), text=text), text)
            asked = chat.say()
            assert (asked.text, asked.errors) == (MENDED, [])
            assert chat.reject(*asked.calls).text == MENDED
        model.will(["\ud83c", "\udf31", *UNSTORABLE])
        run = run_steps(ws, node("ask", "ask_model", prompt="Say it"))
    assert run["steps"][1]["output"] == {"text": f"🌱{MENDED * 2}"}


def test_what_another_server_sends_is_mended(ws, monkeypatch):
    as_json = json.dumps({"all": UNSTORABLE})
    with website(ws.settings) as site:
        site.answers = [
            Response(as_json, content_type="application/json"),
            Response(b"a\0b a\xffb", content_type="text/plain; charset=utf-8"),
        ]
        run = run_steps(ws, *(node(name, "http", url=site.url) for name in ("one", "two")))
    bodies = [step["output"]["body"] for step in run["steps"][1:]]
    assert bodies == [{"all": [MENDED] * 2}, f"{MENDED} {MENDED}"]

    chat = Chat(ws, ws.member)
    with stand_in_model(ws, monkeypatch) as model, tool_server(ws, monkeypatch) as docs:
        docs.offer("find", says(as_json, structured_content={"one": "a\0b"}))
        docs.register(ws, "--grant", "default")
        model.will(
            lambda seen: Calls((next(n for n in seen.tools if "find" in n), {"query": DISGUISED}))
        )
        asked = chat.say()
        assert "\u202e" not in asked.html
        assert chat.confirm(*asked.calls).statuses == ["succeeded"]
    assert MENDED in str(model.requests[-1].results)


@pytest.mark.one_database
def test_a_confirm_card_spells_out_what_would_disguise_a_value(ws, monkeypatch):
    make_model(ws)
    record, chat = add_record(ws, name=DISGUISED), Chat(ws, ws.member)
    changes = {"name": "Pay \u2067100 \u200f1", "notes": "Nothing\U000e0041"}
    with stand_in_model(ws, monkeypatch) as model:
        model.will(Calls(("monark_update_record", {"id": record["id"], "data": changes})))
        asked = chat.say()
        for shown in ("Invoice [U+202E]fdp.exe", "Pay [U+2067]100 [U+200F]1", "Nothing[U+E0041]"):
            assert shown in asked.shown
        assert "\u202e" not in asked.raw + chat.page()
        chat.confirm(*asked.calls)
    assert titles(ws, ws.admin) == [changes["name"]]


def test_a_file_name_holds_nothing_unseen(ws):
    web, file = ws.web(ws.admin), (io.BytesIO(b"MZ"), f"\0{DISGUISED}")
    uploaded = web.post("/wiki/files", data={"file": file}).json
    assert "Invoice fdp.exe" in web.get(uploaded["path"]).headers["Content-Disposition"]
    page = ws.call(ws.admin, "wiki_create_page", {"title": DISGUISED})
    exported = web.get("/wiki/export", query_string={"page": page["id"]})
    assert "Invoice -fdp.exe.zip" in exported.headers["Content-Disposition"]
    assert zipfile.ZipFile(io.BytesIO(exported.data)).namelist() == ["Invoice -fdp.exe.md"]


def test_the_longest_values_fit_the_widest_index(ws, monkeypatch):
    chance = random.Random(1)

    def incompressible(length, first=0x20000):
        return "".join(chr(first + chance.randrange(0x5000)) for _ in range(length))

    choice = incompressible(100, 0x4E00)
    selects = [{"key": key, "type": "select", "choices": [choice]} for key in ("a", "b")]
    make_model(ws, fields=[{"key": "name", "unique": True}, *selects])
    monkeypatch.setattr(indexing, "MIN_ROWS", 0)
    both = [{"field": key, "value": choice} for key in ("a", "b")]
    ws.call(ws.admin, "monark_list_records", {"key": "deals", "filter": both, "sort": "name"})
    assert ws.run_jobs() == 1
    add_record(ws, name=incompressible(500), a=choice, b=choice)
    for longer in (incompressible(501), "Ⱥ" * 1000):
        with pytest.raises(Invalid, match="at most 2,000 bytes"):
            add_record(ws, name=longer)
    with pytest.raises(Invalid, match="300 bytes"):
        make_model(ws, "more", [selects[0] | {"choices": [incompressible(100)]}])


@pytest.mark.parametrize("number", ["1e999999999", "1e-999999999", "1e" + "9" * 30, "9" * 5000])
def test_a_number_that_would_take_hours_to_read_is_refused(number):
    with pytest.raises(Invalid, match="at most 4,300 digits"):
        codec.parse(f'{{"limit": {number}}}')
