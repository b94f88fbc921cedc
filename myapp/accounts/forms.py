from wtforms import EmailField, PasswordField
from wtforms.validators import InputRequired

from myapp.core.web.forms import Form


class SignInForm(Form):
    email = EmailField(
        "Email", [InputRequired()], render_kw={"autocomplete": "username", "autofocus": True}
    )
    password = PasswordField(
        "Password", [InputRequired()], render_kw={"autocomplete": "current-password"}
    )
