"""Links to records of a model. Targets that an actor may not see count for nothing, and are kept."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import wtforms
from sqlalchemy import (
    Column,
    ColumnElement,
    Select,
    Table,
    bindparam,
    delete,
    false,
    literal,
    null,
    select,
)

from myapp.core.db import db
from myapp.core.db.direct import fetch_rows
from myapp.core.db.many_rows import among, as_one_value
from myapp.core.db.statement_cache import Parameters, cached_statement
from myapp.core.errors import quoted
from myapp.core.json_schema import Schema
from myapp.core.util import codec
from myapp.core.util.formats import Formats
from myapp.data.models import RecordLink
from myapp.data.parsing.lists import linked_names
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.storage import links
from myapp.data.types.base import (
    EQUALITY,
    LIST_OPERATOR_LABELS,
    Context,
    Field,
    FieldType,
    Labels,
    Stored,
    Targets,
    parse_value,
    single,
)
from myapp.data.types.choices import as_list

MAX_LINKS = 1000
_MAX_ALIKE = 1000


def _rows(ids: Collection[str], model_id: int) -> list[int]:
    return [parts[1] for parts in map(split_record_id, ids) if parts and parts[0] == model_id]


@cached_statement
def _titles(table: Table, title: str | None, visible: ColumnElement[bool]) -> Select[Any, Any]:
    wanted = among(table.c.id, bindparam("rows"))
    return select(table.c.id, table.c[title] if title else null()).where(wanted, visible)


def naming_fields(field: Field, targets: Targets) -> list[Field]:
    """What a text is looked up in: the chosen field and the title, or the title and then the keys."""
    title = [targets.title] if targets.title else []
    if chosen := [one for one in targets.fields if one.column == field.match_by]:
        return list(dict.fromkeys(chosen + title))
    return list(dict.fromkeys(title + [one for one in targets.fields if one.unique]))


def _check_count(field: Field, links: Sequence[str]) -> None:
    if len(links) > (most := MAX_LINKS if field.options["multiple"] else 1):
        raise ValueError(f"This links to at most {most:,} record(s).")


def _not_found(text: str) -> ValueError:
    return ValueError(f"No record {quoted(text)} was found in the related model.")


class RelationType(FieldType):
    name, label, icon = "relation", "Relation", "arrow-up-right"
    operators = (*EQUALITY, "contains")
    option_names = ("target", "multiple", "match_by")
    indexable = can_be_title = can_be_unique = can_have_default = shown_as_stored = False
    is_list = is_reference = True
    cell, control = "records", "picker"
    operator_labels = LIST_OPERATOR_LABELS

    def configure(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if not options.get("target"):
            raise ValueError("A relation needs a target: the key of the model that it points at.")
        chosen = {"match_by": options["match_by"]} if options.get("match_by") else {}
        return {"target": options["target"], "multiple": bool(options.get("multiple")), **chosen}

    def parse(self, field: Field, value: Any, context: Context) -> str | None:
        """Ids, or titles or keys that each match exactly one record."""
        multiple = field.options["multiple"]
        if isinstance(value, str) and not value.lstrip().startswith(('["', "[]", "rec_")):
            value = value.split(";") if multiple else [value]  # A title may hold a comma.
        sent = [_reference(item) for item in as_list(value)]
        _check_count(field, sent)
        known = self.labels(field, sent, context)
        ids = [
            one
            for text in sent
            for one in ([text] if text in known else self._named(field, text, context))
        ]
        _check_count(field, ids)
        return codec.dumps(list(dict.fromkeys(ids))) if ids else None

    def _named(self, field: Field, text: str, context: Context) -> list[str]:
        """One record, or else a list of them as Airtable and Notion write it."""
        if found := self._find(field, text, context):
            return [found]
        names = linked_names(text)[: MAX_LINKS + 1]
        ids = [] if names == [text] else [self._find(field, name, context) for name in names]
        if ids and all(ids):
            return list(filter(None, ids))
        raise _not_found(names[ids.index(None)] if any(ids) else text)

    def _find(self, field: Field, text: str, context: Context) -> str | None:
        targets, rows = context.targets(field.options["target"]), set[int]()
        if targets is None or split_record_id(text):
            return None
        naming = naming_fields(field, targets)
        for one in naming:
            rows.update(self._rows_with(targets, one, text, context, is_alone=len(naming) == 1))
            if rows and one is targets.title:
                break
        if len(rows) > 1:
            raise ValueError(f"Several records are called {quoted(text)}. Give the id of one.")
        return record_id(targets.model_id, rows.pop()) if rows else None

    def _rows_with(
        self, targets: Targets, field: Field, text: str, context: Context, *, is_alone: bool
    ) -> list[int]:
        try:
            stored = parse_value(field, text, context)
        except ValueError:
            return []
        # A bare 7 is more likely another field's than short for INV-0007.
        if (
            field.type.is_automatic
            and not is_alone
            and text.isdigit()
            and field.type.show(field, stored, {}) != text
        ):
            return []
        if (known := context.rows_with(targets, field, stored)) is not None:
            return known
        column = targets.table.c[field.column]
        visible = select(targets.table.c.id, column).where(targets.visible)
        if exact := list(db.session.scalars(visible.where(column == stored).limit(2))):
            return exact
        # In any letter case. The order, which has an index, ignores accents too, and those count.
        key, wanted = field.type.sort_key, literal(stored, column.type)
        alike = db.session.execute(visible.where(key(column) == key(wanted)).limit(_MAX_ALIKE))
        return [row for row, found in alike if str(found).casefold() == str(stored).casefold()]

    def ids(self, stored: str) -> Sequence[str]:
        return codec.load_texts(stored)

    def labels(self, field: Field, ids: Collection[str], context: Context) -> Labels:
        if (fetched := context.fetched.get(field)) is not None:
            return {one: fetched[one] for one in ids if one in fetched}
        targets = context.targets(field.options["target"])
        if targets is None or not (rows := _rows(ids, targets.model_id)):
            return {}
        title = targets.title.column if targets.title else None
        found = fetch_rows(
            _titles(targets.table, title, targets.visible), {"rows": as_one_value(rows)}
        )
        return {
            record_id(targets.model_id, row): targets.title_of(stored, row) for row, stored in found
        }

    def show(self, field: Field, stored: str, labels: Labels) -> Any:
        visible = [target for target in self.ids(stored) if target in labels]
        return (visible or None) if field.options["multiple"] else next(iter(visible), None)

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return "; ".join(labels[target] for target in as_list(shown))

    def merged(self, field: Field, old: Stored, new: Stored, context: Context) -> Stored:
        if old is None or (new is not None and not field.options["multiple"]):
            return new
        had, sent = self.ids(old), self.ids(new) if new else []
        visible = self.labels(field, had, context)
        if sent == [target for target in had if target in visible]:
            return old
        kept = [*sent, *(target for target in had if target not in visible and target not in sent)]
        return codec.dumps(kept) if kept else None

    def written(
        self, field: Field, model_id: int, values: Mapping[int, Stored], context: Context
    ) -> None:
        earlier = RecordLink.link_set == field.link_set, among(RecordLink.source.expression, values)
        db.session.connection().execute(delete(RecordLink).where(*earlier))
        links.insert(links.of(field, values.items()))

    def operand(self, field: Field, value: Any, context: Context) -> str:
        text = _reference(value)
        if found := text if split_record_id(text) else self._find(field, text, context):
            return found
        raise _not_found(text)

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        return [_rows(operands, field.options["target"])] if operands else []

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        """`eq`, `in` and `contains` all ask whether it links to one of the records."""
        targets = context.targets(field.options["target"])
        if targets is None:
            return false()
        target, source = targets.table.c.id, column.table.c.id
        visible = select(target).where(targets.visible)
        if op == "present":  # Asked of each row in turn, so that a page need not list every link.
            link = RecordLink.__table__.alias()
            is_seen = visible.where(target == link.c.target).correlate(link).exists()
            own = select(link.c.target).where(
                link.c.link_set == field.link_set, link.c.source == source
            )
            return own.where(is_seen).correlate(column.table).exists()
        wanted = RecordLink.target.in_(visible.where(target.in_(parameters[0])).correlate(None))
        return source.in_(
            select(RecordLink.source).filter_by(link_set=field.link_set).where(wanted)
        )

    def json_schema(self, field: Field) -> Schema:
        one = {"type": "string", "description": "A record's id."}
        return {"type": "array", "items": one} if field.options["multiple"] else one

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return wtforms.SelectMultipleField(**settings, choices=[], validate_choice=False)

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> Any:
        return as_list(shown)


def _reference(item: Any) -> str:
    """Models often send the whole record where its id is wanted."""
    return single(item.get("id", item) if isinstance(item, dict) else item, "a record's id").strip()
