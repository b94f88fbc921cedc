import pytest

from tests.support.selling import PAID, make_event, press

pytestmark = pytest.mark.one_database


def definition(ws, event):
    return ws.call(ws.admin, "get-event-definition", {"id": event["id"]})


def test_a_stale_form_keeps_what_was_typed_and_can_be_saved_again(ws):
    event = make_event(ws, location="Hall", endsAt="2099-03-22", holdMinutes=10)
    path = f"/events/manage/{event['id']}/edit"
    assert 'value="2099-03-21T18:00"' in ws.web(ws.admin).get(path).text
    ws.call(ws.admin, "update-event", {"id": event["id"], "name": "By an agent"})
    form = {"name": "By hand", "starts_at": "2099-03-21T18:00"}
    form |= dict.fromkeys(("ends_at", "location", "description", "slug", "hold_minutes"), "")
    refused = press(ws, ws.admin, path, version=1, **form)
    assert "changed this event meanwhile" in refused and 'value="By hand"' in refused
    assert 'name="version" type="hidden" value="2"' in refused
    press(ws, ws.admin, path, version=2, **form)
    saved = definition(ws, event)
    shown = [saved[name] for name in ("name", "slug", "location", "endsAt", "holdMinutes")]
    assert shown == ["By hand", "tasting", "", None, None]


def test_a_ticket_type_is_changed_and_deleted_on_its_page(ws):
    event = make_event(ws, PAID)
    path = f"/events/manage/ticket-types/{event['ticketTypes'][0]['id']}"
    assert 'value="52.20"' in ws.web(ws.admin).get(path).text
    form = {"name": "Paid", "currency": "EUR", "capacity": "", "limit_per_person": "2"}
    assert "at most 2 decimal places" in press(ws, ws.admin, path, price="9.9999", **form)
    press(ws, ws.admin, path, price="9,90", **form)
    [kind] = definition(ws, event)["ticketTypes"]
    assert (kind["price"], kind["currency"], kind["capacity"]) == (9.9, "EUR", None)
    assert "No ticket types yet" in press(ws, ws.admin, f"{path}/delete")
    assert "Event deleted" in press(ws, ws.admin, f"/events/manage/{event['id']}/delete")


def test_every_list_has_an_empty_state(ws):
    lists = ("/events", "/events?past=1", "/events/tickets", "/events/manage", "/admin/billing")
    more = (
        "/account/payments",
        "/account/subscriptions",
        "/admin/billing/plans",
        "/admin/billing/subscriptions",
    )
    for path in lists + more:
        assert "empty-state" in ws.web(ws.admin).get(path).text, path
        assert ws.web(ws.outsider).get(path).status_code == 403, path
