"""Signing in as people do, and reading what the account pages answer."""

import re
from urllib.parse import urlsplit

from myapp.accounts import directory
from myapp.data.operations.rules import set_row_rule
from myapp.data.schemas import Selection
from tests.support.workspace import PASSWORD


def sign_in(ws, email, password=PASSWORD, *, address="127.0.0.1", path="/login"):
    """A new browser, and the answer to its try."""
    browser = ws.web()
    browser.environ_base["REMOTE_ADDR"] = address
    return browser, browser.post(path, data={"email": email, "password": password})


def is_signed_in(browser):
    return browser.get("/account").status_code == 200


def link_in(text):
    """The path of the one-time link in a page, a mail or a command's output."""
    return urlsplit(re.search(r"http://\S+/(login|setup|password)/[\w-]{43}", text)[0]).path


def roles_of(ws, user):
    with ws.acting_as(user) as actor:
        return [role.key for role in actor.roles]


def save_user(browser, user, *roles, **changes):
    data = {"name": user.name, "email": user.email, "roles": list(roles)} | changes
    return browser.post(f"/admin/users/{user.id}", data=data)


def limit_to_own_deals(ws, role_key):
    own = Selection.parse({"key": "deals", "filter": [{"field": "owner", "value": "@me"}]})
    with ws.acting_as(ws.admin) as admin:
        set_row_rule(admin, directory.role_by_key(role_key).id, own)
