def trace_of_model(model_id: int) -> str:
    """Every answer and error names its tables by this, so that erasure finds the copies."""
    return f"tbl_{model_id:09d}"
