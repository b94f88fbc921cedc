"""A field of a model, or of a record that it links to: `order.customer.country`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from myapp.analysis.sql.tables import Table
from myapp.core.errors import Invalid, quoted
from myapp.data.access import ModelAccess, access_to, known_model
from myapp.data.forms.conditions import queryable_fields
from myapp.data.types.base import Field

MAX_HOPS = 3
# Whole models are left out of a list beyond this, the farthest first. An address can still name them.
_MAX_OFFERED = 12


@dataclass(frozen=True)
class Path:
    """Each field with the model that has it."""

    steps: tuple[tuple[ModelAccess, Field], ...] = ()

    @property
    def field(self) -> Field:
        return self.steps[-1][1]

    @property
    def links(self) -> "Path":
        """The relations that lead to its field."""
        return Path(self.steps[:-1])

    @property
    def key(self) -> str:
        return ".".join(field.key for _, field in self.steps)

    @property
    def label(self) -> str:
        return " › ".join(field.label for _, field in self.steps)

    @property
    def stored(self) -> list[list[int | str]]:
        """By ids, which no rename changes."""
        return [[access.model.id, field.column] for access, field in self.steps]

    @property
    def column(self) -> str:
        """Its field's name in SQL."""
        columns = Table(self.steps[-1][0]).columns
        for name in (self.field.key, self.field.column):
            if name in columns and columns[name].field is self.field:
                return name
        raise Invalid(f"{self.field.label} cannot be used here, since another field has its key.")

    def then(self, access: ModelAccess, field: Field) -> "Path":
        return Path((*self.steps, (access, field)))

    def target(self) -> ModelAccess:
        """The model that its field links to."""
        access, field = self.steps[-1]
        if (target := _target(access, field)) is None or len(self.steps) > MAX_HOPS:
            raise Invalid(f"{self.label} does not lead to one record that you may read.")
        return target


def path_named(access: ModelAccess, name: str, argument: str) -> Path:
    path = Path()
    for key in name.split("."):
        access = path.target() if path.steps else access
        path = path.then(access, access.field(key, argument))
    return path


def path_stored(access: ModelAccess, stored: Sequence[Sequence[int | str]]) -> Path:
    path = Path()
    for model_id, column in stored:
        access = path.target() if path.steps else access
        if access.model.id != model_id:
            raise Invalid(f"{path.label} now links to another model.")
        path = path.then(access, stored_field(access, str(column)))
    return path


def stored_field(access: ModelAccess, column: str) -> Field:
    field = access.model.by_column[column]
    if field.archived:
        raise Invalid(f"It uses the field {quoted(field.label)}, which is archived.")
    return access.field(field.key, "field")


def linked_models(access: ModelAccess) -> list[tuple[Path, ModelAccess]]:
    """The model itself, and then those that its records each link to one of, the nearest first."""
    found = [(Path(), access)]
    for path, reached in found:
        for field in reached.fields if len(path.steps) < MAX_HOPS else ():
            is_again = any(field is earlier for _, earlier in path.steps)
            has_room = len(found) < _MAX_OFFERED or not path.steps
            if has_room and not is_again and (target := _target(reached, field)):
                found.append((path.then(reached, field), target))
    return found


def offered_paths(access: ModelAccess) -> Iterator[Path]:
    for path, reached in linked_models(access):
        columns = {column.field for column in Table(reached).columns.values()}
        fields = reached.fields if path.steps else queryable_fields(reached)
        yield from (path.then(reached, field) for field in fields if field in columns)


def _target(access: ModelAccess, field: Field) -> ModelAccess | None:
    model = None if field.multiple else known_model(access.actor, field.target)
    target = model and access_to(access.actor, model)
    return target if target and target.may("read") else None
