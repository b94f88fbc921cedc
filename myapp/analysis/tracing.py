import re

_TRACE = re.compile(r"tbl_([0-9]{9})")


def trace_of_model(model_id: int) -> str:
    """Every answer and error names its tables by this, so that erasure finds the copies."""
    return f"tbl_{model_id:09d}"


def traced_model(trace: str) -> int | None:
    match = _TRACE.fullmatch(trace)
    return int(match[1]) if match else None
