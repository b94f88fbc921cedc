"""Comments at each door, who sees them, and what becomes of them with their subject."""

import io
import re
from html import unescape

import pytest
from sqlalchemy import func, select

from myapp.accounts.models import User
from myapp.comments import timeline
from myapp.comments.models import Comment
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, NotFound
from myapp.core.files import StoredFile
from myapp.data.operations import models
from tests.support.comments import (
    add_comment,
    comments_on,
    inbox_titles,
    path_of,
    stored_items,
    write_comment,
)
from tests.support.deals import add_record, limit_model, make_model, role_id, set_rule
from tests.support.graphs import node, on, save
from tests.support.mcp import Mcp
from tests.support.pages import add_page, limit_page

MINE = [{"field": "owner", "value": "@me"}]


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Harbour", owner=ws.admin.id)


def texts(ws, user, subject):
    return [one["text"] for one in comments_on(ws, user, subject)]


def stored(ws, model=Comment):
    with ws.context():
        return db.session.scalar(select(func.count()).select_from(model))


def found(ws, user, query):
    hits = ws.call(user, "workspace_search", {"query": query})["items"]
    return [(hit["title"], hit["snippet"]) for hit in hits if hit["type"] == "comment"]


def test_a_thread_over_rest_and_in_the_browser(ws, deal):
    api = ws.with_token(ws.member)
    sent = api.post("/api/v1/comments", json={"id": deal["id"], "text": "**Ship** <b>it</b>?"})
    assert sent.status_code == 201
    page = write_comment(ws, ws.teammate, deal, "Yes", replyTo=sent.json["id"]).text
    assert "<strong>Ship</strong> &lt;b&gt;it" in page
    assert page.count("Written by an agent") == 1
    listed = api.get(f"/api/v1/comments?id={deal['id']}&limit=1").json
    (reply,) = listed["items"]
    assert (reply["replyTo"], "agent" in reply, listed["total"]) == (sent.json["id"], False, 2)
    (first,) = api.get(f"/api/v1/comments?id={deal['id']}&cursor={listed['nextCursor']}").json[
        "items"
    ]
    assert (first["author"], bool(first["agent"])) == ("Member", True)
    other = add_record(ws, name="Other")
    with pytest.raises(NotFound, match="no comment"):
        add_comment(ws, ws.member, other, "Astray", replyTo=first["id"])
    assert api.post("/api/v1/comments", json={"id": deal["id"], "text": " "}).status_code == 400


def test_writing_needs_its_permission_and_reading_the_subjects(ws, deal):
    add_comment(ws, ws.member, deal, "Hello")
    assert texts(ws, ws.viewer, deal) == ["Hello"]
    assert "data-comment-form" not in ws.web(ws.viewer).get(path_of(deal)).text
    with pytest.raises(Forbidden):
        add_comment(ws, ws.viewer, deal, "No")
    for scopes, status in [
        (["data-models.record-read", "data-models.record-write"], 403),
        (["comments.write", "wiki.read"], 404),
        (["comments.write", "data-models.deals-record-read"], 201),
    ]:
        api = ws.with_token(ws.member, *scopes)
        sent = api.post("/api/v1/comments", json={"id": deal["id"], "text": "Hi"})
        assert sent.status_code == status


@pytest.mark.parametrize("hiding", ["rule", "model", "record"])
def test_a_hidden_records_comments_are_at_no_door(ws, deal, hiding):
    write_comment(ws, ws.admin, deal, "Zephyr @Member", files=(io.BytesIO(b"x"), "plan.txt"))
    (comment,) = comments_on(ws, ws.member, deal)
    web, file = ws.web(ws.member), f"/comments/files/{comment['files'][0]['id']}"
    assert web.get(file).data == b"x"
    assert found(ws, ws.member, "zeph") == [("Harbour", "Zephyr @Member")]
    assert "Zephyr" in web.get("/data/deals/comments.csv").text
    assert inbox_titles(ws, ws.member) == ["Admin mentioned you on Harbour"]
    if hiding == "rule":
        set_rule(ws, "member", MINE)
    elif hiding == "model":
        limit_model(ws, "deals", ["viewer"])
    else:
        ws.web(ws.admin).post(f"{path_of(deal)}/roles", data={"roles": role_id(ws, "viewer")})
    with pytest.raises(NotFound):
        comments_on(ws, ws.member, deal)
    with pytest.raises(NotFound):
        add_comment(ws, ws.member, deal, "Hi")
    assert web.get(file).status_code == 404
    assert web.post(f"/comments/{comment['id']}/resolve").status_code == 404
    assert found(ws, ws.member, "zeph") == inbox_titles(ws, ws.member) == []
    assert "Zephyr" not in web.get("/data/deals/comments.csv").text + web.get("/").text
    assert web.get("/inbox/unread").json == {"unread": 0}


def test_a_pages_comments_follow_its_limit_and_the_wikis_exposure(ws):
    page = add_page(ws, "Salaries")
    add_comment(ws, ws.member, page, "Zephyr")
    assert "Zephyr" in ws.web(ws.teammate).get(f"/wiki/{page}").text
    assert "Zephyr" in ws.web(ws.teammate).get("/comments/wiki.csv").text
    assert found(ws, ws.teammate, "zephyr") == [("Salaries", "Zephyr")]
    agent = Mcp(ws.with_token(ws.member))
    assert (
        "Zephyr"
        not in agent.post(
            "tools/call", {"name": "monark_list_comments", "arguments": {"id": page}}
        ).text
    )
    limit_page(ws, page, edit=[ws.member])
    with pytest.raises(NotFound):
        comments_on(ws, ws.teammate, page)
    assert found(ws, ws.teammate, "zephyr") == []
    assert "Zephyr" not in ws.web(ws.teammate).get("/comments/wiki.csv").text
    ws.call(ws.member, "wiki_delete_page", {"id": page})
    ws.web(ws.admin).post(f"/wiki/{page}/erase")
    assert stored(ws) == 0


def test_the_writer_hears_of_each_mention_that_reaches_nobody(ws, deal):
    twins = [ws.add_user(name) for name in ("sam.a", "sam.b")]
    gone = ws.add_user("gone")
    admin = ws.web(ws.admin)
    with ws.context(), transaction():
        for twin in twins:
            db.session.get_one(User, twin.id).name = "Sam Lee"
        db.session.get_one(User, gone.id).active = False
    text = f"@viewer, @Outsider @Sam Lee @{twins[0].id} @Gone @nobody `@Member` a@Teammate.com"
    assert add_comment(ws, ws.admin, deal, text)["notice"] == (
        "Outsider cannot see this, and is not told. “Sam Lee” could be several people, so none is "
        f"told. Use @{twins[0].id} (Sam Lee), @{twins[1].id} (Sam Lee). Gone has been deactivated, "
        "and is not told. Nobody is called “nobody”, so that is no mention."
    )
    everyone = (ws.viewer, twins[0], twins[1], ws.outsider, ws.member, ws.teammate)
    assert [len(stored_items(ws, user)) for user in everyone] == [1, 1, 0, 0, 0, 0]
    offered = admin.get("/comments/people?search=le").json["items"]
    assert {one["text"] for one in offered} == {twin.id for twin in twins}
    assert '<span class="comment-mention">@Sam Lee</span>' in admin.get(path_of(deal)).text


def test_editing_resolving_and_deleting(ws, deal):
    write_comment(ws, ws.member, deal, "Zephyr @Viewer", files=(io.BytesIO(b"x"), "a.png"))
    first = comments_on(ws, ws.member, deal)[0]["id"]
    member, teammate = ws.web(ws.member), ws.web(ws.teammate)
    for action in ("edit", "delete"):
        assert teammate.post(f"/comments/{first}/{action}", data={"text": "No"}).status_code == 403
    member.post(f"/comments/{first}/edit", data={"text": "Breeze @Viewer @Admin"})
    assert [len(stored_items(ws, user)) for user in (ws.viewer, ws.admin)] == [1, 1]
    assert (found(ws, ws.member, "zephyr"), len(found(ws, ws.member, "breeze"))) == ([], 1)
    teammate.post(f"/comments/{first}/resolve", data={"resolved": "yes"})
    assert "Resolved by Teammate" in member.get(path_of(deal)).text
    reply = add_comment(ws, ws.teammate, deal, "Not yet", replyTo=first)
    assert not reply["resolved"]
    member.post(f"/comments/{first}/delete")
    assert "This comment was deleted." in member.get(path_of(deal)).text
    assert (texts(ws, ws.member, deal), stored_items(ws, ws.viewer)) == (["Not yet"], [])
    assert (found(ws, ws.member, "breeze"), stored(ws, StoredFile)) == ([], 0)
    assert "Breeze" not in ws.web(ws.admin).get("/admin/activity").text
    ws.web(ws.admin).post(f"/comments/{reply['id']}/delete")
    assert stored(ws) == 0


def test_the_trash_keeps_comments_and_erasure_takes_them(ws, deal):
    other = add_record(ws, name="Other")
    for record in (deal, other):
        write_comment(ws, ws.member, record, "Zephyr @Viewer", files=(io.BytesIO(b"x"), "a.txt"))
    ws.call(ws.member, "monark_delete_record", {"id": deal["id"]})
    assert len(texts(ws, ws.member, deal)) == len(found(ws, ws.member, "zephyr")) == 1
    with pytest.raises(NotFound):
        add_comment(ws, ws.member, deal, "Late")
    ws.web(ws.member).post(f"{path_of(deal)}/erase")
    assert (stored(ws), stored(ws, StoredFile), len(stored_items(ws, ws.viewer))) == (1, 1, 1)
    with ws.acting_as(ws.admin) as actor:
        models.delete_model(actor, "deals")
        models.erase_model(actor, "deals")
    ws.run_jobs()
    assert (stored(ws), stored(ws, StoredFile), stored_items(ws, ws.viewer)) == (0, 0, [])


def test_a_merge_brings_comments_along_and_undo_takes_them_back(ws, deal):
    twin, api = add_record(ws, name="Harbor"), ws.with_token(ws.member)
    first = add_comment(ws, ws.teammate, twin, "On the twin")
    merged = api.post(f"/api/v1/records/{deal['id']}/merge", json={"merge": [twin["id"]]}).json
    add_comment(ws, ws.teammate, deal, "A reply", replyTo=first["id"])
    add_comment(ws, ws.teammate, deal, "On the kept one")
    assert len(texts(ws, ws.member, deal)) == 3
    assert api.post(f"/api/v1/changes/{merged['changeId']}/undo").status_code == 200
    assert texts(ws, ws.member, deal) == ["On the kept one"]
    assert texts(ws, ws.member, twin) == ["A reply", "On the twin"]


def test_undo_removes_a_comment_unless_it_has_been_answered(ws, deal):
    api = ws.with_token(ws.member)
    sent = [
        api.post("/api/v1/comments", json={"id": deal["id"], "text": f"@Viewer {n}"}).json
        for n in (0, 1)
    ]
    add_comment(ws, ws.teammate, deal, "Answer", replyTo=sent[1]["id"])
    undone = [api.post(f"/api/v1/changes/{one['changeId']}/undo").status_code for one in sent]
    assert undone == [200, Conflict.status]
    assert (texts(ws, ws.member, deal), len(stored_items(ws, ws.viewer))) == (
        ["Answer", "@Viewer 1"],
        1,
    )


def test_an_agent_that_asks_first_comments_only_once_approved(ws, deal):
    token = ws.command("token", "create", ws.member.email, "--approval").stdout.strip()
    sent = ws.app.test_client().post(
        "/api/v1/comments",
        json={"id": deal["id"], "text": "Zephyr @Viewer @Outsider"},
        headers={"Authorization": f"Bearer {token}"},
    )
    assert (sent.status_code, stored(ws), stored_items(ws, ws.viewer)) == (202, 0, [])
    web, path = ws.web(ws.member), f"/changes/{sent.json['changeId']}"
    card = web.get(path).text
    for words in ("New comment", "Harbour", "Zephyr", "Notifies Viewer.", "Outsider cannot see"):
        assert words in card
    web.post(f"{path}/approve")
    assert (stored(ws), len(stored_items(ws, ws.viewer))) == (1, 1)


def test_a_comment_starts_automations_whose_owner_sees_it(ws, deal):
    tell = node(
        "tell",
        "notify",
        message="{{ trigger.comment.text }} on {{ trigger.subject.title }} in {{ trigger.model }}",
    )
    save(ws, on("comment.created"), tell, user=ws.admin, enabled=True)
    add_comment(ws, ws.member, deal, "Zephyr")
    ws.run_jobs()
    assert [note.message for note in stored_items(ws, ws.admin)] == ["Zephyr on Harbour in deals"]


@pytest.mark.parametrize("path", ["/data/deals", "/kanban/deals", "/calendar/deals"])
def test_lists_count_comments_in_one_query(ws, deal, path):
    for stage in ("lead", "won", "lost"):
        record = add_record(ws, name=stage, stage=stage, due="@today")
        for text in ("One", "Two"):
            add_comment(ws, ws.member, record, text)
    with ws.queries() as statements:
        page = ws.web(ws.member).get(path).text
    assert page.count('aria-label="2 comments"') == 3
    assert sum("FROM comments" in statement for statement in statements) == 1


def test_the_timeline_pages_through_everything_once_and_in_order(ws, deal, monkeypatch):
    monkeypatch.setattr(timeline, "THREADS_PER_PAGE", 3)
    monkeypatch.setattr("myapp.data.views.record.HISTORY_PER_PAGE", 2)
    ids = []
    for n, step in enumerate("ccccchhhhhchccccccch"):
        if step == "c":
            ids.append(add_comment(ws, ws.member, deal, f"step{n}.")["id"])
        else:
            ws.call(
                ws.member, "monark_update_record", {"id": deal["id"], "data": {"name": f"step{n}."}}
            )
    web, address, seen = ws.web(ws.member), path_of(deal), []
    assert "step0." in web.get(f"{address}?thread={ids[0]}").text
    while address:
        page = web.get(address).text
        seen += re.findall(r"<(?:p|ins)>step(\d+)\.", page)
        older = re.search(r'href="([^"]*)" rel="next" data-more="history"', page)
        address = older and unescape(older[1])
    assert seen == [str(n) for n in reversed(range(20))]


def test_a_backup_holds_comments_with_their_files_and_search(ws, deal, new_workspace, tmp_path):
    write_comment(ws, ws.member, deal, "Zephyr", files=(io.BytesIO(b"x"), "a.txt"))
    assert ws.command("backup", tmp_path / "backup.zip").exit_code == 0
    restored = new_workspace(cast=False)
    assert restored.command("restore", tmp_path / "backup.zip").exit_code == 0
    assert found(restored, ws.member, "zeph") == [("Harbour", "Zephyr")]
    (file,) = comments_on(restored, ws.member, deal)[0]["files"]
    assert restored.web(ws.member).get(f"/comments/files/{file['id']}").data == b"x"


def test_a_backup_has_comments_their_files_and_the_inbox(ws, deal, new_workspace, tmp_path):
    write_comment(ws, ws.member, deal, "Zephyr @Viewer", files=(io.BytesIO(b"40 kg"), "quote.txt"))
    fresh = new_workspace(cast=False)
    assert ws.command("backup", tmp_path / "all.zip").exit_code == 0
    assert fresh.command("restore", tmp_path / "all.zip").exit_code == 0
    (comment,) = comments_on(fresh, ws.viewer, deal)
    with fresh.web(ws.viewer).get(f"/comments/files/{comment['files'][0]['id']}") as file:
        assert file.data == b"40 kg"
    assert inbox_titles(fresh, ws.viewer) == ["Member mentioned you on Harbour"]
    add_comment(fresh, ws.member, deal, "Zephyr again")
    assert len(found(fresh, ws.viewer, "zephyr")) == 2


def test_erasure_takes_the_copies_of_a_comment_that_a_merge_has_moved(ws, deal):
    tell = node("tell", "notify", message="{{ trigger.comment.text }}")
    save(ws, on("comment.created"), tell, user=ws.admin, enabled=True)
    duplicate = add_record(ws, name="Again")
    add_comment(ws, ws.member, duplicate, "Zephyr")
    ws.run_jobs()
    ws.call(ws.admin, "monark_merge_records", {"keep": deal["id"], "merge": [duplicate["id"]]})
    web = ws.web(ws.admin)
    assert "Zephyr" in web.get("/inbox").text
    ws.call(ws.admin, "monark_delete_record", {"id": deal["id"]})
    web.post(f"{path_of(deal)}/erase")
    ws.run_jobs()
    assert "Zephyr" not in web.get("/inbox").text
