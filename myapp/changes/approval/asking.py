"""Where REST, MCP and `monark call` hand over a call: it is made, or it waits for approval."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import bindparam, case, func, insert, select

from myapp.changes.approval import policy, sequences
from myapp.changes.approval.notices import tell_user
from myapp.changes.approval.waiting import (
    LIFETIME,
    asker_of,
    check_waits,
    lock_proposals,
    proposal_of,
    standing,
)
from myapp.changes.footprints import Created
from myapp.changes.models import PENDING, ProposedChange
from myapp.changes.operations import get_change, undo_change
from myapp.changes.proposals import is_from_plugin
from myapp.changes.reads import model_named, note_read
from myapp.changes.schemas import ChangeId
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import MANY_ENTRIES, Entry
from myapp.core.db import db
from myapp.core.db.transactions import rehearsal, transaction
from myapp.core.errors import DomainError, Invalid, NotFound, Outage, RateLimited, TooLarge, quoted
from myapp.core.json_schema import Schema
from myapp.core.schemas import Output
from myapp.core.tools import AnyTool, Pending, Tool, invoke, reported, run, with_change_id
from myapp.core.util import clock, codec
from myapp.core.util.crypto import keyed_digest
from myapp.core.util.ids import ids_in
from myapp.core.web.urls import absolute_url

# An argument that every write takes at these doors.
CHANGE_ID, NEW = "changeId", "new"
MAX_WAITING = 200
MAX_WRITES = 50
# Of a change of several writes, all of which are rehearsed whenever one is added.
MAX_CHANGED = 10_000

BeforeCommit = Callable[[Output], None]

_WAITS = (
    "Nothing has changed yet: show the user the url, where they approve or reject this. "
    "monark_get_change tells the outcome. To add a write to this change, give it this changeId; "
    "it may use the ids in creates."
)
_REPEATED = "The same call was waiting already, and has not been added again. "

_INSERT = insert(ProposedChange)
_HAS_CALL = ProposedChange.calls.contains(bindparam("call"))
_WAITING = select(
    func.count(),
    func.max(ProposedChange.created_at),
    func.max(case((_HAS_CALL, ProposedChange.id))),
).where(
    ProposedChange.user_id == bindparam("user"),
    ProposedChange.status == PENDING,
    ProposedChange.asker == bindparam("asker"),
    ProposedChange.created_at > bindparam("since"),
)


class _NeedsApproval(Exception):
    """The write turned out to reach a model for which approval is required."""


def call_or_propose(
    actor: Actor,
    tool: AnyTool,
    arguments: object,
    *,
    before_commit: BeforeCommit | None = None,
    key: str = "",
) -> Output:
    """`invoke`, unless the write must wait. Calls with different `key`s are no repeats."""
    if not tool.writes:
        result: Output = invoke(actor, tool, arguments)
        note_read(actor, tool.label, arguments)
        return result
    actor = with_change_id(actor, tool)
    return reported(actor, tool, lambda: _write(actor, tool, arguments, before_commit, key))


def with_change_id_argument(actor: Actor, tool: AnyTool, schema: Schema) -> Schema:
    """Only for those who may need it, since every agent pays for a longer list."""
    if tool.writes and (policy.policy().models or policy.always_waits(actor, tool)):
        return schema | {"properties": {CHANGE_ID: {"type": "string"}} | schema["properties"]}
    return schema


def outcome_of(actor: Actor, change_id: str) -> Output:
    """What has become of a change that the actor asked for."""
    change = _own(actor, change_id)
    if standing(change)[0] == PENDING:
        return _pending(change.id, change.writes[0])
    return get_change.function(actor, ChangeId(id=change.id))


def _write(
    actor: Actor, tool: AnyTool, arguments: Any, before_commit: BeforeCommit | None, key: str
) -> Output:
    tool.authorise(actor)
    joins = None
    if isinstance(arguments, Mapping) and CHANGE_ID not in tool.input_schema["properties"]:
        arguments = dict(arguments)
        joins = arguments.pop(CHANGE_ID, None)
    parsed = tool.input.parse(arguments)
    only_looks = tool.area == "data" and getattr(parsed, "dry_run", False)
    if only_looks or not (joins or policy.always_waits(actor, tool)):
        try:
            return _unless_guarded(actor, tool, parsed, before_commit)
        except _NeedsApproval:
            pass
    sent = json.dumps([tool.name, arguments, key], sort_keys=True, default=str)
    call, at = keyed_digest(sent).hex()[:32], clock.now().isoformat()
    write = {"tool": tool.name, "arguments": arguments, "call": call, "at": at}
    with transaction():
        lock_proposals(actor.me)
        if joins and joins != NEW:
            pending = _add(actor, _own(actor, str(joins)), write)
        else:
            pending = _start(actor, tool, write)
        if before_commit:
            before_commit(pending)
        return pending


def _unless_guarded(
    actor: Actor, tool: Tool[Any, Output], parsed: object, before_commit: BeforeCommit | None
) -> Output:
    def check(result: Output) -> None:
        if policy.reaches_guarded_model(entries):
            raise _NeedsApproval
        if before_commit:
            before_commit(result)

    if not policy.policy().models:
        return run(actor, tool, parsed, before_commit)
    with activity.capturing() as entries:
        return run(actor, tool, parsed, check)


def _start(actor: Actor, tool: AnyTool, write: dict[str, Any]) -> Pending:
    now, change_id, connection = clock.now(), actor.change_id or "", db.session.connection()
    mine = {"user": actor.me, "asker": asker_of(actor), "since": now - LIFETIME}
    count, latest, same = connection.execute(_WAITING, mine | {"call": write["call"]}).one()
    if same:
        return _repeat(_own(actor, same), write)
    if count >= MAX_WAITING:
        raise RateLimited(
            f"At most {MAX_WAITING} changes of one connection can wait for approval. "
            f"Its user can decide them at {absolute_url('/changes')}.",
            retry_after=600,
        )
    about = _try_out(actor, change_id, [], write)
    row = {
        "id": change_id,
        "user_id": actor.me,
        "channel": actor.channel,
        "asker": asker_of(actor),
        "client": actor.client,
        "status": PENDING,
        "created_at": now,
        "calls": write["call"],
        "about": about,
        "writes": [write],
    }
    connection.execute(_INSERT, row)
    tell_user(actor, change_id, tool.label, waiting=count + 1, asked_before=latest)
    return _pending(change_id, write)


def _add(actor: Actor, change: ProposedChange, write: dict[str, Any]) -> Pending:
    check_waits(change)
    if write["call"] in change.calls:
        return _repeat(change, write)
    earlier = change.writes
    if len(earlier) >= MAX_WRITES or len(codec.dumps([*earlier, write])) > codec.MAX_JSON_BYTES:
        raise TooLarge(
            f"A change may have at most {MAX_WRITES} writes and "
            f"{codec.MAX_JSON_BYTES // 2**20} MB. Start another."
        )
    change.about = _try_out(replace(actor, change_id=change.id), change.id, earlier, write)
    change.writes, change.calls = [*earlier, write], f"{change.calls} {write['call']}"
    return _pending(change.id, write)


def _try_out(
    actor: Actor, change_id: str, earlier: Sequence[sequences.Stored], write: dict[str, Any]
) -> str:
    """Rehearse, and note on the write what it creates. Gives the ids that the change is about."""
    created, done = Created(), 0
    logged: list[Entry] = []
    try:
        with rehearsal():
            for one in sequences.in_order(actor, change_id, [*earlier, write], created):
                before, model = len(created.ids), model_named(one.arguments)
                # What a plugin does elsewhere could not be taken back with the rest.
                if earlier and (is_from_plugin(one.tool) or one.tool is undo_change):
                    raise Invalid(f"“{one.tool.label}” can only be approved by itself.")
                if not is_from_plugin(one.tool):
                    with clock.as_asked_at(one.asked_at), activity.capturing(alone=True) as entries:
                        run(actor, one.tool, one.arguments)
                    created.add(entries)
                    logged += entries
                done += 1
    except DomainError as error:
        if done >= len(earlier) or isinstance(error, Outage):
            raise
        raise type(error)(f"Write {done + 1} of this change now fails. {error.message}") from None
    if earlier and len(logged) > MAX_CHANGED:
        raise TooLarge(
            f"Together, writes may change at most {MAX_CHANGED:,} things. Start another."
        )
    write |= {"after": before, "creates": len(created.ids) - before, "model": model and model.key}
    # A link may have been given by name, so the entries know more ids than the arguments do.
    named = [(one.subject_id, one.after) for one in logged[-MANY_ENTRIES:]]
    sent = [one["arguments"] for one in (*earlier, write)]
    # A later record may get the id that one had in the rehearsal, so only its model's part is kept.
    about = {
        one.rpartition("_")[0] + "_" if created.place_of(one) else one
        for one in ids_in(codec.dumps([named, sent]))
    }
    return " ".join(about)


def _own(actor: Actor, change_id: str) -> ProposedChange:
    change = proposal_of(actor, change_id)
    if change is None or change.asker != asker_of(actor):
        raise NotFound(
            f"This connection has proposed no change {quoted(change_id)}. "
            f"Leave {CHANGE_ID} out, or give “{NEW}”."
        )
    return change


def _repeat(change: ProposedChange, write: sequences.Stored) -> Pending:
    first = next(one for one in change.writes if one["call"] == write["call"])
    return _pending(change.id, first, _REPEATED)


def _pending(change_id: str, write: sequences.Stored, remark: str = "") -> Pending:
    return Pending(
        change_id=change_id,
        url=absolute_url(f"/changes/{change_id}"),
        creates=sequences.placeholders(
            change_id, write["after"], write["after"] + write["creates"]
        ),
        notice=remark + _WAITS,
    )
