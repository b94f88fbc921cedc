"""Accounts in the activity log. Each kind is shown to those who could open its admin page."""

from dataclasses import replace

from myapp.accounts import directory
from myapp.accounts.area import account
from myapp.accounts.operations.organization import ORGANIZATION
from myapp.accounts.operations.roles import ROLE
from myapp.accounts.operations.sign_in import SIGN_IN
from myapp.accounts.operations.tokens import TOKEN
from myapp.accounts.operations.users import USER
from myapp.accounts.permissions import MANAGE_ORGANIZATION, MANAGE_ROLES, MANAGE_USERS
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, FieldChange, Link, plain_changes, shown_with
from myapp.core.preferences import ORGANIZATION_NAME


def _user(entry: Entry) -> Change:
    link = Link(directory.name_of(entry.subject_id), f"/admin/users/{entry.subject_id}")
    return Change(entry.action, link, plain_changes(entry))


def _token(entry: Entry) -> Change:
    values = entry.after or entry.before or {}
    owner = values["owner"]
    link = Link(f"{values['name']} of {directory.name_of(owner)}", f"/admin/users/{owner}")
    shown = {"scopes": values["scopes"] or "As its owner's roles", "expires": values["expires"]}
    fields = plain_changes(replace(entry, after=shown)) if entry.after else []
    return Change(entry.action, link, fields)


def _role(entry: Entry) -> Change:
    before, after = entry.before or {}, entry.after or {}
    role = directory.roles().get(entry.subject_id)
    link = Link(role.name, f"/admin/roles/{role.key}") if role else Link((after or before)["name"])
    old, new = (set(side.get("permissions", ())) for side in (before, after))
    fields = []
    if before and after and before["name"] != after["name"]:
        fields.append(FieldChange("Name", before["name"], after["name"]))
    if new - old:
        fields.append(FieldChange("Granted", None, ", ".join(sorted(new - old))))
    if old - new:
        fields.append(FieldChange("Taken away", ", ".join(sorted(old - new)), None))
    return Change(entry.action, link, fields)


def _organization(entry: Entry) -> Change:
    link = Link(ORGANIZATION_NAME.get(), "/admin/organization")
    return Change(entry.action, link, plain_changes(entry))


account.subject_types += [
    shown_with(USER, MANAGE_USERS, _user),
    shown_with(SIGN_IN, MANAGE_USERS, _user),
    shown_with(TOKEN, MANAGE_USERS, _token),
    shown_with(ROLE, MANAGE_ROLES, _role),
    shown_with(ORGANIZATION, MANAGE_ORGANIZATION, _organization),
]
