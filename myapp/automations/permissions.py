from myapp.core.permissions import MEMBER_AND_VIEWER, Permission

VIEW = "automation.view"
CREATE = "automation.create"
MANAGE = "automation.manage"
RUN = "automation.run"
SECRETS = "automation.secrets"

PERMISSIONS = [
    Permission(VIEW, "See automations and how their runs went", roles=MEMBER_AND_VIEWER),
    Permission(CREATE, "Create and change automations", writes=True),
    Permission(MANAGE, "Switch automations on and off, and delete them", writes=True),
    Permission(RUN, "Test automations, and cancel or retry your own runs", writes=True),
    Permission(SECRETS, "Set the secrets that automations use", writes=True, browser_only=True),
]
