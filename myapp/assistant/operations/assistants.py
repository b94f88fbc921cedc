from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.access import check_grantable
from myapp.assistant import catalog
from myapp.assistant.models import DEFAULT, Assistant
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.assistant.schemas import AssistantSettings
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, Invalid, NotFound, choices, quoted
from myapp.core.guards import requires
from myapp.core.llm import ModelError
from myapp.core.llm.choice import split_model
from myapp.data.names import slugify

ASSISTANT = "assistant"


@requires(MANAGE_ASSISTANTS)
def get_assistant(actor: Actor, key: str) -> Assistant:
    if (row := db.session.get(Assistant, key)) is None:
        valid = choices(profile.key for profile in catalog.assistants().values())
        raise NotFound(f"There is no assistant {quoted(key)}. Valid: {valid}.")
    return row


@requires(MANAGE_ASSISTANTS)
@transaction()
def save_assistant(actor: Actor, key: str | None, args: AssistantSettings) -> Assistant:
    """Change an assistant or, with no key, add one."""
    lock("assistants")
    row = get_assistant(actor, key) if key else Assistant(key=_free_key(args.name), opt_ins=[])
    before = _summary(row) if key else None
    others = (profile for profile in catalog.assistants().values() if profile.key != key)
    if any(other.name.casefold() == args.name.casefold() for other in others):
        raise Invalid.at("name", "Another assistant has this name.")
    own_areas, plugins = (catalog.areas_with_tools(plugins=flag) for flag in (False, True))
    _check_among("roles", args.roles, directory.roles())
    _check_among("areas", args.areas, [area.name for area in own_areas])
    _check_among("plugins", args.plugins, [area.name for area in plugins])
    _check_among("servers", args.servers, catalog.servers())
    _check_among("optIns", args.opt_ins, [known.key for known in catalog.opt_in_permissions()])
    check_grantable(actor, set(args.opt_ins) - set(row.opt_ins))
    row.name, row.instructions, row.model = args.name, args.instructions, _model(args.model)
    row.role_ids, row.areas, row.opt_ins = args.roles, args.areas, args.opt_ins
    row.server_ids, row.plugins = args.servers, args.plugins
    db.session.add(row)
    db.session.flush()
    _log(actor, row, before)
    return row


@requires(MANAGE_ASSISTANTS)
@transaction()
def grant_server(actor: Actor, server_id: str, keys: Collection[str]) -> None:
    """Give a tool server to just these assistants."""
    lock("assistants")
    for key in keys:
        get_assistant(actor, key)
    for row in db.session.scalars(select(Assistant)).all():
        if (row.key in keys) != (server_id in row.server_ids):
            before = _summary(row)
            row.server_ids = sorted(set(row.server_ids) ^ {server_id})
            _log(actor, row, before)


@requires(MANAGE_ASSISTANTS)
@transaction()
def delete_assistant(actor: Actor, key: str) -> None:
    """Its conversations can still be read, but not continued."""
    if key == DEFAULT:
        raise Conflict("The built-in assistant cannot be deleted. Limit it to some roles instead.")
    row = get_assistant(actor, key)
    activity.record(actor, Entry("assistant.deleted", ASSISTANT, row.id, before=_summary(row)))
    db.session.delete(row)


def _free_key(name: str) -> str:
    taken = {"new", *(profile.key for profile in catalog.assistants().values())}
    stem = slugify(name) or "assistant"
    keys = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    return next(key for key in keys if key not in taken)


def _model(text: str) -> str:
    try:
        return text and ":".join(split_model(text))
    except ModelError as error:
        raise Invalid.at("model", error.message) from None


def _check_among(argument: str, chosen: Iterable[str] | None, valid: Collection[str]) -> None:
    for one in chosen or ():
        if one not in valid:
            raise Invalid.at(argument, f"There is no {quoted(one)}. Valid: {choices(valid)}.")


def _summary(row: Assistant) -> dict[str, Any]:
    roles = [role.name for role in directory.roles().values() if role.id in (row.role_ids or ())]
    return {
        "name": row.name,
        "instructions": row.instructions or None,
        "model": row.model or None,
        "roles": "All" if row.role_ids is None else roles,
        "areas": "All" if row.areas is None else row.areas,
        "opt-in permissions": row.opt_ins,
        "tool_servers": [
            one.name for one in catalog.servers().values() if one.id in row.server_ids
        ],
        "plugins": row.plugins,
    }


def _log(actor: Actor, row: Assistant, before: dict[str, Any] | None) -> None:
    if (after := _summary(row)) != before:
        action = "assistant.updated" if before else "assistant.created"
        activity.record(actor, Entry(action, ASSISTANT, row.id, before, after))
