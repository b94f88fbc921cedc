"""The models that a write may change through the automations that it starts, for required approval."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from myapp.accounts.actors import host_actor
from myapp.automations import catalog
from myapp.automations.catalog import Known
from myapp.automations.engine.events import count_starts, watched
from myapp.automations.graph.plan import saved_plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.nodes import node_types
from myapp.automations.nodes.tools import ToolNode
from myapp.changes.approval.policy import FURTHER_REACH
from myapp.core.audit.activity import Entry
from myapp.core.db.cache import cached
from myapp.data import catalog as data_catalog
from myapp.data.query.incoming_links import fields_linking_to

_COMMENTING = "monark_add_comment"
_CHANGE_LINKS = ("monark_delete_record", "monark_restore_record", "monark_write_records")


@dataclass(frozen=True)
class _Writes:
    models: frozenset[int]
    # Whether it writes pages or comments.
    has_others: bool


def models_reached(entries: Sequence[Entry], filled: Collection[int]) -> set[int]:
    """Conditions are taken to hold. `filled` are models that get a record later, as from a form."""
    started = [*count_starts(entries), *_started_by(_Writes(frozenset(filled), False))]
    for automation_id in started:  # It grows as one starts another.
        started += [one for one in _started_by(_writes_of(automation_id)) if one not in started]
    return {model for one in started for model in _writes_of(one).models}


def _started_by(writes: _Writes) -> Iterator[str]:
    listening = {one.id: one for some in catalog.listeners().values() for one in some}
    return (one.id for one in listening.values() if _may_start(one, writes))


def _may_start(automation: Known, writes: _Writes) -> bool:
    model_id, _ = watched(automation.id)
    if writes.has_others and not all(one.startswith("record.") for one in automation.events):
        return True
    is_elsewhere = all(one.startswith(("page.", "comment.", "form.")) for one in automation.events)
    return not is_elsewhere and (model_id in writes.models if model_id else bool(writes.models))


@cached
def _writes_of(automation_id: str) -> _Writes:
    """A step whose model only a run can tell may write to any."""
    plan = saved_plan(catalog.known()[automation_id].graph_id)
    known, models, has_others = RecordModels(host_actor(), plan), set[int](), False
    for node in plan.nodes.values():
        kind = node_types().get(node.type)
        if not (isinstance(kind, ToolNode) and kind.writes):
            continue
        if kind.tool.area != "data" or node.type == _COMMENTING:
            has_others = True
        elif (model := known.of(node)) is None:
            models.update(data_catalog.every_model())
        else:
            linking = fields_linking_to(model.id) if node.type in _CHANGE_LINKS else ()
            models.update([model.id, *(source.id for source, _ in linking)])
    return _Writes(frozenset(models), has_others)


FURTHER_REACH.append(models_reached)
