import pytest

from myapp.accounts.actors import actor_for
from myapp.core.area import Area
from myapp.core.audit.previews import describe, preview
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.registry import registry
from tests.support.chat import Chat, Stream
from tests.support.forms import ANSWERS, PII, STEPS, Respondent, add_form, submissions, submit
from tests.support.mcp import Mcp, Refused, expose

MEMBER_TOOLS = {"list-forms", "get-form", "submit-form"}
STAFF_TOOLS = {
    "list-all-forms",
    "get-form-definition",
    "create-form",
    "update-form",
    "list-submissions",
    "get-submission",
}


def form_tools(client):
    return set(Mcp(client).tool_names()) & (MEMBER_TOOLS | STAFF_TOOLS)


def test_tools_follow_exposure_roles_and_scopes(ws):
    assert not form_tools(ws.with_token(ws.admin))
    expose(ws, "forms")
    assert form_tools(ws.with_token(ws.admin, "forms:manage")) == STAFF_TOOLS
    assert form_tools(ws.with_token(ws.member)) == MEMBER_TOOLS
    assert not form_tools(ws.with_token(ws.viewer))


@pytest.mark.one_database
def test_the_gate_closes_staff_tools_and_pages(new_workspace):
    host = Area("host", __name__, title="Host")
    host.gate("forms:authorize")(lambda actor: False)
    ws = new_workspace(plugins=[host])
    expose(ws, "forms")
    assert form_tools(ws.with_token(ws.admin)) == MEMBER_TOOLS
    with pytest.raises(Forbidden, match="forms:authorize"):
        add_form(ws)
    assert ws.web(ws.admin).get("/forms/manage").status_code == 403


def test_answers_need_the_opt_in_and_reading_them_is_logged(ws):
    expose(ws, "forms")
    form, receipt = add_form(ws), submit(ws)
    calls = {"list-submissions": {"formId": form["id"]}, "get-submission": {"id": receipt["id"]}}
    for client in (ws.with_token(ws.admin), ws.web(ws.admin)):
        for tool, arguments in calls.items():
            result = Mcp(client).call(tool, arguments)
            assert "forms:pii" in result["notice"]
            assert not any(word in str(result) for word in ("Zelda", ws.member.id, "'answers'"))
    assert not ws.activity("personal_data")
    trusted = Mcp(ws.with_token(ws.admin, "forms:manage", "forms:pii"))
    read = trusted.call("get-submission", {"id": receipt["id"]})
    assert (read["answers"], read["submitter"]["email"]) == (ANSWERS, ws.member.email)
    assert len(ws.activity("personal_data")) == 1
    with pytest.raises(Refused):
        Mcp(ws.with_token(ws.member)).call("get-submission", {"id": receipt["id"]})


def test_hidden_answers_are_dropped_through_chains_and_required_only_when_shown(ws):
    form = add_form(ws)
    receipt = submit(ws, ANSWERS | {"diet": "any", "needs": "Nuts", "why": "Allergy"})
    assert "needs, why" in receipt["notice"]
    assert submissions(ws, form)[0]["answers"] == ANSWERS | {"diet": "Any"}
    with pytest.raises(Invalid) as refusal:
        submit(ws, {"diet": "Special", "nights": "many", "photo": "fil_1"})
    assert set(refusal.value.fields) == {
        f"answers.{k}" for k in ("name", "needs", "nights", "photo")
    }
    with pytest.raises(Invalid, match="Valid: name, diet"):
        submit(ws, ANSWERS | {"nmae": "x"})


def test_a_key_submits_once_for_each_user(ws):
    form = add_form(ws)
    assert submit(ws, key="a")["id"] == submit(ws, key="a")["id"]
    submit(ws, user=ws.teammate, key="a")
    assert [item["number"] for item in submissions(ws, form)] == [2, 1]


@pytest.mark.parametrize(
    "changes", [{"access": "password"}, {"access": "token"}, {"status": "draft"}]
)
def test_tools_cannot_open_or_list_guarded_forms(ws, changes):
    add_form(ws, **changes)
    assert ws.call(ws.member, "list-forms")["total"] == 0
    with pytest.raises((Forbidden, NotFound)):
        ws.call(ws.admin, "get-form", {"slug": "retreat"})
    with pytest.raises((Forbidden, NotFound)):
        submit(ws, user=ws.admin)


def test_a_submission_keeps_its_version(ws):
    form, receipt = add_form(ws), submit(ws)
    same = ws.call(ws.admin, "update-form", {"id": form["id"], "steps": form["steps"]})
    assert same["version"] == 1
    ws.call(ws.admin, "update-form", {"id": form["id"], "steps": [{"fields": [{"label": "Age"}]}]})
    read = ws.call(ws.admin, "get-submission", {"id": receipt["id"]}, opt_ins=PII)
    assert (read["version"], read["steps"]) == (1, form["steps"])
    with pytest.raises(Conflict):
        submit(ws, {}, version=1)
    with pytest.raises(Conflict):
        ws.call(ws.admin, "update-form", {"id": form["id"], "name": "Late", "version": 1})


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("fields", "argument"),
    [
        ([{"key": "a", "type": "relation"}], "0.type"),
        ([{"key": "a", "type": "select"}], "0.choices"),
        ([{"key": "a"}, {"label": "A"}], "1.key"),
        ([{"key": "a", "showIf": {"field": "a", "op": "empty"}}], "0.showIf.field"),
        ([{"key": "a"}, {"key": "b", "showIf": {"field": "a"}}], "1.showIf.value"),
        (
            [{"key": "a", "type": "file"}, {"key": "b", "showIf": {"field": "a", "value": "x"}}],
            "1.showIf.op",
        ),
    ],
)
def test_a_faulty_definition_names_the_argument(ws, fields, argument):
    with pytest.raises(Invalid) as refusal:
        add_form(ws, steps=[{"fields": fields}])
    assert list(refusal.value.fields) == [f"steps.0.fields.{argument}"]


def test_slugs_and_sizes_are_checked(ws):
    add_form(ws, steps=[{"fields": [{"key": "story", "type": "long_text"}]}])
    for changes in ({}, {"slug": "manage"}, {"slug": "other", "steps": []}):
        with pytest.raises(Invalid):
            add_form(ws, **changes)
    with pytest.raises(TooLarge, match="256 kB"):
        submit(ws, {"story": "x" * 300_000})


def test_it_opens_and_closes_in_the_organizations_zone(ws, advance_clock):
    with ws.context(), transaction():
        ORGANIZATION_TIMEZONE.set("Asia/Tokyo")
    form = add_form(ws, opensAt="2090-01-01 09:00", closesAt="2090-12-31")
    assert (form["opensAt"], form["closesAt"]) == ("2090-01-01T00:00:00Z", "2090-12-31T14:59:00Z")
    assert ws.call(ws.member, "get-form", {"slug": "retreat"})["steps"] == []
    with pytest.raises(Conflict, match="opens on 1 Jan 2090, 09:00"):
        submit(ws)
    ws.call(ws.admin, "update-form", {"id": form["id"], "opensAt": None})
    submit(ws)
    advance_clock(days=365 * 100)
    with pytest.raises(Conflict, match="closed"):
        submit(ws)


def test_only_the_submitter_and_trusted_staff_see_answers_in_the_log(ws):
    form = add_form(ws)
    with ws.context():
        arguments = {"slug": "retreat", "answers": ANSWERS}
        card = preview(
            actor_for(ws.member.id, "assistant"), registry().tool("submit-form"), arguments
        )
    assert [change.after for change in card.changes[0].fields] == ["Zelda Quux", "2"]
    assert not submissions(ws, form)
    submit(ws)
    (row,) = ws.activity("form.submitted")
    assert "Zelda" not in str(row.entry)
    with ws.context():
        payload = registry().events["form.submitted"].payload
        agent = actor_for(ws.admin.id, "automation")
        trusted = actor_for(ws.admin.id, "automation", opt_ins=tuple(PII))
        assert describe(agent, [row.entry]) == [None]
        assert describe(actor_for(ws.teammate.id, "web"), [row.entry]) == [None]
        assert "Zelda" not in str(payload(agent, row.entry))
        assert payload(trusted, row.entry)["submission"]["answers"] == ANSWERS
        assert payload(actor_for(ws.member.id, "automation"), row.entry) is None


def test_a_visitors_submission_starts_an_automation(ws):
    add_form(ws)
    ws.call(ws.admin, "monark_create_model", {"key": "notes"})
    name = "{{ trigger.form.slug }} {{ trigger.submission.number }}"
    nodes = [
        {"id": "on", "type": "trigger.event", "config": {"event": "form.submitted"}},
        {
            "id": "note",
            "type": "monark_create_record",
            "config": {"key": "notes", "data": {"name": name}},
        },
    ]
    graph = {"nodes": nodes, "edges": [{"source": "on", "target": "note"}]}
    made = ws.call(ws.admin, "automation_create", {"name": "Note it", "graph": graph})
    ws.call(ws.admin, "automation_enable", {"id": made["id"], "enabled": True})
    Respondent(ws.web()).finish()
    ws.run_jobs()
    (note,) = ws.call(ws.admin, "monark_list_records", {"key": "notes"})["items"]
    assert note["title"] == "retreat 1"


@pytest.mark.one_database
def test_the_assistants_picker_creates_and_submits_a_form(ws):
    chat, step = Chat(ws, ws.admin), "arg.steps.0"
    create = {
        "arg.name": "Poll",
        "arg.status": "published",
        f"{step}.fields.0.label": "Colour",
    }
    answer = {"arg.slug": "poll", "arg.answers.0:key": "colour", "arg.answers.0": "Teal"}
    for tool, inputs, shown in (("create-form", create, "Colour"), ("submit-form", answer, "Teal")):
        card = Stream(chat.submit_form(tool, {"run": "", **inputs}))
        assert shown in card.shown
        chat.confirm(*card.calls)
    (form,) = ws.call(ws.admin, "list-all-forms")["items"]
    assert submissions(ws, form)[0]["answers"] == {"colour": "Teal"}


def test_a_change_is_shown_as_a_diff_and_can_be_undone(ws):
    form = add_form(ws)
    ws.call(ws.admin, "update-form", {"id": form["id"], "steps": STEPS[:1]})
    created, updated = (row.entry for row in ws.activity("form."))
    with ws.acting_as(ws.admin) as admin, transaction():
        (change,) = describe(admin, [updated])[0].fields
        assert "Needs (needs, text, required), if Diet is Special" in change.after
        assert "Nights" in change.before
        registry().subject_types["form"].undo(admin, updated)
    assert ws.call(ws.admin, "get-form-definition", {"id": form["id"]})["steps"] == form["steps"]
    submit(ws)
    with pytest.raises(Conflict, match="has submissions"), ws.acting_as(ws.admin) as admin:
        registry().subject_types["form"].undo(admin, created)


def test_a_page_of_submissions_counts_no_rows(ws):
    form = add_form(ws)
    for _ in range(5):
        submit(ws)
    arguments = {"formId": form["id"], "limit": 3}
    first = ws.call(ws.admin, "list-submissions", arguments)
    with ws.queries() as statements:
        rest = ws.call(ws.admin, "list-submissions", arguments | {"cursor": first["nextCursor"]})
    assert [item["number"] for item in first["items"] + rest["items"]] == [5, 4, 3, 2, 1]
    assert rest["total"] == 5
    assert len(statements) == 3
    assert "count(" not in " ".join(statements).lower()
