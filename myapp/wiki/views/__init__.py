from myapp.wiki.views import editor, history, limits, pages, transfer

__all__ = ["editor", "history", "limits", "pages", "transfer"]
