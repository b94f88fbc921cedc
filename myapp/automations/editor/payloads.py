"""A test's payload from a form: a record to pick, or one input for each value that steps read."""

from collections.abc import Mapping
from typing import Any

from myapp.automations.graph.plan import Plan
from myapp.automations.language.references import (
    Path,
    is_template,
    lone_path,
    references_in,
    texts_in,
)
from myapp.automations.nodes import node_types
from myapp.core.actor import Actor
from myapp.core.errors import Forbidden, NotFound
from myapp.core.web.schema_form import typed
from myapp.data.access import readable_models
from myapp.data.operations.reads import list_records

SAMPLES = 12


def sample_records(
    actor: Actor, trigger: Mapping[str, Any], search: str
) -> list[dict[str, Any]] | None:
    """The latest records that could set it off, or None if records do not."""
    config = trigger["config"]
    if not node_types()[trigger["type"]].is_about_records(config):
        return None
    keys = [config["model"]] if config.get("model") else [m.key for m in readable_models(actor)]
    asked = {"search": search[:500], "limit": max(SAMPLES // (len(keys) or 1), 1), "count": False}
    try:
        return [one for key in keys for one in list_records(actor, asked | {"key": key}).items]
    except (Forbidden, NotFound):
        return []


def used_paths(plan: Plan) -> dict[Path, bool]:
    """The innermost values of the payload that steps read, and whether a loop goes over each."""
    loops = {
        lone_path(node.config.get("items")) for node in plan.in_order if node.type == "for_each"
    }
    paths = dict.fromkeys(
        path
        for node in plan.in_order
        for _, text in texts_in(node.config)
        if is_template(text)
        for reference in references_in(text)
        for path in reference.paths
        if path.keys[0] == "trigger" and len(path.keys) > 1
    )
    outer = {path.keys[:length] for path in paths for length in range(len(path.keys))}
    return {path: path in loops for path in paths if path.keys not in outer}


def payload_from(paths: Mapping[Path, bool], form: Mapping[str, str]) -> dict[str, Any]:
    payload: dict[str, Any] = {}
    for path, is_list in paths.items():
        holder, text = payload, form.get(str(path), "")
        for key in path.keys[1:-1]:
            holder = holder.setdefault(key, {})
        lines = [typed(line.strip()) for line in text.splitlines() if line.strip()]
        holder[path.keys[-1]] = lines if is_list else typed(text)
    return payload
