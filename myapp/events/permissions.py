from myapp.core.guards import requires
from myapp.core.permissions import MEMBER, MEMBER_AND_VIEWER, Permission

READ = "tickets:read"
REGISTER = "tickets.register"
MANAGE = "events:manage"
PII = "events:pii"
GATE = "events:authorize"

staff_only = requires(MANAGE, gate=GATE)
staff_with_pii = requires(MANAGE, PII, gate=GATE)

PERMISSIONS = [
    Permission(READ, "See published events and your tickets", roles=MEMBER_AND_VIEWER),
    Permission(
        REGISTER, "Register for events, and cancel", writes=True, browser_only=True, roles=MEMBER
    ),
    Permission(MANAGE, "Create and change events, and see tickets without names", writes=True),
    Permission(PII, "See attendees' names and emails", opt_in=True),
]
