"""A change to a dashboard leaves a mark, by which its open pages know."""

from collections.abc import Sequence

from myapp.analysis.dashboards.operations import DASHBOARD
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.marks import mark_changed

DASHBOARDS = "dashboards"


@activity.recorded.connect
def _notice_dashboards(_actor: Actor, entries: Sequence[Entry]) -> None:
    if entries[0].subject_type == DASHBOARD:
        mark_changed(DASHBOARDS)
