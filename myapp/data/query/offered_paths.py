"""The paths that pickers offer."""

from collections.abc import Iterator
from itertools import islice

from myapp.core.db.statement_cache import cached_statement
from myapp.data.access import ModelAccess
from myapp.data.query.paths import MAX_HOPS, Hop, hops_from, path_to
from myapp.data.types.base import Field

# The nearest ones. Any other can still be named in an address or a tool.
MAX_OFFERED = 500


@cached_statement
def filter_paths(access: ModelAccess) -> tuple[Field, ...]:
    return tuple(islice(_nearest_first(access), MAX_OFFERED))


@cached_statement
def value_paths(access: ModelAccess) -> tuple[Field, ...]:
    """Those that give each record one value, for columns, sorts, boards and calendars."""
    paths = _nearest_first(access, many=False)
    return tuple(islice((path for path in paths if path.type.convertible), MAX_OFFERED))


def _nearest_first(access: ModelAccess, *, many: bool = True) -> Iterator[Field]:
    """Only the first hop may go back, and none but the first leads to a model already passed."""
    ways: list[tuple[tuple[Hop, ...], ModelAccess]] = [((), access)]
    for way, start in ways:  # It grows meanwhile.
        passed = {hop.start for hop in way}
        for hop in hops_from(start) if len(way) < MAX_HOPS else ():
            is_far = way and (hop.reverse or hop.end in passed or hop.end is start.model)
            if not is_far and (many or not hop.many):
                hops, end = (*way, hop), start.across(hop)
                ways.append((hops, end))
                back = hop.field if hop.reverse else None
                yield from (path_to(hops, field) for field in end.fields if field is not back)
