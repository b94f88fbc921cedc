"""The base classes of every operation's input and output."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    Literal,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.util import codec
from myapp.core.util.wording import NO_SUCH_ARGUMENT, NOT_A_CHOICE, NOT_VALID, REQUIRED, broken_rule

T = TypeVar("T")

MAX_PROBLEMS = 20
# Pydantic describes all of them or none, at nearly a kilobyte each.
_MAX_DESCRIBED = 20_000
# By Pydantic's type of error: JSON Schema's keyword for it, and where Pydantic puts the limit.
_KEYWORDS = {
    "string_too_short": ("minLength", "min_length"),
    "string_too_long": ("maxLength", "max_length"),
    "string_pattern_mismatch": ("pattern", "pattern"),
    "too_short": ("minItems", "min_length"),
    "too_long": ("maxItems", "max_length"),
    "greater_than": ("exclusiveMinimum", "gt"),
    "greater_than_equal": ("minimum", "ge"),
    "less_than": ("exclusiveMaximum", "lt"),
    "less_than_equal": ("maximum", "le"),
}
# By the first word of the other types, such as `int_parsing`.
_JSON_TYPES = {
    "string": "string",
    "int": "integer",
    "bool": "boolean",
    "dict": "object",
    "date": "date",
    "datetime": "date-time",
    **dict.fromkeys(("float", "decimal", "finite"), "number"),
    **dict.fromkeys(("list", "tuple", "set"), "array"),
}


class Input(BaseModel):
    """Arguments: camelCase outside, snake_case inside, and read as models really send them."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, raw: object) -> Self:
        """Validate, or raise `Invalid` naming each argument at fault."""
        if isinstance(raw, cls):
            return raw
        if not isinstance(raw, Mapping):
            raise Invalid("The arguments must be a JSON object.")
        codec.check_storable(raw)
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            if error.error_count() > _MAX_DESCRIBED:
                raise Invalid(f"{error.error_count():,} of the values are not valid.") from None
            found = error.errors(include_url=False)[:MAX_PROBLEMS]
            raise Invalid.of(dict(_problem(cls, detail) for detail in found)) from None

    def sent(self, name: str) -> bool:
        """Whether the caller gave this argument, which tells "clear it" from "leave it"."""
        return name in self.model_fields_set

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, raw: Any) -> Any:
        if not isinstance(raw, Mapping):
            return raw
        shapes = _shapes(cls)
        meant = {}
        for name, value in raw.items():
            if (shape := shapes.get(name)) is None:
                meant[name] = value
            elif not shape.means_default(value):
                meant[name] = shape.read(value)
        return meant


class NoArguments(Input):
    pass


@dataclass(frozen=True)
class AtMost:
    """For `Annotated`: refuse a longer list before its items are read, which takes far more memory."""

    count: int
    refusal: str


_ANY_LIST = AtMost(_MAX_DESCRIBED, f"A list may have at most {_MAX_DESCRIBED:,} items.")


def one_of(valid: Collection[str]) -> AfterValidator:
    """For `Annotated`: a text that must be among the keys of a table."""

    def check(text: str) -> str:
        if text not in valid:
            raise ValueError(f"{quoted(text)} is not a choice. Valid: {choices(valid)}.")
        return text

    return AfterValidator(check)


Limit = Annotated[int, Field(ge=1, le=100)]


class PageArguments(Input):
    limit: Limit = 25
    cursor: str | None = Field(default=None, description="nextCursor of the previous page.")


class Output(BaseModel):
    """A result, and so the list of what may leave. Use `optional()` for keys left out when None."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


def optional(description: str | None = None) -> Any:
    """For `Annotated[T | None, optional()] = None`: the key is absent, rather than null."""
    return Field(description=description, exclude_if=_is_none)


def _is_none(value: object) -> bool:
    return value is None


Notice = Annotated[str | None, optional("What was withheld or cut, and how to get it.")]


class Items(Output, Generic[T]):
    items: list[T]
    notice: Notice = None


class Page(Output, Generic[T]):
    items: list[T]
    next_cursor: str | None = None
    total: Annotated[int | None, optional()] = None
    notice: Notice = None


class ResumablePage(Output):
    """A page that can be cut short without asking for it again."""

    # The field that holds its list.
    listed: ClassVar[str] = "items"
    # A private attribute would take Pydantic longer to set up than the page takes to check.
    __slots__ = ("cursor_after",)
    if TYPE_CHECKING:
        cursor_after: Callable[[int], str] = Field(init=False)

    @classmethod
    def of(cls, cursor_after: Callable[[int], str], **values: Any) -> Self:
        """`cursor_after` gives the cursor that goes on after the item at an index."""
        page = cls(**values)
        object.__setattr__(page, "cursor_after", cursor_after)
        return page

    def first(self, count: int) -> Self:
        kept, cursor = getattr(self, self.listed)[:count], self.cursor_after(count - 1)
        return self.model_copy(update={self.listed: kept, "next_cursor": cursor})


class Ok(Output):
    ok: bool = True


@dataclass(frozen=True)
class _Shape:
    """As much of an argument's type as it takes to read a loosely sent value."""

    kind: Any
    item: Any
    nullable: bool
    required: bool
    longest: AtMost | None

    def means_default(self, value: object) -> bool:
        """Models send null, or an empty string, for an argument that they mean to leave out."""
        if self.required or self.kind is Any:
            return False
        return (value is None and not self.nullable) or (value == "" and self.kind is not str)

    def read(self, value: Any) -> Any:
        origin = self._origin
        if isinstance(value, str):
            if origin is Literal:
                return self._options.get(value.strip().casefold(), value)
            if self._is_structure and value.lstrip().startswith(("{", "[")):
                with suppress(Invalid):
                    value = codec.parse(value)
            elif origin is list and self.item is str:
                return [part.strip() for part in value.split(",")]
        if origin is list and isinstance(value, str | dict):
            value = [value]
        if self.longest and isinstance(value, list) and len(value) > self.longest.count:
            raise TooLarge(self.longest.refusal)
        if isinstance(value, list) and _is_model(self.item):
            return [_object_in(item) for item in value]
        return value

    @cached_property
    def _origin(self) -> Any:
        return get_origin(self.kind)

    @cached_property
    def _options(self) -> dict[str, Any]:
        return {str(option).casefold(): option for option in get_args(self.kind)}

    @cached_property
    def _is_structure(self) -> bool:
        return self._origin in (list, dict) or _is_model(self.kind)


def _object_in(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(Invalid):
            return codec.parse(value)
    return value


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _bare(annotation: Any) -> Any:
    """The type without `Annotated` and `| None`."""
    if get_origin(annotation) is Annotated:
        return _bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        others = [option for option in get_args(annotation) if option is not NoneType]
        return _bare(others[0]) if len(others) == 1 else Any
    return annotation


@cache
def _shapes(model: type[BaseModel]) -> dict[str, _Shape]:
    shapes = {}
    for name, field in model.model_fields.items():
        kind = _bare(field.annotation)
        item = _bare(get_args(kind)[0]) if get_origin(kind) is list else None
        nullable = NoneType in get_args(field.annotation)
        shape = _Shape(kind, item, nullable, field.is_required(), _longest(item, field.metadata))
        shapes[name] = shapes[field.alias or name] = shape
    return shapes


def _longest(item: Any, metadata: list[Any]) -> AtMost | None:
    """Pydantic stops by itself at a `max_length`, and does not read items of any type."""
    if item in (None, Any) or any(hasattr(one, "max_length") for one in metadata):
        return None
    return next((one for one in metadata if isinstance(one, AtMost)), _ANY_LIST)


def _problem(model: type[BaseModel], detail: ErrorDetails) -> tuple[str, str]:
    path = ".".join(str(part) for part in detail["loc"]) or "arguments"
    if detail["type"] == "missing":
        return path, REQUIRED
    if detail["type"] in ("model_type", "dict_type") and isinstance(text := detail["input"], str):
        try:
            if text.lstrip().startswith(("{", "[")):
                codec.parse(text)
        except Invalid as error:
            return path, error.message
    if detail["type"] in ("extra_forbidden", "model_type"):
        unknown = detail["type"] == "extra_forbidden"
        for part in detail["loc"][:-1] if unknown else detail["loc"]:
            if shape := _shapes(model).get(str(part)):
                model = next((kind for kind in (shape.item, shape.kind) if _is_model(kind)), model)
        valid = (field.alias or name for name, field in model.model_fields.items())
        problem = NO_SUCH_ARGUMENT if unknown else broken_rule("type", "object")
        return path, f"{problem} Valid arguments: {choices(valid)}."
    return path, _in_our_words(detail)


def _in_our_words(detail: ErrorDetails) -> str:
    kind, facts = detail["type"], detail.get("ctx", {})
    if kind == "value_error":  # One of our own validators.
        return str(facts["error"]).rstrip(".") + "."
    if kind in ("literal_error", "enum"):
        valid = [one.strip("'") for one in re.split(", | or ", facts["expected"])]
        return f"{NOT_A_CHOICE} Valid: {choices(valid)}."
    if kind in _KEYWORDS:
        keyword, limit = _KEYWORDS[kind]
        return broken_rule(keyword, facts[limit])
    json_type = _JSON_TYPES.get(kind.partition("_")[0])
    return broken_rule("type", json_type) if json_type else NOT_VALID
