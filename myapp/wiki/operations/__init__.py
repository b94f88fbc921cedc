"""The wiki's operations. Tools are listed in the order that these modules are imported."""

# isort: off
from myapp.wiki.operations import reads, pages, moves, trash, edits, transfer
from myapp.wiki.operations import limits, search_settings

__all__ = ["edits", "limits", "moves", "pages", "reads", "search_settings", "transfer", "trash"]
