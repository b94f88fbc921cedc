"""From a spreadsheet that is already here, in a chat or a record, to the preview of its import."""

from flask import redirect, url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice, SelectField

from myapp.core.actor import Actor
from myapp.core.web.forms import Form
from myapp.data.access import access_to, readable_models
from myapp.data.area import data
from myapp.data.importing.pages.uploads import add_upload
from myapp.data.importing.running import may_import
from myapp.data.operations.attachments import access_file
from myapp.data.permissions import MANAGE_SCHEMA


class DestinationForm(Form):
    model = SelectField("Import it into")


@data.route("/data/-/files/<file_id>/import", methods=["GET", "POST"])
@may_import
def import_file(actor: Actor, file_id: str) -> ResponseReturnValue:
    file, form = access_file(actor, file_id), DestinationForm()
    writable = [one for one in readable_models(actor) if access_to(actor, one).may("write")]
    new = [SelectChoice("", "A new model")] if actor.can(MANAGE_SCHEMA) else []
    form.model.choices = [*new, *(SelectChoice(one.key, one.name) for one in writable)]
    if form.validate_on_submit():
        with form.showing_refusals(), file.existing_path().open("rb") as content:
            upload_id = add_upload(actor, [(content, file.name)], form.model.data or None)
            return redirect(url_for("data.import_page", upload_id=upload_id))
    return form.render("imports/from_file.html", file=file, model=None)
