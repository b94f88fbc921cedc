"""Schemathesis makes requests from the OpenAPI document, and holds the answers to it.

For a long run: `FUZZ_EXAMPLES=300 pytest tests/api/test_openapi.py`.
"""

import os
from collections import defaultdict

import schemathesis
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.deals import add_record
from tests.support.every_type import FIELDS, KEY, VALUES, add_every_type
from tests.support.orders import attached, make_orders

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "6"))
# Preparing requests that break the schema takes long, so only a long run makes them.
MODES = list(schemathesis.GenerationMode)[: 2 if EXAMPLES >= 50 else 1]
# Not the check that invalid input is refused: arguments are read loosely on purpose.
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
FIELD_KEYS = [field["key"] for field in FIELDS]
EDGES = [None, "", "@me", "@today", "9999-12-31T23:59:59-23:59", "1e999", 2**63, -1e308, [], {}]
# Random arguments for these are nearly always refused.
ACCEPTED = {
    "POST /models/{key}/update": {"where": "true", "data": {"a_integer": 1}, "dryRun": True},
    "PATCH /models/{key}/fields/{field}": {"help": "Read this."},
}


def real_values(ids):
    """By argument. Without them, nearly every request would end at "not found"."""
    fields = {"enum": [*FIELD_KEYS, "title", "createdAt"]}
    value = {"anyOf": [{"enum": [*VALUES.values(), *ids, *EDGES]}, {"type": ["string", "number"]}]}
    periods = [f"a_{kind}:{period}" for kind in ("date", "datetime") for period in ("week", "year")]
    return {
        "id": {"enum": ids},
        "delete": {"type": "array", "items": {"enum": ids[1:]}},
        "keep": {"enum": ids[:1]},
        "merge": {"type": "array", "items": {"enum": ids[-1:]}, "minItems": 1},
        "where": {"enum": ["true", "a_integer > 1"]},
        "set": {"enum": [{}, {"a_integer": "a_integer + 1"}]},
        "sql": {"enum": ["select 1", "select nothing"]},
        "expect": {"enum": [None]},
        "target": {"enum": [KEY]},
        "field": fields,
        "fields": {"type": "array", "items": fields},
        "groupBy": {"type": "array", "items": {"enum": FIELD_KEYS + periods}, "maxItems": 4},
        "sort": {"enum": [f"{sign}{key}" for key in FIELD_KEYS for sign in ("", "-")]},
        "value": value,
        "values": {"type": "array", "items": value},
        "data": {
            "type": "object",
            "properties": dict.fromkeys(FIELD_KEYS, value),
            "additionalProperties": False,
            "maxProperties": 2,
        },
    }


def narrowed(name, schema, real):
    if "properties" in schema:
        parts = {key: narrowed(key, part, real) for key, part in schema["properties"].items()}
        return schema | {"properties": parts}
    if "properties" in schema.get("items", {}):
        return schema | {"items": narrowed(name, schema["items"], real)}
    return real.get(name, schema)


def aim(operation, real):
    """Make an operation's requests name things that exist. What it answers stays as documented."""
    for parameter in operation["parameters"]:
        holder = parameter.get("content", {}).get("application/json", parameter)
        name = parameter["name"]
        holder["schema"] = narrowed(name, holder["schema"], real | {"key": {"enum": [KEY]}})
    for holder in operation.get("requestBody", {}).get("content", {}).values():
        holder["schema"] = narrowed("", holder["schema"], real)


def test_every_answer_is_as_documented(ws):
    ids = [add_every_type(ws)["id"], *(add_record(ws, KEY, a_text=n)["id"] for n in range(5))]
    headers, statuses = {"Authorization": f"Bearer {ws.token(ws.admin)}"}, defaultdict(set)
    batch = {"create": [{"a_text": "undone"}]}
    made = ws.app.test_client().post(f"/api/v1/models/{KEY}/batch", json=batch, headers=headers)
    change = made.json["changeId"]
    make_orders(ws)
    file = attached(ws, "prices.csv", b"name,price\nTea,4\n")
    document = ws.app.test_client().get("/api/v1/openapi.json").json
    for operations in document["paths"].values():
        for operation in operations.values():
            other = {"change": change, "file": file}.get(operation["operationId"].split("_")[-1])
            aim(operation, real_values(ids) | ({"id": {"enum": [other]}} if other else {}))
    schema = schemathesis.openapi.from_dict(document)
    schema.app = ws.app

    def try_out(operation):
        @settings(max_examples=EXAMPLES, phases=[Phase.explicit, Phase.generate])
        @given(case=st.one_of(map(operation.as_strategy, MODES)))
        def ask(case):
            answer = case.call_and_validate(headers=headers, checks=CHECKS)
            statuses[operation.label].add(answer.status_code)

        if body := ACCEPTED.get(operation.label):
            named = {"key": KEY, "field": "a_text"}
            case = operation.Case(path_parameters=named, body=body, media_type="application/json")
            ask = example(case=case)(ask)
        ask()

    operations = [result.ok() for result in schema.get_all_operations()]
    # Last of all the deletes, and then the restores that need them.
    for operation in sorted(
        operations, key=lambda one: ("restore" in one.path, one.method == "delete")
    ):
        try_out(operation)
    assert sum(min(seen) < 300 for seen in statuses.values()) >= len(operations) - 2, statuses
