"""Where a run stands in a graph that has been changed since, with all that it did kept."""

from typing import Any

from myapp.automations.engine.journal import Journal
from myapp.automations.engine.progress import Progress
from myapp.automations.graph.following import TOTALS, totals_behind
from myapp.automations.graph.plan import Plan
from myapp.automations.graph.write_backs import FIND
from myapp.automations.language.references import is_template, texts_in
from myapp.automations.nodes import node_types
from myapp.automations.renames import Renames
from myapp.automations.schemas import Node
from myapp.core.errors import Conflict
from myapp.core.util import clock
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.names import model_key


def move(progress: Progress, journal: Journal, old: Plan, new: Plan) -> None:
    """Change `progress` to fit the new graph. A step that was added before a finished one is left out."""
    same = {
        one
        for one, node in new.nodes.items()
        if one in old.nodes and old.nodes[one].type == node.type
    }
    loops = [frame.loop for frame in progress.frames[1:]]
    for depth, loop in enumerate(loops):
        if loop not in same or new.loops_around(loop)[::-1] != loops[:depth]:
            raise Conflict(
                f"It failed in the loop {loop}, which the present steps no longer have there."
            )
    unfinished = {one for frame in progress.frames for one in frame.todo}
    asleep = {one for frame in progress.frames for one in frame.asleep if one in same}
    done = same.intersection(progress.positions) - unfinished
    under_way = asleep.union(loops)
    passed = set[str]().union(*(new.upstream[one] for one in done | under_way))

    def handle_of(node_id: str) -> str:
        kind = node_types()[new.nodes[node_id].type]
        if node_id in done and (step := journal[progress.positions[node_id]])["status"] == "failed":
            return "error"
        if "done" in kind.handles:
            return "done"
        return kind.handle_for(step["output"]) if node_id in done else kind.handles[0]

    for frame in progress.frames:
        entry = (frame.loop, "each") if frame.loop else (new.triggers[0].id, "out")
        reached, frame.todo = list(dict.fromkeys(new.targets(*entry))), []
        for node_id in reached:  # It grows as the finished steps are followed.
            if node_id not in under_way and (node_id in done or node_id in passed):
                reached += [
                    one for one in new.targets(node_id, handle_of(node_id)) if one not in reached
                ]
            else:
                frame.todo.append(node_id)
        frame.asleep = {one: until for one, until in frame.asleep.items() if one in frame.todo}
    if any(loop not in frame.todo for loop, frame in zip(loops, progress.frames, strict=False)):
        raise Conflict("The present steps no longer lead to the loop that it failed in.")
    progress.positions = {one: at for one, at in progress.positions.items() if one in same}


def rename(progress: Progress, journal: Journal, old: Plan, new: Plan, renames: Renames) -> None:
    """Give what later steps can still read the present keys and choices."""
    for frame in progress.frames:
        frame.item = renames.applied(frame.item)
    for node_id, position in progress.positions.items():
        step = journal[position]
        asked, output = renames.applied(step["input"]), renames.applied(step["output"])
        written = [plan.nodes[node_id].config for plan in (old, new)]
        # A loop asks the Find's question again for each record.
        if (
            new.nodes[node_id].type == FIND
            and asked
            and _filled_at(written[0]) == _filled_at(written[1])
        ):
            asked |= _filled_as(written[1], asked)
        if model := _totalled(new, new.nodes[node_id], progress, journal):
            holder, rows = (
                (output, "rows") if new.nodes[node_id].type == TOTALS else (asked, "items")
            )
            if holder and isinstance(holder.get(rows), list):
                holder[rows] = [renames.of_totals(model, row) for row in holder[rows]]
            if holder and holder.get("currencies"):
                holder["currencies"] = renames.of_totals(model, holder["currencies"])
        journal.change(position, input=asked, output=output)
    journal.write()
    progress.renamed_at = clock.now().isoformat()


def _totalled(plan: Plan, node: Node, progress: Progress, journal: Journal) -> Model | None:
    """The model whose totals a step gave, or a loop goes through."""
    source = totals_behind(plan, node)
    if source is None or source.id not in progress.positions:
        return None
    asked = journal[progress.positions[source.id]]["input"] or {}
    return catalog.models().get(model_key(str(asked.get("key", ""))))


def _filled_at(config: Any) -> list[str]:
    return [place for place, text in texts_in(config) if is_template(text)]


def _filled_as(written: Any, filled: Any) -> Any:
    """A config, with the values that its references had before."""
    if not _filled_at(written):
        return written
    if isinstance(written, dict):
        return {name: _filled_as(one, filled.get(name)) for name, one in written.items()}
    if isinstance(written, list):
        return [
            _filled_as(one, filled[n] if n < len(filled) else None) for n, one in enumerate(written)
        ]
    return filled
