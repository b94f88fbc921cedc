import pytest

from myapp.core.errors import Forbidden
from myapp.core.util.ids import new_secret
from tests.support.mcp import Mcp, expose
from tests.support.selling import mine, refund, statuses


def record(ws, user=None, **form):
    payment = {
        "user_id": ws.member.id,
        "description": "Room hire",
        "amount": "52.20",
        "currency": "usd",
        "method": "transfer",
        "key": new_secret(),
    }
    return ws.web(user or ws.admin).post("/admin/billing/payments/new", data=payment | form)


def test_staff_record_a_payment_once_and_only_its_payer_sees_it(ws):
    assert record(ws, ws.member).status_code == 403
    key = new_secret()
    assert [record(ws, key=key, note="Slow payer").status_code for _ in range(2)] == [302, 302]
    [payment] = mine(ws, ws.member, "payments")
    assert (payment["amount"], payment["currency"], payment["status"]) == (52.2, "USD", "paid")
    page = ws.web(ws.member).get("/account/payments").text
    assert "$52.20" in page and "Slow payer" not in page + str(payment)
    assert mine(ws, ws.teammate, "payments") == mine(ws, ws.admin, "payments") == []


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("form", "problem"),
    [
        ({"amount": "1.005"}, "at most 2 decimal places"),
        ({"amount": "-5"}, "cannot be negative"),
        ({"amount": "0"}, "more than zero"),
        ({"amount": "€12"}, "is in EUR"),
        ({"amount": "lots"}, "not a number"),
        ({"currency": "dollars"}, "not a currency"),
    ],
)
def test_a_bad_payment_is_refused_beside_its_field(ws, form, problem):
    response = record(ws, **form)
    assert response.status_code == 400
    assert problem in response.text.partition("field-error")[2] and "Room hire" in response.text
    assert not mine(ws, ws.member, "payments")


def test_refunds_never_add_up_to_more_than_was_paid(ws):
    record(ws)
    payment_id, key = mine(ws, ws.member, "payments")[0]["id"], new_secret()
    for _ in range(2):
        refund(ws, payment_id, "20", key=key)
    assert mine(ws, ws.member, "payments")[0]["refunded"] == 20
    assert "at most the $32.20 left" in refund(ws, payment_id, "32.21").text
    assert refund(ws, payment_id, "1", "stripe").status_code == 400
    assert "$32.20" in ws.web(ws.admin).get("/admin/billing").text.partition("less refunds")[2]
    refund(ws, payment_id, "32,20")
    assert statuses(ws, ws.member, "payments") == ["refunded"]
    assert [row.after["amount"] for row in ws.activity("payment.refunded")] == ["$20.00", "$32.20"]


def test_own_payments_are_paged_over_mcp_under_their_own_scope(ws):
    for amount in "123":
        record(ws, amount=amount, currency="JPY")
    client = Mcp(ws.with_token(ws.member, "payments:read"))
    assert "my-payments" not in client.tool_names()
    expose(ws, "billing")
    assert {name for name in client.tool_names() if name.startswith("my-")} == {"my-payments"}
    first = client.call("my-payments", {"limit": 2})
    rest = client.call("my-payments", {"cursor": first["nextCursor"]})
    assert [item["amount"] for item in first["items"] + rest["items"]] == [3, 2, 1]
    assert first["total"] == 3
    with pytest.raises(Forbidden):
        ws.call(ws.member, "my-subscriptions", scopes=["payments:read"])
