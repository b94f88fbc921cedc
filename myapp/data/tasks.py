"""The jobs of the data area that no operation imports."""

from myapp.data.importing import tasks as importing

__all__ = ["importing"]
