"""Every change from one type to another does what its preview said."""

import pytest

from myapp.core.errors import Invalid
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations.conversion import convert_field, preview_conversion
from myapp.data.operations.fields import restore_field
from myapp.data.types import FIELD_TYPES
from tests.support.deals import add_record, make_model, set_rule
from tests.support.fields import save_view, view_state

TYPES = [name for name, kind in FIELD_TYPES.items() if kind.convertible]
TEXTS = ["10", "9", "North", "north", "2027-03-21", "yes", "ana@example.com"]
VALUES = {
    "text": TEXTS,
    "long_text": [*TEXTS, "x.org"],
    "integer": [1, 0, 10, 9],
    "decimal": [1, 1.5, 10, 9],
    "number": [1.0, 0.25, 1e-7, 10],
    "boolean": [True, False],
    "date": ["2027-03-21", "2026-12-31"],
    "datetime": ["2027-03-21T09:30:00Z", "2027-03-21T00:00:00Z", "2026-12-31T23:59:59.5Z"],
    "select": ["North", "10", "a, b"],
    "multi_select": [["North"], ["North", "10"], ["a, b"]],
    "email": ["ana@example.com", "bo@example.com"],
    "phone": ["555", "+1 206 555 0100"],
    "url": ["https://example.com", "https://example.org/a"],
    "relation": [["North"], ["North", "10"]],
    "user": ["@me"],
}
CHOICES = {"choices": ["North", "10", "a, b"]}
TARGET = {"target": "places", "multiple": True}
OPTIONS = {"select": CHOICES, "multi_select": CHOICES, "relation": TARGET}


def listed(ws, user, **state):
    arguments = {"key": "things", "limit": 100} | state
    return ws.call(
        user, "monark_list_records", arguments, opt_ins=["data-models:pii"] * (user is ws.admin)
    )["items"]


def ids(records):
    return {record["id"] for record in records}


@pytest.mark.parametrize("source", TYPES)
def test_a_change_of_type_does_what_its_preview_said(ws, source):
    assert set(VALUES) == set(TYPES)
    make_model(ws, "places", [{"key": "name"}])
    for name in ("North", "10"):
        add_record(ws, "places", name=name)
    own = {"type": source, "personal": False, **OPTIONS.get(source, {})}
    make_model(ws, "things", [{"key": "name"}, *({"key": f"to_{kind}", **own} for kind in TYPES)])
    for value in (None, *VALUES[source]):
        add_record(ws, "things", **{f"to_{kind}": value for kind in TYPES})
    before = {record["id"]: record["data"] for record in listed(ws, ws.admin)}
    operators, first = FIELD_TYPES[source].operators, VALUES[source][0]
    operand = {"value": first[0] if isinstance(first, list) else first}
    tests = [{"op": op, **operand} for op in ("eq", "ne", "gt") if op in operators]

    for kind in TYPES:
        key = f"to_{kind}"
        spec = TypeSpec(type=kind, **(TARGET if kind == "relation" else {}))
        filters = [[test | {"field": key}] for test in (*tests, {"op": "empty"})]
        views = {
            str(n): (
                save_view(ws, str(n), "things", filter=one, fields=[key]),
                ids(listed(ws, ws.admin, filter=one)),
            )
            for n, one in enumerate(filters)
        }
        set_rule(ws, "viewer", filters[TYPES.index(kind) % len(filters)], "things")
        reached = ids(listed(ws, ws.viewer))
        with ws.acting_as(ws.admin) as admin:
            preview = preview_conversion(admin, "things", key, spec)
            if preview.is_blocked:
                with pytest.raises(Invalid, match="row rule"):
                    convert_field(admin, "things", key, spec, accepted_losses=preview.lost)
        if preview.is_blocked:
            set_rule(ws, "viewer", [], "things")
        with ws.acting_as(ws.admin) as admin:
            convert_field(admin, "things", key, spec, accepted_losses=preview.lost)
            restore_field(admin, "things", f"{key}_as_{source}")

        after = listed(ws, ws.admin)
        filled = [record for record in after if record["data"][key] is not None]
        assert (len(filled), preview.lost) == (
            preview.converted,
            len(VALUES[source]) - len(filled),
        ), kind
        if kind in (source, "text", "long_text", "multi_select"):
            assert preview.lost == 0, kind
        assert all(one["data"][f"{key}_as_{source}"] == before[one["id"]][key] for one in after), (
            kind
        )
        if not preview.is_blocked:
            assert ids(listed(ws, ws.viewer)) == reached, kind
        named = {one.link.title for one in preview.dependents if one.problem}
        for name, (view, picked) in views.items():
            state = view_state(ws, view, "things")
            assert state["fields"] == [key], kind
            if name not in named:
                assert state["filter"][0]["field"] == key, kind
                assert ids(listed(ws, ws.admin, filter=state["filter"])) == picked, (kind, name)
            ws.web(ws.admin).post(f"/data/things/views/{view}/delete")
        assert kind != source or not named
