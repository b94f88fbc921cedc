import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.accounts.operations import users
from myapp.accounts.schemas import FindUsers
from myapp.accounts.signals import access_ended
from myapp.core.db.transactions import in_transaction
from myapp.core.errors import Conflict
from myapp.data.operations.rules import limit_record
from tests.support.accounts import (
    is_signed_in,
    limit_to_own_deals,
    link_in,
    roles_of,
    save_user,
    sign_in,
)
from tests.support.deals import add_record, make_model


@pytest.fixture
def manager(ws):
    """A member who also manages users."""
    ws.set_role("people", "users.manage")
    return ws.add_user("manager", ["member", "people"])


def test_admin_leads_to_the_first_page_that_the_user_may_open(ws):
    ws.set_role("auditor", "activity.read")
    assert ws.web(ws.admin).get("/admin").location == "/admin/users"
    assert ws.web(ws.add_user("auditor", ["auditor"])).get("/admin").location == "/admin/activity"
    assert ws.web().get("/admin").location.startswith("/login")
    assert ws.web(ws.member).get("/admin").status_code == 403


@pytest.mark.one_database
def test_a_member_is_refused_every_admin_route(ws):
    member, values = ws.web(ws.member), {"user_id": ws.viewer.id, "key": "viewer", "entry_id": 1}
    rules = [rule for rule in ws.app.url_map.iter_rules() if rule.endpoint.startswith("admin.")]
    checked = 0
    for rule in rules:
        for method in rule.methods & {"GET", "POST"}:
            path = rule.build({name: values.get(name, "x") for name in rule.arguments})[1]
            assert member.open(path, method=method).status_code == 403, path
            checked += 1
    assert checked >= 20


def test_users_are_found_by_name_and_role_in_a_fixed_number_of_queries(ws):
    admin = ws.web(ws.admin)
    save_user(admin, ws.teammate, "viewer", name="Zoë")
    assert admin.get("/admin/users?search=ZOE").text.count('class="person"') == 1
    assert admin.get("/admin/users?role=viewer").text.count('class="person"') == 2
    assert "Nobody matches" in admin.get("/admin/users?search=%25").text
    with ws.queries() as statements:
        assert admin.get("/admin/users").text.count('class="person"') == 5
    assert len(statements) <= 4


def test_a_user_whose_email_changes_during_a_walk_is_listed(ws):
    def page_after(cursor):
        with ws.acting_as(ws.admin) as actor:
            page = users.list_users(actor, FindUsers(limit=2, cursor=cursor))
            return [user.name for user in page.rows], page.next_cursor

    names, cursor = page_after(None)
    save_user(ws.web(ws.admin), ws.viewer, "viewer", email="aaron@example.com")
    while cursor:
        more, cursor = page_after(cursor)
        names += more
    assert names == ["Admin", "Member", "Outsider", "Teammate", "Viewer"]


def test_roles_change_at_once_and_may_all_be_taken_away(ws):
    admin, token = ws.web(ws.admin), ws.with_token(ws.member)
    assert token.get("/api/v1/models").status_code == 200
    assert save_user(admin, ws.member).status_code == 302
    assert roles_of(ws, ws.member) == []
    assert token.get("/api/v1/models").status_code == 403


def test_a_taken_email_is_refused_beside_the_field(ws):
    response = save_user(ws.web(ws.admin), ws.member, "viewer", email="VIEWER@example.com")
    assert response.status_code == 400
    assert "exists already" in response.text
    assert roles_of(ws, ws.member) == ["member"]


def test_deactivation_ends_every_way_in_and_reactivation_revives_none(ws):
    admin, session, token = ws.web(ws.admin), ws.web(ws.member), ws.with_token(ws.member)
    link = link_in(ws.command("user", "link", ws.member.email).stdout)
    assert is_signed_in(session)
    assert token.get("/api/v1/me").status_code == 200
    heard = []

    def all_ended():
        statuses = token.get("/api/v1/me").status_code, ws.web().get(link).status_code
        return not is_signed_in(session) and statuses == (401, 404)

    with access_ended.connected_to(lambda user_id, **_: heard.append((user_id, in_transaction()))):
        admin.post(f"/admin/users/{ws.member.id}/deactivate")
    assert heard == [(ws.member.id, True)]
    assert all_ended()
    for command in ("token create", "user link"):
        assert "deactivated" in ws.command(*command.split(), ws.member.email).stderr
    admin.post(f"/admin/users/{ws.member.id}/reactivate")
    assert all_ended()
    assert is_signed_in(sign_in(ws, ws.member.email)[0])


def test_a_manager_grants_only_what_they_hold(ws, manager):
    ws.set_role("builder", "data-models.manage-schema")
    browser = ws.web(manager)
    for role in ("admin", "builder"):
        assert save_user(browser, manager, "people", role).status_code == 403
        invitation = {"email": "new@example.com", "roles": role}
        assert browser.post("/admin/users/new", data=invitation).status_code == 403
    assert roles_of(ws, manager) == ["member", "people"]
    assert save_user(browser, ws.outsider, "viewer", "people").status_code == 302


def test_a_manager_cannot_take_over_someone_who_holds_more(ws, manager):
    ws.set_role("builder", "data-models.manage-schema")
    browser = ws.web(manager)
    for target in (ws.add_user("boss", ["admin"]), ws.add_user("builder", ["builder"])):
        for action in ("link", "deactivate", "reactivate"):
            assert browser.post(f"/admin/users/{target.id}/{action}").status_code == 403
        assert save_user(browser, target, email="mine@example.com").status_code == 403
        assert "holds more than you do" in browser.get(f"/admin/users/{target.id}").text
    assert browser.post(f"/admin/users/{ws.viewer.id}/link").location.endswith("/link")


def test_a_row_rule_cannot_be_escaped_through_another_role_or_user(ws, manager):
    make_model(ws)
    limit_to_own_deals(ws, "member")
    browser = ws.web(manager)
    refused = save_user(browser, manager, "member", "people", "viewer")
    assert "some records of Deals" in refused.text
    # The same role shows another user other rows.
    assert browser.post(f"/admin/users/{ws.teammate.id}/link").status_code == 403
    assert save_user(browser, ws.outsider, "member").status_code == 302


def test_a_role_that_unlocks_limited_records_cannot_be_taken(ws, manager):
    make_model(ws)
    board, record = ws.set_role("board"), add_record(ws, name="Merger")
    browser = ws.web(manager)
    assert save_user(browser, ws.outsider, "board").status_code == 302
    with ws.acting_as(ws.admin) as admin:
        limit_record(admin, record["id"], [board])
    assert save_user(browser, manager, "member", "people", "board").status_code == 403


def test_the_last_admin_stays(ws):
    admin = ws.web(ws.admin)
    assert save_user(admin, ws.admin, "member").status_code == 409
    refused = admin.post(f"/admin/users/{ws.admin.id}/deactivate", follow_redirects=True)
    assert "is the last admin" in refused.text
    save_user(admin, ws.member, "admin")
    assert save_user(admin, ws.admin, "member").status_code == 302
    assert roles_of(ws, ws.admin) == ["member"]


@pytest.mark.parametrize("_round", range(3))
def test_two_admins_who_remove_each_other_at_once_leave_one(ws, _round):
    second, ready = ws.add_user("second", ["admin"]), threading.Barrier(2)

    def remove(remover, removed):
        with ws.acting_as(remover) as actor:
            ready.wait()
            users.deactivate_user(actor, removed.id)

    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(remove, *pair) for pair in ((ws.admin, second), (second, ws.admin))]
    assert {type(one.exception()) for one in tries} == {type(None), Conflict}
    with ws.context():
        assert len(users.active_admins()) == 1
