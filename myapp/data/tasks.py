"""The jobs and the long work of the data area that no tool imports. Workers load no views."""

from myapp.data.importing import tasks as importing
from myapp.data.importing import undoing
from myapp.data.operations import choices, conversion, trash

__all__ = ["choices", "conversion", "importing", "trash", "undoing"]
