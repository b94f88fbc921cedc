"""Search that takes a question: by its words, and by meaning."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select
from werkzeug.wrappers import Response

from myapp.core.db import db
from myapp.core.errors import Unavailable
from myapp.wiki.markdown import read_markdown
from myapp.wiki.models import PageSigns, PassageVector
from myapp.wiki.search import embedding, local_model
from myapp.wiki.search.passages import PASSAGE_LENGTH, passages_of
from tests.support.chat import Chat
from tests.support.graphs import node, run_steps
from tests.support.models import Calls, stand_in_model
from tests.support.pages import add_many, add_page, edit_page, limit_page
from tests.support.programs import need
from tests.support.website import website

QUESTION = "How do I get reimbursement for my hotel?"
SMALLEST_MODEL = "Xenova/all-MiniLM-L6-v2"
TRAVEL = (
    "Book early.\n\n## Getting paid back\n\nHotels and trains are reimbursed.\n\n## Visas\n\nAsk."
)
# The stand-in's idea of meaning: one dimension for each of these.
TOPICS = ["bike|bicycle", "lunch|meal", "salary|wage"]


def ask(ws, query, user=None):
    return ws.call(user or ws.viewer, "wiki_search", {"query": query})


def titles(ws, query, user=None):
    return [hit["title"] for hit in ask(ws, query, user)["items"]]


def choose(ws, user=None, **settings):
    form = {"language": "english", "source": "off"} | settings
    return ws.web(user or ws.admin).post("/wiki/search/settings", data=form)


def stored(ws):
    with ws.context():
        count = select(func.count())
        return [db.session.scalar(count.select_from(one)) for one in (PageSigns, PassageVector)]


def test_a_question_finds_the_passage_and_says_how(ws):
    page = add_page(ws, "Travel", TRAVEL)
    add_page(ws, "Party", "How do I get to the party? It is for my team, at a hotel.")
    add_page(ws, "Lunch", "How do I get it?")
    found = ask(ws, QUESTION)
    assert [hit["title"] for hit in found["items"]] == ["Travel", "Party"]
    assert "ranked by the words" in found["notice"]
    best = found["items"][0]
    assert (best["heading"], best["passage"]) == (
        "Getting paid back",
        "Hotels and trains are reimbursed.",
    )
    assert best["url"].endswith(f"/wiki/{page}#h-getting-paid-back")
    assert "No page has every word" in ask(ws, "hotel spa")["notice"]
    assert "notice" not in ask(ws, "hotel train")
    assert "first 12 words" in ask(ws, " ".join(f"word{n}" for n in range(13)))["notice"]

    shown = ws.web(ws.viewer).get("/wiki/search", query_string={"q": QUESTION}).text
    assert f'{page}#h-getting-paid-back"' in shown
    assert "<mark>reimbursed</mark>" in shown


def test_the_workspaces_search_falls_back_on_it_but_a_picker_does_not(ws):
    add_page(ws, "Travel", TRAVEL)
    found = ws.call(ws.viewer, "workspace_search", {"query": QUESTION})
    assert (found["items"][0]["title"], "closest" in found["notice"]) == ("Travel", True)
    web = ws.web(ws.viewer)
    assert "a partial match" in web.get("/search", query_string={"q": QUESTION}).text
    assert "Travel" not in web.get("/search", query_string={"q": QUESTION, "kind": "page"}).text


def test_the_assistant_cites_the_heading(ws, monkeypatch):
    page = add_page(ws, "Travel", TRAVEL)
    with stand_in_model(ws, monkeypatch) as model:
        model.will(Calls(("wiki_search", {"query": QUESTION})), "They are paid back.")
        reply = Chat(ws, ws.member).say()
    assert [source["url"] for source in reply.sources] == [f"/wiki/{page}#h-getting-paid-back"]
    assert "Travel Getting paid back" in reply.shown


@pytest.mark.parametrize(
    ("language", "query", "text", "unlike"),
    [
        ("english", "Who is hiring?", "We hire in May.", "Hirsute people"),
        ("english", "Which policies apply?", "Our policy", "The police"),
        ("english", "Is there a car?", "Two cars", "A career"),
        ("german", "Wo sind die Häuser?", "Ein Haus", "Die Hasen sind da"),
        ("spanish", "¿Cómo pido vacaciones?", "Una vacación", "Como una vaca"),
        ("english", "会議室はどこですか？", "新しい会議室", "東京"),
    ],
)
def test_a_word_finds_its_other_forms(ws, language, query, text, unlike):
    add_page(ws, "Right", text)
    add_page(ws, "Wrong", unlike)
    assert choose(ws, language=language).status_code == 302
    assert titles(ws, query) == ["Right"]


def test_a_rare_word_outweighs_common_ones_and_a_whole_title_comes_first(ws):
    add_page(ws, "Old", "A kettle.")
    add_page(ws, "Where is the office kettle kept")
    add_many(ws, 60, content="The office, our office.")
    assert titles(ws, "Where is the office kettle")[:3] == [
        "Where is the office kettle kept",
        "Old",
        "Page 59",
    ]


def test_hidden_pages_change_neither_the_order_nor_the_notice(ws):
    add_page(ws, "Apples", "An apple, an apple.")
    add_page(ws, "Pears", "A pear.")
    before, private = ask(ws, "An apple or a pear?"), add_page(ws, "Private", "Apple and pear")
    limit_page(ws, private, edit=[ws.member])
    for _ in range(5):
        add_page(ws, "More", "Apple", under=private)
    assert ask(ws, "An apple or a pear?") == before


@given(
    st.lists(
        st.sampled_from(["\n\n## Go\n\n", "\n\n#\n", "\n", "word ", "End. ", "é" * 400]),
        max_size=60,
    )
)
def test_passages_are_short_and_lose_nothing(parts):
    document = read_markdown("".join(parts))
    passages = passages_of(document.text, document.heading_places)
    assert all(len(one.text) <= PASSAGE_LENGTH and "Go" not in one.text for one in passages)
    assert {one.heading for one in passages} <= {"", "Go"}
    kept = "".join(one.text for one in passages)
    assert "".join(kept.split()) == "".join(document.text.replace("Go", "").split())


@pytest.fixture
def provider(monkeypatch):
    """OpenAI's embeddings. `sent` has each text, and `status` is what it answers with."""

    def answer(request):
        site.answers.append(answer)
        assert request.path == "/v1/embeddings"
        if site.status != 200:
            return Response(
                '{"error": {"message": "No"}}', site.status, content_type="application/json"
            )
        texts = request.json["input"]
        site.sent += texts
        vectors = [
            [len(re.findall(topic, text, re.I)) for topic in TOPICS] + [0.1] for text in texts
        ]
        data = [
            {"object": "embedding", "index": n, "embedding": one} for n, one in enumerate(vectors)
        ]
        return Response(
            json.dumps({"object": "list", "data": data}), content_type="application/json"
        )

    with website() as site:
        site.answers, site.sent, site.status = [answer], [], 200
        monkeypatch.setenv("OPENAI_BASE_URL", f"{site.url}/v1")
        yield site


@pytest.fixture
def bikes(ws, provider):
    """With search by meaning on."""
    page = add_page(ws, "Parking", "## Cars\n\nNone.\n\n## Shed\n\nBikes go here.")
    add_page(ws, "Food", "Lunch is at noon.")
    ask(ws, "bicycle")
    ws.run_jobs()
    assert not provider.requests
    assert choose(ws, source="openai", provider_model="small").status_code == 302
    ws.run_jobs()
    return page


def test_meaning_finds_a_page_with_none_of_the_words_and_follows_edits(ws, provider, bikes):
    found = ask(ws, "bicycle")
    assert (found["items"][0]["heading"], "meaning" in found["notice"]) == ("Shed", True)
    assert titles(ws, "noon")[0] == "Food"

    edit_page(ws, bikes, find="Bikes", replace="Wages")
    assert titles(ws, "bicycle") == ["Food"]
    provider.sent.clear()
    ws.run_jobs()
    assert provider.sent == ["Parking\nShed\nWages go here."]
    assert titles(ws, "salary")[0] == "Parking"


def test_meaning_follows_limits_the_trash_and_erasure(ws, bikes):
    limit_page(ws, bikes, edit=[ws.member])
    assert (titles(ws, "bicycle"), titles(ws, "bicycle", ws.member)[0]) == (["Food"], "Parking")
    ws.call(ws.member, "wiki_delete_page", {"id": bikes})
    assert titles(ws, "bicycle", ws.member) == ["Food"]
    ws.web(ws.admin).post(f"/wiki/{bikes}/erase")
    assert stored(ws) == [1, 1]
    choose(ws)
    assert (stored(ws), titles(ws, "bicycle")) == ([0, 0], [])


def test_closer_hidden_pages_do_not_crowd_out_a_visible_one(ws, bikes):
    edit_page(ws, bikes, append="Lunch too.")
    private = add_page(ws, "Private", "".join(f"## Bike {n}\n\n" for n in range(210)))
    limit_page(ws, private)
    ws.run_jobs()
    assert titles(ws, "bicycle") == ["Parking", "Food"]


def test_while_the_provider_fails_words_still_work_and_indexing_catches_up(ws, provider, bikes):
    provider.status = 401
    add_page(ws, "Pay", "Wages")
    ws.run_jobs()
    found = ask(ws, "lunch")
    assert ([hit["title"] for hit in found["items"]], "left out" in found["notice"]) == (
        ["Food"],
        True,
    )
    assert "refused the API key" in ws.web(ws.admin).get("/wiki/search/settings").text
    assert "indexing fails" in ws.command("check").stdout
    assert choose(ws, source="openai", provider_model="other").status_code == 400
    provider.status = 200
    with ws.context():
        embedding.catch_up()
    ws.run_jobs()
    assert titles(ws, "salary")[0] == "Pay"
    assert "Every page can be found" in ws.web(ws.admin).get("/wiki/search/settings").text


def test_an_automation_searches_by_meaning_too(ws, bikes):
    found = run_steps(ws, node("find", "wiki_search", query="bicycle"))["steps"][-1]["output"]
    assert found["items"][0]["title"] == "Parking"


def test_a_backup_keeps_limits_and_vectors(ws, new_workspace, provider, bikes, tmp_path):
    limit_page(ws, bikes, edit=[ws.member])
    assert ws.command("backup", tmp_path / "backup.zip").exit_code == 0
    other = new_workspace(cast=False)
    assert other.command("restore", tmp_path / "backup.zip").exit_code == 0
    assert (titles(other, "bicycle", ws.member)[0], titles(other, "bicycle", ws.viewer)) == (
        "Parking",
        ["Food"],
    )


def test_only_an_admin_chooses_a_model_and_only_by_its_name(ws, provider):
    ws.set_role("office", "organization.manage")
    manager = ws.add_user("manager", ["member", "office"])
    assert choose(ws, ws.member).status_code == 403
    assert choose(ws, manager, language="dutch").status_code == 302
    assert choose(ws, manager, source="openai", provider_model="small").status_code == 403
    for name in ("../other", "/etc/x", "a/../b", "plain"):
        assert choose(ws, source="local", local_model=name).status_code == 400
    assert choose(ws, source="openai").status_code == 400
    assert not provider.requests


@pytest.mark.one_database
def test_a_local_model_runs_in_a_process_that_comes_back_when_needed(ws, pytestconfig):
    need(pytestconfig, "The extra `meaning`", local_model.is_installed())
    with ws.context():
        with suppress(Unavailable):
            local_model.download(SMALLEST_MODEL)
        need(pytestconfig, f"The model {SMALLEST_MODEL}", local_model.is_downloaded(SMALLEST_MODEL))
    add_page(ws, "Parking", "Bikes go in the shed.")
    add_page(ws, "Absence", "Call your lead when you are sick.")
    choose(ws, source="local", local_model=SMALLEST_MODEL)
    try:
        ws.run_jobs()
        assert titles(ws, "I have a fever")[0] == "Absence"
        local_model.stop()
        assert titles(ws, "Where do I leave my bicycle?")[0] == "Parking"
    finally:
        local_model.stop()
