"""Answers that are delivered to a model reach nobody new until an admin agrees."""

import pytest

from myapp.core.errors import NotFound
from myapp.forms.delivery.jobs import release_held
from tests.support.deals import limit_model, set_rule, titles
from tests.support.deliveries import Setup, add_guests, shown_readers
from tests.support.forms import Respondent, submit
from tests.support.graphs import inbox

STAFF = ("forms:manage", "forms:pii")


def delivered(setup):
    """How many records there are, once the worker has had its turn."""
    setup.ws.run_jobs()
    with setup.ws.context():
        release_held()
    return len(setup.guests())


def test_a_new_model_is_only_for_those_who_read_submissions(ws):
    ws.set_role("desk", *STAFF)
    ws.set_role("builder", "forms:manage")
    desk, builder = (ws.add_user(name, ["member", name]) for name in ("desk", "builder"))
    setup = Setup(ws)
    setup.add(name="Guests")
    Respondent(ws.web()).finish(photo=b"picture")
    (guest,) = setup.guests("data-models:pii")
    photo = f"/data/-/files/{guest['photo']}"
    assert titles(ws, desk, "guests") == ["Retreat #1"]
    assert ws.web(desk).get(photo).data == b"picture"
    for user in (ws.member, builder):
        assert ws.web(user).get(photo).status_code == 404
        with pytest.raises(NotFound):
            titles(ws, user, "guests")


def test_an_existing_model_shows_its_readers_and_waits_for_agreement(ws):
    add_guests(ws)
    setup = Setup(ws)
    assert "Member (2 people)" in setup.admin.get(f"{setup.path}/model?model=guests").text
    setup.route(field_name="who", readers=[])
    submit(ws)
    submit(ws)
    assert delivered(setup) == 0
    assert "2 held" in setup.page
    assert "Viewer" not in setup.page, "They do not see the personal field."
    assert [note.count for note in inbox(ws, ws.admin)] == [2]
    setup.press("agree", readers=shown_readers(setup.page))
    assert len(setup.guests()) == 2
    assert "Also read by Member" in setup.page
    assert ws.activity("form.delivery_readers_agreed")[0].after["readers"] == ["Member"]
    ws.add_user("newcomer")
    submit(ws)
    assert delivered(setup) == 3
    setup.route(field_name="who", readers=[])
    submit(ws)
    assert delivered(setup) == 3


def test_lifting_the_limit_holds_deliveries_and_limiting_again_sends_them(ws):
    setup = Setup(ws)
    setup.add(name="Guests")
    limit_model(ws, "guests", None)
    submit(ws)
    assert delivered(setup) == 0
    limit_model(ws, "guests", [])
    assert delivered(setup) == 1


def test_a_role_that_stops_reading_submissions_holds_them_even_through_two_roles(ws):
    ws.set_role("desk", *STAFF)
    ws.add_user("desk", ["member", "desk"])
    setup = Setup(ws)
    setup.add(name="Guests")
    ws.set_role("desk", "forms:manage")
    submit(ws)
    assert delivered(setup) == 0
    assert "Desk with Member (1 person)" in setup.page


def test_an_agreement_covers_only_what_was_shown(ws):
    add_guests(ws)
    set_rule(ws, "member", [{"field": "title", "op": "present"}], "guests")
    setup = Setup(ws)
    setup.route(field_name="who", readers=[])
    submit(ws)
    stale = shown_readers(setup.page)
    set_rule(ws, "member", [], "guests")
    setup.press("agree", readers=stale)
    assert delivered(setup) == 0
    setup.press("agree", readers=shown_readers(setup.page))
    assert delivered(setup) == 1
    ws.set_role("viewer", "data-models.record-read", "data-models:pii")
    submit(ws)
    assert delivered(setup) == 1


def test_only_those_who_set_delivery_and_reach_the_model_agree(ws):
    ws.set_role("sender", *STAFF, "forms.deliver", "activity.read")
    add_guests(ws)
    limit_model(ws, "guests", ["member"])
    setup = Setup(ws)
    setup.route(field_name="who", readers=[])
    submit(ws)
    sent = {"readers": shown_readers(setup.page)}
    sender = ws.web(ws.add_user("sender", ["sender"]))
    assert ws.web(ws.member).post(setup.address_of("agree"), data=sent).status_code == 403
    sender.post(setup.address_of("agree"), data=sent)
    assert delivered(setup) == 0
    assert (
        "guests" not in (sender.get(setup.path).text + sender.get("/admin/activity").text).lower()
    )
