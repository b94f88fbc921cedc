from myapp.oauth.operations import account, applications, grants

__all__ = ["account", "applications", "grants"]
