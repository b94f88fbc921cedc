from wtforms import PasswordField, StringField
from wtforms.validators import InputRequired

from myapp.core.web.forms import Form


class SecretForm(Form):
    name = StringField(
        "Name", [InputRequired()], description="An existing name replaces that secret."
    )
    value = PasswordField(
        "Value",
        [InputRequired()],
        description="It is encrypted, and never shown again.",
        render_kw={"autocomplete": "new-password"},
    )
    hosts = StringField(
        "May be sent to",
        [InputRequired()],
        description="Hosts, with commas between. They are reached over HTTPS, unless you write http://.",
        render_kw={"placeholder": "api.example.com"},
    )


class SigningForm(Form):
    secret = PasswordField(
        "Signing secret", [InputRequired()], render_kw={"autocomplete": "new-password"}
    )
