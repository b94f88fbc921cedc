"""Automations to start from, each made to fit one of the workspace's own models."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from myapp.automations.schemas import Edge, Graph, Node
from myapp.data.catalog import Model
from myapp.data.types.base import Field

_TITLE, _URL, _ID = (f"{{{{ trigger.record.{key} }}}}" for key in ("title", "url", "id"))
_REPORT_COLUMNS = 5
_GOALS = ("approved", "won", "done", "paid", "completed", "shipped")
_DEADLINE = re.compile("due|deadline|required|expir|renew")
_BRANCHING = ("condition", "approval")


@dataclass(frozen=True)
class Template:
    title: str
    icon: str
    description: str
    # What a model needs for it.
    needs: str
    # The nodes in order, or None if the model lacks that.
    nodes: Callable[[Model], list[Node] | None]

    def graph(self, model: Model) -> Graph | None:
        if (nodes := self.nodes(model)) is None:
            return None
        edges = [
            Edge(source=a.id, target=b.id, handle="true" if a.type in _BRANCHING else "out")
            for a, b in pairwise(nodes)
        ]
        return Graph(nodes=nodes, edges=edges)


def _node(node_id: str, kind: str, /, **config: Any) -> Node:
    return Node(id=node_id, type=kind, config=config)


def _fields(model: Model, fits: Callable[[Field], object]) -> list[Field]:
    """Never a personal one, which an automation sees only once a person has ticked that."""
    return [field for field in model.fields if not field.personal and fits(field)]


def _first(fields: Iterable[Field]) -> Field | None:
    return next(iter(fields), None)


def _value(field: Field, then: str = "") -> str:
    return f"{{{{ trigger.record.data.{field.key}{then} }}}}"


def _words(text: str) -> str:
    """A name that someone chose must not become a reference."""
    return text.replace("{", "(").replace("}", ")")


def _person(model: Model) -> Field | None:
    return _first(_fields(model, lambda field: field.type.is_person and not field.computed))


def _status(model: Model) -> Field | None:
    """A select with a choice that sounds like success, or else the first."""

    def fits(field: Field) -> bool:
        is_plain = not any("{" in choice for choice in field.choices)
        return field.type.is_one_choice and not field.computed and is_plain

    selects = _fields(model, fits)
    return _first([*(one for one in selects if _successes(one)), *selects])


def _successes(select: Field) -> list[str]:
    return [one for one in select.choices if one.casefold() in _GOALS]


def _goal(status: Field) -> str:
    """The choice that sounds like success, or else the last."""
    return next(iter(_successes(status)), status.choices[-1])


def _tell(model: Model, message: str) -> Node:
    """The record's own person, or else whoever the automation runs as."""
    to = [_value(person, ' | default: "@me"')] if (person := _person(model)) else ["@me"]
    return _node("tell", "notify", to=to, title=_TITLE, message=message, link=_URL)


def _report(model: Model) -> list[Node]:
    shown = _fields(model, lambda field: field.type.groupable and field is not model.title_field)
    money = _first(_fields(model, lambda field: field.currency))
    columns = list(dict.fromkeys(filter(None, [money, *shown])))[:_REPORT_COLUMNS]
    body = f"**{{{{ steps.find.total }}}}** new in {_words(model.name)} last week"
    if money:
        total = f'steps.find.items | sum: "data.{money.key}" | money: "{money.currency}"'
        body += f", with {_words(money.label)} adding up to **{{{{ {total} }}}}**"
    return [
        _node("start", "trigger.schedule", cron="0 8 * * MON"),
        _node(
            "find",
            "monark_list_records",
            key=model.key,
            filter=[{"field": "createdAt", "op": "eq", "value": "@last-week"}],
            fields=[field.key for field in columns] or ["createdAt"],
        ),
        _node(
            "mail",
            "email",
            to=["@me"],
            subject=f"{_words(model.name)}: last week",
            body=f"{body}.\n\n{{{{ steps.find.items | table }}}}",
            rows="{{ steps.find.items }}",
        ),
    ]


def _reminder(model: Model) -> list[Node] | None:
    dates = _fields(model, lambda field: field.type.periods)
    if (due := _first([*(one for one in dates if _DEADLINE.search(one.key)), *dates])) is None:
        return None
    return [
        _node("start", "trigger.date", model=model.key, field=due.key, days=3),
        _tell(model, f"{_words(due.label)} is on {_value(due, ' | date')}."),
    ]


def _assigned(model: Model) -> list[Node] | None:
    if (person := _person(model)) is None:
        return None
    events = {"event": "record.created", "events": ["record.updated"]}
    return [
        _node("start", "trigger.event", **events, model=model.key, changed=[person.key]),
        _node("has_one", "condition", left=_value(person), op="present"),
        _tell(model, f"You are now its {_words(person.label)}."),
    ]


def _reached(model: Model) -> list[Node] | None:
    if (status := _status(model)) is None:
        return None
    wanted = [{"field": status.key, "op": "eq", "value": _goal(status)}]
    return [
        _node("start", "trigger.match", model=model.key, filter=wanted),
        _tell(model, f"{_words(status.label)} is now {_value(status)}."),
    ]


def _approval(model: Model) -> list[Node] | None:
    if (status := _status(model)) is None:
        return None
    choice = _goal(status)
    question = f"{{{{ trigger.by }}}} asks to set {_words(status.label)} to {choice}."
    return [
        _node("start", "trigger.button", model=model.key, label="Ask for approval"),
        _node("ask", "approval", to=["@me"], title=_TITLE, message=question, link=_URL),
        _node("change", "monark_update_record", id=_ID, data={status.key: choice}),
    ]


def _classify(model: Model) -> list[Node] | None:
    texts = _fields(model, lambda field: field.type.takes_any_text)
    if (status := _status(model)) is None or not texts:
        return None
    facts = "\n".join(f"{_words(field.label)}: {_value(field)}" for field in texts[:10])
    wanted = [{"key": "choice", "type": "select", "choices": list(status.choices)}]
    prompt = f"Choose the {_words(status.label)} that fits this record.\n\n{facts}"
    return [
        _node("start", "trigger.event", event="record.created", model=model.key),
        _node("has_none", "condition", left=_value(status), op="empty"),
        _node("ask", "ask_model", prompt=prompt, fields=wanted),
        _node(
            "change", "monark_update_record", id=_ID, data={status.key: "{{ steps.ask.choice }}"}
        ),
    ]


TEMPLATES = {
    "report": Template(
        "Monday report",
        "envelope",
        "Mails you last week’s new records, with their total, as a table and a workbook.",
        "any field",
        _report,
    ),
    "reminder": Template(
        "Reminder",
        "calendar-event",
        "Tells a record’s person three days before its date.",
        "a date field",
        _reminder,
    ),
    "assigned": Template(
        "Tell whoever is assigned",
        "person",
        "Tells a person when a record becomes theirs.",
        "a person field",
        _assigned,
    ),
    "reached": Template(
        "Tell when a stage is reached",
        "funnel",
        "Tells a record’s person when it comes to have a choice, such as Won.",
        "a select field",
        _reached,
    ),
    "approval": Template(
        "Approval button",
        "person-check",
        "A button asks you for approval. A yes moves the record on.",
        "a select field",
        _approval,
    ),
    "classify": Template(
        "Sort new records",
        "stars",
        "The language model reads a new record, and picks a choice for it.",
        "a select and a text field",
        _classify,
    ),
}
