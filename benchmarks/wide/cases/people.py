"""Accounts, the admin's pages, the activity log and OAuth."""

from typing import Any

import pyotp
from flask import url_for

from benchmarks.wide.case import HASHES, as_admin, get, post, set_up, submit, tool
from myapp.accounts import directory
from myapp.accounts.actors import host_actor
from myapp.accounts.models import SecondFactor
from myapp.accounts.operations.invitations import issue_sign_in_link
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from tests.support.oauth import CALLBACK, RESOURCE
from tests.support.oauth import READS as SCOPES
from tests.support.workspace import PASSWORD

READS = [
    get("/healthz", "ok", who=None),
    get("/readyz", '"database":"ok"', who=None),
    get("/login", "Password", who=None),
    get("/forgot-password", "assword", who=None),
    get("/.well-known/oauth-authorization-server", "token_endpoint", who=None),
    get("/.well-known/oauth-protected-resource", "/mcp", who=None),
    get("/oauth/authorize?$consent", "Desk"),
    get("/account", "Time zone"),
    get("/account/apps", "Desk"),
    get("/account/tokens", "API token"),
    get("/account/tokens/new", "Deals"),
    get("/api/v1/me", "$member"),
    tool("get-my-profile", {}, "member@example.com"),
    tool("my-oauth-applications", {}, "Desk"),
    *as_admin(
        get("/metrics", "monark_"),
        get("/admin", "/admin/"),
        get("/admin/sign-in", "Single sign-on"),
        get("/admin/organization", "Time zone"),
        get("/admin/users", "Sample 1"),
        get("/admin/users?search=user12@", "Sample 12"),
        get("/admin/users/new", "Email"),
        get("/admin/users/$member", "API token"),
        get("/admin/roles", "team-1"),
        get("/admin/roles/-/new", "Name"),
        get("/admin/roles/by-owner", "Deals"),
        get("/admin/oauth", "Desk"),
        get("/admin/oauth/new", "Redirect"),
        get("/admin/oauth/$application", "Sample 1"),
        get("/admin/activity", "<time"),
        get("/admin/activity?cursor=$halfway_back", "Deal "),
        get("/admin/activity?client=Rare", "Denied"),
        get("/admin/activity?channel=cli", "<time"),
        get("/admin/activity?kind=changes", "Deal "),
        get("/admin/activity?kind=permissions", "oken"),
        get("/admin/activity?kind=denials&user=$admin", "Denied"),
        get("/admin/activity?channel=api&user=$admin"),
        get("/admin/activity?since=$ten_months_ago", "<time"),
        get("/admin/activity?since=$ten_months_ago&until=$ten_months_ago", "Deal "),
        get("/admin/activity/$entry", "Deal 0"),
        get("/admin/activity/export?since=$last_week", "Deal ", grows=True),
    ),
]


def _static(endpoint: str, filename: str) -> Any:
    def address(ws: Any, _known: object) -> str:
        with ws.app.test_request_context():
            return url_for(endpoint, filename=filename)

    return address


def _sign_in_link(ws: Any, known: dict[str, Any]) -> str:
    with ws.context():
        return issue_sign_in_link(host_actor(), known["colleague"])


def give_second_factor(ws: Any, known: dict[str, Any]) -> str:
    """To the colleague, whose email it returns."""
    with ws.context(), transaction():
        factor = SecondFactor(user_id=known["colleague"], secret="", last_step=0, recovery_codes=[])
        db.session.add(factor)
        return directory.people()[factor.user_id].email


_MEMBER = {"email": "member@example.com", "password": PASSWORD}
_USER, _APP = "/admin/users/$new_user", "/admin/oauth/$new_app"
_APP_DETAILS = {"name": "Tool $n", "redirect_uris": CALLBACK, "confidential": "y"}
_EXCHANGE = {
    "grant_type": "authorization_code",
    "client_id": "$client_id",
    "code": "$code",
    "code_verifier": "$verifier",
    "redirect_uri": CALLBACK,
    "resource": RESOURCE,
}
_ALLOW = {"scopes": SCOPES, "decision": "allow"}
_REGISTRATION = {"client_name": "Laptop", "redirect_uris": [CALLBACK]}
_FACTOR = "/account/second-factor"
_CODES = {f"code{n}": rf"data:text/plain,(?:[\w-]+%0A){{{n}}}([\w-]+)" for n in range(2)}


def _proof(code: str) -> dict[str, str]:
    return {"current": PASSWORD, "code": code}


STORIES = [
    [
        get(_FACTOR, keep={"app_secret": r"((?:[A-Z2-7]{4} ?){8})"}),
        set_up("first", lambda _ws, known: pyotp.TOTP(known["app_secret"].replace(" ", "")).now()),
        post(_FACTOR, {"current": PASSWORD, "first_code": "$first"}, note=HASHES),
        get(f"{_FACTOR}/new-recovery-codes", keep=_CODES),
        get(f"{_FACTOR}/recovery-codes", "recovery codes"),
        post(f"{_FACTOR}/recovery-codes", _proof("$code0"), note=HASHES),
        get(f"{_FACTOR}/new-recovery-codes", keep=_CODES, note="renewed"),
        submit("/login", _MEMBER, shows="/login/code", who="visitor", note=HASHES),
        get("/login/code", "Code", who="visitor"),
        submit("/login/code", {"code": "$code0"}, who="visitor"),
        get(f"{_FACTOR}/off", "Turn off"),
        post(f"{_FACTOR}/off", _proof("$code1"), shows="is off", note=HASHES),
    ],
    [
        set_up("factor", give_second_factor),
        post("/admin/users/$colleague/reset-second-factor", shows="removed", who="admin"),
    ],
    [
        set_up("our_script", _static("static", "js/app.js")),
        set_up("bootstrap", _static("bootstrap.static", "css/bootstrap.min.css")),
        get("$our_script", who=None),
        get("$bootstrap", "Bootstrap", who=None),
    ],
    [
        set_up("link", _sign_in_link),
        get("$link", "/", who=None, note="one-time sign-in"),
        post("/logout", shows="/login", who=None),
    ],
    [
        submit("/account", {"name": "Member $n"}, shows="Saved"),
        submit("/account/tokens/new", {"name": "Script"}),
        get("/account/tokens", "mrk_", keep={"new_token": r"tok_\w+"}, note="with a new one"),
        get("/account/changes/by/$new_token", "What it read"),
        post("/account/changes/by/$new_token", {"mode": "direct"}, shows="Saved"),
        post("/account/changes/by/$new_token/pause", {"paused": "yes"}),
        post("/account/tokens/$new_token/revoke", shows="no longer"),
        post("/account/password", {"current": PASSWORD, "password": PASSWORD}, note=HASHES),
        post("/account/sign-out-elsewhere", shows="signed out"),
    ],
    [
        *as_admin(
            submit("/admin/organization", {"name": "Sample $n"}, shows="Saved"),
            submit(
                "/admin/users/new",
                {"email": "new$n@example.com"},
                keep={"new_user": r"users/(usr_\w+)"},
            ),
            submit(_USER, {"name": "New $n"}, shows="Saved"),
            post(f"{_USER}/unlink", shows="Unlinked"),
            post(f"{_USER}/deactivate", shows="Deactivated"),
            post(f"{_USER}/reactivate", shows="Reactivated"),
            post(f"{_USER}/link"),
            get(f"{_USER}/link", keep={"secret": r"/password/([\w-]+)"}),
        ),
        get("/password/$secret", "assword", who=None),
        post("/password/$secret", {"password": PASSWORD}, who=None, note=HASHES),
    ],
    as_admin(
        submit("/admin/roles/-/new", {"name": "Crew $n", "copy_of": "viewer"}, shows="crew-$n"),
        submit("/admin/roles/crew-$n", {"name": "Band $n"}, shows="Saved"),
        post("/admin/roles/crew-$n/delete", shows="deleted"),
    ),
    as_admin(
        submit("/admin/oauth/new", _APP_DETAILS, keep={"new_app": r"app_\w+"}),
        submit(_APP, {"name": "Kit $n"}, shows="Saved"),
        post(f"{_APP}/secret"),
        get(_APP, "mrs_", note="with a new secret"),
        post(f"{_APP}/block", {"blocked": "yes"}, shows="Blocked"),
        post(f"{_APP}/delete", shows="Deleted"),
        post("/admin/sign-in/second-factor", {"rule": "optional"}, shows="Saved"),
        post("/admin/sign-in/remove", shows="removed"),
        post("/admin/oauth", {"open": "on"}, shows="Saved"),
        post("/admin/oauth/documents", {"documents": "on"}, shows="Saved"),
        get("/admin/approval", "Deals"),
        submit("/admin/approval", shows="Saved"),
    ),
    [
        post("/oauth/register", json=_REGISTRATION, shows="client_id", who=None),
        post("/oauth/authorize?$consent", _ALLOW, keep={"code": r"code=([\w-]+)"}),
        post("/oauth/token", _EXCHANGE, keep={"access": r'"access_token": ?"([^"]+)'}, who=None),
        get("/account/apps", keep={"grant": r"grt_\w+"}, note="after consent"),
        post("/account/apps/$grant/revoke", shows="disconnected"),
        post("/oauth/revoke", {"client_id": "$client_id", "token": "$access"}, who=None),
    ],
]
