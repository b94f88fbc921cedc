import base64
import copy
import hmac
import re

import pytest
from sqlalchemy import select
from werkzeug.wrappers import Response

from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.jobs.queue import Job, LeaseLost, RunningJob
from myapp.data.operations.choices import RenameChoice, rename_choice
from myapp.data.operations.fields import ChangeField, change_field
from myapp.forms.delivery.jobs import ATTEMPTS
from tests.support.deals import make_read_only
from tests.support.deliveries import Setup, add_guests
from tests.support.fields import FieldPages, left_behind, listed_dependents
from tests.support.forms import ANSWERS, STEPS, Respondent, add_form, submissions, submit
from tests.support.smtp import mail_server
from tests.support.website import website


def test_no_tool_reads_or_changes_delivery(ws):
    setup = Setup(ws)
    setup.add(address="desk@example.com")
    with pytest.raises(Invalid, match="delivery"):
        setup.update(name="Changed", delivery=None)
    with pytest.raises(Invalid, match="delivery"):
        add_form(ws, slug="other", delivery={"mail": ["me@example.com"]})
    submit(ws)
    results = [setup.update(steps=STEPS[:1]), submissions(ws, setup.form)]
    assert not re.search("(?i)desk@|deliver", str(results))
    assert "desk@example.com" in setup.page


def test_each_recipient_is_mailed_and_a_refused_one_is_shown(ws, advance_clock):
    setup = Setup(ws)
    assert "not an email address" in setup.add(address="desk").text
    setup.add(address="desk@example.com")
    setup.add(address="gone@example.com")
    with mail_server(ws.settings) as mailbox:
        mailbox.refused["gone@example.com"] = "550 No such user"
        mailbox.replies.append("451 Later")
        submit(ws)
        ws.run_jobs()
        assert "1 failed" in setup.page
        assert "1 on the way" in setup.page
        advance_clock(minutes=1)
        ws.run_jobs()
        assert mailbox.recipients == [["desk@example.com"]]
        assert "Name\n    Zelda Quux" in mailbox.messages[0].get_content()
        mailbox.refused.clear()
        setup.press("retry")
        assert mailbox.recipients[1:] == [["gone@example.com"]]
    assert "failed" not in setup.page


def test_a_webhook_is_signed_and_retried_until_it_is_shown_as_failed(ws, advance_clock):
    setup = Setup(ws)
    with website(ws.settings) as site:
        setup.add(url=f"{site.url}/hidden-path")
        details = setup.admin.get(re.search(r'href="([^"]+/destinations/\w+)"', setup.page)[1])
        secret = re.search(r"whsec_([\w+/=]+)", details.text)[1]
        site.answers += [Response(status=500) for _ in range(ATTEMPTS)]
        submit(ws)
        for _ in range(ATTEMPTS + 1):
            ws.run_jobs()
            advance_clock(hours=1)
        assert len(site.requests) == ATTEMPTS
        assert "It answered 500." in setup.page
        assert (
            "Delivery failed" in setup.admin.get(setup.path.replace("delivery", "submissions")).text
        )
        setup.press("retry")
    assert len({request.headers["webhook-id"] for request in site.requests}) == 1
    last = site.requests[-1]
    signed = (
        f"{last.headers['webhook-id']}.{last.headers['webhook-timestamp']}.".encode() + last.data
    )
    expected = base64.b64encode(hmac.digest(base64.b64decode(secret), signed, "sha256")).decode()
    assert last.headers["webhook-signature"] == f"v1,{expected}"
    assert last.json["submission"]["answers"] == ANSWERS
    assert "Delivered" in setup.admin.get(submissions(ws, setup.form)[0]["url"]).text
    log = str([row.entry for row in ws.activity()])
    assert secret not in log
    assert "hidden-path" not in log


def test_an_erased_submission_is_not_delivered(ws):
    setup = Setup(ws)
    with website(ws.settings) as site:
        setup.add(url=site.url)
        erase = setup.path.replace("delivery", "submissions/erase")
        setup.admin.post(erase, data={"id": submit(ws)["id"]})
        assert ws.run_jobs() == 1
    assert not site.requests


def test_a_new_model_takes_every_answer_as_personal(ws):
    setup = Setup(ws)
    assert setup.add(name="Guests").status_code == 302
    Respondent(ws.web()).finish(photo=b"picture")
    assert setup.guests() == [{"submission": "Retreat #1"}]
    (guest,) = setup.guests("data-models:pii")
    assert (guest["name"], guest["nights"]) == ("Zelda Quux", 2)
    (item,) = submissions(ws, setup.form)
    assert "/data/guests/" in setup.admin.get(item["url"]).text
    setup.admin.post(setup.path.replace("delivery", "submissions/erase"), data={"id": item["id"]})
    assert setup.admin.get(f"/data/-/files/{guest['photo']}").data == b"picture"


def test_every_type_arrives_as_it_was_typed(ws):
    typed_and_kept = {
        "long_text": ("<b>One</b>\r\nTwo", "<b>One</b>\nTwo"),
        "decimal": ("1,234.50", 1234.5),
        "number": ("0.1", 0.1),
        "boolean": ("y", True),
        "date": ("2027-03-21", "2027-03-21"),
        "datetime": ("2027-03-21T18:00", "2027-03-21T18:00:00Z"),
        "multi_select": (["b, c", "a"], ["a", "b, c"]),
        "email": (" zelda@Example.com", "zelda@example.com"),
        "phone": ("+1 555 0100", "+1 555 0100"),
        "url": ("example.com", "https://example.com"),
    }
    options = {"decimal": {"currency": "usd"}, "multi_select": {"choices": ["a", "b, c"]}}
    fields = [{"key": kind, "type": kind, **options.get(kind, {})} for kind in typed_and_kept]
    setup = Setup(ws, steps=[{"fields": fields}])
    setup.add(name="Guests")
    Respondent(ws.web()).press("submit", **{key: pair[0] for key, pair in typed_and_kept.items()})
    kept = {key: pair[1] for key, pair in typed_and_kept.items()}
    (item,) = submissions(ws, setup.form)
    assert item["answers"] == kept
    assert setup.guests("data-models:pii") == [kept | {"submission": "Retreat #1"}]
    assert "&lt;b&gt;One" in setup.admin.get(item["url"]).text
    assert setup.admin.get(setup.path.replace("delivery", "submissions.xlsx")).status_code == 200


def test_an_open_field_needs_consent_for_the_question_as_it_is_worded(ws):
    add_guests(ws)
    setup = Setup(ws)
    assert "A new personal field" in setup.admin.get(f"{setup.path}/model?model=guests").text
    assert "Stay is not personal" in setup.route(field_nights="stay").text
    assert setup.route(field_name="who", field_nights="stay", open_nights="y").status_code == 302
    submit(ws)
    assert [guest["stay"] for guest in setup.guests()] == ["2"]
    steps = copy.deepcopy(STEPS)
    steps[1]["fields"][0]["label"] = "Your salary"
    setup.update(steps=steps)
    assert "on hold" in setup.admin.get(setup.path.removesuffix("/delivery")).text
    submit(ws, ANSWERS | {"nights": 90000})
    assert len(setup.guests()) == 1
    setup.route(field_name="who", field_nights="+")
    setup.press("retry")
    assert len(setup.guests()) == 2
    assert "90000" not in str(setup.guests())
    assert "90000" in str(setup.guests("data-models:pii"))


def test_the_page_says_where_a_form_has_outgrown_its_model(ws):
    setup, steps = Setup(ws), copy.deepcopy(STEPS)
    setup.add(name="Guests")
    steps[0]["fields"][1]["choices"].append("Vegan")
    setup.update(steps=[*steps, {"fields": [{"label": "Arrival"}]}])
    assert "Diet lacks Vegan" in setup.page
    assert "Not delivered: Arrival" in setup.page
    submit(ws, ANSWERS | {"diet": "Vegan"})
    assert setup.guests() == []
    with ws.context():
        assert "Vegan" not in str(db.session.execute(select(Job.error, Job.result)).all())


def test_a_record_is_made_once_when_its_job_is_taken_over(ws, monkeypatch, advance_clock):
    setup = Setup(ws)
    setup.add(name="Guests")
    submit(ws)

    def lose_lease(job):
        raise LeaseLost(job.id)

    with monkeypatch.context() as patch:
        patch.setattr(RunningJob, "finish", lose_lease)
        assert setup.guests() == []
    advance_clock(minutes=1)
    assert len(setup.guests()) == 1


def test_no_answer_goes_into_a_field_that_is_read_only_for_whoever_delivers(ws):
    add_guests(ws)
    setup = Setup(ws)
    data = (f"data-models.{name}" for name in ("read-schema", "record-read", "record-write"))
    forms = ("forms:manage", "forms:pii", "forms.deliver")
    ws.set_role("member", *data, *forms, "data-models:pii")
    setup.admin = ws.web(ws.member)
    assert setup.route(field_name="who").status_code == 302
    make_read_only(ws, "member", "who", key="guests")
    submit(ws, user=ws.admin)
    assert setup.guests() == [] and "1 failed" in setup.page
    assert "Who is read-only for you" in setup.route(field_name="who").text


def test_a_field_that_stops_being_personal_stops_the_delivery(ws):
    add_guests(ws)
    setup = Setup(ws)
    setup.route(field_name="who")
    submit(ws)
    with ws.acting_as(ws.admin) as admin:
        change_field(admin, "guests", "who", ChangeField.parse({"personal": False}))
    assert setup.guests() == []
    assert "1 failed" in setup.page


def test_a_tool_that_makes_a_form_public_does_not_let_strangers_write(ws):
    setup = Setup(ws, access="signed-in")
    setup.add(name="Guests")
    setup.update(access="public")
    Respondent(ws.web()).finish()
    assert setup.guests() == []
    setup.press("approve", access="public")
    setup.press("retry")
    assert len(setup.guests()) == 1


@pytest.mark.parametrize("kind", ["select", "multi_select"])
def test_a_delivery_follows_a_renamed_field_and_its_renamed_choices(ws, kind):
    asked = {"key": "diet", "type": kind, "choices": ["Any", "Special"]}
    setup = Setup(ws, steps=[{"fields": [asked]}])
    setup.add(name="Guests")
    with ws.acting_as(ws.admin) as admin:
        change_field(admin, "guests", "diet", ChangeField(key="meal"))
        for old, new in (("Special", "Vegan"), ("Vegan", "Plants")):
            rename_choice(admin, "guests", "meal", RenameChoice(choice=old, name=new))
    submit(ws, {"diet": "Special"})
    (guest,) = setup.guests("data-models:pii")
    assert guest["meal"] == {"select": "Plants", "multi_select": ["Plants"]}[kind]
    assert "lacks" not in setup.page


def test_a_delivery_follows_a_change_of_type_or_is_named_before_it(ws):
    setup = Setup(ws)
    setup.add(name="Guests")
    nights = FieldPages(ws, "nights", "guests")
    assert nights.used_by() == ["Form delivery: Retreat"]
    assert "do not fit this type" in listed_dependents(nights.preview(type="date"))[0]
    nights.convert(type="text")
    submit(ws)
    assert [guest["nights"] for guest in setup.guests("data-models:pii")] == ["2"]
    diet = FieldPages(ws, "diet", "guests")
    assert "those answers would fail" in left_behind(diet.save(choices="Any"))[0]
    assert "only into a personal field" in left_behind(diet.save(personal=False))[0]
