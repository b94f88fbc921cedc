"""A graph as it must be after an edit of a field.

What can be told before a run is rewritten. What a run computes cannot be, so that is reported.
"""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from myapp.analysis.sql_text.following import follow
from myapp.automations.graph.mentions import Mention, Mentions
from myapp.automations.graph.plan import Plan
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.language.references import (
    Path,
    Reference,
    every_reference,
    is_template,
    lone_path,
    texts_in,
    with_references,
)
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import as_list
from myapp.automations.nodes.query import HOLE, QueryNode, Template
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.schemas import Graph, Node
from myapp.core.errors import Invalid
from myapp.data.dependents.arguments import FIELD_ARGUMENTS, NAME_LISTS, ArgumentEditor
from myapp.data.dependents.conditions import matches_other_choices
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.expressions import follow_expression
from myapp.data.formulas.syntax import ExpressionError
from myapp.data.permissions import READ_SCHEMA

TOTALS = "monark_aggregate_records"
TOTAL_PREFIXES = ("", "count_", "count_distinct_", "sum_", "avg_", "min_", "max_")
# The parts of a record that are keyed by field.
_BY_FIELD = ("data", "currencies")
# Their `data` is another service's.
_FROM_OUTSIDE = ("trigger.webhook", "http", "ask_model")
# For a reference while an expression is read. It is a value, within quotes or not.
_STAND_IN = "7310582946017"

_COMPUTED = "It may name this field or a choice in a way that only a run can tell, so check it."
_OTHER_TYPE = "Its steps would get or send this field as another kind of value, so check them."
_MISFIT = "One of its steps holds a value or a filter that would no longer fit."
_OTHER_MATCHES = "One of its filters or conditions is kept, but may match other records."
_OLD_COLUMN = "A later step may read a column of its SQL by the old key, so check it."
_BRACES = (
    "The new value has {{ in it, which a step would take for a reference, so it is not carried."
)


class GraphEditor(ArgumentEditor):
    def __init__(self, edit: FieldEdit, plan: Plan) -> None:
        super().__init__(edit, edit.model)
        self.plan = plan
        # Known once `graph` has been called, as `uses_field` is.
        self.problems: list[str] = []
        # Whether a step's output holds the field's value outside its record.
        self.copies_value = False
        # Graphs follow whether or not whoever edits the field may list the models.
        reader = replace(edit.actor, permissions=edit.actor.permissions | {READ_SCHEMA})
        self._models = RecordModels(reader, plan)
        self._mentions = Mentions(self._models, edit.as_before)

    def graph(self) -> Graph:
        graph = self.plan.graph
        graph = graph.model_copy(update={"nodes": list(map(self._statement, graph.nodes))})
        if not any(map(self._may_use_field, graph.nodes)):
            return graph
        nodes = [node.model_copy(update={"config": self._config(node)}) for node in graph.nodes]
        return graph.model_copy(update={"nodes": nodes})

    def _may_use_field(self, node: Node) -> bool:
        if not _is_on_records(node):
            return any(self._mine(node, one) for one in every_reference(node.config))
        if self._is_mine(node) is not False:
            return True
        probe = GraphEditor(self.edit, self.plan)
        probe._config(node)
        return probe.uses_field

    def _statement(self, node: Node) -> Node:
        """A SQL step, with the field's new key and choices."""
        text = node.config.get("sql")
        if not (isinstance(node_types().get(node.type), QueryNode) and isinstance(text, str)):
            return node
        try:
            template = Template.of(text)
        except Invalid:
            return node
        followed = follow(template.sql, self.edit, as_list(node.config.get("parameters")))
        if followed is None:
            return node
        self.uses_field = self.copies_value = True
        self.problems += [followed.problem] if followed.problem else []
        if followed.sql == template.sql:
            return node
        if followed.sql.count("{{") > template.sql.count("{{"):
            self.problems.append(_BRACES)
            return node
        read = (text for one in self.plan.graph.nodes for _, text in texts_in(one.config))
        by_name = re.compile(rf"(item|first|\d\]?)\.{self.edit.old.key}\b")
        if self.edit.old.key != self.edit.new.key and any(map(by_name.search, read)):
            self.problems.append(_OLD_COLUMN)
        return node.model_copy(
            update={"config": node.config | {"sql": template.written(followed.sql)}}
        )

    def _config(self, node: Node) -> dict[str, Any]:
        config, self._model = node.config, self.edit.model
        if node.type == "condition":
            config = self._comparison(node)
        elif node.type in ("set", "ask_model"):
            self._check_for_choices(config)
            self.copies_value |= any(self._mine(node, one) for one in every_reference(config))
        elif _is_on_records(node) and (model := self._models.of(node)):
            self._model = self.edit.as_before(model)
            config = self.arguments(config)
        elif _is_on_records(node):
            probe = GraphEditor(self.edit, self.plan)
            is_changed = probe.arguments(config) != config
            self.uses_field |= probe.uses_field
            self.problems += [_COMPUTED] * bool(is_changed or probe.problems)
        return {name: self._references(node, value) for name, value in config.items()}

    def _is_mine(self, node: Node) -> bool | None:
        """None where only a run can tell which model the node works on."""
        model = self._models.of(node)
        return None if model is None else model.id == self.edit.model.id

    # A step's arguments.

    def _argument(self, name: str, value: Any) -> Any:
        if name not in FIELD_ARGUMENTS or not is_template(value):
            return super()._argument(name, value)
        if self._model.id == self.edit.model.id:
            self._note_computed(name_only=name in NAME_LISTS)
        return value

    def _expression(self, text: str) -> str:
        try:
            template = Template.of(text)
            before = template.sql.replace(HOLE, _STAND_IN)
            followed = follow_expression(self.edit, self._model, before)
        except (ExpressionError, Invalid):  # Its runs fail already, and say why.
            return text
        if followed is None:
            self._check_for_choices(text)
            return text
        self.uses_field = True
        self.problems += [_MISFIT] * followed.leads_elsewhere
        self._check_for_choices(followed.name)
        is_carried = self.edit.renamed_choices and followed.name != before
        self.problems += [_OTHER_MATCHES] * (self.edit.changes_values and not is_carried)
        if followed.name == before:
            return text
        if "{{" in followed.name or followed.name.count(_STAND_IN) != len(template.references):
            self.problems.append(_BRACES if "{{" in followed.name else _COMPUTED)
            return text
        return template.written(followed.name.replace(_STAND_IN, HOLE))

    def _value(self, value: Any) -> Any:
        if not _has_template(value):
            return self._literal(value, super()._value(value))
        self._note_type()
        self._check_for_choices(value)
        return self._choices(value) if isinstance(value, list) else value

    def _condition(self, part: dict[str, Any]) -> dict[str, Any]:
        if is_template(part.get("field")) and self._model.id == self.edit.model.id:
            self._note_computed(name_only=True)
        return super()._condition(part)

    def _operands(self, part: dict[str, Any]) -> dict[str, Any]:
        if not _has_template(part):
            return dict(self._literal(part, super()._operands(part)))
        self._note_type()
        self._check_for_choices(part.get("value"))
        return part | ({"values": self._choices(part["values"])} if "values" in part else {})

    def _literal(self, before: Any, after: Any) -> Any:
        """Whoever names a choice must not get to write references in another's automation."""
        if after != before and _count_templates(after) > _count_templates(before):
            self.problems.append(_BRACES)
            return before
        return after

    def _choices(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._choices(item) for item in value]
        return self._literal(value, self.edit.choice(value))

    # Conditions.

    def _comparison(self, node: Node) -> dict[str, Any]:
        config, op = node.config, node.config.get("op", "eq")
        for side, other in (("left", "right"), ("right", "left")):
            if (path := lone_path(config.get(side))) is None or other not in config:
                continue
            source = self.plan.source_of(node, path.keys)
            if source and path.keys[-1] == "changed" and self._is_mine(source) is not False:
                if self._is_mine(source):
                    return config | {other: self._argument("changed", config[other])}
                if config[other] == self.edit.old.key:
                    self._note_computed(name_only=True)
            elif self._place_in(node, path.keys) is not None or any(
                one.is_last for one in self._mine(node, Reference(path, ()))
            ):
                return config | {other: self._compared(op, config[other])}
        self._check_for_choices(config)
        return config

    def _compared(self, op: str, value: Any) -> Any:
        """What a condition compares this field's value with."""
        edit = self.edit
        if _has_template(value):
            self._check_for_choices(value)
        elif op in ("contains", "starts") and not edit.old.type.is_list:
            self.problems += [_OTHER_MATCHES] * matches_other_choices(edit, op, value)
            return value
        parts = value.split(",") if op == "in" and isinstance(value, str) else value
        after = self._choices(parts)
        removed = {
            one.casefold() for one in edit.old.choices if edit.choice(one) not in edit.new.choices
        }
        if edit.new.choices and any(
            text.strip().casefold() in removed for _, text in texts_in(parts)
        ):
            self.problems.append(_MISFIT)
        return value if after == parts or is_template(value) else after

    # References.

    def _references(self, node: Node, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._references(node, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._references(node, item) for item in value]
        if is_template(value):
            with suppress(Invalid):
                return with_references(value, lambda reference: self._reference(node, reference))
        return value

    def _reference(self, node: Node, reference: Reference) -> Reference:
        def operand(one: Any) -> Any:
            if not isinstance(one, Path):
                return one
            return Path(self._keys(node, self._renamed(node, Reference(one, ())).head.keys))

        filters, reference = [], self._renamed(node, reference)
        reached = reference.head.keys if isinstance(reference.head, Path) else ()
        for name, arguments in reference.filters:
            if name == "map" and reached and isinstance(arguments[0], str):
                depth, reached = len(reached), (*reached, *arguments[0].split("."))
                inside = self._keys(node, reached, start=depth)[depth:]
                filters.append((name, (".".join(inside),)))
            else:
                filters.append((name, tuple(map(operand, arguments))))
        return Reference(operand(reference.head), tuple(filters))

    def _mine(self, node: Node, reference: Reference) -> list[Mention]:
        return [one for one in self._mentions.of(node, reference) if one.field is self.edit.old]

    def _renamed(self, node: Node, reference: Reference) -> Reference:
        """Wherever it is certain to name this field: also beyond a relation, and in a filter."""
        head, filters = reference.head, list(reference.filters)
        for mention in self._mine(node, reference):
            self.uses_field = True
            self._note_type()
            name, (path, *rest) = ("", [""]) if mention.filter is None else filters[mention.filter]
            keys = list(head.keys) if mention.filter is None else path.split(".")
            keys[mention.position] = self.edit.new.key
            if mention.filter is None:
                head = Path(tuple(keys))
                continue
            if name == "where" and mention.is_last and rest and isinstance(rest[-1], str):
                rest[-1] = self._compared(rest[0] if len(rest) > 1 else "eq", rest[-1])
            filters[mention.filter] = name, (".".join(keys), *rest)
        return Reference(head, tuple(filters))

    def _keys(self, node: Node, keys: tuple[str, ...], start: int = 0) -> tuple[str, ...]:
        if keys and "." in keys[-1]:
            return (*keys[:-1], self._path_key(node, keys))
        if (place := self._place_in(node, keys)) is None or place < start:
            return keys
        self._note_type()
        renamed = keys[place].removesuffix(self.edit.old.key) + self.edit.new.key
        return (*keys[:place], renamed, *keys[place + 1 :])

    def _path_key(self, node: Node, keys: tuple[str, ...]) -> str:
        """The last of `item.data["customer.country"]` or of `item["sum_product.price"]`."""
        source, key = self.plan.source_of(node, keys), keys[-1]
        if source and source.type not in _FROM_OUTSIDE and (model := self._models.of(source)):
            for op in TOTAL_PREFIXES if totals_behind(self.plan, source) else ("",):
                if key.startswith(op) and (followed := self._followed(model, key.removeprefix(op))):
                    self._note_type()
                    return op + followed.name
        return key

    def _place_in(self, node: Node, keys: tuple[str, ...]) -> int | None:
        """Which of a path's keys names this field."""
        key, source = self.edit.old.key, self.plan.source_of(node, keys)
        if source is None or source.type in _FROM_OUTSIDE:
            return None
        places = [n for n in range(1, len(keys)) if keys[n] == key and keys[n - 1] in _BY_FIELD]
        if totals_behind(self.plan, source) and keys[-1] in (f"{op}{key}" for op in TOTAL_PREFIXES):
            places = [len(keys) - 1]
        if not places or self._is_mine(source) is False:
            return None
        if self._is_mine(source) is None:
            self._note_computed(name_only=True)
            self._note_type()
            return None
        self.uses_field = True
        return places[0]

    # What cannot be rewritten.

    def _note_computed(self, *, name_only: bool) -> None:
        edit = self.edit
        self.uses_field = True
        if edit.old.key != edit.new.key or (edit.changes_values and not name_only):
            self.problems.append(_COMPUTED)

    def _note_misfit(self) -> None:
        self.problems.append(_MISFIT)

    def _note_other_matches(self) -> None:
        self.problems.append(_OTHER_MATCHES)

    def _note_type(self) -> None:
        old, new = self.edit.old, self.edit.new
        if (self.edit.convert or old.multiple != new.multiple) and not (
            (old.type is new.type and (old.target, old.multiple) == (new.target, new.multiple))
            or (old.type.is_number and new.type.is_number)
            or (old.type.searchable and not old.type.is_list and new.type.takes_any_text)
        ):
            self.problems.append(_OTHER_TYPE)

    def _check_for_choices(self, value: Any) -> None:
        words = "\n".join(text for _, text in texts_in(value))
        for choice in self.edit.renamed_choices:
            if re.search(rf"(?<![\w.]){re.escape(choice)}(?!\w)", words, re.IGNORECASE):
                self.uses_field = True
                self.problems.append(_COMPUTED)


def totals_behind(plan: Plan, node: Node) -> Node | None:
    """The step itself if it gives totals, or the one whose totals a loop goes through."""
    if node.type == "for_each" and (path := lone_path(node.config.get("items"))):
        node = plan.source_of(node, path.keys) or node
    return node if node.type == TOTALS else None


def _is_on_records(node: Node) -> bool:
    kind = node_types().get(node.type)
    is_data_step = isinstance(kind, ToolNode) and kind.names_model
    return is_data_step or bool(kind and kind.is_about_records(node.config))


def _count_templates(value: object) -> int:
    return sum(is_template(text) for _, text in texts_in(value))


def _has_template(value: object) -> bool:
    return _count_templates(value) > 0
