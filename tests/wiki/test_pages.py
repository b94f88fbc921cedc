"""Reading and editing in the browser, through the forms."""

import html
import re
from io import BytesIO

import pytest

from myapp.core.files import prune_unattached_files
from myapp.wiki.tasks import prune_unused_files
from tests.support.deals import add_record, make_model
from tests.support.pages import add_many, add_page, edit_page, outline, read_page, save_page

TEXT = "Intro\n\n- one\n- two\n\nEnd"


def shown(ws, page, user=None):
    """The page's rendered text."""
    response = ws.web(user or ws.member).get(f"/wiki/{page}")
    return re.search(r'wiki-text">(.*?)</div>', response.text, re.DOTALL)[1]


def in_editor(response):
    text = re.search(r"<textarea[^>]*>\r\n(.*?)</textarea>", response.text, re.DOTALL)[1]
    version = re.search(r'name="version" type="hidden" value="(\d+)"', response.text)[1]
    return html.unescape(text).replace("\r\n", "\n"), int(version)


def test_every_page_opens_empty_and_filled(ws):
    def check(user, *paths):
        for path in paths:
            assert ws.web(user).get(f"/wiki{path}").status_code == 200, path

    check(ws.admin, "", "/new", "/trash", "/import", "/export", "/search?q=no", "/branch")
    check(ws.viewer, "")
    page = add_page(ws, "Guide", "# A\n## B")
    gone = add_page(ws, "Gone", under=page)
    ws.call(ws.member, "wiki_delete_page", {"id": gone})
    views = [
        f"/{page}/history?view={view}&version={n}"
        for view in ("changes", "since", "page")
        for n in (1, 2)
    ]
    check(ws.viewer, "", f"/{page}", "/search?q=gui", *views)
    check(ws.admin, "/trash", f"/{gone}", f"/{page}/edit", f"/new?parent={page}")
    assert ws.web(ws.viewer).get(f"/wiki/{gone}").status_code == 404
    assert ws.web(ws.viewer).get(f"/wiki/{page}/history?version={10**30}").status_code == 404
    for path in ("/new", "/trash", "/import", f"/{page}/edit"):
        assert ws.web(ws.viewer).get(f"/wiki{path}").status_code == 403
    for path in ("", f"/{page}", "/export", "/branch", "/search?q=gui", f"/{page}/history"):
        assert ws.web(ws.outsider).get(f"/wiki{path}").status_code == 403


def test_a_page_is_written_under_another(ws):
    parent, web = add_page(ws, "Top"), ws.web(ws.member)
    refused = web.post(f"/wiki/new?parent={parent}", data={"title": "", "content": "Keep me"})
    assert (refused.status_code, in_editor(refused)[0]) == (400, "Keep me")
    saved = web.post(f"/wiki/new?parent={parent}", data={"title": "New", "content": "a\r\nb"})
    assert read_page(ws, saved.location.rpartition("/")[2])["content"] == "a\nb"
    assert outline(ws) == ["Top", "Top/New"]


def test_separate_edits_from_one_version_merge(ws):
    page = add_page(ws, "Guide", TEXT)
    save_page(ws, ws.member, page, 2, TEXT.replace("one", "ONE"), title="Manual")
    assert save_page(ws, ws.teammate, page, 2, TEXT.replace("two", "TWO")).status_code == 302
    merged = read_page(ws, page)
    assert (merged["title"], merged["content"]) == ("Manual", "Intro\n\n- ONE\n- TWO\n\nEnd")


def test_the_second_of_two_edits_to_one_passage_keeps_its_text(ws):
    page = add_page(ws, "Guide", TEXT)
    theirs = TEXT.replace("Intro", "Hello").replace("End", "Bye")
    save_page(ws, ws.member, page, 2, theirs)
    second = save_page(ws, ws.teammate, page, 2, TEXT.replace("Intro", "Welcome"))

    assert second.status_code == 409
    assert "Member changed the same passage" in second.text
    assert ">Hello</pre>" in second.text
    assert read_page(ws, page)["content"] == theirs
    text, version = in_editor(second)
    assert text == "Welcome\n\n- one\n- two\n\nBye"
    assert save_page(ws, ws.teammate, page, version, text).status_code == 302
    assert read_page(ws, page)["content"] == text


def test_two_new_titles_conflict(ws):
    page = add_page(ws, "Guide")
    save_page(ws, ws.member, page, 1, "", title="Manual")
    assert save_page(ws, ws.teammate, page, 1, "", title="Primer").status_code == 409


def test_a_refused_save_keeps_the_text(ws):
    page, long = add_page(ws, "Guide"), "x" * (2**20 + 1)
    refused = save_page(ws, ws.member, page, 1, long)
    assert (refused.status_code, in_editor(refused)) == (413, (long, 1))
    assert "at most 1 MB" in refused.text
    ws.call(ws.teammate, "wiki_delete_page", {"id": page})
    refused = save_page(ws, ws.member, page, 1, "Mine")
    assert (refused.status_code, in_editor(refused)) == (409, ("Mine", 1))


def test_without_the_author_permission_only_the_name_changes(ws):
    ws.set_role("gardener", "wiki.read", "wiki.update", "wiki.create")
    gardener, page = ws.add_user("gardener", ["gardener"]), add_page(ws, "Guide", TEXT)
    assert save_page(ws, gardener, page, 2, "Other").status_code == 403
    assert ws.web(gardener).post(f"/wiki/{page}/history/1/restore").status_code == 403
    assert (
        ws.web(gardener).post("/wiki/new", data={"title": "A", "content": "B"}).status_code == 403
    )
    assert save_page(ws, gardener, page, 2, TEXT, title="Manual").status_code == 302


def test_a_revision_is_compared_and_restored(ws):
    page, web = add_page(ws, "Guide", TEXT), ws.web(ws.member)
    edit_page(ws, page, find="Intro", replace="Hello")
    diff = web.get(f"/wiki/{page}/history").text
    assert 'diff-removed">Intro<' in diff
    assert 'diff-added">Hello<' in diff
    assert ws.web(ws.viewer).post(f"/wiki/{page}/history/2/restore").status_code == 403
    web.post(f"/wiki/{page}/history/2/restore")
    assert (read_page(ws, page)["content"], read_page(ws, page)["version"]) == (TEXT, 4)


def test_a_task_is_ticked_after_lines_were_added_above_it(ws):
    page, web = add_page(ws, "Jobs", "Top\n\n- [ ] a\n- [ ] b"), ws.web(ws.member)
    assert 'data-line="3"' in shown(ws, page)
    edit_page(ws, page, find="Top", replace="New\nTop")
    tick = {"line": 3, "done": True, "version": 2}
    assert ws.web(ws.viewer).post(f"/wiki/{page}/tasks", json=tick).status_code == 403
    assert web.post(f"/wiki/{page}/tasks", json=tick | {"line": 0}).status_code == 400
    assert web.post(f"/wiki/{page}/tasks", json=tick).json == {"version": 4}
    assert read_page(ws, page)["content"] == "New\nTop\n\n- [ ] a\n- [x] b"


def test_backlinks_follow_the_text_and_the_trash(ws):
    target = add_page(ws, "Target")
    link = f"[see](https://wiki.example.com/wiki/{target}#part)"
    edited, deleted, _ = (add_page(ws, name, link) for name in ("Edited", "Deleted", "Kept"))
    add_page(ws, "Code", f"`{link}`")
    edit_page(ws, edited, find=link, replace="nothing")
    ws.call(ws.member, "wiki_delete_page", {"id": deleted})
    linked_from = ws.web(ws.viewer).get(f"/wiki/{target}").text.partition("Linked from")[2]
    assert re.findall(r'text-truncate">(\w+)<', linked_from.partition("</article>")[0]) == ["Kept"]


def test_a_link_to_a_record_shows_its_title_only_to_who_may_read_it(ws):
    make_model(ws)
    record = add_record(ws, name="Secret <deal>")
    link = f"[](/data/deals/{record['id']})"
    page = add_page(ws, "Notes", link)
    ws.set_role("reader", "wiki.read")
    reader = ws.add_user("reader", ["reader"])

    assert "Secret &lt;deal&gt;" in shown(ws, page)
    assert "not shared with you" in shown(ws, page, reader)
    assert "Secret" not in ws.web(reader).post("/wiki/preview", json={"content": link}).text
    assert ws.call(reader, "wiki_search", {"query": "secret"})["items"] == []


@pytest.mark.one_database
def test_links_and_images_keep_a_path_prefix(new_workspace):
    ws = new_workspace(base_url="http://localhost/team")
    other, image = add_page(ws, "Other"), "/wiki/files/fil_" + "0" * 21
    page = add_page(ws, "Page", f"[](/wiki/{other}#top) [a](#top) [b](//x.test) ![c]({image})")
    addresses = re.findall(r'(?:href|src)="([^"]+)"', shown(ws, page))
    assert addresses == [f"/team/wiki/{other}#h-top", "#h-top", "//x.test", f"/team{image}"]


def test_a_pasted_image_is_served_to_readers_only(ws, advance_clock):
    def upload(user, name):
        return ws.web(user).post("/wiki/files", data={"file": (BytesIO(b"bytes"), name)})

    image, drawing = upload(ws.member, "shot.png").json, upload(ws.member, "logo.svg").json
    assert upload(ws.viewer, "shot.png").status_code == 403
    advance_clock(days=3)
    with ws.context():
        prune_unattached_files()
    with ws.web(ws.viewer).get(image["path"]) as response:
        assert (response.mimetype, response.data) == ("image/png", b"bytes")
    with ws.web(ws.viewer).get(drawing["path"]) as response:
        assert response.headers["Content-Disposition"].startswith("attachment")
    assert ws.web(ws.outsider).get(image["path"]).status_code == 403
    assert ws.web().get(image["path"]).status_code == 302


def test_only_uploads_that_no_revision_shows_are_pruned(ws, advance_clock):
    def upload():
        data = {"file": (BytesIO(b"bytes"), "shot.png")}
        return ws.web(ws.member).post("/wiki/files", data=data).json["path"]

    def is_kept(path):
        with ws.web(ws.viewer).get(path) as response:
            return response.status_code == 200

    shown_now, replaced, trashed, in_full, abandoned = (upload() for _ in range(5))
    page = add_page(ws, "Page", f"![]({replaced}) [a](https://monark.test{in_full})")
    edit = {"id": page, "version": 2, "find": replaced, "replace": shown_now}
    ws.call(ws.admin, "wiki_edit_content", edit, opt_ins=["wiki:author"])
    ws.call(ws.admin, "wiki_delete_page", {"id": add_page(ws, "Old", f"[a]({trashed})")})
    advance_clock(days=91)
    in_a_draft = upload()
    with ws.context():
        prune_unused_files()
    assert all(map(is_kept, (shown_now, replaced, trashed, in_full, in_a_draft)))
    assert not is_kept(abandoned)


def test_opening_a_page_costs_the_same_in_a_large_wiki(ws):
    def open_last(count):
        page, web = add_many(ws, count, nested=False)[-1], ws.web(ws.member)
        web.get("/wiki")
        with ws.queries() as statements:
            text = web.get(f"/wiki/{page}").text
        assert f'{page}" aria-current="page"' in text
        return len(statements), text.count("<li data-page")

    queries, rows = open_last(60)
    assert (queries, rows) == open_last(600)
    assert queries <= 11
    assert rows == 51
