from myapp.core.guards import requires
from myapp.core.permissions import MEMBER, Permission

SUBMIT = "forms:submit"
MANAGE = "forms:manage"
PII = "forms:pii"
DELIVER = "forms.deliver"
GATE = "forms:authorize"

submitter = requires(SUBMIT)
staff_only = requires(MANAGE, gate=GATE)
staff_with_pii = requires(MANAGE, PII, gate=GATE)
# Whoever can send answers elsewhere can read them there.
delivery_admin = requires(MANAGE, PII, DELIVER, gate=GATE)

PERMISSIONS = [
    Permission(SUBMIT, "See published forms, and fill them in as you", writes=True, roles=MEMBER),
    Permission(MANAGE, "Create and change forms, and see submissions without answers", writes=True),
    Permission(PII, "See submissions' answers, files and submitters", opt_in=True),
    Permission(DELIVER, "Choose where submissions are sent", writes=True, browser_only=True),
]
