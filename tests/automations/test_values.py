"""Values as people read them, references through links, and mail."""

import io

import pytest
from python_calamine import CalamineWorkbook

from myapp.accounts.models import User
from myapp.accounts.operations.users import deactivate_user
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid
from myapp.data.operations.fields import archive_field
from tests.support.deals import (
    DEAL_FIELDS,
    add_record,
    make_model,
    read_record,
    set_rule,
    titles,
)
from tests.support.fields import FieldPages
from tests.support.graphs import MANUAL, create, inbox, node, on, run_steps, save, start
from tests.support.smtp import mail_server

CREATED = on("record.created", model="deals")
FIND = node("find", "monark_list_records", key="deals", sort="name", fields=["amount", "owner"])


@pytest.fixture
def deal(ws):
    """Its owner is the member, who is in Los Angeles."""
    make_model(ws, "firms", [{"key": "name"}, {"key": "city"}, {"key": "phone", "type": "phone"}])
    more = [
        {"key": "firm", "type": "relation", "target": "firms"},
        {"key": "at", "type": "datetime"},
    ]
    make_model(ws, "deals", DEAL_FIELDS + more)
    with ws.context(), transaction():
        db.session.get(User, ws.member.id).timezone = "America/Los_Angeles"
    firm = add_record(ws, "firms", name="Acme", city="Oslo", phone="555 0100")
    values = {"amount": 200.5, "at": "2027-03-14T02:30:00Z", "stage": "won", "due": "2027-03-01"}
    return add_record(ws, name="*Tea* [a](b)", owner=ws.member.id, firm=firm["id"], **values)


def about(ws, deal, *steps, **options):
    return start(ws, save(ws, CREATED, *steps, **options), recordId=deal["id"], **options)


def fields(*names):
    return "; ".join(f"{{{{ trigger.record.data.{name} }}}}" for name in names)


def test_a_message_reads_as_the_app_does_for_each_reader(ws, deal):
    text = fields("owner", "amount", "at", "firm", "firm.city", "amount | times: 2 | money")
    text += " https://example.com/?d={{ trigger.record.data.due }} " + fields("due", "due | raw")
    about(ws, deal, node("n", "notify", to=[fields("owner"), "@me"], message=text))
    rest = "Acme; Oslo; $401.00 https://example.com/?d=2027-03-01 1 Mar 2027; 2027-03-01"
    for user, time in ((ws.member, "13 Mar 2027, 18:30"), (ws.admin, "14 Mar 2027, 02:30")):
        assert inbox(ws, user)[0].message == f"{ws.member.name}; $200.50; {time}; {rest}"


def test_lists_are_narrowed_added_up_and_joined(ws, deal):
    add_record(ws, name="Lost", amount=7, stage="lost", owner=ws.admin.id)
    add_record(ws, name="More", amount=1000, stage="won")
    won = 'steps.find.items | where: "data.stage", "WON"'
    text = f'{{{{ {won} | sum: "data.amount" }}}} {{{{ {won} | map: "data.firm.city" | join }}}}'
    text += '{{ steps.find.items | where: "data.amount", "lt", 10 | map: "data.owner" | join }}'
    find = node("find", "monark_list_records", key="deals", sort="name")
    run_steps(ws, find, node("n", "notify", message=text))
    assert inbox(ws, ws.admin)[0].message == f"$1,200.50 Oslo, {ws.admin.name}"


def test_a_reference_reaches_only_what_the_run_may_see(ws, deal, builder):
    def error(path, **options):
        return about(ws, deal, node("v", "set", values={"v": fields(path)}), **options)["steps"][1][
            "error"
        ]

    assert "Personal fields are left out" in error("firm.phone")
    assert "needs data-models:pii" in error("owner.email")
    run = about(ws, deal, node("v", "set", values={"v": fields("firm.city")}), user=builder)
    assert run["steps"][1]["output"] == {"v": "Oslo"}
    set_rule(ws, "builder", [{"field": "city", "value": "Rome"}], "firms")
    assert "does not resolve" in error("firm.city", user=builder)
    assert (
        "may not read" in ws.call(builder, "automation_get_run", {"runId": run["runId"]})["notice"]
    )


@pytest.mark.parametrize("path", ["owner", "owner.email"])
def test_mail_goes_to_a_records_owner_with_no_address_in_the_run(ws, deal, path):
    body = "**New:** {{ trigger.record.title }} at " + fields("at")
    mail = node(
        "mail", "email", to=[fields(path), "out@example.org"], subject=fields("amount"), body=body
    )
    with mail_server(ws.settings) as mailbox:
        run = about(ws, deal, mail)
    assert mailbox.recipients == [["out@example.org"], [ws.member.email]]
    assert ws.member.email not in str(run) + str(mailbox.messages[0])
    html = mailbox.messages[1].get_body(["html"]).get_content()
    assert "<strong>New:</strong> *Tea* [a](b) at 13 Mar 2027, 18:30 (America/Los_Angeles)" in html
    assert mailbox.messages[1]["Subject"] == "$200.50"


def test_an_empty_or_deactivated_owner_fails_in_plain_words(ws, deal):
    mail = node("mail", "email", to=[fields("owner")], subject="S", body="B")
    with ws.acting_as(ws.admin) as actor:
        deactivate_user(actor, ws.member.id)
    with mail_server(ws.settings):
        assert "has been deactivated" in about(ws, deal, mail)["steps"][1]["error"]
        for step in (mail, node("n", "notify", to=[fields("owner")], message="M")):
            run = about(ws, add_record(ws, name="Nobody's"), step)
            assert "nobody to send it to" in run["steps"][1]["error"]


def test_mail_carries_a_result_as_a_table_and_as_a_file(ws, deal):
    add_record(ws, name="=1+1 | <b>", amount=3)
    letter = {"subject": "S", "body": "Deals:\n{{ steps.find.items | table }}That is all."}
    mail = node("mail", "email", to=["@me"], rows="{{ steps.find.items }}", **letter)
    with mail_server(ws.settings) as mailbox:
        assert run_steps(ws, FIND, mail)["status"] == "succeeded"
    html = mailbox.messages[0].get_body(["html"]).get_content()
    for part in ("<th>Amount</th>", "<td>$200.50</td>", ">=1+1 | &lt;b&gt;</a>", "<p>That is all."):
        assert part in html
    (file,) = mailbox.messages[0].iter_attachments()
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(file.get_content())).get_sheet_by_index(0)
    assert sheet.to_python() == [
        ["Name", "Amount", "Owner"],
        [deal["title"], 200.5, ws.member.name],
        ["=1+1 | <b>", 3, ""],
    ]


def test_sql_rows_name_their_records_unless_a_column_is_called_id(ws, deal):
    sql = "select firm, [firm, id] as both_, owner, firm as firm_id from deals"
    body = (
        "{{ steps.ask.first.firm }} {{ steps.ask.first.firm | raw }} {{ steps.ask.rows | table }}"
    )
    files = {"rows": "{{ steps.ask.rows }}", "fileName": "deals.csv"}
    mail = node("mail", "email", to=["a@example.com"], subject="Deals", body=body, **files)
    with mail_server(ws.settings) as mailbox:
        assert run_steps(ws, node("ask", "monark_query", sql=sql), mail)["status"] == "succeeded"
    (sent,), firm = mailbox.messages, deal["data"]["firm"]
    text = sent.get_body(["plain"]).get_content()
    assert text.startswith(f"Acme {firm}") and "\nAcme · Acme, " in text
    row = next(sent.iter_attachments()).get_content().splitlines()[1]
    assert row == f'Acme,"Acme, {deal["title"]}",Member,{firm}'


def test_times_fit_the_field_that_they_are_copied_into(ws, deal):
    copy = create("make", "deals", name="Copy", due="{{ trigger.at }}", at="{{ trigger.unix }}")
    run = run_steps(ws, copy, payload={"at": deal["data"]["at"], "unix": 1805000000})
    data = read_record(ws, run["steps"][1]["output"])["data"]
    assert (data["due"], data["at"]) == ("2027-03-14", "2027-03-14T04:53:20Z")


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([CREATED, node("n", "notify", message=fields("amout"))], "Deals has no field “amout”"),
        ([CREATED, node("n", "notify", message=fields("firm.town"))], "Firms has no field “town”"),
        ([CREATED, node("c", "condition", left=fields("stage"), right="wno")], "not a choice"),
        ([MANUAL, create("c", "deals", name="A", stage="wno")], "not a choice"),
        (
            [
                MANUAL,
                node("f", FIND["type"], key="deals", filter=[{"field": "stage", "value": "wno"}]),
            ],
            "not a choice",
        ),
        ([MANUAL, node("f", FIND["type"], key="deals", sort="-amout")], "no field “amout”"),
        ([MANUAL, node("f", FIND["type"], key="deals", where="amout > 1")], "no field “amout”"),
        (
            [MANUAL, FIND, node("n", "notify", message="{{ steps.find.items | sum: 'data.x' }}")],
            "no field “x”",
        ),
        (
            [
                CREATED,
                node("u", "monark_update_record", id="{{ trigger.record.id }}", data={"x": 1}),
            ],
            "no field “x”",
        ),
        ([on("record.updated", model="deals", changed=["email"])], "Email is personal"),
    ],
)
@pytest.mark.one_database
def test_a_wrong_field_or_choice_is_a_problem(ws, deal, nodes, words):
    with pytest.raises(Invalid, match=words):
        save(ws, *nodes)


def test_steps_that_need_personal_fields_stay_off_until_a_person_ticks_them(ws, deal):
    automation = save(ws, CREATED, node("n", "notify", message=fields("firm.phone")))
    with pytest.raises(Invalid, match="Phone is personal"):
        ws.call(ws.admin, "automation_enable", {"id": automation})
    assert "Phone is personal" in ws.web(ws.admin).get(f"/automation/{automation}").text


def test_renames_carry_over_beyond_a_relation_and_into_filters(ws, deal):
    find = node("find", "monark_list_records", key="deals")
    text = (
        fields("firm.city")
        + ' {{ steps.find.items | where: "data.stage", "won" | sum: "data.amount" }}'
    )
    automation = save(ws, CREATED, find, node("n", "notify", message=text), enabled=True)
    for model, old, new in (
        ("firms", "city", "town"),
        ("deals", "amount", "worth"),
        ("deals", "firm", "org"),
    ):
        assert FieldPages(ws, old, model).save(key=new).status_code == 302
    assert FieldPages(ws, "stage").rename_choice("won", "closed").status_code == 302
    start(ws, automation, recordId=deal["id"])
    assert [note.message for note in inbox(ws, ws.admin)] == ["Oslo $200.50"]


def test_whoever_can_mend_it_is_told_once_when_something_breaks_it(ws, deal, builder):
    save(ws, on("record.updated", model="deals", changed=["due"]), user=builder, enabled=True)
    for field in ("due", "notes"):
        with ws.acting_as(ws.admin) as actor:
            archive_field(actor, "deals", field)
        ws.run_jobs()
    (note,) = inbox(ws, builder)
    assert (note.title, note.count, inbox(ws, ws.admin)) == ("“Test” needs mending", 1, [])
    assert "no field “due”" in note.message
    with ws.acting_as(ws.admin) as actor:
        deactivate_user(actor, builder.id)
    ws.run_jobs()
    assert "owner has been deactivated" in inbox(ws, ws.admin)[0].message


def test_totals_show_names_and_money(ws):
    make_model(ws, "firms", [{"key": "name"}])
    fields = [
        {"key": "firm", "type": "relation", "target": "firms"},
        {"key": "price", "type": "decimal", "currency": "USD"},
    ]
    make_model(ws, "sales", fields)
    add_record(ws, "sales", firm=add_record(ws, "firms", name="Acme")["id"], price=1200.5)
    asked = {"key": "sales", "groupBy": ["firm"], "metrics": ["sum:price", "count"]}
    said = '{{ steps.sum.rows.0.firm }} {{ steps.sum.rows | sum: "sum_price" }}{{ steps.sum.rows | table }}'
    run_steps(
        ws, node("sum", "monark_aggregate_records", **asked), node("say", "notify", message=said)
    )
    assert inbox(ws, ws.admin)[0].message.splitlines() == [
        "Acme $1,200.50",
        "Firm · Sum price · Count",
        "Acme · $1,200.50 · 1",
    ]


def test_a_table_in_a_note_is_plain_lines(ws, deal):
    ask = node("ask", "monark_query", sql="select firm, 'a_b' as code, null as none from deals")
    run_steps(ws, ask, node("tell", "notify", message="{{ steps.ask.rows | table }}"))
    assert "firm · code · none\nAcme · a_b · –<" in ws.web(ws.admin).get("/inbox").text


def test_failures_on_records_are_counted_in_one_note(ws, deal):
    save(ws, CREATED, node("tell", "notify", message="{{ 1 | divided_by: 0 }}"), enabled=True)
    for name in "AB":
        add_record(ws, name=name)
    ws.run_jobs()
    assert "2 times" in ws.web(ws.admin).get("/inbox").text


def test_the_record_before_an_update_has_its_own_time(ws, deal, advance_clock):
    times = "{{ trigger.before.updatedAt | raw }} {{ trigger.record.updatedAt | raw }}"
    make_model(ws, "tasks", [{"key": "name"}])
    save(ws, on("record.updated", model="deals"), create("add", name=times), enabled=True)
    days = [str(deal["updatedAt"])[:10]]
    for amount in (1, 2):
        advance_clock(days=1)
        now = ws.call(
            ws.admin, "monark_update_record", {"id": deal["id"], "data": {"amount": amount}}
        )
        days.append(str(now["updatedAt"])[:10])
    ws.run_jobs()
    told = [
        [one[:10] for one in name.split()] for name in titles(ws, ws.admin, "tasks", sort="name")
    ]
    assert told == [days[:2], days[1:]]
