from wtforms import EmailField, PasswordField, SelectField, StringField
from wtforms.validators import InputRequired

from myapp.accounts.schemas import MIN_PASSWORD_LENGTH, time_zones
from myapp.core.web.forms import Form


def zone_choices() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in time_zones()]


def _email(*, autofocus: bool = True) -> EmailField:
    options = {"autocomplete": "username", "autofocus": autofocus}
    return EmailField("Email", [InputRequired()], render_kw=options)


def _own_name() -> StringField:
    return StringField("Your name", [InputRequired()], render_kw={"autocomplete": "name"})


def _new_password(label: str) -> PasswordField:
    return PasswordField(
        label,
        [InputRequired()],
        description=f"At least {MIN_PASSWORD_LENGTH} characters.",
        render_kw={"autocomplete": "new-password", "minlength": MIN_PASSWORD_LENGTH},
    )


class SignInForm(Form):
    email = _email()
    password = PasswordField(
        "Password", [InputRequired()], render_kw={"autocomplete": "current-password"}
    )


class ForgotForm(Form):
    email = _email()


class SetupForm(Form):
    organization = StringField("Organization", default="", render_kw={"autofocus": True})
    name = _own_name()
    email = _email(autofocus=False)
    password = _new_password("Password")
    timezone = SelectField(
        "Time zone", choices=zone_choices, default="UTC", render_kw={"data-guess-zone": ""}
    )


class ChoosePasswordForm(Form):
    name = StringField("Your name", render_kw={"autocomplete": "name"})
    password = _new_password("New password")
