"""Shared views of the sample company's deals and tasks."""

from typing import Any

from myapp.data.saved_views import ViewSettings, create_view
from myapp.data.schemas import ListRecords
from myapp.demo.company import Team

_OPEN = {"field": "stage", "op": "in", "values": ["Lead", "Tasting", "Proposal"]}
_LATE = {"field": "due", "op": "lt", "value": "@today"}
_MINE = {"field": "owner", "op": "eq", "value": "@me"}
_VIEWS: dict[str, dict[str, Any]] = {
    "Open, largest first": {"key": "deals", "filter": [_OPEN], "sort": "-amount"},
    "Overdue": {"key": "deals", "filter": [_OPEN, _LATE], "sort": "due"},
    "Mine": {"key": "tasks", "filter": [_MINE], "sort": "due"},
}


def seed(team: Team) -> None:
    for name, state in _VIEWS.items():
        settings = ViewSettings(name=name, shared=True)
        create_view(team.as_person(team.admin), settings, ListRecords.parse(state))
