from myapp.core.area import Area
from myapp.core.guards import signed_in
from myapp.core.navigation import Destination

workspace = Area(
    "workspace",
    __name__,
    title="Workspace",
    destinations=[
        Destination("Home", "/", "house", "What is recent, and what is yours.", signed_in, order=0)
    ],
)
workspace.slots["sidebar"] = "workspace/finder_button.html"
workspace.slots["overlay"] = "workspace/finder.html"
