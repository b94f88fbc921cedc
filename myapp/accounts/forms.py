from wtforms import (
    EmailField,
    PasswordField,
    RadioField,
    SelectField,
    SelectMultipleField,
    StringField,
)
from wtforms.validators import InputRequired, ValidationError

from myapp.accounts.schemas import MIN_PASSWORD_LENGTH, time_zones
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.web.forms import Form


def zone_choices() -> dict[str, str]:
    return {name: name.replace("_", " ") for name in time_zones()}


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


class ProfileForm(Form):
    name = _own_name()
    timezone = SelectField(
        "Time zone",
        choices=lambda: (
            {"": f"The organization's ({ORGANIZATION_TIMEZONE.get()})"} | zone_choices()
        ),
        default="",
        description="Times are shown in it, and it decides which day is today.",
    )


class ChangePasswordForm(Form):
    current = PasswordField("Current password", render_kw={"autocomplete": "current-password"})
    password = _new_password("New password")


class TokenForm(Form):
    name = StringField(
        "Name",
        [InputRequired()],
        description="What will use it. The activity log shows this name.",
        render_kw={"autofocus": True},
    )
    days = SelectField(
        "Expires",
        choices={
            "7": "In 7 days",
            "30": "In 30 days",
            "90": "In 90 days",
            "365": "In a year",
            "0": "Never",
        },
        coerce=int,
        default=90,
    )
    access = RadioField(
        "It may do",
        choices={
            "scopes": "Only what is ticked below",
            "roles": "Whatever my roles allow, except what is marked opt-in",
        },
        default="scopes",
    )
    scopes = SelectMultipleField(validate_choice=False)

    def validate_scopes(self, scopes: SelectMultipleField) -> None:
        # No scopes at all would mean "whatever my roles allow".
        if self.access.data == "scopes" and not scopes.data:
            raise ValidationError("Tick at least one.")
