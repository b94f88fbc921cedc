import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.errors import Invalid, NotFound
from myapp.core.search.ranking import EXCERPT_LENGTH, excerpt, highlighted
from myapp.core.search.terms import query_terms
from myapp.wiki import tree
from myapp.wiki.access import find_page
from myapp.wiki.search.finding import find_pages
from tests.support.pages import add_many, add_page, edit_page


def hits(ws, query, **more):
    return ws.call(ws.viewer, "wiki_search", {"query": query, **more})["items"]


def titles(ws, query, **more):
    return [hit["title"] for hit in hits(ws, query, **more)]


def test_titles_rank_above_topics_above_mentions_however_old(ws):
    add_page(ws, "Refund")
    add_page(ws, "Refund policy for hotels")
    add_page(ws, "Support", "## Refunds\n\nAsk first.")
    add_page(ws, "Money", "A refund is a refund.")
    add_many(ws, 250, content="We once gave a refund.")
    best = ["Refund", "Refund policy for hotels", "Money", "Support", "Page 249"]
    assert titles(ws, "refund", limit=5) == best
    assert titles(ws, "refund hotel") == ["Refund policy for hotels"]


def test_a_page_is_found_by_its_whole_title_among_many_like_it(ws):
    add_page(ws, "Minutes")
    add_many(ws, 80, title="Minutes")
    assert titles(ws, "minutes", limit=2) == ["Minutes", "Minutes 79"]


@pytest.mark.parametrize("query", ["CAFE", "ca", "größe", "grosse", "会議", "議室", "café \"'*%"])
def test_words_match_as_people_type_them(ws, query):
    add_page(ws, "Notes", "Filler words. " * 40 + "\n\nThe **Café** Größe 新しい会議室です")
    add_page(ws, "Other", "[link](https://example.com/cafe)")
    [hit] = hits(ws, query)
    assert hit["snippet"] == "The Café Größe 新しい会議室です"
    assert "<mark>" in highlighted(hit["snippet"], query)


def test_search_follows_edits_and_the_trash(ws):
    page = add_page(ws, "Guide", "About kettles")
    edit_page(ws, page, find="kettles", replace="grinders")
    assert (titles(ws, "kettle"), titles(ws, "grinder")) == ([], ["Guide"])
    ws.call(ws.member, "wiki_delete_page", {"id": page})
    assert titles(ws, "grinder") == titles(ws, "guide") == []
    ws.web(ws.member).post(f"/wiki/{page}/restore")
    assert titles(ws, "grinder") == ["Guide"]


def test_a_query_needs_two_characters(ws):
    add_page(ws, "🙂")
    with pytest.raises(Invalid, match="at least 2 characters"):
        hits(ws, " a ")
    assert hits(ws, "%%") == []
    response = ws.web(ws.viewer).get("/wiki/search?q=a")
    assert response.status_code == 400
    assert "at least 2 characters" in response.text


WORDS = st.lists(
    st.sampled_from(["a", "<b>", "Straße", "\n", "é" * 30, "東京都", "x.y"]), max_size=150
)


@given(WORDS, WORDS)
def test_an_excerpt_is_short_and_shows_the_match(before, after):
    shown = excerpt(" ".join([*before, "Needle", *after]), query_terms("need"))
    assert len(shown) <= EXCERPT_LENGTH + 2
    marked = highlighted(shown, "need")
    assert "<mark>Needle</mark>" in marked
    assert "<b>" not in marked


def test_lookups_the_tree_and_search_find_nothing_for_someone_with_no_wiki_permission(ws):
    page_id = add_page(ws, "Salaries")
    for user, count in ((ws.viewer, 1), (ws.outsider, 0)):
        with ws.acting_as(user) as actor:
            found = [
                find_pages(actor, "salaries", 5),
                tree.in_tree_order(actor),
                tree.lineage(actor, page_id),
                tree.children_of(actor, None, limit=5),
            ]
            assert [len(pages) for pages in found] == [count] * 4
    with ws.acting_as(ws.outsider) as actor, pytest.raises(NotFound):
        find_page(actor, page_id)
