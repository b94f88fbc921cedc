from myapp.wiki.views import editor, history, limits, pages, search, transfer

__all__ = ["editor", "history", "limits", "pages", "search", "transfer"]
