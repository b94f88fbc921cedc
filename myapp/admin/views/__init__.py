from myapp.admin.views import activity, organization, roles, users

__all__ = ["activity", "organization", "roles", "users"]
