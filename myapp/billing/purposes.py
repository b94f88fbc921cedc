"""How an area above billing, such as events, hears what became of a payment for its goods."""

from collections.abc import Callable
from dataclasses import dataclass

from myapp.billing.models import Payment
from myapp.core.actor import Actor
from myapp.core.guards import Access


@dataclass(frozen=True)
class Purpose:
    # Hands over what was paid for. False, where that can no longer be done, makes a refund due.
    deliver: Callable[[Actor, Payment], bool]
    # Called whenever the sums of a payment's refunds have changed.
    follow_refunds: Callable[[Actor, Payment], None]
    # What the ledger must also ask of a viewer before it names who bought this.
    payer_access: Access
    # Shown beside the refund form.
    refund_warning: str


PURPOSES: dict[str, Purpose] = {}
