"""The records that cells name, among those that are stored and those that the import makes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from myapp.core.errors import Invalid
from myapp.data.access import ModelAccess
from myapp.data.importing.formats.cells import Cell, cell_text
from myapp.data.importing.planning.plans import Target
from myapp.data.importing.readying import Ready
from myapp.data.operations.field_specs import matched_field
from myapp.data.storage.look_ups import RecordFinder
from myapp.data.storage.store import Columns
from myapp.data.types.base import Context, Field, Stored, Targets
from myapp.data.types.relation import naming_fields

Parser = Callable[[Cell], Stored]


def link_parser(field: Field, by: Field | None, context: Context, finder: RecordFinder) -> Parser:
    """With `by`, nothing else names a record."""

    def rows_with(targets: Targets, naming: Field, stored: Stored) -> list[int] | None:
        return finder.rows_with(targets, naming, stored) if not by or by.id == naming.id else []

    field, context = _matching(field, by), replace(context, rows_with=rows_with)

    @lru_cache(maxsize=50_000)
    def parse(cell: Cell) -> Stored:
        return field.type.parse(
            field, list(cell) if type(cell) is tuple else cell_text(cell), context
        )

    return parse


def chosen_field(target: Target, related: ModelAccess) -> Field | None:
    if not (target.link and target.link.by):
        return None
    try:
        return related.field(matched_field(related.model, target.link.by).key, "matchBy")
    except Invalid as error:
        raise Invalid.at(target.argument, " ".join(error.fields.values())) from None


class Links:
    """For the columns that link to a model of the same import."""

    def __init__(self, parts: Sequence[Ready]) -> None:
        self._finder, self._parts = RecordFinder(), {part.plan.model_key: part for part in parts}
        # By model key, the fields that some column names its records by.
        self._naming: dict[str, dict[str, Field]] = {}
        self._parsers = {part.plan.model_key: dict(self._parsers_of(part)) for part in parts}

    def parsers(self, part: Ready) -> Mapping[str, Parser]:
        """By column."""
        return self._parsers[part.plan.model_key]

    def is_target(self, part: Ready) -> bool:
        return part.plan.model_key in self._naming

    def add(self, part: Ready, rows: Sequence[tuple[int, Columns]]) -> None:
        """The number that each of a file's rows has or gets, with its values."""
        for column, field in self._naming[part.plan.model_key].items():
            named = ((values.get(column), row) for row, values in rows)
            self._finder.add(field, (pair for pair in named if pair[0] is not None))

    def _parsers_of(self, part: Ready) -> Iterator[tuple[str, Parser]]:
        for target, field in zip(part.plan.targets, part.fields, strict=True):
            if target.link and target.is_deferred:
                yield (
                    field.column,
                    self._parser(part, target, field, self._parts[target.link.model_key]),
                )

    def _parser(self, part: Ready, target: Target, field: Field, related: Ready) -> Parser:
        model, live = related.access.model, related.live
        by, stored = chosen_field(target, related.access), live or related.access
        stored.require("read")
        fields = related.access.fields
        targets = Targets(
            model.id, stored.model.table, stored.visible, model.title_field, model.title_of, fields
        )
        naming = self._naming.setdefault(related.plan.model_key, {})
        for one in [by] if by else naming_fields(field, targets):
            naming[one.column] = one
            if live and one.column in live.model.by_column:
                self._finder.read(targets, one)
            else:
                self._finder.add(one, ())
        context = Context(part.access.actor, lambda _model_id: targets)
        if live is None:  # No id can be one of its records, and its table may not exist yet.
            context = replace(context, fetched={(field := _matching(field, by)): {}})
        return link_parser(field, by, context, self._finder)


def _matching(field: Field, by: Field | None) -> Field:
    if by is None or field.match_by == by.column:
        return field
    return replace(field, options={**field.options, "match_by": by.column})
