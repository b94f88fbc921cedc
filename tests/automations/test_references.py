"""References, filters and comparisons, which need no workspace."""

from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.automations.language.comparing import holds
from myapp.automations.language.filling import Filler
from myapp.automations.language.filters import FILTERS
from myapp.automations.language.reader import Found, Reader
from myapp.core.actor import Actor
from myapp.core.errors import Invalid, TooLarge

READER = Reader(Actor("automation", timezone="America/Los_Angeles"))
DATA = {
    "n": 0.1,
    "whole": 1200.0,
    "none": None,
    "yes": True,
    "list": [{"a": {"b": "x"}}, {"a": {"b": "y"}}],
    "odd key": "{{ trigger.n }}",
    "numbers": [1, 2.5],
    "day": "2027-02-27",
}


def fill(template, data=DATA):
    return Filler(lambda _root: data, READER).fill(template)


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ trigger.n }}", 0.1),
        (" {{trigger.list}}\n", DATA["list"]),
        ("{{ trigger.none }}", None),
        ("{{ trigger.whole }} {{ trigger.yes }} [{{ trigger.none }}]", "1200 true []"),
        ("a {{ trigger.list[0] }}", 'a {"a":{"b":"x"}}'),
        ("{{ trigger.list.1.a.b | upcase }}", "Y"),
        ('{{ trigger["odd key"] }}', "{{ trigger.n }}"),
        ("{{ '{{' }} kept }}", "{{ kept }}"),
        ("{{ trigger.n | plus: 0.2 }}", 0.3),
        ("{{ trigger.whole | times: trigger.n | minus: 20 }}", 100),
        ("{{ 2 | divided_by: 3 | round: 2 }}", 0.67),
        ("{{ trigger.list | map: 'a.b' | join: ' | ' }}", "x | y"),
        ("{{ trigger.list | size }}", 2),
        ("{{ trigger.day | add_days: 2 }}", "2027-03-01"),
        ("{{ trigger.no.such | default: 'none' }}", "none"),
        ("{{ '2027-03-13T09:00:00-08:00' | add_days: 1 }}", "2027-03-14T09:00:00-07:00"),
        ("{{ 1805000000 | date }}", "13 Mar 2027"),
        ("{{ '1805000000' | date: '%Y-%m-%d %H:%M' }}", "2027-03-13 20:53"),
        ("{{ 1805000000 | add_days: 1 }}", "2027-03-14T20:53:20-07:00"),
        ("{{ 1200.5 | money: 'usd' }}", "$1,200.50"),
        ("{{ trigger.list | where: 'a.b', 'y' | size }}", 1),
        ({"a": ["{{ trigger.yes }}", 1]}, {"a": [True, 1]}),
    ],
)
def test_filling_in(template, value):
    assert fill(template) == value
    assert type(fill(template)) is type(value)


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("Hi {{ trigger.nme }}", "trigger has no “nme”. It has: n, whole"),
        ("{{ trigger.none.x }}", "It is empty"),
        ("{{ trigger.list.2 }}", "a list of 2"),
        ("{{ trigger.day.__class__ }}", "a single value"),
        ("{{ trigger.no | upcase | default: 1 }}", "does not resolve"),
        ("{{ trigger.day | plus: 1 }}", "not a number"),
        ("{{ 1 | divided_by: 0 }}", "no result"),
        ("{{ 9 ** 9 }}", "not a reference"),
        ("{{ range(9) }}", "not a reference"),
        ("{{ 1 | plus }}", "plus: other"),
    ],
)
def test_what_cannot_be_filled_in_fails(template, words):
    with pytest.raises(Invalid, match=words):
        fill(template)


def test_a_step_can_read_only_so_much():
    for template in ("{{ trigger.big }}" * 100, ["{{ trigger }}"] * 100):
        with pytest.raises(TooLarge, match="64 MB"):
            fill(template, {"big": "x" * 2**20})


@given(st.text())
def test_data_is_never_read_as_a_template(text):
    assert fill("<{{ trigger.t }}>", {"t": text}) == f"<{text}>"


OPERANDS = [
    "1",
    "-2.5",
    "99999999999",
    "'a'",
    '"\\n"',
    "null",
    *(f"trigger['{key}']" for key in DATA),
]


@given(
    st.lists(st.sampled_from(["{{", "}}", "|", ":", ",", ".", "[", "]", '"', *OPERANDS, *FILTERS]))
)
def test_any_template_gives_a_value_or_a_refusal(pieces):
    with suppress(Invalid):
        assert fill("{{" + " ".join(pieces) + "}}!").endswith("!")


@pytest.mark.parametrize("name", FILTERS)
def test_any_operands_give_a_value_or_a_refusal(name):
    filled = []
    for head in OPERANDS:
        for argument in ("", ": 'a.b', 1", *(f": {operand}" for operand in OPERANDS)):
            with suppress(Invalid):
                filled.append(fill(f"{{{{ {head} | {name}{argument} }}}}"))
    assert filled


@pytest.mark.parametrize(
    ("left", "op", "right", "result"),
    [
        (1200.5, "gt", "1000", True),
        ("9", "lt", "10", True),
        (Decimal("0.10"), "eq", 0.1, True),
        ("007", "eq", "7", False),
        (True, "eq", 1, False),
        (True, "eq", "true", True),
        ("Won", "eq", "won", False),
        (None, "eq", 0, False),
        (None, "lt", 5, False),
        (0, "empty", None, False),
        ([], "empty", None, True),
        (["a", "bc"], "contains", "b", False),
        ("abc", "contains", "B", True),
        ("b", "in", "a, b", True),
        ("2027-01-01T12:00:00+02:00", "lt", "2027-01-01T11:00:00Z", True),
        ("2027-01-02", "gt", "2027-01-01T11:00:00Z", True),
    ],
)
def test_comparisons(left, op, right, result):
    assert holds(READER, Found(left), op, right) is result


def test_a_number_and_a_word_have_no_order():
    with pytest.raises(Invalid, match="cannot be put in order"):
        holds(READER, Found(5), "gt", "many")


def test_a_reference_may_name_the_payload_or_the_output():
    assert fill("{{ trigger.payload.day }} {{ steps.a.output.n }}") == "2027-02-27 0.1"
    assert fill("{{ trigger.payload.n }}", {"n": 1, "payload": {"n": 2}}) == 2
    for wrong in ("trigger.output.n", "trigger.list.payload", "item.payload.n"):
        with pytest.raises(Invalid, match="does not resolve"):
            fill(f"{{{{ {wrong} }}}}")
