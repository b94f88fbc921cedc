from myapp.core.permissions import MEMBER_AND_VIEWER, Permission

MANAGE_USERS = "users.manage"
MANAGE_ROLES = "roles.manage"
MANAGE_ORGANIZATION = "organization.manage"
MANAGE_OWN_TOKENS = "tokens.manage-own"
READ_PROFILE = "profile:read"


def _administration(key: str, label: str) -> Permission:
    return Permission(key, label, writes=True, browser_only=True, group="Administration")


PERMISSIONS = [
    Permission(READ_PROFILE, "See your name, email and roles", roles=MEMBER_AND_VIEWER),
    Permission(
        MANAGE_OWN_TOKENS,
        "Manage their own API tokens and connected apps",
        browser_only=True,
        roles=MEMBER_AND_VIEWER,
    ),
    _administration(MANAGE_USERS, "Invite, change and deactivate users"),
    _administration(MANAGE_ROLES, "Create and change roles"),
    _administration(MANAGE_ORGANIZATION, "Change the organization's settings"),
]
