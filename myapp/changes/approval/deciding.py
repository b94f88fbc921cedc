"""A user's side: the card of a change that waits, Approve and Reject."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import update

from myapp.accounts.actors import actor_for
from myapp.accounts.connections import find_connection
from myapp.changes.approval import sequences
from myapp.changes.approval.waiting import (
    CONNECTION_ENDED,
    check_waits,
    end,
    lock_proposals,
    proposal_of,
    standing,
)
from myapp.changes.cards import asker_name
from myapp.changes.footprints import Created
from myapp.changes.models import PENDING, ProposedChange, Status
from myapp.changes.proposals import CHANGED, Outdated, Proposal, Write, carrying_out
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.outages import outage_behind
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError, Forbidden, NotFound, Outage, Unavailable
from myapp.core.guards import in_session
from myapp.core.tools import invoke
from myapp.core.util.ids import ID_PATTERN

log = logging.getLogger(__name__)

PROPOSAL = "proposed_change"

_UNSEEN = "Nothing was written, since you have not seen this change yet. Check its card first."
_CRASHED = "It failed on the server, whose log has the details."


class _NotNow(Conflict):
    """It cannot be approved at present, and goes on waiting."""


@dataclass(frozen=True)
class Card:
    change: ProposedChange
    status: Status
    # Why it was rejected, failed or ended; or, while it waits, why it cannot be approved.
    reason: str | None
    parts: Sequence[tuple[Write, Proposal]] = ()

    @property
    def fingerprint(self) -> str:
        return sequences.fingerprint_of(self.parts)

    @property
    def is_irreversible(self) -> bool:
        return any(proposal.preview.consequences.irreversible for _, proposal in self.parts)


@in_session
def show(actor: Actor, change: ProposedChange) -> Card:
    """The card as things stand, which is from now on the one that its user was last shown."""
    status, reason = standing(change)
    if status != PENDING:
        return Card(change, status, reason)
    change_id, shown, writes = change.id, change.shown, change.writes
    try:
        parts = sequences.rehearse(_agent_of(change), change_id, writes, viewer=actor)
    except Outage:
        raise
    except DomainError as error:
        return Card(change, status, error.for_people())
    card = Card(change, status, None, parts)
    if card.fingerprint != shown:
        with transaction():
            this = update(ProposedChange).filter_by(id=change_id)
            db.session.execute(this.values(shown=card.fingerprint))
    return card


@in_session
def approve(actor: Actor, change_id: str, fingerprint: str | None = None) -> None:
    """Make its writes as they were shown, all or none. One that is refused makes the change fail."""
    with transaction():
        change = _to_decide(actor, change_id)
        try:
            with transaction():
                results = _carry_out(actor, change, fingerprint or change.shown)
        except Outdated:
            raise Conflict(CHANGED) from None
        except (Outage, _NotNow):
            raise
        except Exception as error:
            if outage_behind(error):
                raise
            if not isinstance(error, DomainError):
                log.exception("The change %s raised", change_id)
            refusal = error if isinstance(error, DomainError) else Unavailable(_CRASHED)
            _decide(actor, change, "failed", refusal.message[:4000])
        else:
            _decide(actor, change, "applied", writes=results)
            return
    raise Conflict(f"Nothing was written, and the change has failed. {refusal.for_people()}")


@in_session
@transaction()
def reject(actor: Actor, change_id: str, reason: str = "") -> None:
    _decide(actor, _to_decide(actor, change_id), "rejected", reason.strip() or None)


def _to_decide(actor: Actor, change_id: str) -> ProposedChange:
    if actor.is_agent:  # The cookie at `/mcp` is a session too.
        raise Forbidden("Only a person in the browser can decide a change.")
    lock_proposals(actor.me)
    if (change := proposal_of(actor, change_id)) is None:
        raise NotFound("There is no such change.")
    check_waits(change)
    return change


def _agent_of(change: ProposedChange) -> Actor:
    if change.credential is None:
        agent = actor_for(change.user_id, change.channel)
    elif (connection := find_connection(change.credential)) is None:
        raise Conflict(CONNECTION_ENDED)
    elif connection.row.paused:
        raise _NotNow("The connection that asks for it is paused. Resume that first.")
    else:
        agent = connection.agent(change.channel)
    return replace(agent, change_id=change.id)


def _carry_out(actor: Actor, change: ProposedChange, seen: str | None) -> list[dict[str, Any]]:
    agent, stored = _agent_of(change), change.writes
    parts = sequences.rehearse(agent, change.id, stored, viewer=actor)
    if seen is None:
        raise _NotNow(_UNSEEN)
    if sequences.fingerprint_of(parts) != seen:
        raise Outdated
    created, results = Created(), []
    writes = sequences.in_order(agent, change.id, stored, created)
    for write, (_, proposal) in zip(writes, parts, strict=True):
        before = len(created.ids)
        with carrying_out(proposal, created):
            result = invoke(agent, write.tool, write.arguments).model_dump()
        placeholders = sequences.placeholders(change.id, before, len(created.ids))
        made = dict(zip(placeholders, created.ids[before:], strict=True))
        results.append(
            {"tool": write.tool.name, "result": _ids_and_counts(result), "created": made}
        )
    return results


def _ids_and_counts(result: dict[str, Any]) -> dict[str, Any]:
    """No values are kept: by the time they are read, they may be hidden or erased."""
    return {
        key: value
        for key, value in result.items()
        if isinstance(value, int) or (isinstance(value, str) and re.fullmatch(ID_PATTERN, value))
    }


def _decide(
    actor: Actor,
    change: ProposedChange,
    status: Status,
    reason: str | None = None,
    writes: list[dict[str, Any]] | None = None,
) -> None:
    if not end(change, status, reason, writes):
        raise Conflict("This change has just ended, so nothing was done.")
    values = {"owner": change.user_id, "asker": asker_name(change.channel, change.client)}
    action = "change.approved" if status == "applied" else f"change.{status}"
    activity.record(actor, Entry(action, PROPOSAL, change.id, after=values), announce=False)
