"""Accounts in the activity log. Each kind is shown to those who could open its admin page."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from myapp.accounts import directory
from myapp.accounts.access import hidden_permissions
from myapp.accounts.area import account
from myapp.accounts.connections import MODE_NAMES
from myapp.accounts.operations.organization import ORGANIZATION
from myapp.accounts.operations.roles import ROLE
from myapp.accounts.operations.sign_in import SIGN_IN
from myapp.accounts.operations.tokens import TOKEN
from myapp.accounts.operations.users import USER
from myapp.accounts.permissions import MANAGE_ORGANIZATION, MANAGE_ROLES, MANAGE_USERS
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import (
    Change,
    FieldChange,
    Link,
    SubjectType,
    plain_changes,
    shown_with,
)
from myapp.core.preferences import ORGANIZATION_NAME


def _user(entry: Entry) -> Change:
    link = Link(directory.name_of(entry.subject_id), f"/admin/users/{entry.subject_id}")
    return Change(entry.action, link, plain_changes(entry))


def _token(entry: Entry) -> Change:
    values = entry.after or entry.before or {}
    owner = values["owner"]
    link = Link(f"{values['name']} of {directory.name_of(owner)}", f"/admin/users/{owner}")
    shown = {"scopes": values["scopes"] or "As its owner's roles", "expires": values["expires"]}
    shown["changes"] = MODE_NAMES[values.get("mode", "direct")]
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


def _naming_permissions(
    name: str, needed: str, key: str, describe: Callable[[Entry], Change]
) -> SubjectType:
    """A kind whose entries list permissions under `key`, less those hidden from the viewer."""
    whole = shown_with(name, needed, describe)

    def describe_all(actor: Actor, entries: Sequence[Entry]) -> Sequence[Change | None]:
        hidden = hidden_permissions(actor)

        def shown(side: dict[str, Any] | None) -> dict[str, Any] | None:
            if not (side and side.get(key)):
                return side
            return side | {key: ["(limited)" if one in hidden else one for one in side[key]]}

        return whole.describe(
            actor,
            [replace(one, before=shown(one.before), after=shown(one.after)) for one in entries],
        )

    return SubjectType(name, describe_all)


account.subject_types += [
    shown_with(USER, MANAGE_USERS, _user),
    shown_with(SIGN_IN, MANAGE_USERS, _user),
    _naming_permissions(TOKEN, MANAGE_USERS, "scopes", _token),
    _naming_permissions(ROLE, MANAGE_ROLES, "permissions", _role),
    shown_with(ORGANIZATION, MANAGE_ORGANIZATION, _organization),
]
