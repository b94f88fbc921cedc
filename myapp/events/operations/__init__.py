from myapp.events.operations import attendees, browsing, managing

__all__ = ["attendees", "browsing", "managing"]
