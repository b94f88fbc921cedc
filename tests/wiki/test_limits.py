"""Private pages. `test_oracle` has random trees; these are the cases with a rule of their own."""

import re
from io import BytesIO
from zipfile import ZipFile

import pytest

from myapp.accounts.actors import actor_for
from myapp.core.audit.previews import describe, preview
from myapp.core.errors import Conflict, Forbidden, NotFound
from myapp.core.registry import registry
from tests.support.accounts import save_user
from tests.support.crawling import Crawl
from tests.support.deals import role_id
from tests.support.graphs import MANUAL, get_run, node, on, save, start, stored_runs
from tests.support.pages import add_many, add_page, edit_page, limit_page, outline, read_page
from tests.support.wiki_zips import by_title, send, zipped


@pytest.fixture
def private(ws):
    """Handbook/Zebra pay, which only the member may open."""
    page = add_page(ws, "Zebra pay", "Okapi earns most.", under=add_page(ws, "Handbook"))
    assert limit_page(ws, page, edit=[ws.member], by=ws.member).status_code == 302
    return page


def seen_by(ws, user, **options):
    return [page["title"] for page in ws.call(user, "wiki_list_pages", **options)["items"]]


def upload(ws):
    return (
        ws.web(ws.member).post("/wiki/files", data={"file": (BytesIO(b"x"), "a.png")}).json["path"]
    )


def test_every_address_and_tool_answers_as_for_a_page_that_never_was(ws, private):
    unknown, public, web = "pag_" + "0" * 21, add_page(ws, "Public"), ws.web(ws.teammate)

    def answers(page):
        paths = [page, *(f"{page}/{part}" for part in ("edit", "history", "access"))]
        paths += [f"{part}={page}" for part in ("new?parent", "import?parent", "export?page")]
        codes = [web.get(f"/wiki/{path}").status_code for path in paths]
        for part in ("edit", "delete", "restore", "access", "history/1/restore"):
            codes.append(web.post(f"/wiki/{page}/{part}", data={"title": "x"}).status_code)
        assert set(codes) == {404}
        for tool, arguments in [
            ("wiki_get_page", {"id": page}),
            ("wiki_list_pages", {"parentId": page}),
            ("wiki_create_page", {"title": "x", "parentId": page}),
            ("wiki_update_page", {"id": page, "title": "x"}),
            ("wiki_delete_page", {"id": page}),
            ("wiki_edit_content", {"id": page, "version": 9, "append": "x"}),
            ("wiki_move_page", {"id": public, "newParentId": page}),
            ("wiki_move_page", {"id": public, "beforeId": page}),
        ]:
            with pytest.raises(NotFound) as refusal:
                ws.call(ws.teammate, tool, arguments, opt_ins=["wiki:author"])
            yield refusal.value.message.replace(page, "")
        yield web.get(f"/wiki/branch?parent={page}").text

    assert list(answers(private)) == list(answers(unknown))


def test_no_page_that_a_third_person_can_reach_names_it(ws, private):
    public = add_page(ws, "Public", f"See [](/wiki/{private}).")
    edit_page(ws, private, append=f"[](/wiki/{public})")
    ws.call(ws.member, "wiki_move_page", {"id": public, "beforeId": private})
    ws.call(ws.member, "wiki_delete_page", {"id": add_page(ws, "Zebra bonus", under=private)})
    ws.set_role("auditor", "activity.read")
    third = ws.add_user("third", ["member", "auditor"])
    paths = [*Crawl(ws, third).pages.values(), f"/wiki/{public}", "/chat/tools/wiki_get_page"]
    assert {"/", "/wiki/trash", "/admin/activity"} <= set(paths)
    for path in [*paths, "/search?q=pay", "/wiki/search?q=earns"]:
        text = ws.web(third).get(path).text
        assert not re.search("Zebra|Okapi", text), path
    for user, is_listed in ((third, False), (ws.admin, True)):
        assert ("Page access changed" in ws.web(user).get("/admin/activity").text) == is_listed
    assert "Zebra pay" in ws.web(ws.member).get(f"/wiki/{public}").text
    by_title_link = "/wiki/by-title?title=Zebra pay"
    assert private in ws.web(ws.member).get(by_title_link).location
    assert "/wiki/search" in ws.web(third).get(by_title_link).location
    assert read_page(ws, public)["links"] == [{"id": private, "title": "Zebra pay"}]
    assert "links" not in ws.call(third, "wiki_get_page", {"id": public})


def test_links_follow_a_renaming_for_those_who_see_it(ws):
    send(ws, zipped({"Index.md": "[R&D](R&D.md), [more](R&D.md)", "R&D.md": "Text"}))
    index, target = (by_title(ws)[title]["id"] for title in ("Index", "R&D"))
    edit_page(ws, index, append=f"Typed: [R&D](/wiki/{target})")
    limit_page(ws, target, edit=[ws.member])
    ws.call(ws.member, "wiki_update_page", {"id": target, "title": "Layoffs"})
    words = re.findall(f'{target}"[^>]*>([^<]+)</a>', ws.web(ws.member).get(f"/wiki/{index}").text)
    assert words == ["Layoffs", "more", "Layoffs"]
    assert "Layoffs" not in ws.web(ws.teammate).get(f"/wiki/{index}").text
    for user, is_named in ((ws.member, True), (ws.teammate, False)):
        with ws.web(user).get("/wiki/export") as response:
            text = ZipFile(BytesIO(response.data)).read("Index.md").decode()
        assert ("[Layoffs](Layoffs.md)" in text) == ("Layoffs" in text) == is_named


def test_a_files_address_does_not_open_it_even_from_ones_own_page(ws, private):
    def status():
        with ws.web(ws.teammate).get(path) as response:
            return response.status_code

    edit_page(ws, private, append=f"![]({(path := upload(ws))})")
    public = add_page(ws, "Public")
    edit = {"id": public, "version": 1, "append": f"![]({path})"}
    ws.call(ws.teammate, "wiki_edit_content", edit, opt_ins=["wiki:author"])
    edit_page(ws, public, append="Saved again by someone who may see the file.")
    assert status() == 404
    with ws.web(ws.teammate).get("/wiki/export") as response:
        assert ZipFile(BytesIO(response.data)).namelist() == ["Handbook.md", "Public.md"]
    add_page(ws, "Shared on purpose", f"![]({path})")
    assert status() == 200


def test_an_import_is_as_private_as_its_parent(ws, private):
    files = zipped({"A.md": "a", "A/B.md": "b"})
    send(ws, files, f"?parent={private}")
    assert seen_by(ws, ws.teammate) == ["Handbook"]
    limit_page(ws, private, "read", edit=[ws.member])
    assert seen_by(ws, ws.teammate) == ["Handbook", "Zebra pay", "A", "B"]
    assert send(ws, files, f"?parent={private}", ws.teammate).status_code == 403


@pytest.mark.parametrize("whole", [True, False])
def test_a_private_page_stays_private_through_an_export_and_an_import(ws, private, whole):
    child = add_page(ws, "Bonuses", under=private)
    exported = ws.web(ws.member).get("/wiki/export" + ("" if whole else f"?page={child}"))
    assert "Private pages: 1" in send(ws, exported.data, user=ws.member).text
    assert seen_by(ws, ws.member).count("Bonuses") == 2
    assert seen_by(ws, ws.teammate) == ["Handbook"] * (1 + whole)


def test_a_reader_changes_nothing_and_keeps_what_they_had_typed(ws, private):
    limit_page(ws, private, edit=[ws.member], read=[ws.teammate])
    web = ws.web(ws.teammate)
    assert "/edit" not in web.get(f"/wiki/{private}").text
    assert "Edit: Member. Read: Teammate" in web.get(f"/wiki/{private}/access").text
    assert web.get(f"/wiki/{private}/edit").status_code == 403
    assert limit_page(ws, private, "edit", by=ws.teammate).status_code == 403
    saved = web.post(f"/wiki/{private}/edit", data={"title": "x", "content": "Mine", "version": 2})
    assert (saved.status_code, "Mine" in saved.text) == (409, True)
    assert read_page(ws, private)["version"] == 2


def test_a_limit_gives_no_more_than_roles_and_scopes_and_never_binds_an_admin(ws, private):
    limit_page(ws, private, edit=[ws.viewer, ws.outsider, ws.member])
    rename = ("wiki_update_page", {"id": private, "title": "x"})
    for user, scopes in ((ws.viewer, None), (ws.outsider, None), (ws.member, ["wiki.read"])):
        with pytest.raises(Forbidden):
            ws.call(user, *rename, scopes=scopes)
    assert seen_by(ws, ws.admin, scopes=["wiki.read"]) == ["Handbook", "Zebra pay"]
    with pytest.raises(NotFound):
        ws.call(ws.teammate, *rename, scopes=["wiki.update"])


def test_the_form_refuses_what_would_lock_its_sender_out_or_names_nobody(ws, private):
    refused = limit_page(ws, private, edit=[ws.teammate], read=[ws.member], by=ws.member)
    assert (refused.status_code, "Let yourself" in refused.text) == (400, True)
    assert limit_page(ws, private, edit=["rol_gone"]).status_code == 400
    assert limit_page(ws, private, "all").status_code == 400
    assert seen_by(ws, ws.teammate) == ["Handbook"]


def test_a_deleted_role_or_a_deactivated_person_opens_nothing(ws, private):
    role, admin = ws.set_role("hr"), ws.web(ws.admin)
    limit_page(ws, private, edit=[role, ws.member])
    assert admin.post("/admin/roles/hr/delete").status_code == 302
    assert admin.post(f"/admin/users/{ws.member.id}/deactivate").status_code == 302
    assert ws.set_role("hr") != role
    assert seen_by(ws, ws.add_user("new", ["member", "hr"])) == ["Handbook"]
    assert "Deactivated" in admin.get(f"/wiki/{private}/access").text


def test_someone_who_manages_users_cannot_let_themselves_in(ws, private):
    ws.set_role("hr")
    ws.set_role("it", "users.manage")
    manager = ws.add_user("manager", ["member", "it"])
    limit_page(ws, private, edit=[role_id(ws, "hr"), ws.member])
    web = ws.web(manager)
    save_user(web, manager, "member", "it", "hr")
    assert seen_by(ws, manager) == ["Handbook"]
    links = [web.post(f"/admin/users/{one.id}/link") for one in (ws.member, ws.teammate)]
    assert [response.status_code for response in links] == [403, 302]


def test_a_move_says_who_gains_and_who_loses(ws, private):
    page, web = add_page(ws, "Guide"), ws.web(ws.member)
    limit_page(ws, private, edit=[ws.member], read=[ws.teammate])
    move = {"id": page, "newParentId": private}
    told = ["Loses access: Viewer.", "Loses the right to edit: Teammate."]
    with ws.context():
        card = preview(
            actor_for(ws.member.id, "assistant"), registry().tool("wiki_move_page"), move
        )
    assert card.effects == told
    asked = web.post(f"/wiki/{page}/move", json=move | {"agreed": "Something else."}).json
    assert (asked, outline(ws)[-1]) == ({"question": " ".join(told)}, "Guide")
    assert ws.call(ws.member, "wiki_move_page", move)["notice"] == " ".join(told)
    back = ws.call(ws.member, "wiki_move_page", {"id": page}, scopes=["wiki.update"])
    assert back["notice"].endswith("This changes who may read or edit the page.")


@pytest.mark.parametrize("way", ["move", "lift", "widen"])
@pytest.mark.parametrize("in_trash", [False, True])
def test_nobody_opens_a_page_that_they_cannot_see(ws, private, way, in_trash):
    """It is for leads, and its parent for staff, so only someone who is both may read it."""
    staff, leads = ws.set_role("staff"), ws.set_role("leads")
    clerk, lead = (
        ws.add_user("clerk", ["member", "staff"]),
        ws.add_user("lead", ["member", "leads"]),
    )
    both = ws.add_user("both", ["member", "staff", "leads"])
    handbook, top = read_page(ws, private)["parentId"], add_page(ws, "HR")
    ws.call(ws.member, "wiki_move_page", {"id": handbook, "newParentId": top})
    limit_page(ws, top, edit=[staff])
    limit_page(ws, private, edit=[leads])
    if in_trash:
        ws.call(both, "wiki_delete_page", {"id": private})
    if way == "move":
        ws.call(clerk, "wiki_move_page", {"id": handbook})
    else:
        limit_page(ws, top, "edit" if way == "lift" else "none", edit=[staff, lead], by=clerk)
    assert "Handbook" in seen_by(ws, lead)
    answers = [ws.web(one).get(f"/wiki/{private}").status_code for one in (clerk, lead, both)]
    assert answers == [404, 404, 200]


def test_a_hidden_page_that_gains_nobody_keeps_its_own_limit(ws, private):
    handbook = read_page(ws, private)["parentId"]
    limit_page(ws, handbook, edit=[ws.member, ws.teammate], read=[ws.viewer])
    limit_page(ws, handbook, edit=[ws.teammate], by=ws.teammate)
    limit_page(ws, handbook, "edit")
    assert seen_by(ws, ws.member) == ["Handbook", "Zebra pay"]


def test_deleting_leaves_what_one_cannot_see_and_undo_puts_it_back(ws, private):
    handbook = read_page(ws, private)["parentId"]
    with ws.context():
        agent = actor_for(ws.teammate.id, "assistant")
        card = preview(agent, registry().tool("wiki_delete_page"), {"id": handbook})
    assert card.effects == ["It can be restored from the wiki's trash."]
    assert ws.call(ws.teammate, "wiki_delete_page", {"id": handbook})["pageIds"] == [handbook]
    assert (outline(ws), seen_by(ws, ws.teammate)) == (["Zebra pay"], [])
    entry = ws.activity("page.deleted")[-1].entry
    with ws.acting_as(ws.teammate) as actor:
        registry().subject_types["page"].undo(actor, entry)
    assert outline(ws) == ["Handbook", "Handbook/Zebra pay"]
    assert seen_by(ws, ws.teammate) == ["Handbook"]


@pytest.mark.parametrize("parent_is_erased", [False, True])
def test_a_page_restored_without_its_private_parent_stays_private(ws, private, parent_is_erased):
    child = add_page(ws, "Bonus", under=private)
    for page in (child, private):
        ws.call(ws.member, "wiki_delete_page", {"id": page})
    if parent_is_erased:
        ws.web(ws.admin).post(f"/wiki/{private}/erase")
    ws.web(ws.member).post(f"/wiki/{child}/restore")
    assert outline(ws) == ["Handbook", "Handbook/Bonus"]
    assert seen_by(ws, ws.teammate) == ["Handbook"]


def test_ones_own_earlier_changes_go_out_of_sight_with_the_page(ws, private):
    limit_page(ws, private, edit=[ws.teammate])
    entries = [row.entry for row in ws.activity("page.") if row.subject_id == private]
    with ws.acting_as(ws.member) as actor:
        assert set(describe(actor, entries)) == {None}
        with pytest.raises(Conflict, match="erased, or is no longer shared"):
            registry().subject_types["page"].undo(actor, entries[1])
    with ws.acting_as(ws.teammate) as actor:
        [change] = describe(actor, entries)[-1].fields
    assert (change.before, change.after) == ("Edit: Member", "Edit: Teammate")


def test_automations_see_what_their_owner_sees_and_old_runs_close(ws, private):
    ws.set_role("builder", *(f"automation.{verb}" for verb in ("view", "create", "run", "manage")))
    owner, shown = ws.add_user("owner", ["member", "builder"]), node("a", "set", values={"a": "b"})
    for event in ("page.updated", "activity.logged"):
        save(ws, on(event), shown, user=owner, enabled=True)
    edit_page(ws, private, append="More")
    ws.run_jobs()
    assert not re.search(f"Zebra|{private}", str([run.payload for run in stored_runs(ws)]))

    limit_page(ws, private, read=[owner])
    reading = save(ws, MANUAL, node("read", "wiki_get_page", id=private), user=owner)
    run = start(ws, reading, user=owner)
    assert "Okapi" in str(run)
    with pytest.raises(NotFound):
        ws.call(ws.teammate, "automation_get", {"id": reading})
    limit_page(ws, private)
    assert "wiki pages that you may not read" in get_run(ws, run["runId"], owner)["notice"]
    assert "Okapi" not in str(get_run(ws, run["runId"], owner))


def test_opening_a_page_costs_the_same_however_many_limits_there_are(ws, private):
    def queries():
        web = ws.web(ws.member)
        web.get(f"/wiki/{private}")
        with ws.queries() as statements:
            assert web.get(f"/wiki/{private}").status_code == 200
        return len(statements)

    few = queries()
    for page in add_many(ws, 8):
        limit_page(ws, page, "read")
    assert queries() == few
