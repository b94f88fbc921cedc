from typing import TypeVar

from wtforms import (
    BooleanField,
    HiddenField,
    PasswordField,
    SelectChoice,
    SelectField,
    StringField,
    TextAreaField,
    widgets,
)
from wtforms.validators import InputRequired

from myapp.accounts import directory
from myapp.core.schemas import Input
from myapp.core.util.ids import new_secret
from myapp.core.web.forms import Form

In = TypeVar("In", bound=Input)

MANUAL_METHODS = [
    SelectChoice("cash", "Cash"),
    SelectChoice("transfer", "Bank transfer"),
    SelectChoice("other", "Other"),
]


class InputForm(Form):
    """A form whose fields are named as an operation's arguments."""

    def parsed(self, model: type[In], *, texts: tuple[str, ...] = (), **given: object) -> In:
        """An empty field is null, except for the `texts`, which may really be empty."""
        typed = {
            name: None if value == "" and name not in texts else value
            for name, value in self.data.items()
        }
        return model.parse(typed | given)


def request_key() -> HiddenField:
    return HiddenField(default=new_secret)


def amount_field(label: str, *, default: str | None = None) -> StringField:
    return StringField(
        label, [InputRequired()], default=default, render_kw={"inputmode": "decimal"}
    )


def currency_field(*, required: bool = True) -> StringField:
    return StringField(
        "Currency",
        [InputRequired()] if required else [],
        description="A code such as USD, EUR or JPY.",
        render_kw={"autocapitalize": "characters"},
    )


def _person_field() -> SelectField:
    def everyone() -> list[SelectChoice]:
        people = (person for person in directory.people().values() if person.active)
        return [
            SelectChoice("", "Choose…"),
            *(SelectChoice(who.id, f"{who.name} ({who.email})") for who in people),
        ]

    return SelectField("Person", [InputRequired()], choices=everyone)


def _note_field() -> StringField:
    return StringField("Note", description="For staff only, such as a bank reference.")


class ReceiptForm(InputForm):
    method = SelectField("Paid by", choices=MANUAL_METHODS)
    note = _note_field()
    key = request_key()


class PaymentForm(InputForm):
    user_id = _person_field()
    description = StringField("What it is for", [InputRequired()])
    amount = amount_field("Amount")
    currency = currency_field()
    method = SelectField("Paid by", choices=MANUAL_METHODS)
    note = _note_field()
    key = request_key()


class RefundForm(InputForm):
    amount = amount_field("Amount")
    method = SelectField("Refunded by", choices=MANUAL_METHODS)
    note = _note_field()
    key = request_key()


class PlanForm(InputForm):
    name = StringField("Name", [InputRequired()])
    description = TextAreaField("Description", description="Markdown.", render_kw={"rows": 3})
    price = amount_field("Price")
    currency = currency_field()
    interval = SelectField(
        "Renews", choices=[SelectChoice(each, f"Every {each}") for each in ("month", "year")]
    )
    offered = BooleanField("Members can subscribe by themselves", default=True)


class GrantForm(InputForm):
    user_id = _person_field()
    plan_id = SelectField("Plan")
    free_until = StringField(
        "Free until",
        widget=widgets.DateInput(),
        description="After this day the plan's price is due. Left empty, it stays free.",
    )


class StripeForm(InputForm):
    secret_key = PasswordField("Secret key", render_kw={"autocomplete": "off"})
    webhook_secret = PasswordField("Webhook signing secret", render_kw={"autocomplete": "off"})


class InstructionsForm(InputForm):
    text = TextAreaField(
        "Instructions",
        description="Shown with unpaid tickets and subscriptions, such as bank details. Markdown.",
        render_kw={"rows": 3},
    )
