"""A path after an edit of a field that it goes through or ends in."""

from typing import NamedTuple

from myapp.data.catalog import Model
from myapp.data.dependents.edit import FieldEdit
from myapp.data.names import field_key
from myapp.data.query.filter_parts import BACK
from myapp.data.query.paths import Hop, forward_hop, reverse_hops

LEADS_ELSEWHERE = "The field would no longer lead to the same model."


class Followed(NamedTuple):
    # The name afterwards. Unchanged, if it would lead elsewhere.
    name: str
    ends_in_field: bool
    leads_elsewhere: bool


def follow_stored(edit: FieldEdit, column: str) -> Followed | None:
    """For a field or path that is named by its `column`. None if it does not use the field."""
    steps = column.split(".")
    places = [n for n, step in enumerate(steps) if step.removeprefix(BACK) == edit.old.column]
    after = [step.replace(edit.old.column, edit.new.column) for step in steps]
    return _followed(edit, steps, {place: after[place] for place in places})


def follow_named(edit: FieldEdit, model: Model, name: str) -> Followed | None:
    """For a path that starts at `model`, and is named by keys or labels."""
    steps, after = name.split("."), {}
    is_renamed = (edit.old.key, edit.old.label) != (edit.new.key, edit.new.label)
    for place, step in enumerate(steps):
        model = edit.as_before(model)
        if field := model.find_field(step.strip(), built_in=True):
            hop = forward_hop(model, field)
            if field is edit.old:
                is_alias = step == "title" != field.key
                after[place] = edit.new.key if is_renamed and not is_alias else step
        else:
            edited = [Hop(edit.old, model, edit.model, True)] * (edit.old.target == model.id)
            ways = [*edited, *reverse_hops(model)]
            hop = next((one for one in ways if field_key(step) in (one.key, one.long_key)), None)
            if hop and hop.field is edit.old:
                is_long = field_key(step) == hop.long_key
                renamed = hop.long_key.removesuffix(edit.old.key) + edit.new.key
                after[place] = renamed if is_long else step
        if hop is None:
            break
        model = hop.end
    return _followed(edit, steps, after)


def _followed(edit: FieldEdit, steps: list[str], after: dict[int, str]) -> Followed | None:
    if not after:
        return None
    last = len(steps) - 1
    if min(after) < last and edit.old.target != edit.new.target:
        return Followed(".".join(steps), ends_in_field=False, leads_elsewhere=True)
    name = ".".join(after.get(place, step) for place, step in enumerate(steps))
    return Followed(name, last in after, leads_elsewhere=False)
