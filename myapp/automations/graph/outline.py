"""A graph in words: for Confirm cards, the activity log and lists."""

import re
from collections.abc import Iterator
from typing import Any

from myapp.automations.graph.plan import Plan
from myapp.automations.language.values import as_text
from myapp.automations.nodes import node_types
from myapp.automations.schemas import Node
from myapp.core.util import codec

_BRACES = re.compile(r"\{\{\s*(?:trigger\.record\.data\.|trigger\.|steps\.)?([^{}]{0,200}?)\s*\}\}")
_SECRET = re.compile(r"\{\{\s*secrets\W+(\w+)")


def title_of(node: Node) -> str:
    kind = node_types().get(node.type)
    return node.label or (kind.label if kind else node.type)


def summary_of(node: Node) -> str:
    """A few words on its config, with references shortened."""
    kind = node_types().get(node.type)
    return _BRACES.sub(r"‹\1›", kind.summary(node.config)[:300]) if kind else ""


def trigger_summary(trigger: dict[str, Any]) -> str:
    node = Node.model_validate(trigger)
    return summary_of(node) or node_types()[node.type].label


def contacts_of(plan: Plan) -> list[str]:
    """Every outside address that the graph would contact, and the secrets that it would send."""
    lines: list[str] = []
    for node in plan.in_order:
        if (kind := node_types().get(node.type)) and kind.irreversible:
            lines += kind.contacts(node.config)
            secrets = _SECRET.findall(codec.dumps(node.config))
            lines += [
                f"Sends the secret {name} to that address." for name in dict.fromkeys(secrets)
            ]
    return lines


def outline_of(plan: Plan) -> str:
    """One fact a line, so that a line diff of two outlines shows what changed."""
    lines = []
    for node in plan.in_order:
        kind = node_types().get(node.type)
        named = f" “{node.label}”" if node.label else ""
        lines.append(f"{node.id}: {kind.label if kind else node.type}{named}")
        lines += [f"  {path}: {text}" for path, text in _settings(node.config, "")]
        lines += [
            f"  {'then' if edge.handle == 'out' else edge.handle} → {edge.target}"
            for edge in plan.leaving[node.id]
        ]
    return "\n".join(lines)


def _settings(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _settings(item, f"{path}.{key}" if path else key)
    else:
        yield path, as_text(value).replace("\n", "\n    ")
