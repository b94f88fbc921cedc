"""`Idempotency-Key`: one write however often it is sent, and an answer that obeys access."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from sqlalchemy import select

from myapp.api import idempotency
from myapp.api.models import StoredAnswer
from myapp.api.tasks import prune_answers
from myapp.core.db import db
from myapp.data.operations.fields import ChangeField, change_field
from tests.support.deals import DEAL_FIELDS, add_record, make_model, set_rule, titles

RECORDS = "/api/v1/models/deals/records"
KEY = {"Idempotency-Key": "order-17"}


@pytest.fixture
def client(ws):
    make_model(ws, fields=[*DEAL_FIELDS, {"key": "code", "unique": True}])
    return ws.with_token(ws.member)


def create(client, key=KEY, **data):
    return client.post(RECORDS, json={"data": {"name": "Acme", **data}}, headers=key)


def bodies(ws):
    with ws.context():
        return db.session.scalars(select(StoredAnswer.body)).all()


def test_a_repeat_gets_the_first_answer_and_another_request_is_refused(ws, client):
    first = create(client, amount=12.5)
    reordered = '{ "data": {"amount": 12.5, "name": "Acme"} }'
    again = client.post(RECORDS, data=reordered, headers=KEY, content_type="application/json")
    assert (again.status_code, again.data) == (201, first.data)
    assert again.headers["Idempotent-Replayed"] == "true"
    assert "Idempotent-Replayed" not in first.headers
    assert create(client, amount=13).status_code == 409
    assert client.delete(f"/api/v1/records/{first.json['id']}", headers=KEY).status_code == 409
    assert titles(ws, ws.member) == ["Acme"]


def test_keys_belong_to_one_credential_and_reads_ignore_them(ws, client):
    assert create(client).json["id"] != create(ws.with_token(ws.member)).json["id"]
    assert client.get(RECORDS, headers=KEY).json["total"] == 2


def test_a_refusal_leaves_the_key_free(ws, client):
    assert create(client, stage="nonsense").status_code == 400
    assert create(client, stage="won").status_code == 201
    for key in ("", "k" * 256):
        assert "1 to 255" in create(client, {"Idempotency-Key": key}).json["error"]["message"]


def test_repeated_updates_and_erasures_succeed_again(ws, client):
    path = f"/api/v1/records/{add_record(ws, name='Acme')['id']}"
    change = {"data": {"stage": "won"}, "version": 1}
    assert [client.patch(path, json=change, headers=KEY).json["version"] for _ in "12"] == [2, 2]
    for _ in "12":
        erased = client.delete(f"{path}?hard=true", headers={"Idempotency-Key": "erase"})
        assert erased.status_code == 200
        ws.run_jobs()


@pytest.mark.parametrize("data", [{}, {"code": "unique"}])
def test_repeats_that_arrive_together_write_once(ws, client, monkeypatch, data):
    together, invoke = Barrier(4), idempotency.call_or_propose

    def after_all_have_looked(*arguments, **options):
        together.wait(10)
        return invoke(*arguments, **options)

    monkeypatch.setattr(idempotency, "call_or_propose", after_all_have_looked)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: create(client, **data), range(4)))
    assert {(one.status_code, one.data) for one in answers} == {(201, answers[0].data)}
    assert titles(ws, ws.member) == ["Acme"] and len(ws.activity("record.")) == 1


def test_a_key_lasts_a_day(ws, client, advance_clock):
    first = create(client).json["id"]
    advance_clock(hours=23)
    assert create(client).json["id"] == first
    advance_clock(hours=2)
    assert create(client).json["id"] != first
    advance_clock(hours=25)
    with ws.context():
        prune_answers()
    assert bodies(ws) == []


def test_erasure_reaches_the_answer_and_a_retry_does_not_bring_the_record_back(ws, client):
    record = create(client).json
    kept = create(client, {"Idempotency-Key": "other"}, name="Kept")
    ws.call(ws.admin, "monark_delete_record", {"id": record["id"], "hard": True})
    assert create(client).status_code == 409
    ws.run_jobs()
    assert set(bodies(ws)) == {None, kept.text}
    assert "was made" in create(client).json["error"]["message"]
    assert titles(ws, ws.member) == ["Kept"]


@pytest.mark.parametrize(("loss", "status"), [("rule", 409), ("personal", 409), ("role", 403)])
def test_the_answer_does_not_outlive_access(ws, client, loss, status):
    create(client, notes="Confidential")
    if loss == "rule":
        set_rule(ws, "member", [{"field": "stage", "value": "won"}])
    elif loss == "personal":
        with ws.acting_as(ws.admin) as actor:
            change_field(actor, "deals", "notes", ChangeField(personal=True))
    else:
        ws.set_role("member")
    again = create(client, notes="Confidential")
    assert again.status_code == status and "Confidential" not in again.text
    assert titles(ws, ws.admin) == ["Acme"]


@pytest.mark.one_database
def test_only_writes_document_it_and_only_requests_with_it_pay(ws, client):
    operations = client.get("/api/v1/openapi.json").json["paths"]["/models/{key}/records"]
    named = {
        method: "Idempotency-Key" in [one["name"] for one in operation["parameters"]]
        for method, operation in operations.items()
    }
    assert named == {"get": False, "post": True}
    with ws.queries() as statements:
        create(client, {})
    assert not any(StoredAnswer.__tablename__ in statement for statement in statements)
