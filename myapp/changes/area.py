from myapp.core.area import Area
from myapp.core.guards import signed_in
from myapp.core.navigation import Destination
from myapp.core.util.invisible_characters import spell_out_invisible

changes = Area(
    "changes",
    __name__,
    title="Agent changes",
    destinations=[
        Destination(
            "Approvals",
            "/changes",
            "shield-check",
            "The changes that your tokens and connected apps are waiting to make.",
            signed_in,
            section="account",
            order=44,
        ),
        Destination(
            "Agent changes",
            "/account/changes",
            "arrow-counterclockwise",
            "What your assistants, tokens and connected apps have changed, with Undo.",
            signed_in,
            section="account",
            order=45,
        ),
    ],
)
changes.add_app_template_filter(spell_out_invisible)
