"""Signing in as people do, and reading what the account pages answer."""

import html
import re
from urllib.parse import urlsplit

import pyotp

from myapp.core.util import clock
from tests.support.deals import set_rule
from tests.support.html_forms import csrf_token_in, own_form_values
from tests.support.workspace import PASSWORD


def sign_in(ws, email, password=PASSWORD, *, address="127.0.0.1", path="/login"):
    """A new browser, and the answer to its try."""
    browser = ws.web()
    browser.environ_base["REMOTE_ADDR"] = address
    return browser, browser.post(path, data={"email": email, "password": password})


def is_signed_in(browser):
    return browser.get("/account").status_code == 200


def problem_in(response):
    """What a page says is wrong."""
    return html.unescape(" ".join(re.findall(r'role="alert">(.*?)</div>', response.text)))


class Authenticator:
    """The app on someone's phone, given the key that a page shows."""

    def __init__(self, page):
        self.secret = re.search(r'data-copy="([A-Z2-7 ]+)"', page)[1].replace(" ", "")
        self.recovery_codes = []

    def code(self, steps_on=0):
        return pyotp.TOTP(self.secret).at(clock.now(), counter_offset=steps_on)

    def keep_recovery_codes(self, page):
        self.recovery_codes = re.search(r'data-copy="([^"]+)"', page)[1].split()


def add_app(browser, path="/account/second-factor", **more):
    """Enrol. That uses up the code of this half minute, so `code(1)` is the next that works."""
    app = Authenticator(browser.get(path).text)
    response = browser.post(path, data={"first_code": app.code(), "current": PASSWORD} | more)
    assert response.status_code == 302, problem_in(response)
    app.keep_recovery_codes(follow(browser, response).text)
    return app


def follow(browser, response):
    """Open the page that it leads to. Each step of signing in has a new CSRF token."""
    page = browser.get(response.location)
    browser.csrf_token = csrf_token_in(page)
    return page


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
    set_rule(ws, role_key, [{"field": "owner", "value": "@me"}])


def set_profile(web, **changes):
    """Change some of the signed-in user's profile, as on its page."""
    values = own_form_values(web.get("/account").text, "/account")
    assert web.post("/account", data=values | changes).status_code == 302
