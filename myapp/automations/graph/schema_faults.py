"""The fields and choices that a node names: unknown ones, and personal ones that it may not see."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from myapp.automations.graph.mentions import Mention, Mentions
from myapp.automations.graph.record_models import RecordModels
from myapp.automations.language.references import (
    Reference,
    every_reference,
    is_template,
    lone_reference,
    texts_in,
)
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import as_list, fixed_text
from myapp.automations.nodes.tools import ToolNode
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, choices, quoted
from myapp.data.access import ModelAccess, access_to
from myapp.data.formulas.expressions import condition_of
from myapp.data.operations.reads import BESIDE_DATA
from myapp.data.permissions import PII
from myapp.data.personal_choices import hides_choices
from myapp.data.query.filters import compared_values
from myapp.data.query.paths import hops_of, read_path
from myapp.data.query.selection import parse_sort
from myapp.data.schemas import Condition, Metric
from myapp.data.types.base import Context, Field, parse_value

_BESIDE_FIELDS = (*BESIDE_DATA, "*")
_NEVER_CHANGED = (
    "{} comes from linked records, so it can change with no edit of this one. Watch the fields that "
    "it uses, or let the automation run when a record starts to match."
)


class Fault(NamedTuple):
    path: str
    message: str
    # Whether giving the automation personal fields would mend it.
    is_personal: bool = False


class SchemaCheck:
    def __init__(self, actor: Actor, models: RecordModels, *, sees_personal: bool) -> None:
        self._actor, self._models, self._sees_personal = actor, models, sees_personal
        self._mentions = Mentions(models)

    def faults(self, node: Node) -> Iterator[Fault]:
        kind, model = node_types().get(node.type), self._models.of(node)
        if (
            model
            and kind
            and (kind.is_trigger or (isinstance(kind, ToolNode) and kind.names_model))
        ):
            # Only names are checked this way. No value is read, and no hidden choice is told.
            knowing = replace(self._actor, permissions=self._actor.permissions | {PII})
            yield from self._arguments(access_to(knowing, model), node.config)
        if node.type == "condition":
            yield from self._comparison(node)
        for place, text in texts_in(node.config):
            for reference in every_reference(text):
                yield from self._reference(node, place, reference)

    def _arguments(self, access: ModelAccess, config: dict[str, Any]) -> Iterator[Fault]:
        for place, name in _field_names(config):
            try:
                yield from self._personal(place, field := read_path(access, name, place))
                if place == "changed" and _follows_links(field):
                    yield Fault(place, _NEVER_CHANGED.format(field.label))
            except Invalid as error:
                yield from _faults_of(error)
        for position, part in enumerate(as_list(config.get("filter"))):
            yield from self._filter(access, f"filter.{position}", part)
        for part in ("data", "set"):
            for name, value in config[part].items() if isinstance(config.get(part), dict) else ():
                place = f"{part}.{name}"
                try:
                    field = access.model.field(name, place)
                except Invalid as error:
                    yield from _faults_of(error)
                    continue
                if not access.may_change(field):
                    why = "is worked out" if field.computed else "is read-only for you"
                    yield Fault(place, f"{field.label} {why}, so a step cannot give it a value.")
                yield from self._personal(place, field) if "id" in config else ()
                yield from self._choice(place, field, value) if part == "data" else ()
        try:
            for field, _ in parse_sort(access, _sort(config)) if "sort" in config else ():
                yield from self._personal("sort", field)
            if where := fixed_text(config, "where").strip():
                for field in condition_of(access, where, "where").reads:
                    yield from self._personal("where", field)
        except Invalid as error:
            yield from _faults_of(error)

    def _filter(self, access: ModelAccess, place: str, part: object) -> Iterator[Fault]:
        try:
            tests = Condition.parse(part).leaves()
        except Invalid:  # The check of the config's shape says so.
            return
        for test in (one for one in tests if not is_template(one.field)):
            try:
                field = read_path(access, test.field, place)
                yield from self._personal(place, field)
                is_fixed = not any(is_template(text) for _, text in texts_in(test.model_dump()))
                # A record or a person that it names may come later.
                if is_fixed and not (field.type.is_reference or hides_choices(self._actor, field)):
                    compared_values(field, test, access.context)
            except Invalid as error:
                yield from _faults_of(error)
            except ValueError as error:
                yield Fault(place, str(error))

    def _comparison(self, node: Node) -> Iterator[Fault]:
        left = lone_reference(node.config.get("left"))
        if left and not left.filters and node.config.get("op", "eq") in ("eq", "ne", "in"):
            right = node.config.get("right")
            for mention in self._mentions.of(node, left):
                if mention.is_last and mention.field:
                    is_several = node.config.get("op") == "in" and isinstance(right, str)
                    is_split = is_several and not is_template(right)
                    values = re.split("[,;]", str(right)) if is_split else right
                    yield from self._choice("right", mention.field, values)

    def _choice(self, place: str, field: Field, value: object) -> Iterator[Fault]:
        if not field.type.has_choices or hides_choices(self._actor, field):
            return
        for one in (one for one in as_list(value) if not is_template(one)):
            try:
                parse_value(field, one, Context(self._actor))
            except ValueError as error:
                yield Fault(place, str(error))

    def _reference(self, node: Node, place: str, reference: Reference) -> Iterator[Fault]:
        has_default = bool(reference.filters) and reference.filters[0][0] == "default"
        for mention in self._mentions.everywhere(node, reference):
            if mention.field is None:
                yield Fault(place, _unknown(mention))
            elif not has_default:
                yield from self._personal(place, field := mention.field)
                if field.target and not (mention.is_last or self._reads_target(field)):
                    yield Fault(place, f"You cannot read the records that {field.label} links to.")

    def _reads_target(self, field: Field) -> bool:
        target = self._models.target_of(field)
        return target is not None and access_to(self._actor, target).may("read")

    def _personal(self, place: str, field: Field) -> Iterator[Fault]:
        if field.personal and not self._sees_personal:
            message = (
                f"{field.label} is personal, and this automation may not see it. A person who may "
                "can tick personal fields under Settings in its editor."
            )
            yield Fault(place, message, is_personal=True)


def _unknown(mention: Mention) -> str:
    valid = choices(field.key for field in mention.model.fields)
    return f"{mention.model.name} has no field {quoted(mention.name)}. Valid: {valid}."


def _faults_of(error: Invalid) -> Iterator[Fault]:
    return (Fault(*pair) for pair in error.fields.items())


def _sort(config: dict[str, Any]) -> str | None:
    """Totals sort by the columns of their result."""
    is_of_totals = not config.keys().isdisjoint(("metrics", "groupBy", "group_by"))
    return None if is_of_totals else fixed_text(config, "sort")


def _field_names(config: dict[str, Any]) -> Iterator[tuple[str, str]]:
    names = [
        (place, str(name).partition(":")[0])
        for place in ("changed", "field", "fields", "groupBy", "group_by")
        for name in as_list(config.get(place) or None)
    ]
    for metric in as_list(config.get("metrics")):
        with suppress(ValueError):
            names.append(("metrics", Metric.model_validate(metric).field or "*"))
    return (pair for pair in names if pair[1] not in _BESIDE_FIELDS and not is_template(pair[1]))


def _follows_links(field: Field) -> bool:
    return bool(hops_of(field) or (field.formula and field.formula.models))
