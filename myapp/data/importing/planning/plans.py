"""What planning gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from myapp.core.errors import DomainError, Outage, quoted
from myapp.data.access import ModelAccess
from myapp.data.importing.schemas import Choices, Finding
from myapp.data.model_schemas import FieldSpec
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Field

# These stand in for fields where columns hold the ids and versions of an export.
RECORD_ID = Field("recordId", "Record id", FIELD_TYPES["text"], built_in_column="id")
RECORD_VERSION = Field(
    "recordVersion", "Record version", FIELD_TYPES["integer"], built_in_column="version"
)


@dataclass(frozen=True)
class Link:
    model_key: str
    # The field there that the cells are matched by. With None, the relation decides.
    by: str | None
    # The same import fills that model, so the cells are resolved once its rows are matched.
    is_deferred: bool


@dataclass(frozen=True, eq=False)
class Target:
    column: Finding
    field: Field
    # Set where the field is still to be made.
    spec: FieldSpec | None = None
    link: Link | None = None

    @property
    def argument(self) -> str:
        return column_argument(self.column.name)

    @property
    def is_deferred(self) -> bool:
        return self.link is not None and self.link.is_deferred


@dataclass(frozen=True)
class Plan:
    choices: Choices
    model_key: str
    # None for a model that is still to be made.
    access: ModelAccess | None
    targets: list[Target]
    key: list[Target]
    # A spec, where a field is to be added for it.
    title: Field | FieldSpec | None
    notes: list[str]

    @property
    def linked_keys(self) -> set[str]:
        """The models of the same import that it links to."""
        return {one.link.model_key for one in self.targets if one.link and one.is_deferred}


def column_argument(name: str) -> str:
    return f"column {quoted(name)}"


@contextmanager
def naming(file_name: str, *, is_needed: bool = True) -> Iterator[None]:
    """Say which of several files a refusal is about."""
    try:
        yield
    except DomainError as error:
        if isinstance(error, Outage) or not is_needed:
            raise
        fields = {name: f"{file_name}: {problem}" for name, problem in error.fields.items()}
        raise type(error)(f"{file_name}: {error.message}", fields=fields) from None
