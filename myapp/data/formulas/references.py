"""What a name in an expression stands for, and a formula's text with its names held by id.

A formula is stored as pieces: the text as it was typed, and between those parts each field and choice
that it names. So it always reads with today's names.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from myapp.data.catalog import Model
from myapp.data.query.paths import Hop
from myapp.data.types.base import Field, Pieces

Models = Mapping[int, Model]

# The last step of a stored name that stands for the record itself.
RECORD = "id"
_RESERVED = (
    "and or not is null true false in between like ilike case when then else where distinct "
    "current_date current_timestamp"
)


@dataclass(frozen=True)
class Reference:
    hops: tuple[Hop, ...]
    # None for the record that the hops reach.
    field: Field | None

    @property
    def column(self) -> str:
        """The name to store, such as `~f9.f4`."""
        return ".".join([*columns_of(self.hops), self.field.column if self.field else RECORD])

    @property
    def fields(self) -> list[Field]:
        return [*(hop.field for hop in self.hops), *([self.field] if self.field else [])]

    def text(self, model: Model, *, labelled: bool = False) -> str:
        """As it is typed in an expression of the model that it starts from."""
        steps: list[Hop | Field] = [*self.hops, *([self.field] if self.field else [])]
        holders = zip(steps, [model, *(hop.end for hop in self.hops)], strict=False)
        return ".".join(_spelled(step, holder, labelled) for step, holder in holders) or RECORD


def columns_of(hops: Iterable[Hop]) -> tuple[str, ...]:
    return tuple(hop.column for hop in hops)


def reference_to(models: Models, model: Model, column: str) -> Reference:
    """The reverse of `Reference.column`, also among models as they would be after a change."""
    *steps, last = column.split(".")
    hops = []
    for step in steps:
        hops.append(hop := _hop(models, model, step))
        model = hop.end
    if last != RECORD and last not in model.by_column:
        raise LookupError(column)
    return Reference(tuple(hops), model.by_column.get(last))


def _hop(models: Models, model: Model, step: str) -> Hop:
    if step in model.by_column:
        return Hop(model.by_column[step], model, models[model.by_column[step].target])
    for source in models.values():
        if (field := source.by_column.get(step[1:])) and field.target == model.id:
            return Hop(field, model, source, reverse=True)
    raise LookupError(step)


def pieces_of(text: str, named: Mapping[tuple[int, int], Mapping[str, Any]]) -> Pieces:
    """`named` has the fields and choices, by where they stand."""
    pieces: list[Any] = []
    done = 0
    for (start, end), piece in sorted(named.items()):
        pieces += [text[done:start], dict(piece)]
        done = end
    return [piece for piece in (*pieces, text[done:]) if piece]


def source_of(pieces: Pieces) -> str:
    """For the parser, with each field by its stored name."""
    return "".join(
        piece if isinstance(piece, str) else _choice(piece) or f"{{{piece['field']}}}"
        for piece in pieces
    )


def text_of(models: Models, model: Model, pieces: Pieces) -> str:
    """For people and agents."""

    def shown(piece: Mapping[str, Any]) -> str:
        try:
            reference = reference_to(models, model, piece["field"])
        except LookupError:
            return "{erased}"
        return reference.text(model, labelled="braces" in piece)

    return "".join(
        piece if isinstance(piece, str) else _choice(piece) or shown(piece) for piece in pieces
    )


def columns_in(pieces: Pieces) -> set[str]:
    """Of every field that it names, or passes through."""
    names = [piece["field"] for piece in pieces if not isinstance(piece, str)]
    return {step.lstrip("~") for name in names for step in name.split(".")}


def following(pieces: Pieces, old: str, new: str, choices: Mapping[str, str]) -> Pieces:
    """After a field has moved from one column to another, or its choices have been renamed."""

    def moved(piece: Mapping[str, Any]) -> dict[str, Any]:
        steps = [
            step.replace(old, new) if step.lstrip("~") == old else step
            for step in piece["field"].split(".")
        ]
        after = {**piece, "field": ".".join(steps)}
        if "choice" in piece and piece["field"] == old:
            after["choice"] = choices.get(piece["choice"], piece["choice"])
        return after

    return [piece if isinstance(piece, str) else moved(piece) for piece in pieces]


def _choice(piece: Mapping[str, Any]) -> str | None:
    return "'{}'".format(piece["choice"].replace("'", "''")) if "choice" in piece else None


def _spelled(step: Hop | Field, model: Model, labelled: bool) -> str:
    field = step.field if isinstance(step, Hop) else step
    is_found = labelled and model.find_field(step.label, built_in=True) is field
    if is_found and not {"{", "}"} & set(step.label):
        return f"{{{step.label}}}"
    return spelled(step.key)


def spelled(key: str) -> str:
    """In braces where it would be taken for a number or a keyword."""
    return key if key.isidentifier() and key not in _RESERVED.split() else f"{{{key}}}"
