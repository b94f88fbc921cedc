"""The writes of one change, in order. A later one names what an earlier one creates by a placeholder."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from myapp.changes.footprints import Created, footprint
from myapp.changes.proposals import Proposal, Write, is_from_plugin, observe, propose
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Change, Link
from myapp.core.db.transactions import rehearsal
from myapp.core.errors import Conflict, Invalid, NotFound
from myapp.core.registry import registry
from myapp.core.util import codec
from myapp.core.util.crypto import keyed_digest
from myapp.core.util.ids import ids_in

Stored = Mapping[str, Any]


def placeholders(change_id: str, start: int, stop: int) -> list[str]:
    """For the things that a change creates, by their places among them."""
    return [f"{_prefix(change_id)}{place + 1}" for place in range(start, stop)]


def in_order(
    agent: Actor, change_id: str, stored: Sequence[Stored], created: Created
) -> Iterator[Write]:
    """Each write with real ids. Make it, and add to `created`, before taking the next."""
    pattern = re.compile(rf"{_prefix(change_id)}([1-9][0-9]{{0,5}})")

    def real_id(placeholder: re.Match[str]) -> str:
        if (place := int(placeholder[1])) > len(created.ids):
            raise Invalid(f"No earlier write of this change creates {placeholder[0]}.")
        return created.ids[place - 1]

    is_shifted = False
    for write in stored:
        tool = registry().tool(write["tool"])
        if not registry().serves(agent, tool):
            raise NotFound(f"“{tool.label}” is no longer open to this connection.")
        # As when a batch with `matchOn` now finds a record that it would have created.
        is_shifted = is_shifted or write.get("after", len(created.ids)) != len(created.ids)
        sent = codec.dumps(write["arguments"])
        if is_shifted and pattern.search(sent):
            raise Conflict("Its earlier writes no longer create what a later one names.")
        arguments = codec.loads(pattern.sub(real_id, sent))
        yield Write(tool, arguments, datetime.fromisoformat(write["at"]))


def rehearse(
    agent: Actor, change_id: str, stored: Sequence[Stored], *, viewer: Actor
) -> list[tuple[Write, Proposal]]:
    """Each write with its card, as if those before it were done. Raises what the first to fail would."""
    created, cards = Created(), []
    with rehearsal():
        for write in in_order(agent, change_id, stored, created):
            if is_from_plugin(write.tool):
                cards.append((write, propose(agent, write, viewer=viewer)))
                continue
            preview = observe(agent, write, viewer)
            left = footprint(preview.entries, created)
            told = codec.dumps([list(preview.effects), preview.consequences.state])
            shown = [_without_link_to_new(change, created) for change in preview.changes]
            preview = replace(preview, changes=shown, fingerprint=created.without_ids(told))
            cards.append((write, Proposal(preview, footprint=left, asked_at=write.asked_at)))
    return cards


def fingerprint_of(cards: Sequence[tuple[Write, Proposal]]) -> str:
    return keyed_digest(" ".join(proposal.fingerprint for _, proposal in cards)).hex()[:32]


def _prefix(change_id: str) -> str:
    return f"new_{change_id[-8:]}_"


def _without_link_to_new(change: Change, created: Created) -> Change:
    is_new = any(map(created.place_of, ids_in(change.subject.path or "")))
    return replace(change, subject=Link(change.subject.title)) if is_new else change
