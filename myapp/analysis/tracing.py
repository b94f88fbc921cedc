import re
from collections.abc import Iterable

from myapp.data import catalog
from myapp.data.access import ModelAccess
from myapp.data.types.base import Field

_TRACE = re.compile(r"tbl_([0-9]{9})")


def trace_of_model(model_id: int) -> str:
    """Every answer and error names its tables by this, so that erasure finds the copies."""
    return f"tbl_{model_id:09d}"


def traced_model(trace: str) -> int | None:
    match = _TRACE.fullmatch(trace)
    return int(match[1]) if match else None


def sources_of(access: ModelAccess, fields: Iterable[Field]) -> list[ModelAccess]:
    """The model, and those that give values to the formulas among these fields, for this actor."""
    ids = sorted({one for field in fields if field.formula for one in field.formula.models})
    models = filter(None, map(catalog.model_by_id, ids))
    return [access, *filter(None, map(access.related, models))]
