"""Whether an answer that was stored, as in a conversation, is still open to the one who asked."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from myapp.analysis.sql.tables import table_name
from myapp.analysis.sql_text.tokens import names_in, tokens_of
from myapp.analysis.tracing import sources_of
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.files import FILE_ID
from myapp.core.util import clock
from myapp.core.util.ids import digest
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, readable_models
from myapp.data.operations.attachments import may_read_file
from myapp.data.storage.counts import writes_by_model


def access_marks(actor: Actor, sql: str) -> dict[str, Any]:
    """What the actor reaches of all that the statement may read. Take it before that runs."""
    names = names_in(tokens_of(sql))
    models = [model for model in readable_models(actor) if table_name(model.key) in names]
    named = [access_to(actor, model) for model in models]
    reached = [one for access in named for one in sources_of(access, access.fields)]
    marks = {str(one.model.id): {"rows": _rows(one), "withheld": _withheld(one)} for one in reached}
    return marks | file_marks(actor, sql)


def file_marks(actor: Actor, text: str) -> dict[str, Any]:
    """For the files that a statement, or a call's arguments, name."""
    return {one: {} for one in FILE_ID.findall(text.lower())[:20] if may_read_file(actor, one)}


def is_still_open(actor: Actor, marks: Mapping[str, Any]) -> bool:
    for model_id, mark in marks.items():
        if FILE_ID.fullmatch(model_id):
            if not may_read_file(actor, model_id):
                return False
            continue
        model = catalog.model_by_id(int(model_id))
        if model is None or not (access := access_to(actor, model)).may("read"):
            return False
        if _rows(access) not in (None, mark["rows"]) or set(_withheld(access)) - set(
            mark["withheld"]
        ):
            return False
    return True


def _rows(access: ModelAccess) -> str | None:
    """None for every row. Otherwise it differs after anything that may have taken a row away."""
    if not access.has_rule("read") and access.role_limit is None:
        return None
    actor, model, writes = access.actor, access.model, writes_by_model()
    rules = [(role.id, sorted(role.permissions), model.rules.get(role.id)) for role in actor.roles]
    day = clock.today(actor.timezone) if "@" in repr(rules).replace("@me", "") else None
    written = [writes.get(one) for one in (model.id, *sorted(model.read_by_rules))]
    mark: list[object] = [rules, day, written, model.generation]
    if model.has_rule_on_now:  # A row can leave with no write.
        key = model.table.c.id
        mark.append(db.session.scalars(select(key).where(access.visible).order_by(key)).all())
    return digest(repr(mark))


def _withheld(access: ModelAccess) -> list[int]:
    return [field.id for field in access.model.every_field if not access.sees(field)]
