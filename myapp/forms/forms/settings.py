from typing import Any

from wtforms import (
    EmailField,
    HiddenField,
    PasswordField,
    RadioField,
    SelectChoice,
    StringField,
    TextAreaField,
    widgets,
)
from wtforms.validators import InputRequired

from myapp.core.web.forms import Form
from myapp.forms.editing import TIMES
from myapp.forms.operations.managing import WHO_CAN_FILL


class NameForm(Form):
    name = StringField("Name", [InputRequired()])
    slug = StringField(
        "Link name", description="As in /forms/feedback. Made from the name if empty."
    )


class SettingsForm(NameForm):
    description = TextAreaField("Introduction", description="Markdown.", render_kw={"rows": 3})
    confirmation = TextAreaField(
        "Message after submitting", description="Markdown.", render_kw={"rows": 2}
    )
    access = RadioField(
        "Who can fill it in", choices=[SelectChoice(*pair) for pair in WHO_CAN_FILL.items()]
    )
    password = PasswordField(
        "New password",
        description="Left empty, it stays. A new one shuts out whoever had the old one.",
        render_kw={"autocomplete": "new-password"},
    )
    opens_at = StringField("Opens", widget=widgets.DateTimeLocalInput())
    closes_at = StringField("Closes", widget=widgets.DateTimeLocalInput())
    version = HiddenField()

    @property
    def arguments(self) -> dict[str, Any]:
        typed = {name: value for name, value in self.data.items() if name != "password"}
        return typed | {name: typed[name] or None for name in TIMES}


class UnlockForm(Form):
    password = PasswordField("Password", [InputRequired()], render_kw={"autofocus": True})


class DestinationForm(Form):
    """The Delivery page's inputs. Each has a button of its own."""

    address = EmailField("Mail each submission to")
    url = StringField("Post each submission to a webhook", render_kw={"placeholder": "https://"})
    name = StringField("Name of the new model")
