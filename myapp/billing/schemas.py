from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from myapp.accounts.schemas import Name
from myapp.billing.inputs import MAJOR_UNITS, Amount, Currency, Note, RequestKey
from myapp.billing.states import SubscriptionStatus
from myapp.core.schemas import Input, Output, PageArguments

Money = Annotated[int | float | Decimal, Field(description=MAJOR_UNITS)]
ManualMethod = Literal["cash", "transfer", "other"]


class Receipt(Input):
    """How money reached staff."""

    method: ManualMethod
    note: Note = ""
    key: RequestKey


class NewPayment(Receipt):
    user_id: str
    description: Name
    amount: Amount
    currency: Currency


class NewRefund(Input):
    amount: Amount
    method: Literal[ManualMethod, "stripe"]
    note: Note = ""
    key: RequestKey


class PlanTerms(Input):
    name: Name
    description: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""
    price: Amount
    currency: Currency
    interval: Literal["month", "year"] = "month"
    offered: bool = True


class Grant(Input):
    user_id: str
    plan_id: str
    # With none it is free until someone cancels it.
    free_until: str | None = None


class StripeKeys(Input):
    """A key that is left out stays as it is."""

    secret_key: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] = ""
    webhook_secret: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] = ""


class Instructions(Input):
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] = ""


class ListPayments(PageArguments):
    refund_due: bool = False


class ListSubscriptions(PageArguments):
    status: SubscriptionStatus | None = None


class Person(Output):
    id: str
    name: str
    email: str


class PaymentSummary(Output):
    id: str
    description: str
    amount: Money
    refunded: Money
    refund_pending: Money
    currency: str
    status: str = Field(
        description="paid, refund_due, refund_pending, partly_refunded, refunded or over_refunded."
    )
    method: str = Field(description="cash, transfer, other or stripe.")
    purpose: str = Field(description="ticket, subscription or other.")
    purpose_id: str | None
    paid_at: datetime
    url: str


class SubscriptionSummary(Output):
    id: str
    plan_id: str
    plan: str
    status: str = Field(description="pending, active, past_due, lapsed or cancelled.")
    price: Money
    currency: str
    interval: str
    current_period_end: datetime | None
    cancel_at_period_end: bool
    url: str
