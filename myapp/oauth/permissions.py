from myapp.core.permissions import MEMBER_AND_VIEWER, Permission

READ_APPS = "oauth:read"
MANAGE_APPS = "oauth.manage"

PERMISSIONS = [
    Permission(
        READ_APPS, "See which apps you have connected", roles=MEMBER_AND_VIEWER, group="Account"
    ),
    Permission(
        MANAGE_APPS,
        "Add, block and delete OAuth applications",
        writes=True,
        browser_only=True,
        group="Administration",
    ),
]
