"""The builder's list. A step is a row among the questions, so anything can be dragged anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from werkzeug.datastructures import MultiDict

from myapp.core.errors import DomainError, Invalid
from myapp.core.util.ids import digest
from myapp.data.query.comparing import WITHOUT_OPERAND, is_free_text
from myapp.data.types.base import Field
from myapp.forms import conditions
from myapp.forms.questions import Questions, free_variant, review
from myapp.forms.schemas import MAX_QUESTIONS, MAX_STEPS, QUESTION_TYPES, ShowIf, Steps

STEP = "step"

_TEXTS = ("type", "key", "label", "help", "choices", "currency", "decimals", "if_row", "if_op")


@dataclass
class Row:
    """What was typed. Its inputs are named `<id>.<attribute>`."""

    id: str
    # A question's type, or `STEP`.
    type: str = "text"
    # Empty until it is saved. After that it stays, since answers and deliveries go by it.
    key: str = ""
    label: str = ""
    help: str = ""
    choices: str = ""
    currency: str = ""
    decimals: str = ""
    required: bool = False
    if_row: str = ""
    if_op: str = ""
    if_values: list[str] = field(default_factory=list)
    if_any_case: bool = False
    is_unfolded: bool = False
    problems: list[str] = field(default_factory=list)

    @property
    def is_step(self) -> bool:
        return self.type == STEP


class Builder:
    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.problems: list[str] = []
        self._by_id = {row.id: row for row in rows}
        self._positions = {row.id: position for position, row in enumerate(rows)}
        self._paths: dict[str, Row] = {}
        self._keys = _keys_by_row(rows)
        self.steps = self._arguments()
        try:
            self.questions, problems = review(Steps.parse({"steps": self.steps}).steps)
        except Invalid as error:
            self.questions, problems = Questions([]), error.fields
        self._place(problems)

    @classmethod
    def of(cls, questions: Questions) -> "Builder":
        ids = {key: f"q{number}" for number, key in enumerate(questions.fields)}
        rows = []
        for number, step in enumerate(questions.steps):
            if step.title or len(questions.steps) > 1:
                rows.append(Row(f"s{number}", STEP, "", step.title, **_typed(step.show_if, ids)))
            rows += [
                Row(
                    ids[asked.key],
                    asked.type,
                    asked.key,
                    asked.label,
                    asked.help or "",
                    "\n".join(asked.choices or ()),
                    asked.currency or "",
                    "" if asked.decimals is None else str(asked.decimals),
                    asked.required,
                    **_typed(asked.show_if, ids),
                )
                for asked in step.fields
            ]
        return cls(rows)

    @classmethod
    def from_page(cls, sent: MultiDict[str, str]) -> "Builder":
        ids = list(dict.fromkeys(sent.getlist("row")))
        if len(ids) > 2 * (MAX_QUESTIONS + MAX_STEPS):
            raise Invalid(f"A form may have at most {MAX_QUESTIONS} fields.")
        rows, unfolded = [], set(sent.getlist("unfolded"))
        for one in ids:
            texts: dict[str, Any] = {name: sent.get(f"{one}.{name}", "") for name in _TEXTS}
            values = "\n".join(sent.getlist(f"{one}.if_values")).splitlines()
            rows.append(Row(one, **texts, required=f"{one}.required" in sent, if_values=values))
            rows[-1].if_any_case = f"{one}.if_any_case" in sent
            rows[-1].is_unfolded = one in unfolded
        return cls(rows)

    @property
    def is_sound(self) -> bool:
        return not self.problems and not any(row.problems for row in self.rows)

    def show(self, error: DomainError) -> None:
        self._place(error.fields or {"": error.message})

    def source(self, row: Row) -> Field | None:
        """The question that a row's condition asks about."""
        return self.questions.fields.get(self._keys.get(row.if_row, ""))

    def sources(self, row: Row) -> dict[str, str]:
        """The labels of the rows that it could ask about, and of the one that it does."""
        # Not for a folded row, or a long form would draw every question beside every other.
        above = self.rows[: self._positions[row.id]] if row.is_unfolded else []
        labels = {other.id: other.label or "Untitled" for other in above if not other.is_step}
        if row.if_row and row.if_row not in labels:
            chosen = self._by_id.get(row.if_row)
            labels[row.if_row] = chosen.label if chosen else "A removed question"
        return labels

    def tests(self, row: Row) -> dict[str, str]:
        """The usual operators, and any other that a tool has set."""
        source = self._by_id.get(row.if_row)
        kind = QUESTION_TYPES.get(source.type) if source else None
        if kind is None:
            return {}
        fitting = conditions.tests_for(kind)
        return {op: fitting[op] for op in (*kind.operator_labels, row.if_op) if op in fitting}

    def test(self, row: Row) -> str:
        tests = self.tests(row)
        return row.if_op if row.if_op in tests else next(iter(tests), "eq")

    def answers_to(self, row: Row) -> Mapping[str, str]:
        """What a condition can pick from, where the answers are few."""
        source = self.source(row)
        is_typed = self.test(row) in ("contains", "starts")
        return source.type.operand_choices(source) if source and not is_typed else {}

    def compares_text(self, row: Row) -> bool:
        source = self.source(row)
        return bool(source and is_free_text(source)) and self.test(row) not in WITHOUT_OPERAND

    def condition_state(self, row: Row) -> str:
        """Changes when a condition's inputs have to be drawn again."""
        drawn = [self.sources(row), row.if_row, self.tests(row), self.test(row)]
        return digest(repr([*drawn, self.answers_to(row), self.compares_text(row)]))[:12]

    def _arguments(self) -> list[dict[str, Any]]:
        steps: list[dict[str, Any]] = []
        for row in self.rows:
            if row.is_step or not steps:
                steps.append({"fields": []})
            path, step = f"steps.{len(steps) - 1}", steps[-1]
            if row.is_step:
                step |= {"title": row.label, "showIf": self._show_if(row)}
            else:
                path += f".fields.{len(step['fields'])}"
                step["fields"].append(self._question(row))
            self._paths[path] = row
        return steps or [{}]

    def _question(self, row: Row) -> dict[str, Any]:
        kind = QUESTION_TYPES.get(row.type)
        options = {
            "choices": row.choices.splitlines(),
            "currency": row.currency.strip() or None,
            "decimals": None if row.currency.strip() else row.decimals,
        }
        if not row.label.strip():
            row.problems.append("Write the question.")
        return {
            "key": self._keys[row.id],
            "label": row.label.strip() or "Untitled",
            "type": row.type,
            "required": row.required,
            "help": row.help,
            "showIf": self._show_if(row),
            **{
                name: value for name, value in options.items() if kind and name in kind.option_names
            },
        }

    def _show_if(self, row: Row) -> dict[str, Any] | None:
        if not row.if_row:
            return None
        if row.if_row not in self._keys or self._positions[row.if_row] >= self._positions[row.id]:
            row.problems.append("Its condition needs a question that comes before it.")
            return None
        op = self.test(row)
        values = [value for value in row.if_values if value.strip()]
        operand = {"values": values} if op == "in" else {"value": next(iter(values), None)}
        return {"field": self._keys[row.if_row], "op": op, "anyCase": row.if_any_case, **operand}

    def _place(self, problems: Mapping[str, str]) -> None:
        for path, problem in problems.items():
            parts = path.split(".")
            row = self._paths.get(".".join(parts[:4])) or self._paths.get(".".join(parts[:2]))
            (row.problems if row else self.problems).append(problem)

    def unfold_problems(self) -> None:
        for row in self.rows:
            row.is_unfolded = row.is_unfolded or bool(row.problems)


def _keys_by_row(rows: Sequence[Row]) -> dict[str, str]:
    keys = {row.id: row.key for row in rows if row.key and not row.is_step}
    taken = set(keys.values())
    for row in rows:
        if not (row.key or row.is_step):
            keys[row.id] = free_variant(row.label, taken)
            taken.add(keys[row.id])
    return keys


def _typed(test: ShowIf | None, ids: Mapping[str, str]) -> dict[str, Any]:
    if test is None:
        return {}
    return {
        "if_row": ids[test.field],
        "if_op": test.op,
        "if_values": conditions.operand_texts(test),
        "if_any_case": bool(test.any_case),
    }
