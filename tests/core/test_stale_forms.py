"""A form that was left open does not take back what someone else has changed since."""

import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.accounts import directory, policy
from myapp.core.db.transactions import transaction
from myapp.core.registry import exposed_areas
from myapp.core.web.baseline import Baseline, baseline_of
from tests.support.accounts import problem_in, roles_of, save_user
from tests.support.deals import add_record, role_id, set_rule, titles
from tests.support.forms import add_form
from tests.support.html_forms import OpenForm, post_forms, validate_together
from tests.support.mcp import expose
from tests.support.record_pages import make_deals_and_firms, path_of

TICKS = st.lists(st.sampled_from("abcdef"), unique=True)


@given(TICKS, TICKS, TICKS)
def test_merged_ticks_have_each_persons_changes(drawn, stored, typed):
    merged = Baseline(parse_qs(baseline_of({"x": drawn}))).merged("x", stored, typed)
    wanted = [t for t in "abcdef" if t in (typed if (t in typed) != (t in drawn) else stored)]
    assert sorted(merged) == wanted


def test_a_role_that_was_removed_is_not_given_back(ws):
    admin = ws.web(ws.admin)
    left_open = OpenForm(admin, f"/admin/users/{ws.member.id}")
    save_user(admin, ws.member, "viewer")
    stale = left_open.send({"name": "Renamed"})
    assert stale.status_code == 409 and "changed meanwhile: Roles." in problem_in(stale)
    assert left_open.drawn_again(stale).send().status_code == 302
    assert roles_of(ws, ws.member) == ["viewer"]
    with ws.context():
        assert directory.name_of(ws.member.id) == "Renamed"


def test_a_value_that_both_changed_shows_theirs_and_keeps_mine(ws):
    mine, theirs = (OpenForm(ws.web(ws.admin), "/admin/organization") for _ in "12")
    theirs.send({"name": "Theirs"})
    stale = mine.send({"name": "Mine"})
    assert "It is now “Theirs”" in problem_in(stale)
    assert mine.drawn_again(stale).values["name"] == ["Mine"]


@pytest.mark.parametrize(
    ("path", "theirs", "mine"),
    [
        ("/account", {"timezone": ["Asia/Tokyo"]}, {"name": ["Mine"]}),
        ("/admin/organization", {"timezone": ["Asia/Tokyo"]}, {"name": ["Mine"]}),
        ("/admin/roles/viewer", {"permissions": ["wiki.read"]}, {"name": ["Mine"]}),
        ("/admin/assistants/default", {"areas": ["wiki"]}, {"instructions": ["One\r\nTwo"]}),
        ("/data/deals/settings", {"description": ["Theirs"]}, {"name": ["Mine"]}),
        ("/data/deals/settings/fields/notes", {"personal": ["y"]}, {"label": ["Mine"]}),
    ],
)
def test_both_changes_are_there_in_the_end(ws, path, theirs, mine):
    make_deals_and_firms(ws)
    check_both_survive(ws, path, theirs, mine)


def check_both_survive(ws, path, theirs, mine):
    admin = ws.web(ws.admin)
    left_open = OpenForm(admin, path)
    assert OpenForm(admin, path).send(theirs).status_code == 302
    stale = left_open.send(mine)
    assert stale.status_code == 409
    assert left_open.drawn_again(stale).send().status_code == 302
    now = OpenForm(admin, path).values
    assert {name: now[name] for name in theirs | mine} == theirs | mine


def send_together(*pairs):
    with ThreadPoolExecutor(len(pairs)) as pool:
        return list(pool.map(lambda pair: pair[0].send(pair[1]), pairs))


@pytest.mark.parametrize("was_saved_before", [False, True])
@pytest.mark.parametrize("path", ["/admin/organization", "/account"])
def test_of_two_saves_in_the_same_instant_one_is_stale(ws, monkeypatch, path, was_saved_before):
    if was_saved_before:
        OpenForm(ws.web(ws.admin), path).send({"name": "Earlier"})
    changes = [{"timezone": ["Asia/Tokyo"]}, {"name": ["Mine"]}]
    forms = [OpenForm(ws.web(ws.admin), path) for _ in changes]
    validate_together(monkeypatch, 2)
    answers = send_together(*zip(forms, changes, strict=True))
    statuses = [answer.status_code for answer in answers]
    assert sorted(statuses) == [302, 409]
    late = statuses.index(409)
    assert forms[late].drawn_again(answers[late]).send().status_code == 302
    now = OpenForm(ws.web(ws.admin), path).values
    assert (now["timezone"], now["name"]) == (["Asia/Tokyo"], ["Mine"])


def test_two_people_save_their_own_profiles_in_the_same_instant(ws, monkeypatch):
    people = (ws.member, ws.teammate)
    saves = [(OpenForm(ws.web(one), "/account"), {"name": f"{one.name}!"}) for one in people]
    validate_together(monkeypatch, 2)
    assert [answer.status_code for answer in send_together(*saves)] == [302, 302]
    with ws.context():
        assert [directory.name_of(one.id) for one in people] == ["Member!", "Teammate!"]


def test_plans_events_ticket_types_forms_and_apps(ws):
    admin = ws.web(ws.admin)
    event = ws.call(
        ws.admin,
        "create-event",
        {
            "name": "Launch",
            "startsAt": "2099-03-21T18:00:00Z",
            "ticketTypes": [{"key": "entry", "name": "Entry", "price": 0, "currency": "USD"}],
        },
    )
    form = ws.call(ws.admin, "create-form", {"name": "Survey"})
    app = admin.post("/admin/oauth/new", data={"name": "A", "redirect_uris": "https://a.example/"})
    OpenForm(admin, "/admin/billing/plans/new").send({"name": "P", "price": "9", "currency": "USD"})
    plan = re.search(r"/admin/billing/plans/\w+_\w+", admin.get("/admin/billing/plans").text)[0]
    for path, theirs in {
        f"/events/manage/{event['id']}/edit": {"location": ["Oslo"]},
        f"/events/manage/ticket-types/{event['ticketTypes'][0]['id']}": {"capacity": ["5"]},
        f"/forms/manage/{form['id']}/settings": {"access": ["token"]},
        app.location: {"redirect_uris": ["https://b.example/"]},
        plan: {"price": ["12.50"]},
    }.items():
        check_both_survive(ws, path, theirs, {"name": ["Mine"]})


def test_the_rule_on_second_factors_is_not_put_back(ws):
    admin, action = ws.web(ws.admin), "/admin/sign-in/second-factor"
    left_open = OpenForm(admin, "/admin/sign-in", action)
    with ws.context(), transaction():
        policy.SECOND_FACTOR_RULE.set("password")
    stale = left_open.send()
    assert stale.status_code == 409 and left_open.drawn_again(stale).values["rule"] == ["password"]


def test_ticks_written_by_hand_save_only_what_was_changed(ws):
    left_open = OpenForm(ws.web(ws.admin), "/admin/mcp")
    ws.command("mcp", "hide", "data")
    expose(ws, "forms")
    left_open.send({"areas": ["data", "wiki"]})
    with ws.context():
        assert set(exposed_areas()) == {"forms", "wiki"}


def test_a_row_rule_is_not_removed_unawares(ws):
    make_deals_and_firms(ws)
    no_rule = OpenForm(ws.web(ws.admin), f"/data/deals/settings/access/{role_id(ws, 'member')}")
    add_record(ws, name="Hidden")
    set_rule(ws, "member", [{"field": "stage", "value": "won"}])
    stale = no_rule.send({"filter": "", "match": "all"})
    assert stale.status_code == 409 and titles(ws, ws.member) == []
    no_rule.drawn_again(stale).send({"filter": "", "match": "all"})
    assert titles(ws, ws.member) == ["Hidden"]


def test_a_records_roles_are_neither_put_back_nor_emptied(ws):
    make_deals_and_firms(ws)
    admin, path = ws.web(ws.admin), path_of(add_record(ws, name="Hidden"))
    member, viewer = role_id(ws, "member"), role_id(ws, "viewer")
    OpenForm(admin, path, f"{path}/roles").send({"roles": [member, viewer]})
    left_open = OpenForm(admin, path, f"{path}/roles")
    OpenForm(admin, path, f"{path}/roles").send({"roles": [member]})
    for ticked in ([member, viewer], [viewer]):
        left_open.send({"roles": ticked})
        assert (titles(ws, ws.member), titles(ws, ws.viewer)) == (["Hidden"], [])


def test_renaming_a_view_does_not_share_it_again(ws):
    make_deals_and_firms(ws)
    browser = ws.web(ws.member)
    page = browser.post("/data/deals/views", data={"name": "Mine", "shared": "on"}).location
    [action] = [to for to, _ in post_forms(browser.get(page).text, page) if "/settings" in to]
    left_open = OpenForm(browser, page, action)
    OpenForm(browser, page, action).send({"shared": []})
    left_open.send({"name": "Secret plan"})
    assert "Secret plan" in browser.get("/data/deals").text
    assert "Secret plan" not in ws.web(ws.teammate).get("/data/deals").text


def test_a_view_is_not_saved_over_a_newer_one_unawares(ws):
    make_deals_and_firms(ws)
    browser = ws.web(ws.member)
    page = browser.post("/data/deals/views", data={"name": "Mine"}).location

    def save_changes(query):
        drawn = post_forms(browser.get(f"{page}&{query}").text, page)
        [action] = [to for to, html in drawn if "Save changes" in html]
        return OpenForm(browser, f"{page}&{query}", action)

    left_open = save_changes("sort=amount")
    assert "The view is saved" in save_changes("sort=due").send(follow_redirects=True).text
    assert "changed meanwhile" in left_open.send(follow_redirects=True).text


def test_a_delivery_is_not_saved_over_a_newer_one_unawares(ws):
    make_deals_and_firms(ws)
    form = add_form(ws, steps=[{"fields": [{"key": "town"}]}])
    path = f"/forms/manage/{form['id']}/delivery/model?model=deals"
    mine, theirs = (OpenForm(ws.web(ws.admin), path) for _ in "12")
    assert theirs.send({"field.town": ""}).status_code == 302
    stale = mine.send({"field.town": "notes", "open.town": "on"})
    assert "changed meanwhile" in problem_in(stale)
    again = OpenForm(ws.web(ws.admin), path, html=stale.text)
    assert again.values["field.town"] == ["notes"]


def test_everyone_and_roles_on_an_assistant_mean_what_was_just_ticked(ws):
    admin, path = ws.web(ws.admin), "/admin/assistants/default"
    member, viewer = role_id(ws, "member"), role_id(ws, "viewer")

    def save(**changes):
        status = OpenForm(admin, path).send(changes).status_code
        values = OpenForm(admin, path).values
        return status, values.get("for_everyone"), values.get("roles")

    assert save(roles=[member]) == (302, None, [member])
    assert save(for_everyone="y", roles=[member, viewer]) == (400, None, [member])
    assert save(for_everyone="y") == (302, ["y"], None)
