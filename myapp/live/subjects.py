"""A change to a dashboard or a wiki page leaves a mark, by which open pages know."""

from collections.abc import Sequence

from myapp.analysis.dashboards.operations import DASHBOARD
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.marks import mark_changed
from myapp.wiki.store import PAGE

DASHBOARDS, PAGES = "dashboards", "pages"
_TOPICS = {DASHBOARD: DASHBOARDS, PAGE: PAGES}


@activity.recorded.connect
def _notice_changes(_actor: Actor, entries: Sequence[Entry]) -> None:
    if topic := _TOPICS.get(entries[0].subject_type):
        mark_changed(topic)
