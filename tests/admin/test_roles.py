from itertools import product

from myapp.accounts import directory
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.permissions import ACTIONS
from myapp.data.rule_conflicts import voidings
from tests.support.accounts import limit_to_own_deals, save_user
from tests.support.deals import make_model

SCHEMA, READ = "data-models.read-schema", "data-models.record-read"


def save_role(browser, key, *permissions):
    return browser.post(f"/admin/roles/{key}", data={"name": key, "permissions": list(permissions)})


def held_by(ws, key):
    with ws.context():
        return directory.broadest(directory.role_by_key(key).permissions)


def test_a_role_is_made_from_another_changed_and_deleted(ws):
    make_model(ws)
    admin = ws.web(ws.admin)
    made = admin.post("/admin/roles/-/new", data={"name": "Équipe Nord", "copy_of": "viewer"})
    assert made.location == "/admin/roles/equipe-nord"
    assert held_by(ws, "equipe-nord") == held_by(ws, "viewer")
    save_role(admin, "equipe-nord", SCHEMA, "data-models.deals-record-read")
    assert held_by(ws, "equipe-nord") == ["data-models.deals-record-read", SCHEMA]
    save_role(admin, "equipe-nord")
    assert held_by(ws, "equipe-nord") == []
    save_user(admin, ws.outsider, "equipe-nord")
    refused = admin.post("/admin/roles/equipe-nord/delete", follow_redirects=True)
    assert "Give them another one first." in refused.text
    save_user(admin, ws.outsider)
    admin.post("/admin/roles/equipe-nord/delete")
    assert admin.get("/admin/roles/equipe-nord").status_code == 404


def test_built_in_roles_are_not_replaced_or_deleted(ws):
    admin, before = ws.web(ws.admin), held_by(ws, "viewer")
    assert admin.post("/admin/roles/-/new", data={"name": "Viewer"}).status_code == 400
    assert save_role(admin, "admin").status_code == 400
    assert (
        "cannot be deleted" in admin.post("/admin/roles/viewer/delete", follow_redirects=True).text
    )
    assert held_by(ws, "viewer") == before


def test_a_role_editor_neither_grants_nor_takes_away_what_they_lack(ws):
    ws.set_role("editor", "roles.manage", SCHEMA)
    ws.set_role("small")
    editor, before = ws.web(ws.add_user("editor", ["editor"])), held_by(ws, "member")
    assert save_role(editor, "editor", "roles.manage", "users.manage").status_code == 403
    assert save_role(editor, "member", SCHEMA).status_code == 403
    assert held_by(ws, "member") == before
    assert save_role(editor, "small", SCHEMA).status_code == 302


def test_a_role_editor_cannot_lift_their_own_row_rule(ws):
    make_model(ws)
    ws.set_role("editor", "roles.manage")
    limit_to_own_deals(ws, "viewer")
    editor = ws.web(ws.add_user("editor", ["editor", "viewer"]))
    assert save_role(editor, "editor", "roles.manage", READ).status_code == 403
    assert "@me" not in editor.get("/admin/roles/viewer").text


def test_the_role_page_says_when_another_role_makes_a_rule_void(ws):
    make_model(ws)
    limit_to_own_deals(ws, "member")
    admin = ws.web(ws.admin)
    page = admin.get("/admin/roles/member").text
    assert "/data/deals/settings/access" in page
    assert "Owner" in page
    assert "is void" not in page
    save_user(admin, ws.teammate, "member", "viewer")
    page = " ".join(admin.get("/admin/roles/member").text.split())
    assert "This rule is void for Teammate:" in page
    assert "which may read every row" in page
    assert "Void for some" in admin.get("/admin/roles").text
    limit_to_own_deals(ws, "viewer")
    assert "is void" not in admin.get("/admin/roles/member").text


def test_the_warning_agrees_with_what_queries_do(ws):
    make_model(ws)
    ws.set_role("other")
    user = ws.add_user("both", ["member", "other"])
    limit_to_own_deals(ws, "member")
    for scopes in product(("", "data-models.", "data-models.deals-"), repeat=3):
        granted = zip(scopes, ACTIONS, strict=True)
        ws.set_role("other", *(f"{scope}record-{action}" for scope, action in granted if scope))
        with ws.acting_as(user) as actor:
            model = catalog.model_by_key("deals")
            found = voidings(directory.role_by_key("member"), model)
            unruled = [action for action in ACTIONS if not access_to(actor, model).has_rule(action)]
        assert [action for voiding in found for action in voiding.actions] == unruled
