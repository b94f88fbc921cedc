"""The ledger, for staff."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import SelectChoice

from myapp.billing.access import access_payment, sees_person
from myapp.billing.area import billing
from myapp.billing.forms import MANUAL_METHODS, PaymentForm, RefundForm
from myapp.billing.inputs import amount_text
from myapp.billing.models import STRIPE
from myapp.billing.operations import payments
from myapp.billing.permissions import MANAGE
from myapp.billing.purposes import PURPOSES
from myapp.billing.schemas import ListPayments, NewPayment, NewRefund
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.util.spreadsheets import download_table
from myapp.core.web.forms import flashing_refusals


@billing.get("/admin/billing")
@requires(MANAGE)
def ledger(actor: Actor) -> ResponseReturnValue:
    args = ListPayments(cursor=request.args.get("cursor"), refund_due="refund_due" in request.args)
    return render_template(
        "billing/ledger.html",
        page=payments.list_payments(actor, args),
        overview=payments.overview(actor),
        only_due=args.refund_due,
        sees_person=sees_person,
    )


@billing.get("/admin/billing/payments.<any(csv, xlsx):kind>")
@requires(MANAGE)
def export_ledger(actor: Actor, kind: str) -> ResponseReturnValue:
    rows = payments.ledger_rows(actor)
    return download_table(f"payments.{kind}", payments.LEDGER_COLUMNS, rows, actor.formats)


@billing.route("/admin/billing/payments/new", methods=["GET", "POST"])
@requires(MANAGE)
def new_payment(actor: Actor) -> ResponseReturnValue:
    form = PaymentForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            payments.record_payment(actor, form.parsed(NewPayment))
            flash("Payment recorded.")
            return redirect(url_for(".ledger"))
    return form.render("billing/new_payment.html")


@billing.route("/admin/billing/payments/<payment_id>", methods=["GET", "POST"])
@requires(MANAGE)
def payment(actor: Actor, payment_id: str) -> ResponseReturnValue:
    shown = access_payment(actor, payment_id)
    form = RefundForm(
        amount=amount_text(shown.refundable, shown.currency, actor.formats), method=shown.method
    )
    if payments.refundable_by_card(shown):
        form.method.choices = [SelectChoice(STRIPE, "Stripe, to their card"), *MANUAL_METHODS]
    if form.validate_on_submit():
        with form.showing_refusals():
            payments.refund_payment(actor, payment_id, form.parsed(NewRefund))
            return redirect(url_for(".payment", payment_id=payment_id))
    return form.render(
        "billing/payment.html",
        payment=shown,
        named=sees_person(actor, shown),
        purpose=PURPOSES.get(shown.purpose),
    )


@billing.post("/admin/billing/payments/<payment_id>/keep")
@requires(MANAGE)
def keep_payment(actor: Actor, payment_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        payments.keep_payment(actor, payment_id)
    return redirect(url_for(".payment", payment_id=payment_id))
