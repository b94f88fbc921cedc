from myapp.events.views import desk, members, staff

__all__ = ["desk", "members", "staff"]
