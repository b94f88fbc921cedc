"""What the formula editor offers: names to complete, and lookups and rollups to pick."""

from collections.abc import Iterator
from dataclasses import dataclass

from myapp.data.access import ModelAccess
from myapp.data.formulas.compiler import VIEWER_FUNCTIONS
from myapp.data.formulas.functions import FUNCTIONS
from myapp.data.formulas.references import Reference
from myapp.data.formulas.rollups import ROLLUPS, Rollup
from myapp.data.formulas.values import Kind, kind_of
from myapp.data.query.offered_paths import filter_paths
from myapp.data.query.paths import FieldPath, hops_of, leaf_of
from myapp.data.types.base import Field

_LISTING = ("list", "count_distinct")
_NUMERIC = ("sum", "avg", "min", "max")
_ROLLUPS_OF = {
    Kind.EXACT: _NUMERIC,
    Kind.FLOAT: _NUMERIC,
    Kind.DAY: ("max", "min", "count_distinct"),
    Kind.INSTANT: ("max", "min"),
    Kind.TEXT: _LISTING,
    Kind.PERSON: _LISTING,
    Kind.RECORD: _LISTING,
}


@dataclass(frozen=True)
class Completion:
    text: str
    hint: str


@dataclass(frozen=True)
class Pick:
    text: str
    label: str
    # The names of the rollups that fit it. A lookup has none.
    rollups: tuple[str, ...]
    # Whether a rollup can be narrowed by it, and whether that is by yes or no.
    is_comparable: bool = False
    is_yes_or_no: bool = False


@dataclass(frozen=True)
class FormulaHints:
    access: ModelAccess

    @property
    def rollups(self) -> list[Rollup]:
        return list(ROLLUPS.values())

    @property
    def functions(self) -> list[Completion]:
        """With their arguments."""
        plain = {one.usage: one.help for one in FUNCTIONS.values() if one.usage}
        rollups = {f"{one.name}(linked.field)": one.help for one in ROLLUPS.values()}
        viewers = {f"{name}()": text for name, text in VIEWER_FUNCTIONS.items()}
        return [Completion(*pair) for pair in sorted((plain | rollups | viewers).items())]

    @property
    def names(self) -> list[Completion]:
        own = [Completion(self._text(field), field.label) for field in self.access.fields]
        ways = {self._way(path): path.way for path in self._paths if path.hops[-1].reverse}
        paths = [Completion(self._text(path), path.label) for path in self._paths]
        return [*own, *(Completion(*way) for way in ways.items()), *paths]

    @property
    def picks(self) -> dict[str, list[Pick]]:
        """By the way to the linked records, as people read it."""
        groups: dict[str, list[Pick]] = {}
        for path in self._paths:
            counting = [Pick(self._way(path), "The records", ("count",))] if path.many else []
            groups.setdefault(path.way, counting).extend(self._pick(path))
        return groups

    def _pick(self, path: FieldPath) -> Iterator[Pick]:
        kind, text, label = kind_of(path), self._text(path), path.leaf.label
        fits: tuple[str, ...]
        if not path.many:
            fits = ("list",) if path.multiple and kind is Kind.RECORD else ()
            yield from [Pick(text, label, fits)] * (kind is not Kind.FILE)
        elif kind not in (Kind.FILE, Kind.CHOICES) and not path.type.multiline:
            is_comparable = kind not in (Kind.RECORD, Kind.PERSON)
            fits = _ROLLUPS_OF.get(kind, ("count_distinct",))
            yield Pick(text, label, fits, is_comparable, kind is Kind.YES_OR_NO)

    @property
    def _paths(self) -> list[FieldPath]:
        return [path for path in filter_paths(self.access) if isinstance(path, FieldPath)]

    def _text(self, field: Field) -> str:
        return Reference(hops_of(field), leaf_of(field)).text(self.access.model)

    def _way(self, path: FieldPath) -> str:
        return Reference(path.hops, None).text(self.access.model)
