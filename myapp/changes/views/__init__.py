from myapp.changes import cards, reads
from myapp.changes.area import changes
from myapp.changes.views import approvals, connections, history

__all__ = ["approvals", "connections", "history"]

for helper in (
    cards.asker_name,
    cards.change_groups,
    cards.change_table,
    cards.phrase,
    cards.proposed_changes,
    cards.shown_fields,
    cards.tool_labels,
    cards.with_names,
    reads.model_named,
):
    changes.add_app_template_global(helper)
changes.add_app_template_global(cards.DOORS.__getitem__, "door_name")
