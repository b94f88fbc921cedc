from typing import Any

from wtforms import (
    BooleanField,
    EmailField,
    HiddenField,
    RadioField,
    SelectField,
    StringField,
    TextAreaField,
    widgets,
)
from wtforms.validators import InputRequired

from myapp.billing.forms import InputForm, amount_field, currency_field, request_key
from myapp.billing.inputs import amount_text
from myapp.core.util.formats import Formats
from myapp.data.parsing.moments import typed_time
from myapp.events.editing import values_of
from myapp.events.models import Event, TicketType


def typed_values(row: Event | TicketType, formats: Formats) -> dict[str, Any]:
    """What its form starts with. Times and the price are as the viewer types them."""
    typed = {
        name: typed_time(getattr(row, name), formats.timezone) if name.endswith("_at") else value
        for name, value in values_of(row).items()
    }
    if isinstance(row, TicketType):
        typed["price"] = amount_text(row.price, row.currency, formats)
    return typed


def _time_field(label: str, description: str = "", *, required: bool = False) -> StringField:
    validators = [InputRequired()] if required else []
    return StringField(
        label, validators, description=description, widget=widgets.DateTimeLocalInput()
    )


def _count_field(label: str, description: str = "", default: str | None = None) -> StringField:
    return StringField(
        label, description=description, default=default, widget=widgets.NumberInput()
    )


class NewEventForm(InputForm):
    name = StringField("Name", [InputRequired()])
    starts_at = _time_field("Starts", required=True)
    ends_at = _time_field("Ends", "Registration closes then, or at the start if this is empty.")
    location = StringField("Place")
    description = TextAreaField("Description", description="Markdown.", render_kw={"rows": 6})
    slug = StringField(
        "Link name", description="As in /events/spring-tasting. Made from the name if empty."
    )
    hold_minutes = _count_field(
        "Minutes to pay",
        "Left empty: 30 minutes where a card is the only way to pay, otherwise 2 days.",
    )


class EventForm(NewEventForm):
    version = HiddenField()


class TicketTypeForm(InputForm):
    name = StringField("Name", [InputRequired()])
    price = amount_field("Price", default="0")
    currency = currency_field(required=False)
    capacity = _count_field("Seats", "Left empty, there is no limit.")
    limit_per_person = _count_field("Limit per person", default="1")
    sales_start_at = _time_field("Sales start", "Left empty: once it is published.")
    sales_end_at = _time_field("Sales end", "Left empty: when the event is over.")


class RegisterForm(InputForm):
    # The operation checks the choice, and says why one cannot be had.
    ticket_type_id = RadioField("Ticket", choices=[], validate_choice=False)
    quantity = _count_field("Seats", default="1")
    key = request_key()


class AttendeeForm(InputForm):
    email = EmailField("Email", [InputRequired()], description="Of someone in this workspace.")
    ticket_type_id = SelectField("Ticket")
    quantity = _count_field("Seats", default="1")
    complimentary = BooleanField("Free of charge")
    key = request_key()
