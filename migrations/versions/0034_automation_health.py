"""Note what an automation's owner was told of. Conditions that ignored case go on doing so."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json

revision = "0034"
down_revision = "0033"

_GRAPHS = sa.table("automation_graphs", sa.column("id"), sa.column("graph", Json))


def upgrade() -> None:
    op.add_column("automations", sa.Column("told_of", sa.Text))
    connection = op.get_bind()
    for graph_id, graph in connection.execute(sa.select(_GRAPHS)).all():
        if of_text := [node["config"] for node in graph["nodes"] if _may_compare_text(node)]:
            for config in of_text:
                config["anyCase"] = True
            connection.execute(_GRAPHS.update().filter_by(id=graph_id).values(graph=graph))


def _may_compare_text(node: dict[str, Any]) -> bool:
    config = node["config"]
    if node["type"] != "condition" or config.get("op") in (
        "contains",
        "starts",
        "empty",
        "present",
    ):
        return False
    is_ordering = config.get("op") in ("lt", "lte", "gt", "gte")
    return not is_ordering and isinstance(config.get("right"), str | list)
