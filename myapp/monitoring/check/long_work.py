"""Whether long work on a model has been interrupted, or has left anything that nothing will remove."""

from sqlalchemy import func, inspect, select

from myapp.core.db import db
from myapp.core.errors import choices
from myapp.core.util import clock
from myapp.data import catalog
from myapp.data.models import FollowUp, Lease, RecordLink
from myapp.monitoring.check.findings import Finding, warning

_TOPIC = "Long work"


def check_long_work() -> Finding:
    times = [
        *db.session.scalars(select(Lease.expires_at)),
        *db.session.scalars(select(func.max(FollowUp.due_at)).group_by(FollowUp.lease_id)),
    ]
    if times and max(times) < clock.now():
        advice = "A running worker completes or removes it within a minute."
        return warning(_TOPIC, "some has been interrupted", advice)
    if times:
        return Finding(_TOPIC, "under way")
    if unused := unused_storage():
        advice = "Nothing reads these, so they can be dropped."
        return warning(_TOPIC, f"has left {choices(unused)}", advice)
    return Finding(_TOPIC, "none under way, and nothing left over")


def unused_storage() -> list[str]:
    models = catalog.every_model().values()
    in_use = {model.table.name for model in models}
    names = inspect(db.session.connection()).get_table_names()
    tables = {name.partition("_search")[0] for name in names if name.startswith("records_")}
    link_sets = set(db.session.scalars(select(RecordLink.link_set).distinct()))
    link_sets -= {field.link_set for model in models for field in model.every_field}
    return [*sorted(tables - in_use), *(f"the link set {number}" for number in sorted(link_sets))]
