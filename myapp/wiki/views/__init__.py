from myapp.wiki.views import editor, history, pages, transfer

__all__ = ["editor", "history", "pages", "transfer"]
