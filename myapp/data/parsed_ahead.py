"""Values parsed before their write begins, since other writers wait for as long as it lasts."""

from collections.abc import Mapping
from typing import Any, TypeVar

from myapp.data.access import ModelAccess
from myapp.data.schemas import NewRecord, UpdateRecord
from myapp.data.types.base import Field, Stored, parse_value

Part = TypeVar("Part", NewRecord, UpdateRecord)


class _Sent(dict[str, Any]):
    """A part's `data`. An edited field is another object, so its value is parsed anew."""

    parsed: dict[Field, Stored]


def parse_ahead(access: ModelAccess, part: Part) -> Part:
    """A copy of the part. References, which need the write's locks, and refusals are left to it."""
    data, find_field, context = _Sent(part.data), access.model.find_field, access.context
    data.parsed = {}
    for name, value in data.items():
        field = find_field(name)
        if field and not (field.computed or field.type.is_reference):
            try:
                data.parsed[field] = parse_value(field, value, context)
            except ValueError:
                break
    return part.model_copy(update={"data": data})


def parsed_in(data: Mapping[str, Any]) -> Mapping[Field, Stored]:
    return data.parsed if isinstance(data, _Sent) else {}
