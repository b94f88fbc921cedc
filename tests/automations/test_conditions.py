"""One table of conditions, and the same answers from filters, row rules, forms and automations."""

import pytest

from myapp.core.db.transactions import transaction
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from tests.support.deals import add_record, make_model, set_rule, titles
from tests.support.forms import add_form, submissions, submit
from tests.support.graphs import node, run_steps

CHOICES = {"choices": ["Lead", "Won"]}
# A field, its values, and for each condition which of those values pass. None is empty.
TABLE = [
    (
        {"type": "text"},
        ["Acme", "Ärla", None],
        [("eq", "Acme", [0]), ("eq", "acme", []), ("ne", "acme", [0, 1, 2]), ("ne", "Acme", [1, 2]),
         ("in", ["Acme", "x"], [0]), ("contains", "CM", [0]), ("starts", "är", [1]),
         ("lt", "B", [0]), ("empty", None, [2]), ("present", None, [0, 1])],
    ),
    ({"type": "email"}, ["Ada@example.com", None], [("eq", "ADA@example.com", [0])]),
    (
        {"type": "decimal", "currency": "USD"},
        [0, 10.1, None],
        [("eq", "10.10", [1]), ("gt", 10.09, [1]), ("lte", 0, [0]), ("ne", 0, [1, 2]),
         ("eq", 10.11, []), ("in", [0, 3], [0]), ("empty", None, [2])],
    ),
    (
        {"type": "datetime"},
        ["2027-03-14T02:30:00Z", "2027-03-14T08:00:00Z", None],
        [("eq", "2027-03-13", [0]), ("lte", "2027-03-13", [0]), ("gt", "2027-03-13", [1]),
         ("ne", "2027-03-14", [0, 2]), ("eq", "2027-03-13T18:30:00-08:00", [0])],
    ),
    (
        {"type": "date"},
        ["2001-03-13", "2999-01-01", None],
        [("lt", "@today", [0]), ("gte", "2001-03-13", [0, 1]), ("in", ["2999-01-01"], [1])],
    ),
    (
        {"type": "select", **CHOICES},
        ["Lead", "Won", None],
        [("eq", "won", [1]), ("ne", "Won", [0, 2]), ("contains", "EA", [0])],
    ),
    (
        {"type": "multi_select", **CHOICES},
        [["Lead", "Won"], ["Lead"], None],
        [("eq", "won", [0]), ("contains", "Lead", [0, 1]), ("ne", "Won", [1, 2])],
    ),
    (
        {"type": "boolean"},
        [True, None],
        [("eq", True, [0]), ("eq", False, [1]), ("ne", False, [0]), ("empty", None, [1])],
    ),
]  # fmt: skip


def condition(op, operand):
    return {"field": "v", "op": op, "values" if op == "in" else "value": operand}


@pytest.mark.parametrize(("field", "values", "cases"), TABLE, ids=[row[0]["type"] for row in TABLE])
def test_every_door_gives_the_same_answer(ws, field, values, cases):
    with ws.context(), transaction():
        ORGANIZATION_TIMEZONE.set("America/Los_Angeles")
    make_model(ws, "things", [{"key": "name"}, {"key": "v", "personal": False, **field}])
    for number, value in enumerate(values):
        add_record(ws, "things", name=str(number), v=value)
    tests = [condition(op, operand) for op, operand, _ in cases]
    expected = [passing for *_, passing in cases]

    def seen(user, **arguments):
        return sorted(map(int, titles(ws, user, "things", **arguments)))

    assert [seen(ws.admin, filter=[test]) for test in tests] == expected
    assert [
        set_rule(ws, "member", [test], "things") or seen(ws.member) for test in tests
    ] == expected

    shown = [{"key": f"q{n}", "showIf": test} for n, test in enumerate(tests)]
    form = add_form(ws, steps=[{"fields": [{"key": "name"}, {"key": "v", **field}, *shown]}])
    for number, value in enumerate(values):
        submit(ws, {"name": str(number), "v": value} | {one["key"]: "x" for one in shown})
    kept = [one["answers"] for one in submissions(ws, form)]
    assert [sorted(int(a["name"]) for a in kept if a.get(one["key"])) for one in shown] == expected

    checks = [
        node(f"c{n}", "condition", left="{{ item.data.v }}", op=op, right=operand)
        for n, (op, operand, _) in enumerate(cases)
    ]
    run = run_steps(
        ws,
        node("find", "monark_list_records", key="things", sort="name"),
        node("loop", "for_each", items="{{ steps.find.items }}"),
        *checks,
        edges=",".join(["start find, find loop", *(f"loop:each {one['id']}" for one in checks)]),
    )
    passed = [step for step in run["steps"] if step["output"] == {"result": True}]
    found = [[int(s["iteration"]) for s in passed if s["nodeId"] == one["id"]] for one in checks]
    assert found == expected


def test_a_condition_can_ignore_case(ws):
    check = node("c", "condition", left="{{ trigger.a }}", right="acme", anyCase=True)
    assert run_steps(ws, check, payload={"a": "Acme"})["steps"][1]["output"] == {"result": True}
