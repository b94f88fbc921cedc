"""An import's pages appear at once, or leave nothing."""

import pytest
from sqlalchemy import func, select

from myapp.core.db import db
from myapp.wiki import staging
from myapp.wiki.models import Reference, Revision, SearchRow, WikiPage
from tests.support.pages import add_page, outline
from tests.support.wiki_zips import send, zipped


@pytest.fixture
def files(ws):
    home = add_page(ws, "Home")
    return home, {f"Top/{n}.md": f"Walrus [home](/wiki/{home})" for n in range(60)}


def stored_rows(ws):
    with ws.app.app_context():
        tables = (WikiPage, Revision, SearchRow, Reference)
        return [db.session.scalar(select(func.count()).select_from(table)) for table in tables]


def test_an_import_that_fails_late_shows_nothing_and_leaves_nothing(ws, files):
    home, pages = files
    failed = send(ws, zipped(pages | {"Top/z.md": "x" * (2**20 + 1)}))
    assert "Nothing was imported" in failed.text
    assert stored_rows(ws)[0] > 1
    assert outline(ws) == ["Home"]
    assert ws.call(ws.member, "wiki_search", {"query": "walrus"})["items"] == []
    for path in ("/", "/wiki", f"/wiki/{home}", "/wiki/trash", "/admin/activity"):
        assert not any(f">{title}<" in ws.web(ws.admin).get(path).text for title in ("Top", "17"))

    send(ws, zipped(pages), f"?parent={home}")
    with ws.app.app_context():
        staging.discard_abandoned()
    assert stored_rows(ws) == [62, 62, 62, 60]
    assert outline(ws) == ["Home", "Home/Top", *(f"Home/Top/{n}" for n in range(60))]
    assert "Pages" in ws.web(ws.admin).get("/admin/activity?action=page.imported").text
