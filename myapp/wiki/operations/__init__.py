"""The wiki's operations. Tools are listed in the order that these modules are imported."""

# isort: off
from myapp.wiki.operations import reads, pages, moves, trash, edits, transfer, limits

__all__ = ["edits", "limits", "moves", "pages", "reads", "transfer", "trash"]
