"""The data operations. Tools are listed in the order that these modules are imported."""

# isort: off
from myapp.data.operations import describe, reads, aggregates, writes
from myapp.data.operations.bulk import batches, updating, merging
from myapp.data.operations import history, models, fields, field_updates, file_reading
from myapp.data.dependents import field_settings, formulas, row_rules, saved_views

__all__ = ["aggregates", "describe", "fields", "models", "reads", "writes"]
__all__ += ["batches", "field_updates", "file_reading", "history", "merging", "updating"]
__all__ += ["field_settings", "formulas", "row_rules", "saved_views"]
