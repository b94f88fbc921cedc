import json
from unittest.mock import ANY

import pytest

from tests.support.deals import add_record, make_model, read_record

RECORDS = "/api/v1/models/deals/records"


@pytest.fixture
def api(ws):
    make_model(ws)
    return ws.with_token(ws.member)


def test_a_record_is_created_read_changed_deleted_and_restored(ws, api):
    created = api.post(RECORDS, json={"data": {"name": "Acme", "amount": 52.2, "owner": "@me"}})
    assert created.status_code == 201
    record, address = created.json, f"/api/v1/records/{created.json['id']}"
    assert record["data"]["amount"] == 52.2
    assert record["currencies"] == {"amount": "USD"}
    assert record["labels"] == {ws.member.id: "Member"}
    assert record["url"] == f"http://localhost/data/deals/{record['id']}"
    assert record.pop("changeId")
    assert api.get(address).json == record
    page = api.get(RECORDS).json
    assert [item | {"notice": page["notice"]} for item in page["items"]] == [record]

    changed = api.patch(address, json={"data": {"stage": "Won"}, "version": 1}).json
    assert (changed["data"]["stage"], changed["data"]["amount"], changed["version"]) == (
        "won",
        52.2,
        2,
    )
    assert api.patch(address, json={"data": {"stage": "lost"}, "version": 1}).status_code == 409

    assert api.delete(address).json == {"ok": True, "changeId": ANY}
    assert api.get(address).status_code == 404
    assert api.get(RECORDS).json["total"] == 0
    assert api.post(f"{address}/restore").json["data"] == changed["data"]
    logged = [(row.action, row.user_id, row.channel) for row in ws.activity("record.")]
    verbs = ("created", "updated", "deleted", "restored")
    assert logged == [(f"record.{verb}", ws.member.id, "api") for verb in verbs]


def test_a_list_takes_its_filter_as_json_in_the_query_string(ws, api):
    for name, amount in (("Small", 5), ("Large", 500), ("Larger", 900)):
        add_record(ws, name=name, amount=amount)
    conditions = json.dumps([{"field": "amount", "op": "gt", "value": 100}])
    query = {"filter": conditions, "sort": "-amount", "fields": "name,amount", "count": "false"}
    page = api.get(RECORDS, query_string=query).json
    assert [record["data"] for record in page["items"]] == [
        {"name": "Larger", "amount": 900},
        {"name": "Large", "amount": 500},
    ]
    assert "total" not in page


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ('{"data": {"name": "A", "amount": 1.005}}', 400, "data.amount"),
        ('{"data": {"name": "A", "amount": 0.1000000000000000000001}}', 400, "exactly"),
        ('{"data": {"name": "A", "stage": "maybe"}}', 400, "lead, won, lost"),
        ('{"data": {"nmae": "A"}}', 400, "Valid: name, notes"),
        ('{"data": {"notes": "A"}}', 400, "data.name: This is required"),
        ('{"data": {"name": "A"}, "append": true}', 400, "append"),
        ('{"data": {"name": "A\\u0000"}}', 400, "NUL"),
        ('{"data": {"name": "\\ud800"}}', 400, "Unicode"),
        ('{"data": {"name": "A", "amount": NaN}}', 400, "NaN"),
        ('{"data": {"name": "A"}, "key": "other"}', 400, "twice"),
        ('{"data": ', 400, "not valid JSON"),
        ("[]", 400, "object"),
        pytest.param('{"data":' * 40 + "1" + "}" * 40, 400, "32 levels", id="deep"),
        pytest.param("[" * 100_000, 400, "32 levels", id="very deep"),
        pytest.param('{"data": {"notes": "' + "x" * 5_000_000 + '"}}', 413, "4 MB", id="large"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(api, body, status, named):
    response = api.post(RECORDS, data=body, content_type="application/json")
    assert (response.status_code, named in response.json["error"]["message"]) == (status, True)
    assert api.get(RECORDS).json["items"] == []


def test_a_number_too_long_for_a_float_stays_exact(api):
    body = '{"data": {"name": "A", "amount": 9999999999999999.99}}'
    assert b'"amount":9999999999999999.99,' in api.post(RECORDS, data=body).data


def test_only_a_valid_token_opens_the_door(ws, api):
    assert api.get("/api/v1/me").json["userId"] == ws.member.id
    for client in (ws.web(ws.admin), ws.app.test_client()):
        for headers in ({}, {"Authorization": "Bearer mrk_wrong"}, {"Authorization": "Basic eDp5"}):
            refused = client.get("/api/v1/me", headers=headers)
            assert (refused.status_code, refused.json["error"]["code"]) == (401, "unauthenticated")
            assert refused.headers["WWW-Authenticate"] == "Bearer"


def test_a_token_is_bound_by_its_scopes_and_its_owners_roles_of_the_moment(ws, api):
    record = add_record(ws, name="Acme")
    address, change = f"/api/v1/records/{record['id']}", {"data": {"name": "New"}}
    reader = ws.with_token(ws.admin, "data-models.deals-record-read")
    assert reader.get(address).status_code == 200
    assert reader.patch(address, json=change).status_code == 403
    assert (
        ws.with_token(ws.viewer, "data-models.record-write").patch(address, json=change).status_code
        == 403
    )
    assert api.get(address).status_code == 200
    ws.set_role("member", "data-models.read-schema")
    assert api.get(address).status_code == 403
    assert read_record(ws, record)["title"] == "Acme"
    assert len(ws.activity("access.denied")) == 3


def test_past_the_rate_limit_the_answer_says_when_to_retry(ws, api, monkeypatch):
    monkeypatch.setattr(ws.settings, "rate_limit", 2)
    answers = [api.get("/api/v1/me") for _ in range(12)]
    refused = next(answer for answer in answers if answer.status_code == 429)
    assert (answers[0].status_code, refused.headers["Retry-After"]) == (200, "1")
    assert ws.with_token(ws.member).get("/api/v1/me").status_code == 200


def test_unknown_addresses_and_methods_answer_in_json(api):
    assert api.get("/api/v1/nothing").json["error"]["code"] == "not_found"
    assert api.put("/api/v1/me").status_code == 405


def test_the_openapi_document_describes_every_route(ws):
    document = ws.app.test_client().get("/api/v1/openapi.json").json
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert len(operations) == 25
    listing = document["paths"]["/models/{key}/records"]["get"]
    assert {"key", "filter", "sort", "cursor"} <= {
        parameter["name"] for parameter in listing["parameters"]
    }
    assert "createdAt" in document["components"]["schemas"]["Record"]["properties"]


def test_reads_cost_a_fixed_number_of_queries(ws, api):
    records = [add_record(ws, name=f"Deal {number}", owner=ws.member.id) for number in range(30)]
    for address, expected in ((RECORDS, 3), (f"/api/v1/records/{records[0]['id']}", 2)):
        api.get(address)
        with ws.queries() as statements:
            assert api.get(address).status_code == 200
        assert len(statements) == expected


def test_a_list_may_be_sent_by_repeating_its_name(ws, api):
    add_record(ws, name="A", amount=5, stage="won")
    page = api.get(f"{RECORDS}?fields=name&fields=amount").json
    assert page["items"][0]["data"] == {"name": "A", "amount": 5}
    metrics = ["count", "sum:amount", "MAX(amount)", '{"op": "min", "field": "amount"}']
    query = {"groupBy": ["stage", "name"], "metrics": metrics}
    assert api.get("/api/v1/models/deals/aggregate", query_string=query).json["rows"] == [
        {"stage": "won", "name": "A", "count": 1}
        | dict.fromkeys(("sum_amount", "max_amount", "min_amount"), 5)
    ]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("limit=1&limit=2", "limit: This is given twice"),
        ('filter=[{"field":"name",', "filter.0: That is not valid JSON"),
        ("filter=name", "must be an object. Valid arguments: field, op, value"),
    ],
)
def test_a_bad_query_string_names_its_cause(api, query, named):
    assert named in api.get(f"{RECORDS}?{query}").json["error"]["message"]


def test_a_body_sent_in_chunks_is_refused_past_the_limit_and_never_cut(api):
    def send(padding):
        return api.post(
            RECORDS,
            data='{"data": {"name": "A"}}' + " " * padding,
            headers={"Transfer-Encoding": "chunked"},
            environ_overrides={"wsgi.input_terminated": True},
        )

    assert [send(padding).status_code for padding in (5_000_000, 5)] == [413, 201]
    assert api.get(RECORDS).json["total"] == 1
