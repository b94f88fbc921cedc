"""`Idempotency-Key`: a write happens once, and for a day a repeat gets the first answer.

The answer is stored by the write's own transaction. Of two that arrive together, the second fails
to store its answer, is rolled back, and replays the first one's. A refusal is not stored.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from flask import Response
from sqlalchemy import delete, select

from myapp.api.models import StoredAnswer
from myapp.api.routes import Route
from myapp.changes.approval.asking import call_or_propose
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.inserts import insert_if_absent
from myapp.core.errors import Conflict, DomainError, Invalid, Outage
from myapp.core.registry import permission_catalog
from myapp.core.schemas import Output
from myapp.core.tools import answer
from myapp.core.util import clock, codec, crypto
from myapp.core.util.ids import digest
from myapp.core.web.responses import json_response
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.record_ids import record_ids, split_record_id

HEADER = "Idempotency-Key"
REPLAYED_HEADER = "Idempotent-Replayed"
MAX_KEY_LENGTH = 255
KEPT_FOR = timedelta(days=1)

_RECORD_ID = re.compile(r'"(rec_\w+)"')
_IDS_AT_ONCE = 5000


def write_once(actor: Actor, route: Route, arguments: Mapping[str, Any], key: str) -> Response:
    if not 0 < len(key.strip()) <= MAX_KEY_LENGTH:
        raise Invalid.at(HEADER, f"This header must have 1 to {MAX_KEY_LENGTH} characters.")
    answer_id = digest(f"{actor.credential} {key.strip()}")
    # Neither spacing nor the order of a body's keys makes it another request.
    sent = json.dumps([route.tool.name, arguments], sort_keys=True, default=str)
    request = crypto.keyed_digest(sent).hex()

    def store(result: Output) -> None:
        body, now = codec.dumps(answer(actor, route.tool, result)), clock.now()
        expired = StoredAnswer.at <= now - KEPT_FOR
        db.session.execute(delete(StoredAnswer).where(StoredAnswer.id == answer_id, expired))
        values = {"request": request, "body": body, "visible": sorted(_visible(actor, body))}
        if not insert_if_absent(
            StoredAnswer, id=answer_id, at=now, status=route.status_of(result), **values
        ):
            raise Conflict(f"Another request has just used this {HEADER}.")

    # Someone who has lost the permission is refused as usual, before anything is replayed.
    may_replay = route.tool.access.allows(actor)
    if not (may_replay and (stored := _stored(answer_id))):
        try:
            result = call_or_propose(
                actor, route.tool, arguments, before_commit=store, key=answer_id
            )
            return json_response(answer(actor, route.tool, result), route.status_of(result))
        except DomainError as error:
            # A twin that wrote first is also why a unique value or a version would be refused.
            if isinstance(error, Outage) or not (may_replay and (stored := _stored(answer_id))):
                raise
    return _replay(actor, stored, request, stored.status or route.status)


def _stored(answer_id: str) -> StoredAnswer | None:
    is_fresh = StoredAnswer.at > clock.now() - KEPT_FOR
    return db.session.scalar(select(StoredAnswer).where(StoredAnswer.id == answer_id, is_fresh))


def _replay(actor: Actor, stored: StoredAnswer, request: str, status: int) -> Response:
    if stored.request != request:
        raise Conflict(f"This {HEADER} was used for another request. Use a new key for each write.")
    if stored.body is None or not _visible(actor, stored.body).issuperset(stored.visible):
        raise Conflict(
            "This write was made, and is not made again. Its answer is no longer given, because "
            "something in it has since been erased, archived or hidden from you."
        )
    headers = {REPLAYED_HEADER: "true"}
    return Response(stored.body, status, headers, content_type="application/json")


def _visible(actor: Actor, body: str) -> set[str]:
    """Which of an answer's records, and of their fields, the actor sees now; and its opt-ins."""
    seen = {key for key, one in permission_catalog().items() if one.opt_in and actor.can(key)}
    rows_by_model = defaultdict(list)
    for model_id, row in filter(None, map(split_record_id, set(_RECORD_ID.findall(body)))):
        rows_by_model[model_id].append(row)
    for model_id, rows in rows_by_model.items():
        if (model := catalog.model_by_id(model_id)) is None:
            continue
        access, number = access_to(actor, model), model.table.c.id
        seen.update(f"{model_id}.{field.column}" for field in access.fields)
        for start in range(0, len(rows), _IDS_AT_ONCE):
            named = number.in_(rows[start : start + _IDS_AT_ONCE])
            readable = db.session.scalars(select(number).where(named, access.rows("read")))
            seen.update(record_ids(model_id, readable.all()))
    return seen
