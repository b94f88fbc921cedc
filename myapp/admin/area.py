from myapp.accounts.access import finer_limits
from myapp.accounts.permissions import MANAGE_ORGANIZATION, MANAGE_ROLES, MANAGE_USERS
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.core.permissions import Permission
from myapp.data.rule_conflicts import rows_beyond

READ_ACTIVITY = "activity.read"

admin = Area(
    "admin",
    __name__,
    title="Administration",
    url_prefix="/admin",
    permissions=[Permission(READ_ACTIVITY, "See and export the activity log", browser_only=True)],
    destinations=[
        Destination(
            "Users",
            "/admin/users",
            "people",
            "Invite people, give them roles, and deactivate them.",
            requires(MANAGE_USERS),
            section="admin",
            order=1,
        ),
        Destination(
            "Roles",
            "/admin/roles",
            "shield-lock",
            "What each role may do, and its row rules.",
            requires(MANAGE_ROLES),
            section="admin",
            order=2,
        ),
        Destination(
            "Activity",
            "/admin/activity",
            "clock-history",
            "Who changed what, sign-ins, denials and agents' reads of personal data.",
            requires(READ_ACTIVITY),
            section="admin",
            order=3,
        ),
        Destination(
            "Organization",
            "/admin/organization",
            "building",
            "The organization's name and time zone.",
            requires(MANAGE_ORGANIZATION),
            section="admin",
            order=4,
        ),
    ],
)
finer_limits.append(rows_beyond)
