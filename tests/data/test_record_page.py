import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from myapp.data.operations.fields import ChangeField, archive_field, change_field
from tests.support.deals import add_record, make_model, read_record, role_id, set_rule, titles
from tests.support.record_pages import (
    link_in,
    make_deals_and_firms,
    path_of,
    submit,
    value_inputs,
)

MINE = [{"field": "owner", "value": "@me"}]


@pytest.fixture
def web(ws):
    make_deals_and_firms(ws)
    return ws.web(ws.member)


def update(ws, record, user=None, **data):
    arguments = {"id": record["id"], "data": data}
    ws.call(user or ws.admin, "monark_update_record", arguments, opt_ins=["data-models:pii"])


def upload(web, name="terms.html", content=b"<script>1</script>"):
    return web.post("/data/-/files", data={"file": (io.BytesIO(content), name)})


def test_a_record_of_every_type_is_created_in_the_form(ws, web):
    firm = add_record(ws, "firms", name="Acme")
    typed = {
        "name": "Big deal",
        "notes": "one\r\ntwo",
        "amount": "1,234.50",
        "stage": "won",
        "due": "2027-03-21",
        "owner": ws.teammate.id,
        "email": "ada@example.org",
        "seats": "12",
        "weight": "0.25",
        "signed": "y",
        "met": "2027-03-21T09:30",
        "tags": ["big", "a, b"],
        "phone": "+1 206 555 0100",
        "site": "example.org",
        "firms": [firm["id"]],
        "contract": upload(web).json["id"],
    }
    created = submit(web, "/data/deals/new", **typed)
    record = read_record(ws, {"id": created.location.rpartition("/")[2]})
    assert record["data"] == typed | {
        "notes": "one\ntwo",
        "amount": 1234.5,
        "seats": 12,
        "weight": 0.25,
        "signed": True,
        "met": "2027-03-21T09:30:00Z",
        "site": "https://example.org",
    }
    assert f'data-subject="{record["id"]}"' in web.get(created.location).text
    read_only = ws.web(ws.viewer).get(created.location).text
    assert "$1,234.50" in read_only and "Acme" in read_only and not value_inputs(read_only)
    assert "ada@example.org" not in read_only and "555 0100" not in read_only


def test_a_new_record_starts_from_defaults_and_the_address(ws):
    stage = {"key": "stage", "type": "select", "choices": ["lead", "won"], "default": "lead"}
    active = {"key": "active", "type": "boolean", "default": True}
    owner = {"key": "owner", "type": "user", "default": "@me"}
    make_model(ws, fields=[{"key": "name"}, stage, active, owner, {"key": "due", "type": "date"}])
    web, path = ws.web(ws.member), "/data/deals/new?set.stage=won&set.due=2027-03-21&next=/kanban"
    assert submit(web, path, name="A").location == "/kanban"
    path = "/data/deals/new?set.stage=&set.due=never&next=//example.org"
    assert submit(web, path, name="B", active=[]).location.startswith("/data/deals/rec_")
    found = ws.call(ws.admin, "monark_list_records", {"key": "deals", "sort": "name"})["items"]
    assert [record["data"] for record in found] == [
        {"name": "A", "stage": "won", "active": True, "owner": ws.member.id, "due": "2027-03-21"},
        {"name": "B", "stage": None, "active": False, "owner": ws.member.id, "due": None},
    ]
    assert ws.web(ws.viewer).get("/data/deals/new").status_code == 403


def test_a_refused_form_keeps_what_was_typed(ws, web):
    firm, file = add_record(ws, "firms", name="Acme"), upload(web).json["id"]
    typed = {"amount": "lots", "notes": "keep me", "firms": firm["id"], "contract": file}
    refused = submit(web, "/data/deals/new", **typed)
    assert refused.status_code == 400
    assert "is not a number" in refused.text and "This is required" in refused.text
    submit(web, "/data/deals/new", refused, name="Fixed", amount="5")
    (record,) = ws.call(ws.admin, "monark_list_records", {"key": "deals"})["items"]
    kept = [record["data"][key] for key in ("notes", "firms", "contract")]
    assert kept == ["keep me", [firm["id"]], file]


def test_untouched_values_are_never_rewritten(ws, web):
    awkward = {"name": "two\nlines ", "notes": "\na\r\nb\rc", "met": "0900-03-21T09:30:15.5Z"}
    record = add_record(ws, **awkward, amount=1.5, weight=1e-7, tags=["new", "big"])
    assert submit(web, path_of(record)).status_code == 302
    assert read_record(ws, record) == record
    submit(web, path_of(record), seats="3")
    assert read_record(ws, record)["data"] == record["data"] | {"seats": 3}


@pytest.mark.one_database
def test_no_text_is_changed_by_opening_and_saving(ws, web):
    record = add_record(ws, name="A")
    texts = st.text("ab \t\r\n<&\"'\u2028é", min_size=1, max_size=8).filter(str.strip)

    @settings(max_examples=30)
    @given(name=texts, notes=texts)
    def check(name, notes):
        update(ws, record, name=name, notes=notes)
        before = read_record(ws, record)
        assert submit(web, path_of(record)).status_code == 302
        assert read_record(ws, record) == before

    check()


def test_boxes_and_lists_can_be_emptied(ws, web):
    firm = add_record(ws, "firms", name="Acme")
    record = add_record(ws, name="A", signed=True, tags=["big"], firms=[firm["id"]], seats=1)
    submit(web, path_of(record), signed=[], tags=[], firms=[], seats="")
    data = read_record(ws, record)["data"]
    assert [data[key] for key in ("signed", "tags", "firms", "seats")] == [False, None, None, None]


def test_edits_to_different_fields_both_survive_and_the_same_field_asks(ws, web):
    record = add_record(ws, name="A", seats=1, amount=1)
    page = web.get(path_of(record))
    update(ws, record, amount=2, signed=True)
    assert submit(web, path_of(record), page, seats="5").status_code == 302
    data = read_record(ws, record)["data"]
    assert (data["amount"], data["signed"], data["seats"]) == (2, True, 5)

    clash = submit(web, path_of(record), page, amount="3")
    assert clash.status_code == 409 and "Someone else changed this" in clash.text
    assert read_record(ws, record)["data"] == data
    submit(web, path_of(record), clash)
    assert read_record(ws, record)["data"] == data | {"amount": 3}


def test_an_edit_whose_field_or_record_has_gone_is_shown_again(ws, web):
    record = add_record(ws, name="A")
    page = web.get(path_of(record))
    with ws.acting_as(ws.admin) as actor:
        change_field(actor, "deals", "notes", ChangeField(key="remarks"))
    refused = submit(web, path_of(record), page, notes="my words", seats="2")
    assert refused.status_code == 400 and "my words" in refused.text
    ws.call(ws.admin, "monark_delete_record", {"id": record["id"]})
    refused = submit(web, path_of(record), page, name="typed too late")
    assert refused.status_code == 404 and "typed too late" in refused.text


@pytest.mark.one_database
def test_fields_may_be_called_what_a_form_calls_its_own_parts(ws):
    keys = ["data", "errors", "fields", "version", "seen", "next", "csrf_token", "items", "save"]
    make_model(ws, fields=[{"key": key} for key in keys])
    web = ws.web(ws.member)
    path = submit(web, "/data/deals/new", **{key: key for key in keys}).location
    submit(web, path, version="other")
    data = read_record(ws, {"id": path.rpartition("/")[2]})["data"]
    assert data == {key: key for key in keys} | {"version": "other"}
    assert ">items<" in web.get("/data/deals").text


def test_a_row_rule_hides_a_record_and_bounds_the_form(ws, web):
    mine = add_record(ws, name="Mine", owner=ws.member.id)
    theirs = add_record(ws, name="Theirs", owner=ws.teammate.id)
    set_rule(ws, "member", MINE)
    for part in ("", "/cells/name"):
        assert web.get(path_of(theirs) + part).status_code == 404
    for part in ("", "/cells/name", "/delete", "/revert", "/roles", "/restore", "/erase"):
        assert web.post(path_of(theirs) + part, data={"data.name": "X"}).status_code == 404
    refused = submit(web, path_of(mine), owner=ws.teammate.id, notes="kept")
    assert refused.status_code == 403 and "row rule" in refused.text and "kept" in refused.text
    assert ws.web(ws.viewer).post(path_of(mine), data={"data.name": "X"}).status_code == 403
    assert (read_record(ws, mine), read_record(ws, theirs)) == (mine, theirs)


def test_relations_show_both_ways_and_only_what_is_visible(ws, web):
    seen = add_record(ws, "firms", name="Seen", owner=ws.member.id)
    hidden = add_record(ws, "firms", name="Secret", owner=ws.admin.id)
    both = [seen["id"], hidden["id"]]
    deals = [add_record(ws, name=f"D{n:02}", firms=both, owner=ws.member.id) for n in range(27)]
    add_record(ws, name="Private", firms=both, owner=ws.admin.id)
    set_rule(ws, "member", MINE, "firms")
    set_rule(ws, "member", MINE)

    page = web.get(path_of(deals[0]))
    assert "Seen" in page.text and "Secret" not in page.text and hidden["id"] not in page.text
    assert "Secret" not in web.get(f"/data/deals/new?set.firms={hidden['id']}").text
    assert "Secret" not in submit(web, "/data/deals/new", firms=hidden["id"]).text
    assert web.get("/data/firms/suggestions?search=se").json["items"] == [
        {"id": seen["id"], "title": "Seen"}
    ]

    first = web.get(path_of(seen))
    assert ">27 records<" in first.text and ">D24<" in first.text and ">D25<" not in first.text
    second = web.get(link_in(first, 'data-more="links'))
    assert ">D25<" in second.text and "Private" not in first.text + second.text

    submit(web, path_of(deals[0]), page, firms=[])
    assert read_record(ws, deals[0])["data"]["firms"] == [hidden["id"]]


def test_a_personal_relation_does_not_show_from_the_other_side(ws, web):
    firm = add_record(ws, "firms", name="Acme")
    add_record(ws, name="Linked", firms=[firm["id"]])
    with ws.acting_as(ws.admin) as actor:
        change_field(actor, "deals", "firms", ChangeField(personal=True))
    assert "Linked" in web.get(path_of(firm)).text
    assert "Linked" not in ws.web(ws.viewer).get(path_of(firm)).text


def test_a_file_downloads_only_for_those_who_see_its_field_and_record(ws, web):
    record, viewer = add_record(ws, name="A", owner=ws.member.id), ws.web(ws.viewer)
    file = upload(web).json["id"]
    link = f"/data/-/files/{file}"
    assert upload(viewer).status_code == 403
    assert web.get(link).status_code == 404
    assert submit(ws.web(ws.teammate), path_of(record), contract=file).status_code == 400
    submit(web, path_of(record), contract=file)

    assert link_in(viewer.get(path_of(record)), "terms.html") == link
    with viewer.get(link) as sent:
        assert sent.data == b"<script>1</script>" and sent.mimetype == "application/octet-stream"
        assert sent.headers["Content-Disposition"].startswith("attachment")
    with ws.acting_as(ws.admin) as actor:
        change_field(actor, "deals", "contract", ChangeField(personal=True))
    set_rule(ws, "member", MINE)
    for denied in (viewer, ws.web(ws.teammate)):
        refusal = denied.get(link)
        assert refusal.status_code == 404 and record["id"] not in refusal.text
    with web.get(link) as sent:
        assert sent.status_code == 200
    with ws.acting_as(ws.admin) as actor:
        archive_field(actor, "deals", "contract")
    assert web.get(link).status_code == 404


@pytest.mark.one_database
def test_a_file_may_be_larger_than_other_requests(web):
    assert upload(web, content=b"x" * 5 * 2**20).status_code == 201


def test_a_record_is_limited_to_some_roles(ws, web):
    record, viewer = add_record(ws, name="Quiet"), ws.web(ws.viewer)
    path, member = path_of(record), role_id(ws, "member")
    assert viewer.post(f"{path}/roles", data={"roles": member}).status_code == 403
    own_left_out = {"roles": role_id(ws, "viewer")}
    assert (
        "your own roles" in web.post(f"{path}/roles", data=own_left_out, follow_redirects=True).text
    )
    assert (
        "Admins, Member"
        in web.post(f"{path}/roles", data={"roles": member}, follow_redirects=True).text
    )
    assert viewer.get(path).status_code == 404
    for listing in ("", "/suggestions", "/summary?groupBy=name"):
        assert "Quiet" in web.get(f"/data/deals{listing}").text
        assert "Quiet" not in viewer.get(f"/data/deals{listing}").text
    web.post(f"{path}/roles")
    assert viewer.get(path).status_code == 200


def test_history_says_who_and_how_and_can_be_reverted(ws, web):
    record = add_record(ws, name="A", stage="lead")
    api = ws.with_token(ws.teammate)
    api.patch(f"/api/v1/records/{record['id']}", json={"data": {"stage": "won"}})
    submit(web, path_of(record), email="ada@example.org")
    page = web.get(path_of(record)).text
    for part in ("Teammate</b> changed", "through the API", "<del>lead</del>", "<ins>won</ins>"):
        assert part in page
    assert "in the browser" in page and "<ins>ada@example.org</ins>" in page
    as_viewer = ws.web(ws.viewer).get(path_of(record)).text
    assert "<ins>won</ins>" in as_viewer and "Revert" not in as_viewer
    assert "ada@" not in as_viewer and "in the browser" not in as_viewer

    web.post(f"{path_of(record)}/revert", data={"version": 1})
    assert read_record(ws, record)["data"] == record["data"]


def test_the_page_costs_the_same_however_long_its_lists_are(ws, web):
    firm = add_record(ws, "firms", name="Acme")

    def cost_after(count):
        for n in range(count):
            add_record(ws, name="D", firms=[firm["id"]])
            update(ws, firm, name=f"Acme {count} {n}", owner=[ws.admin.id, ws.member.id][n % 2])
        web.get(path_of(firm))
        with ws.queries() as statements:
            page = web.get(path_of(firm))
        return len(statements), page

    (few, _), (many, page) = cost_after(11), cost_after(14)
    assert few == many <= 13
    assert "created it" in web.get(link_in(page, "Show older")).text


def test_delete_restore_and_erase(ws, web):
    record, viewer = add_record(ws, name="Gone"), ws.web(ws.viewer)
    path = path_of(record)
    assert viewer.post(f"{path}/delete").status_code == 403
    assert web.post(f"{path}/erase").status_code == 404
    assert web.post(f"{path}/delete").location == "/data/deals"
    page = web.get(path).text
    assert "is in the trash" in page and not value_inputs(page)
    assert "Gone" in web.get("/data/deals/trash").text
    assert viewer.get("/data/deals/trash").status_code == 403
    assert viewer.post(f"{path}/restore").status_code == 403
    web.post(f"{path}/restore")
    assert titles(ws, ws.member) == ["Gone"]
    web.post(f"{path}/delete")
    assert "The trash is empty" in web.post(f"{path}/erase", follow_redirects=True).text
    assert web.get(path).status_code == 404


def test_the_trash_is_paged_and_follows_row_rules(ws, web):
    rows = [{"name": f"T{n:02}", "owner": ws.member.id} for n in range(51)] + [{"name": "Theirs"}]
    made = ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": rows})["created"]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "delete": [r["id"] for r in made]})
    set_rule(ws, "member", MINE)
    first = web.get("/data/deals/trash")
    second = web.get(link_in(first, "Show more"))
    assert ">T01<" in first.text and ">T00<" in second.text and ">T01<" not in second.text
    assert "Theirs" not in first.text + second.text
    assert web.get("/data/deals/trash?cursor=nonsense").status_code == 400


def test_a_slug_is_chosen_and_given_up(ws, web):
    record, other = add_record(ws, name="Acme"), add_record(ws, name="Other")
    page = link_in(web.get(path_of(record)), "Change the slug")
    web.post(page, data={"slug": "Big Deal"})
    assert read_record(ws, record)["slug"] == "big-deal"
    taken = web.post(f"{path_of(other)}/slug", data={"slug": "BIG deal"})
    assert "must be unique" in taken.text and 'value="BIG deal"' in taken.text
    assert ws.web(ws.viewer).post(page, data={"slug": "mine"}).status_code == 403
    for following in ("", record["slug"]):
        web.post(page, data={"slug": "chosen"})
        web.post(page, data={"slug": following})
        assert read_record(ws, record)["slug"] == record["slug"]
