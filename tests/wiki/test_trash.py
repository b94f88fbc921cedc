from io import BytesIO

import pytest

from myapp.core.errors import NotFound
from tests.support.pages import add_page, outline, read_page


@pytest.fixture
def pages(ws):
    """A, then B with C (and D under it) and E, then F."""
    ids = {}
    for title, parent in ("A-", "B-", "CB", "DC", "EB", "F-"):
        ids[title] = add_page(ws, title, under=ids.get(parent))
    return ids


def delete(ws, page):
    return ws.call(ws.member, "wiki_delete_page", {"id": page})["pageIds"]


def press(ws, user, button, page):
    return ws.web(user).post(f"/wiki/{page}/{button}", follow_redirects=True)


def test_a_subtree_returns_to_its_place_without_what_was_deleted_separately(ws, pages):
    delete(ws, pages["E"])
    assert delete(ws, pages["B"]) == [pages[title] for title in "BCD"]
    with pytest.raises(NotFound):
        read_page(ws, pages["D"])
    ws.call(ws.member, "wiki_move_page", {"id": add_page(ws, "G"), "beforeId": pages["A"]})
    assert "With 2 pages under it" in ws.web(ws.member).get("/wiki/trash").text

    assert press(ws, ws.viewer, "restore", pages["B"]).status_code == 403
    assert "deleted along with “B”" in press(ws, ws.member, "restore", pages["C"]).text
    press(ws, ws.member, "restore", pages["B"])
    assert outline(ws) == ["G", "A", "B", "B/C", "B/C/D", "F"]
    press(ws, ws.member, "restore", pages["E"])
    assert outline(ws) == ["G", "A", "B", "B/C", "B/C/D", "B/E", "F"]


def test_a_page_whose_parent_is_in_the_trash_returns_higher_up(ws, pages):
    delete(ws, pages["D"])
    delete(ws, pages["C"])
    assert "went higher up" in press(ws, ws.member, "restore", pages["D"]).text
    assert outline(ws) == ["A", "B", "B/E", "B/D", "F"]


def test_nothing_is_put_under_a_deleted_page(ws, pages):
    delete(ws, pages["B"])
    with pytest.raises(NotFound):
        add_page(ws, "New", under=pages["C"])
    with pytest.raises(NotFound):
        ws.call(ws.member, "wiki_move_page", {"id": pages["A"], "newParentId": pages["B"]})


def test_an_admin_erases_a_deletion_and_nothing_else(ws, pages):
    web = ws.web(ws.admin)
    own, shared = (
        web.post("/wiki/files", data={"file": (BytesIO(b"x"), "a.png")}).json["path"] for _ in "12"
    )
    secret = add_page(ws, "Salaries", f"![]({own}) ![]({shared})", under=pages["B"])
    add_page(ws, "Other", f"![]({shared})")
    delete(ws, pages["C"])
    delete(ws, pages["B"])

    assert press(ws, ws.member, "erase", pages["B"]).status_code == 403
    assert "Erased for good" in press(ws, ws.admin, "erase", pages["B"]).text
    assert web.get(f"/wiki/{secret}").status_code == 404
    assert [web.head(path).status_code for path in (own, shared)] == [404, 200]
    assert "Salaries" not in str([(row.before, row.after) for row in ws.activity()])
    press(ws, ws.member, "restore", pages["C"])
    assert outline(ws) == ["A", "F", "Other", "C", "C/D"]
