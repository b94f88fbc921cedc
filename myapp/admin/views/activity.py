from flask import render_template, request
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.admin import activity as log
from myapp.admin.activity import ActivityFilter, Kind
from myapp.admin.area import READ_ACTIVITY, admin
from myapp.core.actor import Actor, Channel
from myapp.core.guards import requires
from myapp.core.util import clock
from myapp.core.util.spreadsheets import csv_chunks, download_response

_KINDS: dict[Kind, str] = {
    "changes": "Changes",
    "permissions": "Permission changes",
    "sign-ins": "Sign-ins",
    "denials": "Denials",
    "personal-data": "Reads of personal data",
}
_CHANNELS: dict[Channel, str] = {
    "web": "Browser",
    "assistant": "Assistant",
    "api": "REST API",
    "mcp": "MCP",
    "automation": "Automation",
    "cli": "Command line",
}


@admin.get("/activity")
@requires(READ_ACTIVITY)
def activity(actor: Actor) -> ResponseReturnValue:
    filters = _filters()
    args = ActivityFilter.parse(filters | {"cursor": request.args.get("cursor")})
    return render_template(
        "admin/activity.html",
        page=log.list_activity(actor, args),
        filters=filters,
        kinds=_KINDS,
        channels=_CHANNELS,
        users={person.id: person.name for person in directory.people().values()},
        clients={name: name for name in log.known_clients(actor)},
    )


@admin.get("/activity/<int(max=9223372036854775807):entry_id>")
@requires(READ_ACTIVITY)
def happening(actor: Actor, entry_id: int) -> ResponseReturnValue:
    shown = log.get_happening(actor, entry_id)
    return render_template("admin/happening.html", happening=shown, channels=_CHANNELS)


@admin.get("/activity/export")
@requires(READ_ACTIVITY)
def export_activity(actor: Actor) -> ResponseReturnValue:
    rows = log.export_rows(actor, ActivityFilter.parse(_filters()))
    name = f"activity-{clock.today(actor.timezone)}.csv"
    return download_response(name, csv_chunks(log.EXPORT_HEADER, rows))


def _filters() -> dict[str, str]:
    names = ("kind", "user", "client", "channel", "since", "until")
    return {name: request.args[name] for name in names if request.args.get(name)}
