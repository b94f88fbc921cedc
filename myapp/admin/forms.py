from wtforms import EmailField, SelectField, SelectMultipleField, StringField
from wtforms.validators import InputRequired

from myapp.accounts.forms import zone_choices
from myapp.core.web.forms import Form


class UserForm(Form):
    email = EmailField("Email", [InputRequired()], render_kw={"autocomplete": "off"})
    name = StringField("Name", render_kw={"autocomplete": "off"})
    roles = SelectMultipleField("Roles", validate_choice=False)


class NewRoleForm(Form):
    name = StringField("Name", [InputRequired()], render_kw={"autofocus": True})
    key = StringField("Key", description="For the command line. Left empty, it follows the name.")
    copy_of = SelectField("Start with the permissions of", default="")


class RoleForm(Form):
    name = StringField("Name", [InputRequired()])
    permissions = SelectMultipleField(validate_choice=False)


class OrganizationForm(Form):
    name = StringField(
        "Name", [InputRequired()], description="Shown in the sidebar, on public pages and in mail."
    )
    timezone = SelectField(
        "Time zone",
        choices=zone_choices,
        description="For visitors, and for everyone who has not chosen their own.",
    )
