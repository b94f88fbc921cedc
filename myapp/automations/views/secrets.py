from flask import flash, redirect, url_for
from flask.typing import ResponseReturnValue

from myapp.automations.area import automations
from myapp.automations.forms import SecretForm
from myapp.automations.operations.secrets import delete_secret, list_secrets, set_secret
from myapp.automations.permissions import SECRETS
from myapp.automations.schemas import NewSecret
from myapp.core.actor import Actor
from myapp.core.guards import requires


@automations.route("/secrets", methods=["GET", "POST"])
@requires(SECRETS)
def secrets(actor: Actor) -> ResponseReturnValue:
    form = SecretForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            hosts = (form.hosts.data or "").replace(",", " ").split()
            set_secret(actor, NewSecret.parse(form.data | {"hosts": hosts}))
            flash("The secret is saved.")
            return redirect(url_for(".secrets"))
    return form.render("automations/secrets.html", secrets=list_secrets(actor))


@automations.post("/secrets/<name>/delete")
@requires(SECRETS)
def remove_secret(actor: Actor, name: str) -> ResponseReturnValue:
    delete_secret(actor, name)
    flash(f"{name} is deleted.")
    return redirect(url_for(".secrets"))
