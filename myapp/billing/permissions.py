from myapp.core.permissions import MEMBER, MEMBER_AND_VIEWER, Permission

READ_OWN_PAYMENTS = "payments:read"
READ_OWN_SUBSCRIPTIONS = "subscriptions:read"
SUBSCRIBE = "subscriptions.subscribe"
READ_ALL = "billing:read"
PII = "billing:pii"
MANAGE = "billing.manage"

PERMISSIONS = [
    Permission(READ_OWN_PAYMENTS, "See your payments", roles=MEMBER_AND_VIEWER),
    Permission(READ_OWN_SUBSCRIPTIONS, "See your subscriptions", roles=MEMBER_AND_VIEWER),
    Permission(
        SUBSCRIBE, "Subscribe to plans, and cancel", writes=True, browser_only=True, roles=MEMBER
    ),
    Permission(READ_ALL, "Hear of everyone's payments and subscriptions in automations"),
    Permission(PII, "See who paid or subscribed, in automations", opt_in=True),
    Permission(
        MANAGE,
        "Manage payments, refunds, plans and Stripe",
        writes=True,
        browser_only=True,
        group="Administration",
    ),
]
