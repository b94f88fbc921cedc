"""Checks an expression's types and builds its SQL, in one pass. Formulas that it uses are inlined."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from difflib import get_close_matches
from functools import partial
from typing import Any

from sqlalchemy import BigInteger, ColumnClause, Text, bindparam, literal
from sqlalchemy.sql.visitors import iterate

from myapp.core.db import on_sqlite
from myapp.core.db.complexity import Measured, complexity
from myapp.core.errors import choices, quoted
from myapp.core.util import clock
from myapp.data.catalog import Model
from myapp.data.formulas import date_formats, dates, logic, numbers, texts, values  # noqa: F401
from myapp.data.formulas.functions import FUNCTIONS
from myapp.data.formulas.references import Models, Reference, columns_of, reference_to, source_of
from myapp.data.formulas.rollups import ROLLUP_NAMES, ROLLUPS
from myapp.data.formulas.rows import Rows
from myapp.data.formulas.syntax import TOO_COMPLEX, ExpressionError, Node, parse
from myapp.data.formulas.values import Kind, Value
from myapp.data.formulas.whole_numbers import SQL, Whole, whole
from myapp.data.query.paths import Hop
from myapp.data.types.base import Field
from myapp.data.types.dates import to_micros

# A name's stored form, given the hops of the rollup that it stands in. None makes it text.
Names = Callable[[Node, Sequence[Hop]], str | None]

# With what a query and its row rules add, SQLite's parser has room for no deeper one.
_MAX_NESTING = {True: 62, False: 150}
# A deeper formula is set apart, which leaves that room to whatever uses it.
_MAX_INLINED_NESTING = 36
_MAX_SIZE = 12_000
_MAX_NODES = 3000
_AGGREGATING = (*ROLLUP_NAMES, "filter where")
VIEWER_FUNCTIONS = {
    "today": "Today's date, in the viewer's time zone.",
    "me": "The person who is looking.",
}


class Circular(ExpressionError):
    pass


@dataclass
class Compilation:
    """What one expression has turned out to need, with the formulas that it uses."""

    models: Models
    # The formula fields that are being worked out, outermost first.
    within: list[Field] = dataclass_field(default_factory=list)
    # From the expression's own model.
    reads: dict[str, Reference] = dataclass_field(default_factory=dict)
    # The fields and choices in the expression's own text, by where they stand.
    named: dict[tuple[int, int], dict[str, Any]] = dataclass_field(default_factory=dict)
    # For a formula that passed when it was typed, to which a viewer's row rules only add.
    is_checked: bool = False
    depends_on_viewer: bool = False
    nodes: int = 0
    outermost: "_Scope | None" = None
    measured: Measured = dataclass_field(default_factory=dict)

    def of_text(self, text: str, model: Model, rows: Rows, names: Names) -> Value:
        try:
            return _Scope(self, model, rows, names, named=self.named).value(parse(text))
        except RecursionError:
            raise ExpressionError(TOO_COMPLEX, 0, len(text)) from None

    def of_field(self, field: Field, model: Model, rows: Rows) -> Value:
        self.outermost = _Scope(self, model, rows, _stored_name)
        try:
            return self.outermost.read(field)
        except RecursionError:
            raise ExpressionError(TOO_COMPLEX) from None
        except ValueError as error:
            raise ExpressionError(str(error)) from None


@dataclass(frozen=True)
class _Scope:
    compilation: Compilation
    model: Model
    rows: Rows
    names: Names
    # How it was reached from the expression's own model.
    path: tuple[Hop, ...] = ()
    named: dict[tuple[int, int], dict[str, Any]] = dataclass_field(default_factory=dict)
    # Inside a rollup: its hops, and the scope at the end of each, by their stored names.
    rolling: tuple[Hop, ...] = ()
    reached: Mapping[tuple[str, ...], "_Scope"] = dataclass_field(default_factory=dict)

    def value(self, node: Node) -> Value:
        self.compilation.nodes += 1
        try:
            value = self._value(node)
            if self.compilation.is_checked:
                return value
            size, nesting, _ = complexity(value.sql, self.compilation.measured)
        except ValueError as error:
            raise node.error(str(error)) from None
        except Circular as error:  # The outermost name on the way has the last word.
            if node.steps:
                error.start, error.end = node.start, node.end
            raise
        is_long = size > _MAX_SIZE or self.compilation.nodes > _MAX_NODES
        if is_long or nesting > _MAX_NESTING[on_sqlite()]:
            raise node.error(TOO_COMPLEX)
        return value

    def read(self, field: Field | None) -> Value:
        """One of the row's own values, or the record itself."""
        read = Reference(self.path, field)
        self.compilation.reads[read.column] = read
        if field is None:
            return Value(
                Kind.RECORD, self.rows.column(None), model_id=self.model.id, title=self._title
            )
        if field.formula:
            return self._formula(field)
        value = values.stored_value(field, self.rows.column(field), self.rows.actor.timezone)
        self.compilation.depends_on_viewer |= value.kind in (Kind.INSTANT, Kind.PERSON)
        return value

    def _value(self, node: Node) -> Value:
        if node.form == "number":
            return values.written_number(node.text)
        if node.form == "call":
            return self._call(node)
        if node.form != "text" and (reference := self._reference(node)):
            return self._lookup(reference)
        return replace(
            values.written_text(node.text), names_choice=partial(self._note_choice, node)
        )

    def _call(self, node: Node) -> Value:
        if node.is_call(*_AGGREGATING):
            return self._rollup(node)
        if node.is_call("now", *VIEWER_FUNCTIONS) and not node.arguments:
            return self._of_viewer(node.text)
        if node.text not in FUNCTIONS or node.is_call("distinct of"):
            known = [*(name for name, one in FUNCTIONS.items() if one.usage), *ROLLUPS, "today"]
            near = dict.fromkeys([*get_close_matches(node.text, known), *sorted(known)])
            raise node.error(f"There is no function {quoted(node.text)}. Valid: {choices(near)}.")
        return FUNCTIONS[node.text]([self.value(argument) for argument in node.arguments])

    def _of_viewer(self, name: str) -> Value:
        actor, self.compilation.depends_on_viewer = self.rows.actor, True
        if name == "today":
            return dates.day_value(clock.today(actor.timezone))
        if name == "me":
            return Value(Kind.PERSON, literal(actor.user_id, Text))
        if self.compilation.within:
            raise ValueError("With now(), a field would never hold still. Use today().")
        now = bindparam(None, type_=BigInteger, callable_=lambda: to_micros(clock.when_asked()))
        return Value(Kind.INSTANT, now, zone=actor.timezone)

    def _reference(self, node: Node) -> Reference | None:
        if (column := self.names(node, self.rolling)) is None:
            return None
        try:
            reference = reference_to(self.compilation.models, self.model, column)
        except LookupError:
            raise node.error("It uses a model that has been erased.") from None
        if any(field.archived for field in reference.fields):
            raise node.error("It uses a field that is archived.")
        if any(hop.end.deleted for hop in reference.hops):
            raise node.error("It uses a model that is in the trash.")
        braces = {"braces": True} if "{" in node.text else {}
        self.named[node.start, node.end] = {"field": reference.column, **braces}
        return reference

    def _note_choice(self, node: Node, field: Field, choice: str) -> None:
        self.named[node.start, node.end] = {"field": field.column, "choice": choice}

    def _from_nearest(self, hops: tuple[Hop, ...]) -> tuple["_Scope", tuple[Hop, ...]]:
        """The furthest that the rollups around have come along the hops, and the hops from there."""
        columns = columns_of(hops)
        for taken in range(len(hops), 0, -1):
            if scope := self.reached.get(columns[:taken]):
                return scope, hops[taken:]
        return self, hops

    def _along(self, hops: tuple[Hop, ...], rows: Sequence[Rows]) -> list["_Scope"]:
        return [
            _Scope(self.compilation, hop.end, its_rows, _stored_name, self.path + hops[: place + 1])
            for place, (hop, its_rows) in enumerate(zip(hops, rows, strict=True))
        ]

    def _lookup(self, reference: Reference) -> Value:
        start, hops = self._from_nearest(reference.hops)
        if not hops:
            return start.read(reference.field)
        if any(hop.many for hop in hops):
            raise ValueError(
                "This has several values for one record. Put it in sum(), count(), avg(), min(), "
                "max() or list()."
            )
        rows, subquery = start.rows.follow(hops)
        there = start._along(hops, rows)[-1].read(reference.field)
        return _brought_back(there, lambda sql: subquery(sql, ()))

    def _rollup(self, node: Node) -> Value:
        call, *filters = node.arguments if node.is_call("filter where") else [node]
        if not call.is_call(*ROLLUP_NAMES) or not call.arguments:
            raise ValueError("Name linked records to add up, as in sum(order_lines.total).")
        rollup, (argument, *others) = ROLLUP_NAMES[call.text], call.arguments
        if others and rollup.side_by_side and not filters and not self._many_hops(argument):
            return rollup.side_by_side(*map(self.value, call.arguments))
        if others:
            raise ValueError(
                f"Write {call.text}(…), with “filter (where …)” after it to pick records."
            )
        if argument.is_call("distinct of") and rollup.name in ("count", "list"):
            (argument,) = argument.arguments
            rollup = ROLLUPS["count_distinct"] if rollup.name == "count" else rollup
        if not (chain := self._many_hops(argument)):
            self.value(argument)  # A name that does not fit says why.
            raise argument.error(f"{call.text}() needs linked records, such as order_lines.total.")
        start, hops = self._from_nearest(chain)
        rows, subquery = start.rows.follow(hops)
        taken = range(len(chain) - len(hops) + 1, len(chain) + 1)
        ends = dict(
            zip((columns_of(chain[:n]) for n in taken), start._along(hops, rows), strict=True)
        )
        inside = replace(self, rolling=chain, reached={**self.reached, **ends})
        value = inside.value(argument)
        conditions = [inside._condition(one) for one in filters]
        if _lacks_inner_column(value.sql, rows[-1].column(None)):
            value = logic.first_that_holds(values.yes_or_no(rows[-1].column(None) > 0), value)
        return rollup.build(value, lambda sql: subquery(sql, conditions))

    def _condition(self, node: Node) -> SQL:
        try:
            return logic.as_condition(self.value(node))
        except ValueError as error:
            raise node.error(str(error)) from None

    def _names_in(self, node: Node) -> list[Reference]:
        """Those that do not fit are passed over here, and refused when they are read."""
        found = []
        for part in node.walk(skipping=_AGGREGATING):
            with suppress(ExpressionError):
                if part.steps and (reference := self._reference(part)):
                    found.append(reference)
        return found

    def _many_hops(self, node: Node) -> tuple[Hop, ...]:
        """The longest way in it to several records, as far as its last such hop."""
        chains: list[tuple[Hop, ...]] = [()]
        for reference in self._names_in(node):
            hops, rest = reference.hops, self._from_nearest(reference.hops)[1]
            if many := [place for place, hop in enumerate(rest) if hop.many]:
                chains.append(hops[: len(hops) - len(rest) + many[-1] + 1])
        return max(chains, key=len)

    def _formula(self, field: Field) -> Value:
        within = self.compilation.within
        ids = [one.id for one in within]
        if field.id in ids:
            circle = self._named([*within[ids.index(field.id) :], field])
            raise Circular(f"A formula cannot depend on itself: {circle}.")
        within.append(field)
        try:
            own = _Scope(self.compilation, self.model, self.rows, _stored_name, self.path)
            source = source_of(field.formula.pieces if field.formula else ())
            value = as_result(own.value(parse(source)))
            _, nesting, has_subquery = complexity(value.sql, self.compilation.measured)
            is_deep = on_sqlite() and has_subquery and nesting > _MAX_INLINED_NESTING
            return _brought_back(value, self.rows.set_apart) if is_deep else value
        except ExpressionError as error:
            if isinstance(error, Circular) or self is self.compilation.outermost:
                raise
            # Its own problem may tell of what the reader is not to know.
            is_complex = error.problem == TOO_COMPLEX
            raise ValueError(
                TOO_COMPLEX if is_complex else f"The formula of {field.label} does not work."
            ) from None
        finally:
            within.pop()

    def _named(self, circle: Sequence[Field]) -> str:
        """With their models, where two have one label."""
        if len({one.label for one in circle}) == len({one.id for one in circle}):
            return " → ".join(one.label for one in circle)
        models = self.compilation.models.values()
        holders = {one.id: model for model in models for one in model.fields}
        names = (
            f"{holders[one.id].name} › {one.label}"
            if one.id in holders and self.rows.actor.is_among(holders[one.id].limited_to)
            else one.label
            for one in circle
        )
        return " → ".join(names)

    def _title(self) -> Value:
        title = self.model.title_field
        return texts.as_text(self.read(title) if title else values.written_text("Untitled"))


def as_result(value: Value) -> Value:
    """As a formula field has it: a record by its title, and '' as empty."""
    if value.kind in (Kind.INTERVAL, Kind.FILE):
        raise ValueError(f"A formula cannot give {value.described}.")
    if value.kind is Kind.EXACT:
        return numbers.with_places(value, min(value.places, numbers.MAX_PLACES))
    if value.kind is Kind.RECORD:
        value = texts.as_text(value)
    if value.kind is Kind.TEXT and (not value.field or value.written is not None):
        value = replace(value, held=texts.unless_blank(value.sql))
    return replace(value, written=None)


def _stored_name(node: Node, _rolling: Sequence[Hop]) -> str | None:
    return node.steps[0] if node.form == "name" else None


def _brought_back(value: Value, subquery: Callable[[SQL], SQL]) -> Value:
    sql, title = subquery(value.sql), value.title
    return replace(
        value,
        held=whole(sql, value.held.bound) if isinstance(value.held, Whole) else sql,
        title=title and (lambda: _brought_back(title(), subquery)),
    )


def _lacks_inner_column(sql: SQL, row: SQL) -> bool:
    """SQL would then take an aggregate of it for one of the query around."""
    tables = {part.table for part in iterate(sql) if isinstance(part, ColumnClause)}
    return getattr(row, "table", None) not in tables
