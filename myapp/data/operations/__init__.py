"""The data operations. Tools are listed in the order that these modules are imported."""

# isort: off
from myapp.data.operations import describe, reads, aggregates, writes, models, fields

__all__ = ["aggregates", "describe", "fields", "models", "reads", "writes"]
