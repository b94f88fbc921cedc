"""Note what an automation's owner was told of. Saved conditions go on ignoring case."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json

revision = "0034"
down_revision = "0033"

_GRAPHS = sa.table("automation_graphs", sa.column("id"), sa.column("graph", Json))
_FORMS = [
    sa.table(name, sa.column(owner), sa.column("version"), sa.column("steps", Json))
    for name, owner in (("forms", "id"), ("form_versions", "form_id"))
]
_TEXT_TYPES = ("text", "long_text", "email", "phone", "url")


def upgrade() -> None:
    op.add_column("automations", sa.Column("told_of", sa.Text))
    connection = op.get_bind()
    for graph_id, graph in connection.execute(sa.select(_GRAPHS)).all():
        if _mark([node["config"] for node in graph["nodes"] if node["type"] == "condition"]):
            connection.execute(_GRAPHS.update().filter_by(id=graph_id).values(graph=graph))
    for table in _FORMS:
        for form_id, version, steps in connection.execute(sa.select(table)).all():
            if _mark(list(_conditions_on_text(steps))):
                this = table.c[0] == form_id, table.c.version == version
                connection.execute(table.update().where(*this).values(steps=steps))


def _mark(conditions: list[dict[str, Any]]) -> bool:
    comparing = [one for one in conditions if one.get("op") not in ("empty", "present")]
    for condition in comparing:
        condition["anyCase"] = True
    return bool(comparing)


def _conditions_on_text(steps: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    questions = [question for step in steps for question in step["fields"]]
    texts = {question["key"] for question in questions if question["type"] in _TEXT_TYPES}
    for holder in (*steps, *questions):
        if (condition := holder.get("showIf")) and condition["field"] in texts:
            yield condition
