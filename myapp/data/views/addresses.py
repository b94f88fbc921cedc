"""Addresses that templates need where all they have is an id."""

from myapp.core.urls import app_path
from myapp.data import catalog
from myapp.data.area import data


@data.app_template_global()
def model_address(model_id: int) -> str | None:
    """None for a model that is in the trash, or erased."""
    model = catalog.model_by_id(model_id)
    return app_path(model.path) if model else None
