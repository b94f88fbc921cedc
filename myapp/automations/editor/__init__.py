"""The visual editor. The server draws it; the page holds the unsaved graph."""
