from myapp.core.area import Area
from myapp.core.guards import SomeOf, requires
from myapp.core.navigation import Destination
from myapp.forms.permissions import MANAGE, PERMISSIONS, SUBMIT

member_or_staff = requires(SomeOf(SUBMIT, MANAGE))

forms = Area(
    "forms",
    __name__,
    title="Forms",
    mcp="optional",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Forms",
            "/forms",
            "ui-checks",
            "Forms to fill in; for staff, the builder and the submissions.",
            member_or_staff,
            order=55,
        ),
    ],
)
forms.erasures["form.submission_erased"] = lambda entry: [entry.subject_id]
