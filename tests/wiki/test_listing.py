"""A short list of a large wiki walks the tree, and gives what the whole list has in that place."""

import random

import pytest

from myapp.core.errors import Invalid
from myapp.wiki.operations import reads
from tests.support.pages import add_many, add_page, limit_page


def listed(ws, **arguments):
    return ws.call(ws.member, "wiki_list_pages", arguments)


def test_the_parts_of_a_walk_add_up_to_the_whole_list(ws, monkeypatch):
    chance, pages = random.Random(2), [add_page(ws, "First")]
    for number in range(30):
        pages.append(add_page(ws, f"Page {number}", under=chance.choice([None, *pages])))
    private, trashed = (add_page(ws, title, under=pages[1]) for title in ("Private", "Trashed"))
    below, apart = add_page(ws, "Below", under=private), add_page(ws, "Apart")
    add_page(ws, "Last", under=pages[1])
    limit_page(ws, private)
    ws.call(ws.member, "wiki_delete_page", {"id": trashed})
    wholes = {root: listed(ws, parentId=root)["items"] for root in (None, pages[0])}
    monkeypatch.setattr(reads, "_ROWS_A_STEP", 0)
    for root, whole in wholes.items():
        for limit in (1, 4):
            parts = [listed(ws, parentId=root, limit=limit)]
            while cursor := parts[-1]["nextCursor"]:
                parts.append(listed(ws, parentId=root, limit=limit, cursor=cursor))
            assert [item for part in parts for item in part["items"]] == whole
            assert {part["total"] for part in parts} == {len(whole)}
    for cursor in (private, below, trashed, apart, pages[0], "nonsense"):
        with pytest.raises(Invalid, match="cursor"):
            listed(ws, parentId=pages[0], limit=1, cursor=cursor)


def test_a_short_list_reads_no_more_of_a_larger_wiki(ws):
    add_many(ws, 3, nested=True)
    runs = []
    for _ in range(2):
        add_many(ws, 200)
        listed(ws, limit=5)
        with ws.queries() as statements:
            assert len(listed(ws, limit=5)["items"]) == 5
        runs.append([sql for sql in statements if "wiki_pages.title" in sql])
    assert len(runs[0]) == len(runs[1]) == 3
    assert all("LIMIT" in sql.rpartition("ORDER BY")[2] for sql in runs[1])
