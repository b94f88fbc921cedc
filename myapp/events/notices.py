"""What a ticket's holder is told, by mail where the host has set that up."""

from datetime import timedelta

from myapp.accounts.mailing import mail_user
from myapp.billing.notices import INSTRUCTIONS
from myapp.billing.provider.connection import takes_cards
from myapp.core.db import db
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MAIL_ATTEMPTS, mail_is_set_up
from myapp.core.web.urls import trusted_base_url
from myapp.events.area import events
from myapp.events.models import Ticket

_SHORTEST_TRANSFER = timedelta(days=1)
_SUBJECTS = {
    "held": "Pay to keep your place at {}",
    "confirmed": "Your ticket for {}",
    "cancelled": "Your ticket for {} is cancelled",
    "expired": "Your place at {} was not paid in time",
}


def instructions_for(ticket: Ticket) -> str:
    """How to pay staff, unless a card is taken and a transfer would come after the hold."""
    held_for = (ticket.held_until or ticket.created_at) - ticket.created_at
    if held_for < _SHORTEST_TRANSFER and takes_cards(ticket.amount, str(ticket.currency)):
        return ""
    return INSTRUCTIONS.get()


def tell_holder(ticket: Ticket) -> None:
    if ticket.status in _SUBJECTS and mail_is_set_up():
        _mail_holder.enqueue({"id": ticket.id, "status": ticket.status})


@events.job("events.mail", attempts=MAIL_ATTEMPTS)
def _mail_holder(job: RunningJob) -> None:
    ticket = db.session.get_one(Ticket, job.payload["id"])
    if ticket.status != job.payload["status"]:  # No longer news.
        return
    event, formats = ticket.event, ticket.user.formats
    subject = _SUBJECTS[ticket.status].format(event.name)
    facts = [
        formats.moment_with_zone(event.starts_at),
        event.location,
        f"{ticket.quantity} × {ticket.ticket_type.name}",
        f"Ticket code: {ticket.shown_code}",
    ]
    to_pay = []
    if ticket.held_until:
        amount = formats.money(ticket.amount, str(ticket.currency))
        to_pay = [f"Pay {amount} by {formats.moment(ticket.held_until)}.", instructions_for(ticket)]
    link = trusted_base_url() + ticket.path
    mail_user(
        job, ticket.user_id, subject, f"{subject}.", "\n".join(filter(None, facts)), *to_pay, link
    )
