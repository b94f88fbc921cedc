from flask import render_template

from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.workspace.area import workspace


@workspace.get("/")
@signed_in
def home(actor: Actor) -> str:
    return render_template("workspace/home.html")
