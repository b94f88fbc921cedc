from myapp.billing.permissions import (
    MANAGE,
    PERMISSIONS,
    READ_OWN_PAYMENTS,
    READ_OWN_SUBSCRIPTIONS,
)
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination

billing = Area(
    "billing",
    __name__,
    title="Billing",
    mcp="optional",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Subscriptions",
            "/account/subscriptions",
            "arrow-repeat",
            "Your subscriptions, and the plans on offer.",
            requires(READ_OWN_SUBSCRIPTIONS),
            section="account",
            order=60,
        ),
        Destination(
            "Payments",
            "/account/payments",
            "receipt",
            "What you have paid, and what was refunded.",
            requires(READ_OWN_PAYMENTS),
            section="account",
            order=61,
        ),
        Destination(
            "Billing",
            "/admin/billing",
            "credit-card",
            "Everyone's payments, refunds and subscriptions, the plans, and Stripe.",
            requires(MANAGE),
            section="admin",
            order=70,
        ),
    ],
)
