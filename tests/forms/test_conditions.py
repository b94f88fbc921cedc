"""Any sound definition, with any answers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.core.actor import Actor
from myapp.forms.forms.builder import Builder
from myapp.forms.questions import review
from myapp.forms.schemas import QUESTION_TYPES, Steps

pytestmark = pytest.mark.one_database

ANYONE = Actor("web")
CHOICES = ["A", "B, b", "c"]
SAMPLES = {
    "text": ["Tea", "tea ", "Coffee"],
    "integer": [-1, 0, 12],
    "decimal": [0.5, 1.234, 20],
    "boolean": [True, False],
    "date": ["2027-01-01", "@today"],
    "datetime": ["2027-01-01T10:00Z", "2030-05-05 12:00"],
    "select": CHOICES,
    "multi_select": CHOICES,
}


@st.composite
def definitions(draw):
    kinds = draw(st.lists(st.sampled_from(list(SAMPLES)), min_size=1, max_size=6))
    steps, answers = [], {}

    def condition(before):
        if not before or draw(st.booleans()):
            return None
        source = draw(st.integers(0, before - 1))
        op = draw(st.sampled_from(QUESTION_TYPES[kinds[source]].operators))
        value = draw(st.sampled_from(SAMPLES[kinds[source]]))
        operand = {"values": [value]} if op == "in" else {"value": value}
        return {"field": f"q{source}", "op": op, **operand}

    for number, kind in enumerate(kinds):
        if not steps or draw(st.booleans()):
            steps.append({"showIf": condition(number), "fields": []})
        question = {"key": f"q{number}", "type": kind, "required": draw(st.booleans())}
        options = {"choices": CHOICES} if "select" in kind else {}
        steps[-1]["fields"].append({**question, **options, "showIf": condition(number)})
        answers[f"q{number}"] = draw(st.sampled_from([None, *SAMPLES[kind]]))
    return steps, answers


def sound(steps):
    questions, problems = review(Steps.parse({"steps": steps}).steps)
    assert not problems
    return questions


@given(definitions())
def test_a_hidden_answer_decides_nothing_and_is_never_kept(ws, case):
    with ws.context():
        questions, answers = sound(case[0]), case[1]
        verdict = questions.judge(answers, ANYONE)
        assert verdict.answers.keys() | verdict.problems.keys() <= verdict.shown.keys()
        garbled = {key: answers[key] if key in verdict.shown else {"x": 1} for key in answers}
        for other in (garbled, verdict.answers):
            again = questions.judge(other, ANYONE)
            assert (again.shown, again.answers) == (verdict.shown, verdict.answers)
            assert again.problems == verdict.problems


@given(definitions())
def test_a_definition_survives_the_tools_and_the_builder(ws, case):
    with ws.context():
        questions = sound(case[0])
        assert sound(questions.stored).stored == questions.stored
        assert Builder.of(questions).questions.stored == questions.stored


@pytest.mark.parametrize(
    ("kind", "test", "met", "unmet"),
    [
        ("text", {"value": "tea"}, ["tea"], ["Tea", "teas", None]),
        ("text", {"op": "ne", "value": "tea"}, ["x", None], ["tea"]),
        ("text", {"op": "starts", "value": "te"}, ["Tea"], ["ate"]),
        ("integer", {"op": "gt", "value": "9"}, [10], [9, None, "many"]),
        ("integer", {"op": "present"}, [0], [""]),
        ("decimal", {"op": "lte", "value": 0.3}, ["0.30"], [0.31]),
        ("date", {"op": "lt", "value": "@today"}, ["2001-01-01"], ["2999-01-01"]),
        ("boolean", {"equals": False}, [None, "no"], [True]),
        ("boolean", {"op": "present"}, [True], [False, None]),
        ("select", {"op": "in", "value": "a; c"}, ["A", "C"], ["B, b", None]),
        ("multi_select", {"value": "B, b"}, [["A", "B, b"]], [["A"], []]),
    ],
)
def test_what_a_condition_means(ws, kind, test, met, unmet):
    source = {"key": "a", "type": kind, "choices": CHOICES if "select" in kind else None}
    with ws.context():
        questions = sound([{"fields": [source, {"key": "b", "showIf": {"field": "a", **test}}]}])
        shown = ["b" in questions.judge({"a": answer}, ANYONE).shown for answer in met + unmet]
    assert shown == [True] * len(met) + [False] * len(unmet)
