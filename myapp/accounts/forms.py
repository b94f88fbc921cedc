from datetime import UTC, datetime

from wtforms import (
    BooleanField,
    EmailField,
    PasswordField,
    RadioField,
    SelectField,
    SelectMultipleField,
    StringField,
)
from wtforms.validators import InputRequired, ValidationError

from myapp.accounts import directory
from myapp.accounts.models import ADMIN
from myapp.accounts.schemas import MIN_PASSWORD_LENGTH, time_zones
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.util.formats import DATE_FORMATS, NUMBER_FORMATS, Formats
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


def _current_password() -> PasswordField:
    return PasswordField("Current password", render_kw={"autocomplete": "current-password"})


def _verbatim(label: str, description: str = "", **options: str) -> StringField:
    """For what is copied letter by letter, which a phone must not capitalise or correct."""
    options = {"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"} | options
    return StringField(label, default="", description=description, render_kw=options)


def _code() -> StringField:
    description = "The six digits from your authenticator app, or one of your recovery codes."
    return _verbatim("Code", description, autocomplete="one-time-code")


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


_EXAMPLE_MOMENT = datetime(2027, 3, 21, 14, 30, tzinfo=UTC)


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
    number_format = SelectField(
        "Numbers",
        choices=lambda: (
            {"": "Not chosen"}
            | {key: Formats(numbers=key).number(1234567.89) for key in NUMBER_FORMATS}
        ),
        default="",
        validate_choice=False,
        description="How numbers and money are shown to you, and how what you type is read.",
    )
    date_format = SelectField(
        "Dates",
        choices=lambda: (
            {"": "Not chosen"}
            | {key: Formats(dates=key).moment(_EXAMPLE_MOMENT) for key in DATE_FORMATS}
        ),
        default="",
        validate_choice=False,
        description="It also decides whether 01/02 is in January or February.",
    )


class ChangePasswordForm(Form):
    current = _current_password()
    password = _new_password("New password")


class CodeForm(Form):
    code = _code()


class ConfirmationForm(Form):
    current = _current_password()
    code = _code()


class NewAppForm(ConfirmationForm):
    code = _verbatim("Code from the old app", "Or one of your recovery codes.")
    first_code = _verbatim("Code that the app shows", inputmode="numeric")


class ProviderForm(Form):
    issuer = _verbatim(
        "Issuer",
        "Such as https://accounts.google.com or https://login.microsoftonline.com/TENANT-ID/v2.0.",
        inputmode="url",
    )
    client_id = _verbatim("Client ID")
    client_secret = PasswordField("Client secret", render_kw={"autocomplete": "new-password"})
    label = StringField("Text of the button", [InputRequired()], default="Use single sign-on")
    join_domains = _verbatim(
        "Domains that may join",
        "Anyone with a verified email at one of these gets an account. "
        "Left empty, only people whom you have added get in.",
    )
    join_role = SelectField(
        "Role of those who join",
        choices=lambda: {
            role.key: role.name for role in directory.roles().values() if role.key != ADMIN
        },
        default="viewer",
    )
    only = BooleanField(
        "Single sign-on only",
        description="Switches passwords off, and signs everyone else out. If the provider fails, "
        "the command “monark user link EMAIL” on the server still lets you in.",
    )


class SecondFactorRuleForm(Form):
    rule = RadioField(
        "Who needs one",
        choices={
            "optional": "Those who choose to",
            "password": "Everyone who signs in with a password",
            "always": "Everyone, also after single sign-on",
        },
    )


def mode_field() -> RadioField:
    return RadioField(
        "When it wants to change something",
        choices={
            "read": "Read only: it cannot, whatever is ticked",
            "ask": "Asks first: nothing changes until I approve it",
            "direct": "Writes directly: I can look afterwards, and undo",
        },
        default="ask",
    )


class TokenForm(Form):
    notices_changes = False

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
    mode = mode_field()
    scopes = SelectMultipleField(validate_choice=False)

    def validate_scopes(self, scopes: SelectMultipleField) -> None:
        # No scopes at all would mean "whatever my roles allow".
        if self.access.data == "scopes" and not scopes.data:
            raise ValidationError("Tick at least one.")
