from dataclasses import replace

from myapp.accounts import directory
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, plain_changes, shown_with
from myapp.oauth.area import oauth
from myapp.oauth.operations.applications import APPLICATION
from myapp.oauth.operations.grants import GRANT
from myapp.oauth.permissions import MANAGE_APPS


def _grant(entry: Entry) -> Change:
    values = entry.before or entry.after or {}
    link = Link(f"{values['name']} for {directory.name_of(values['owner'])}", "/admin/oauth")
    shown = {
        key: value for key, value in (entry.after or {}).items() if key not in ("name", "owner")
    }
    return Change(entry.action, link, plain_changes(replace(entry, before=None, after=shown)))


def _application(entry: Entry) -> Change:
    name = (entry.after or entry.before or {}).get("name", "OAuth apps")
    return Change(entry.action, Link(name, "/admin/oauth"), plain_changes(entry))


oauth.subject_types += [
    shown_with(GRANT, MANAGE_APPS, _grant),
    shown_with(APPLICATION, MANAGE_APPS, _application),
]
