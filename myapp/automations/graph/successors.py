"""When a field's edit rewrites a saved graph, the new one is its successor, and unfinished runs move to it.

A successor's id ends in that of the graph before it. So an edit writes no run, however many wait.
"""

from collections.abc import Mapping

from sqlalchemy import select

from myapp.automations.models import SavedGraph
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.util.ids import new_id

_AFTER = "-after-"


def successor_id(graph_id: str) -> str:
    return new_id("graph") + _AFTER + _own_part(graph_id)


def last_successor(graph_id: str) -> str:
    """The graph itself, if it has none."""
    successors = _successors()
    while later := successors.get(_own_part(graph_id)):
        graph_id = later
    return graph_id


def _own_part(graph_id: str) -> str:
    return graph_id.partition(_AFTER)[0]


@cached
def _successors() -> Mapping[str, str]:
    ids = select(SavedGraph.id).where(SavedGraph.id.contains(_AFTER)).order_by(SavedGraph.id)
    return {one.partition(_AFTER)[2]: one for one in db.session.scalars(ids)}
