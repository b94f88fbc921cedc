"""Steps that leave the database, against loopback servers of our own."""

import json

import pytest
from sqlalchemy import select
from werkzeug.wrappers import Response

from myapp.automations.models import Secret
from myapp.automations.operations.automations import new_webhook_secret
from myapp.core.db import db
from myapp.core.errors import Invalid
from tests.support.graphs import (
    MANUAL,
    get_run,
    inbox,
    node,
    run_steps,
    save,
    statuses,
    stored_runs,
)
from tests.support.models import Fails, stand_in_model
from tests.support.smtp import mail_server
from tests.support.website import website

TOKEN = "s3cr3t/t0ken+x"
TRICKY = 'a"b&c=d/../?e#f\n{{ secrets.KEY }}'


@pytest.fixture
def site(ws):
    with website(ws.settings) as site:
        yield site


def set_secret(ws, hosts, value=TOKEN, user=None):
    form = {"name": "KEY", "value": value, "hosts": hosts}
    return ws.web(user or ws.admin).post("/automation/secrets", data=form)


def test_a_request_is_made_and_its_answer_can_be_used(ws, site):
    run = run_steps(
        ws,
        node(
            "call",
            "http",
            url=f"{site.url}/in",
            headers={"X-N": "{{ trigger.n }}"},
            body={"n": "{{ trigger.n }}"},
        ),
        node(
            "use",
            "set",
            values={"ok": "{{ steps.call.body.ok }}", "status": "{{ steps.call.status }}"},
        ),
        payload={"n": 5},
    )
    (request,) = site.requests
    assert (request.method, request.json, request.headers["X-N"]) == ("POST", {"n": 5}, "5")
    assert run["steps"][2]["output"] == {"ok": True, "status": 200}


@pytest.mark.one_database
def test_data_stays_text_in_addresses_and_bodies(ws, site):
    set_secret(ws, site.url)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    run_steps(
        ws,
        node(
            "a",
            "http",
            url=site.url + "/p?q={{ trigger.t }}",
            body='{"t": "<{{ trigger.t }}>", "n": {{ trigger.n }}}',
        ),
        node("b", "http", url=site.url, headers=form, body="t={{ trigger.t }}"),
        node("c", "http", url=site.url, headers=form, body={"t": "{{ trigger.t }}"}),
        node("d", "http", url=site.url + "/p/{{ '..' }}/admin"),
        payload={"t": TRICKY, "n": 5},
    )
    first, *forms = site.requests
    assert (first.path, first.args.to_dict(), first.json) == (
        "/p",
        {"q": TRICKY},
        {"t": f"<{TRICKY}>", "n": 5},
    )
    assert [request.form.to_dict() for request in forms] == [{"t": TRICKY}] * 2


def test_passing_failures_are_retried_with_one_idempotency_key(ws, site, advance_clock):
    site.answers += [Response(status=503), Response(status=429)]
    run_id = run_steps(
        ws, node("loop", "for_each", items=[1, 2]), node("call", "http", url=site.url)
    )["runId"]
    for wait in (2, 8):
        assert (get_run(ws, run_id)["status"], ws.run_jobs()) == ("waiting", 0)
        advance_clock(seconds=wait)
        ws.run_jobs()
    run = get_run(ws, run_id)
    assert (run["status"], [step["attempts"] for step in run["steps"][2:]]) == ("succeeded", [3, 1])
    keys = [request.headers["Idempotency-Key"] for request in site.requests]
    assert keys[0] == keys[1] == keys[2] != keys[3]


@pytest.mark.parametrize(("status", "tries"), [(404, 1), (500, 4)])
def test_a_request_fails_for_good_in_the_end(ws, site, advance_clock, status, tries):
    site.answers += [Response("No", status)] * 9
    run_id = run_steps(ws, node("call", "http", url=site.url))["runId"]
    for _ in range(5):
        advance_clock(minutes=1)
        ws.run_jobs()
    run = get_run(ws, run_id)
    assert (run["status"], len(site.requests), run["steps"][1]["output"]["body"]) == (
        "failed",
        tries,
        "No",
    )


def test_a_step_that_ends_after_a_cancel_is_recorded_and_leads_nowhere(ws, site):
    def cancel_meanwhile(_request):
        ws.web(ws.admin).post(f"/automation/runs/{stored_runs(ws)[0].id}/cancel")
        return Response("Done")

    site.answers.append(cancel_meanwhile)
    run = run_steps(ws, node("a", "http", url=site.url), node("b", "http", url=site.url))
    assert (run["status"], statuses(run), len(site.requests)) == (
        "cancelled",
        [("a", "succeeded")],
        1,
    )


def test_a_private_address_is_refused_and_a_dry_run_sends_nothing(ws, site):
    with website() as not_allowed:
        run = run_steps(ws, node("call", "http", url=not_allowed.url))
    assert (run["status"], not_allowed.requests) == ("failed", [])
    assert "MONARK_OUTBOUND_ALLOW" in run["steps"][1]["error"]
    run_steps(ws, node("call", "http", url=site.url), dryRun=True)
    assert site.requests == []


def test_a_secret_is_sent_and_appears_nowhere(ws, site):
    def echo(request):
        echoed = {"header": site.requests[0].headers["Authorization"], "url": request.url, TOKEN: 1}
        return Response(
            json.dumps(echoed), headers={"X-Echo": TOKEN}, content_type="application/json"
        )

    site.answers += [echo, echo]
    set_secret(ws, site.url)
    headers = {"Authorization": "Bearer {{ secrets.KEY }}"}
    run = run_steps(
        ws,
        node("call", "http", url=site.url + "/?key={{ secrets.KEY }}", headers=headers),
        node("later", "http", url=site.url),
    )
    assert (site.requests[0].headers["Authorization"], site.requests[0].args["key"]) == (
        f"Bearer {TOKEN}",
        TOKEN,
    )
    assert run["steps"][2]["output"]["body"]["header"] == "Bearer [secret KEY]"
    web = ws.web(ws.admin)
    with ws.context():
        stored = db.session.scalar(select(Secret.encrypted))
    places = [web.get(f"/automation/runs/{run['runId']}").text, web.get("/automation/secrets").text]
    assert "s3cr3t" not in json.dumps(
        [run, stored, places, [entry.after for entry in ws.activity()]]
    )


def test_a_secret_goes_only_to_its_own_hosts(ws, site):
    set_secret(ws, site.url)
    headers = {"X-Key": "{{ secrets.KEY }}"}
    with website(ws.settings) as other:
        with pytest.raises(Invalid, match="may be sent only to"):
            save(ws, MANUAL, node("call", "http", url=other.url, headers=headers))
        step = node("call", "http", url="{{ trigger.url }}", headers=headers)
        assert (
            "may be sent only to"
            in run_steps(ws, step, payload={"url": other.url})["steps"][1]["error"]
        )
        site.answers.append(Response(status=302, headers={"Location": other.url}))
        run_steps(ws, step, payload={"url": site.url})
    assert ["X-Key" in request.headers for request in site.requests + other.requests] == [
        True,
        False,
    ]
    with pytest.raises(Invalid, match="cannot go through filters"):
        save(ws, MANUAL, node("call", "http", url=site.url, body="{{ secrets.KEY | upcase }}"))


def test_a_whole_address_can_be_a_secret(ws, site):
    set_secret(ws, site.url, f"{site.url}/hook/T0KEN")
    run = run_steps(ws, node("call", "http", url="{{ secrets.KEY }}", body={"text": "Hi"}))
    assert (site.requests[0].path, "T0KEN" in json.dumps(run)) == ("/hook/T0KEN", False)


def test_secrets_are_set_by_those_who_may(ws, builder):
    assert set_secret(ws, "api.example.com", user=builder).status_code == 403
    refused = set_secret(ws, "*.example.com")
    assert (refused.status_code, "Name each host in full" in refused.text) == (400, True)
    assert "s3cr3t" not in refused.text
    set_secret(ws, "API.example.com, https://b.example.com:443/path")
    web = ws.web(ws.admin)
    assert "https://api.example.com, https://b.example.com<" in web.get("/automation/secrets").text
    web.post("/automation/secrets/KEY/delete")
    with pytest.raises(Invalid, match="no secret “KEY”"):
        save(ws, MANUAL, node("call", "http", url="https://api.example.com/{{ secrets.KEY }}"))


@pytest.mark.one_database
def test_a_cycle_through_our_own_webhook_is_stopped(ws, live, monkeypatch):
    monkeypatch.setattr(ws.settings, "outbound_allow", live.removeprefix("http://"))
    again = node("again", "http", url="{{ trigger.body.url }}", body="{{ trigger.body }}")
    automation = save(ws, node("start", "trigger.webhook"), again, enabled=True)
    with ws.acting_as(ws.admin) as actor:
        path = f"/automation/hooks/{automation}/{new_webhook_secret(actor, automation)}"
    ws.app.test_client().post(path, json={"url": live + path})
    ws.run_jobs()
    assert [run.status for run in stored_runs(ws)] == ["succeeded", "cancelled"]


def test_mail_is_sent_or_the_step_says_why_not(ws, advance_clock):
    letter = node(
        "mail", "email", to="{{ trigger.to }}", subject="Hi {{ trigger.name }}", body="Text"
    )
    payload = {"to": "a@example.com, b@example.com", "name": "Ada"}
    assert "MONARK_MAIL_URL" in run_steps(ws, letter, payload=payload)["steps"][1]["error"]
    with mail_server(ws.settings) as mailbox:
        mailbox.replies.append("451 Try later")
        run_id = run_steps(ws, letter, payload=payload)["runId"]
        advance_clock(seconds=2)
        ws.run_jobs()
    assert (get_run(ws, run_id)["status"], mailbox.messages[0]["Subject"]) == (
        "succeeded",
        "Hi Ada",
    )
    assert mailbox.recipients == [["a@example.com", "b@example.com"]]


@pytest.mark.one_database
def test_the_model_is_asked(ws, monkeypatch):
    ask = node("ask", "ask_model", prompt="Is {{ trigger.n }} even?")
    assert run_steps(ws, ask, payload={"n": 4})["status"] == "failed"
    with stand_in_model(ws, monkeypatch, "openai") as model:
        model.will("Yes", Fails(400))
        assert run_steps(ws, ask, payload={"n": 4})["steps"][1]["output"] == {"text": "Yes"}
        assert run_steps(ws, ask, payload={"n": 4})["status"] == "failed"
    assert (model.requests[0].user_texts, model.requests[0].tools) == (["Is 4 even?"], {})


def test_notifications_reach_only_their_people(ws):
    note = node(
        "note", "notify", to="{{ trigger.to }}", message="<b>Hi</b>", link="{{ trigger.link }}"
    )
    run_steps(ws, note, payload={"to": [ws.member.id, "Viewer", "member"], "link": "/data"})
    for payload in ({"to": None, "link": ""}, {"to": "Viewer", "link": "javascript:alert(1)"}):
        assert run_steps(ws, note, payload=payload)["status"] == "failed"
    assert [len(inbox(ws, user)) for user in (ws.member, ws.viewer, ws.admin)] == [1, 1, 0]
    member, viewer = ws.web(ws.member), ws.web(ws.viewer)
    assert "&lt;b&gt;Hi" in member.get("/automation/inbox").text
    viewer.post("/automation/inbox/read", data={"id": inbox(ws, ws.member)[0].id})
    assert member.get("/automation/inbox/unread").json == {"unread": 1}
    for action in ("read", "clear"):
        member.post(f"/automation/inbox/{action}")
    assert [len(inbox(ws, user)) for user in (ws.member, ws.viewer)] == [0, 1]
