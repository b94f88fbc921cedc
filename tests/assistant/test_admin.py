"""The model, the assistants and token use."""

import json

import pytest

from myapp.core import llm
from myapp.core.llm.choice import CONNECTIONS
from tests.support.chat import Chat, define_assistant, words_of
from tests.support.models import KEY, Calls

PAGES = ("model", "assistants", "assistants/new", "assistants/default", "tool-servers", "usage")


@pytest.mark.one_database
def test_the_pages_are_for_admins(ws):
    admin, member = ws.web(ws.admin), ws.web(ws.member)
    for path in (f"/admin/{page}" for page in PAGES):
        assert (admin.get(path).status_code, member.get(path).status_code) == (200, 403)


def test_a_model_is_connected_tested_and_forgotten_on_its_page(ws, each_model, monkeypatch):
    monkeypatch.setattr(ws.settings, "model", "")
    web = ws.web(ws.admin)
    typed = {"provider": each_model.provider, "name": "own", "base_url": f"{each_model.url}/v1"}
    web.post("/admin/model", data=typed | {"key": KEY})
    web.post("/admin/model", data=typed | {"name": "newer"})
    each_model.will_pass_the_test()
    page = web.post("/admin/model/test", follow_redirects=True).text
    assert "The model works" in page
    assert each_model.requests[0].body["model"] == "newer"
    with ws.context():
        assert KEY not in page + str([CONNECTIONS.get(), [row.after for row in ws.activity()]])

    web.post("/admin/model", data=typed | {"base_url": f"{each_model.url}/other"})
    elsewhere = typed | {"base_url": "https://models.example/v1"}
    assert "never sent to another host" in web.post("/admin/model", data=elsewhere).text
    with ws.context():
        assert (llm.endpoint().base_url, llm.endpoint().key) == (f"{each_model.url}/other", KEY)
    web.post("/admin/model", data=elsewhere | {"forget_key": "y"})
    with ws.context():
        # Neither the stored key nor the host's follows to another host.
        assert llm.endpoint().key != KEY
    web.post("/admin/model/forget")
    assert "No AI model is connected" in Chat(ws, ws.member).say().errors[0]


@pytest.mark.parametrize(
    ("typed", "words"), [({}, "Enter the API key"), ({"base_url": "localhost:11434"}, "http://")]
)
def test_an_unusable_model_is_not_saved(ws, typed, words):
    response = ws.web(ws.admin).post(
        "/admin/model", data={"provider": "openai", "name": "m"} | typed
    )
    assert (response.status_code, words in response.text) == (400, True)
    with ws.context():
        assert not llm.is_connected()


def test_an_assistant_has_its_own_instructions_model_roles_and_areas(ws, model, deal):
    role = ws.set_role("member", "chat.use", "wiki.read", "data-models.record-read")
    typed = {
        "name": "Guide",
        "instructions": "Answer in verse.",
        "model": "anthropic:small",
        "roles": role,
        "areas": ["wiki", "workspace"],
    }
    web = ws.web(ws.admin)
    assert "is not a model" in web.post("/admin/assistants/new", data=typed | {"model": "x"}).text
    assert web.post("/admin/assistants/new", data=typed).status_code == 302
    assert Chat(ws, ws.viewer, "guide").send().status_code == 404

    chat = Chat(ws, ws.member, "guide")
    model.will(
        Calls(("monark_get_record", {"id": deal["id"]}), ("workspace_search", {"query": "Acme"}))
    )
    assert sorted(chat.say().statuses) == ["failed", "succeeded"]
    seen = model.requests[-1]
    assert (seen.body["model"], seen.system.endswith("Answer in verse.")) == ("small", True)
    assert not [name for name in seen.tools if name.startswith("monark_")]
    assert json.loads(seen.results[1])["items"] == []

    web.post("/admin/assistants/guide/delete")
    web.post("/admin/assistants/new", data=typed)
    assert chat.send().status_code == 403
    assert "no longer open to you" in chat.page()
    web.post("/admin/assistants/default/delete")
    assert web.get("/admin/assistants/default").status_code == 200


def test_an_opt_in_needs_both_the_assistant_and_the_user(ws, model, deal):
    def sees_email(user):
        model.will(Calls(("monark_get_record", {"id": deal["id"]})))
        Chat(ws, user).say()
        return "buyer@example.com" in model.requests[-1].results[0]

    assert not sees_email(ws.admin)
    define_assistant(ws, opt_ins=["data-models:pii"])
    assert (sees_email(ws.member), sees_email(ws.viewer)) == (True, False)


def test_nobody_switches_on_an_opt_in_that_they_do_not_hold(ws):
    ws.set_role("viewer", "assistants.manage")
    typed = {"name": "Assistant", "opt_ins": "data-models:pii"}
    assert ws.web(ws.viewer).post("/admin/assistants/default", data=typed).status_code == 403


def test_token_use_is_summed_for_each_user_and_outlives_a_conversation(ws, each_model, chat):
    chat.say()
    chat.say()
    Chat(ws, ws.viewer).say()
    assert "220 tokens" in chat.page()
    chat.web.post(f"/chat/{chat.id}/delete")
    page = words_of(ws.web(ws.admin).get("/admin/usage").text)
    assert "Member 1 2 200 120 20 Viewer 1 1 100 60 10 Everyone 2 3 300 180 30" in page


def test_an_empty_reply_fails_the_test(ws, model):
    model.will(" ")
    page = ws.web(ws.admin).post("/admin/model/test", follow_redirects=True).text
    assert ("The test failed" in page, "The model works" in page) == (True, False)
