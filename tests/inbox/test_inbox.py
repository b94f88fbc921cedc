"""What reaches a person's Inbox and their mail, and what does not."""

import re

import pytest

from myapp.accounts.operations.users import deactivate_user
from tests.support.comments import (
    add_comment,
    comments_on,
    inbox_titles,
    path_of,
    stored_items,
    unread,
    write_comment,
)
from tests.support.deals import DEAL_FIELDS, add_record, make_model, set_rule
from tests.support.graphs import node, on, run_steps, save
from tests.support.long_work import treat_as_large
from tests.support.pages import add_page, edit_page
from tests.support.smtp import mail_server
from tests.support.transfers import run_import

BY_ADMIN = "An agent (for Admin)"


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Harbour", stage="lead")


@pytest.fixture
def mailbox(ws):
    with mail_server(ws.settings) as mailbox:
        yield mailbox


def change(ws, record, user=None, **data):
    arguments = {"id": record["id"], "data": data}
    ws.call(user or ws.admin, "monark_update_record", arguments, opt_ins=["data-models:pii"])


def follow(ws, user, subject_id, answer="yes"):
    return ws.web(user).post("/inbox/following", data={"id": subject_id, "follow": answer})


def test_an_assignment_reaches_the_inbox_and_the_mail_and_opening_reads_it(ws, deal, mailbox):
    ws.web(ws.admin).post(path_of(deal), data={"data.owner": ws.member.id})
    change(ws, deal, notes="Still theirs")
    change(ws, add_record(ws, name="Own"), ws.teammate, owner="@me")
    ws.run_jobs()
    assert inbox_titles(ws, ws.member) == ["Admin assigned you Harbour"]
    (mail,) = mailbox.messages
    assert (mail["Subject"], mail["To"]) == ("Admin assigned you Harbour", ws.member.email)
    link = re.search(r"/inbox/note_\w+/open", mail.get_content())[0]
    assert (ws.web(ws.admin).get(link).status_code, unread(ws, ws.member)) == (404, 1)
    assert (ws.web(ws.member).get(link).location, unread(ws, ws.member)) == (path_of(deal), 0)
    change(ws, deal, owner=ws.teammate.id)
    ws.web(ws.teammate).get(path_of(deal))
    ws.run_jobs()
    assert (unread(ws, ws.teammate), len(mailbox.messages)) == (0, 1)


def test_a_bulk_change_gives_one_item_that_counts_what_is_seen(ws, deal):
    records = [{"name": f"No. {n}", "stage": "won" if n < 30 else "lost"} for n in range(40)]
    made = [one | {"owner": ws.teammate.id} for one in records]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": made})
    assert inbox_titles(ws, ws.teammate) == [f"{BY_ADMIN} assigned you 40 records in Deals"]
    set_rule(ws, "member", [{"field": "stage", "value": "won"}])
    everything = {"key": "deals", "where": "true", "data": {"owner": ws.member.id}}
    ws.call(ws.admin, "monark_update_records", everything)
    assert inbox_titles(ws, ws.member) == [f"{BY_ADMIN} assigned you 30 records in Deals"]
    web = ws.web(ws.member)
    table = web.get(f"/inbox/{stored_items(ws, ws.member)[0].id}/open", follow_redirects=True)
    assert "30 records" in table.text


@pytest.mark.parametrize("rows", [3, 5000])
def test_an_import_gives_one_item(ws, deal, tmp_path, rows):
    file = tmp_path / "deals.csv"
    file.write_text("name,owner\n" + "".join(f"No. {n},Member\n" for n in range(rows)))
    for _ in range(2):
        assert ws.command("import", file, "--model", "deals", "--key", "name").exit_code == 0
        ws.run_jobs()
    assert inbox_titles(ws, ws.member) == [f"System assigned you {rows:,} records in Deals"]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("options", [[], ["--fire-automations"]])
def test_followers_hear_once_of_what_an_import_changed(ws, deal, monkeypatch, is_large, options):
    same = add_record(ws, name="Quay", stage="lead")
    set_rule(ws, "viewer", [{"field": "stage", "value": "lead"}])
    for user, record in ((ws.member, deal), (ws.viewer, deal), (ws.teammate, same)):
        follow(ws, user, record["id"])
    if is_large:
        treat_as_large(monkeypatch)
    file = "name,stage\nHarbour,won\nQuay,lead\n"
    assert run_import(ws, file, "--key", "name", *options, model="deals").exit_code == 0
    assert inbox_titles(ws, ws.member) == ["System changed Harbour"]
    assert stored_items(ws, ws.viewer) == stored_items(ws, ws.teammate) == []


def test_a_personal_field_assigns_only_those_who_see_it(ws):
    make_model(ws, fields=[{"key": "name"}, {"key": "carer", "type": "user", "personal": True}])
    for user in (ws.viewer, ws.member, ws.outsider):
        add_record(ws, name="Case", carer=user.id)
    assert [len(stored_items(ws, user)) for user in (ws.viewer, ws.member, ws.outsider)] == [
        0,
        1,
        0,
    ]
    ws.set_role("member", "data-models.record-read")
    assert (inbox_titles(ws, ws.member), unread(ws, ws.member)) == ([], 0)


def test_a_write_with_no_person_field_and_no_follower_costs_nothing(ws, deal):
    follow(ws, ws.member, deal["id"])
    make_model(ws, "plain", DEAL_FIELDS[:2])
    record = add_record(ws, "plain", name="A")
    change(ws, record, name="B")
    with ws.queries() as statements:
        change(ws, record, name="C")
        add_record(ws, "plain", name="D")
    assert not [one for one in statements if re.search("notifications|follows|marks|users", one)]


def test_replies_and_following(ws, deal):
    write_comment(ws, ws.member, deal, "Question")
    follow(ws, ws.viewer, deal["id"])
    assert follow(ws, ws.outsider, deal["id"]).status_code == 404
    first = comments_on(ws, ws.member, deal)[0]["id"]
    write_comment(ws, ws.teammate, deal, "Answer", replyTo=first)
    assert inbox_titles(ws, ws.member) == ["Teammate replied on Harbour"]
    assert inbox_titles(ws, ws.viewer) == ["Teammate commented on Harbour"]
    change(ws, deal, email="a@example.com")
    assert [len(stored_items(ws, user)) for user in (ws.member, ws.viewer)] == [2, 1]
    for amount in (1, 2):
        change(ws, deal, amount=amount)
    assert inbox_titles(ws, ws.viewer)[:-1] == [f"{BY_ADMIN} changed Harbour"]
    other = add_record(ws, name="Other")
    follow(ws, ws.viewer, other["id"])
    follow(ws, ws.teammate, deal["id"], "no")
    ws.web(ws.teammate).post("/inbox/read")
    ws.call(
        ws.admin, "monark_update_records", {"key": "deals", "where": "true", "data": {"amount": 3}}
    )
    assert inbox_titles(ws, ws.viewer)[:-1] == [f"{BY_ADMIN} changed 2 things that you follow"]
    assert unread(ws, ws.teammate) == 0
    page = add_page(ws, "Guide")
    follow(ws, ws.teammate, page)
    edit_page(ws, page, append="News")
    assert inbox_titles(ws, ws.teammate)[0] == "An agent (for Member) changed Guide"
    assert "Guide" in ws.web(ws.teammate).get("/inbox/following").text


def test_each_person_chooses_their_mail(ws, deal, mailbox, advance_clock):
    for user, frequency in ((ws.teammate, "daily"), (ws.viewer, "none")):
        assert ws.web(user).post("/inbox/settings", data={"frequency": frequency}).location
    for n in range(2):
        add_comment(ws, ws.admin, deal, f"No. {n} @Member @Teammate @Viewer")
        ws.run_jobs()
    assert mailbox.recipients == [[ws.member.email]] * 2
    advance_clock(days=1)
    ws.run_jobs()
    (digest,) = mailbox.messages[2:]
    assert (digest["To"], digest["Subject"]) == (ws.teammate.email, "2 new items in your Inbox")
    assert re.findall(r"No\. \d", digest.get_content()) == ["No. 0", "No. 1"]


def test_a_burst_is_gathered_and_a_refused_mail_is_tried_again(ws, deal, mailbox, advance_clock):
    for n in range(9):
        add_comment(ws, ws.admin, deal, f"No. {n} @Member")
        ws.run_jobs()
    assert len(mailbox.messages) == 5
    mailbox.replies.append("451 Later")
    for _ in range(2):
        advance_clock(minutes=11)
        ws.run_jobs()
    assert [one["Subject"] for one in mailbox.messages[5:]] == ["4 new items in your Inbox"]


def test_access_is_checked_again_when_mail_is_sent(ws, deal, mailbox):
    add_comment(ws, ws.admin, deal, "Secret @Member @Viewer")
    set_rule(ws, "member", [{"field": "stage", "value": "won"}])
    with ws.acting_as(ws.admin) as actor:
        deactivate_user(actor, ws.viewer.id)
    ws.run_jobs()
    assert mailbox.messages == []


def test_home_shows_what_waits_and_no_finished_record(ws):
    make_model(ws, fields=[*DEAL_FIELDS, {"key": "done", "type": "boolean"}])
    for name, data in {
        "Open": {"stage": "lead"},
        "Bare": {},
        "Won": {"stage": "won"},
        "Ticked": {"done": True},
    }.items():
        ws.call(
            ws.member,
            "monark_create_record",
            {"key": "deals", "data": {"name": name, "owner": "@me", **data}},
        )
    add_comment(ws, ws.admin, add_record(ws, name="Other"), "@Member")
    page = ws.web(ws.member).get("/").text
    assigned = page.partition("Assigned to you")[2].partition("Recently changed")[0]
    assert re.findall(r'<span class="text-truncate">(\w+)', assigned) == ["Bare", "Open"]
    assert inbox_titles(ws, ws.member, "/") == [f"{BY_ADMIN} mentioned you on Other"]
    ws.web(ws.member).post("/inbox/read")
    assert inbox_titles(ws, ws.member, "/") == []


def test_an_assignment_that_was_undone_is_neither_shown_nor_mailed(ws, deal, mailbox):
    assigning = {
        "key": "deals",
        "filter": [{"field": "name", "value": "Harbour"}],
        "data": {"owner": ws.teammate.id},
    }
    change = ws.call(ws.admin, "monark_update_records", assigning)["changeId"]
    assert unread(ws, ws.teammate) == 1
    ws.call(ws.admin, "monark_undo_change", {"id": change})
    ws.run_jobs()
    assert (inbox_titles(ws, ws.teammate), unread(ws, ws.teammate), mailbox.messages) == ([], 0, [])


@pytest.mark.parametrize("step", ["notify", "approval"])
def test_a_note_hides_while_its_reader_has_lost_what_it_quotes(ws, deal, step):
    to = [ws.member.id, ws.outsider.id]
    note = node("note", step, to=to, title="{{ trigger.record.title }}", message="Look")
    automation = save(ws, on("record.updated", model="deals"), note, enabled=True)
    change(ws, deal, stage="won")
    ws.run_jobs()
    ws.web(ws.member).get(path_of(deal))
    ws.call(ws.admin, "monark_delete_record", {"id": deal["id"]})
    for is_deleted in (False, True):
        set_rule(ws, "member", [{"field": "stage", "value": "lead"}])
        assert (inbox_titles(ws, ws.member), unread(ws, ws.member)) == ([], 0)
        assert "Harbour" not in ws.web(ws.member).get("/").text
        # The outsider never saw the deal, and was told all the same.
        assert inbox_titles(ws, ws.outsider) == ["Harbour"]
        set_rule(ws, "member", [{"field": "stage", "value": "won"}])
        assert inbox_titles(ws, ws.member) == ["Harbour"]
        if not is_deleted:
            assert unread(ws, ws.member) == 1
            assert ws.web(ws.admin).post(f"/automation/{automation}/delete").status_code == 302


def test_a_note_that_lists_records_or_quotes_a_page_hides_too(ws, deal):
    page = add_page(ws, "Plans")
    steps = (
        node("find", "monark_list_records", key="deals"),
        node("page", "wiki_get_page", id=page),
        node(
            "a",
            "notify",
            to=[ws.member.id],
            title="List",
            message='{{ steps.find.items | map: "title" | join }}',
        ),
        node("b", "notify", to=[ws.member.id], title="Page", message="{{ steps.page.title }}"),
    )
    run_steps(ws, *steps)
    assert sorted(inbox_titles(ws, ws.member)) == ["List", "Page"]
    ws.set_role("member", "wiki.read")
    assert inbox_titles(ws, ws.member) == ["Page"]
    ws.set_role("member", "data-models.record-read")
    assert inbox_titles(ws, ws.member) == ["List"]
