"""A conversation that read a wiki page is withheld from there on, while its owner may not read it.

As with erasure, a model can repeat what it has read at any later point. But nothing is removed, so
it all comes back with their access.
"""

from collections.abc import Collection

from sqlalchemy import select, union_all

from myapp.assistant.models import Call, ChatMessage
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Conflict
from myapp.wiki.access import hidden_among, is_shut_out_anywhere, pages_in

WITHHELD = "Left out, because this conversation read a wiki page that is no longer shared with you."


def withheld_from(actor: Actor, conversation_ids: Collection[str]) -> dict[str, int]:
    """For each conversation that has one, the first position that is withheld."""
    if not conversation_ids or not is_shut_out_anywhere(actor):
        return {}
    texts = (
        select(row.conversation_id, row.position, text).where(
            row.conversation_id.in_(conversation_ids), text.contains("pag_", autoescape=True)
        )
        for row, text in ((Call, Call.result), (ChatMessage, ChatMessage.context))
    )
    read = [(one, at, pages_in(text)) for one, at, text in db.session.execute(union_all(*texts))]
    hidden = hidden_among(actor, {page for _, _, pages in read for page in pages})
    latest_first = sorted(read, key=lambda found: -found[1])
    return {one: at for one, at, pages in latest_first if pages & hidden}


def check_can_go_on(actor: Actor, conversation_id: str) -> None:
    if withheld_from(actor, [conversation_id]):
        raise Conflict(
            "This conversation read a wiki page that is no longer shared with you. Start a new one."
        )
