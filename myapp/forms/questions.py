"""A form's questions: checking a definition, and judging answers against it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from typing import Any

from myapp.core.actor import Actor
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.util.formats import Formats
from myapp.data.model_schemas import TypeSpec
from myapp.data.names import MAX_KEY_LENGTH, field_key, label_of
from myapp.data.operations.field_specs import type_options
from myapp.data.types.base import Context, Field, Labels, Stored, is_empty, parse_value
from myapp.forms import conditions
from myapp.forms.schemas import (
    MAX_QUESTIONS,
    QUESTION_TYPES,
    Question,
    QuestionSpec,
    ShowIf,
    Step,
    StepSpec,
)

OPTIONS = {"choices", "currency", "decimals"}


@dataclass
class Verdict:
    """What follows from some answers. Everything is by question key."""

    # The questions that are asked, each with the position of its step.
    shown: dict[str, int] = field(default_factory=dict)
    answers: dict[str, Any] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    # Questions that were answered, though they are not asked.
    dropped: list[str] = field(default_factory=list)

    @property
    def steps(self) -> list[int]:
        return sorted(set(self.shown.values()))


@dataclass(frozen=True)
class Questions:
    steps: Sequence[Step]

    @classmethod
    def of(cls, stored: Sequence[Mapping[str, Any]]) -> "Questions":
        return cls([Step.model_validate(step) for step in stored])

    @property
    def stored(self) -> list[dict[str, Any]]:
        return [step.model_dump() for step in self.steps]

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {asked.key: field_of(asked) for step in self.steps for asked in step.fields}

    @cached_property
    def deciding(self) -> set[str]:
        """The keys of the questions that a condition asks about."""
        tests = [step.show_if for step in self.steps]
        tests += [asked.show_if for step in self.steps for asked in step.fields]
        return {test.field for test in tests if test}

    @cached_property
    def skippable(self) -> set[str]:
        """The keys of the questions that a submission may leave unanswered."""
        return {
            asked.key
            for step in self.steps
            for asked in step.fields
            if not asked.required or asked.show_if or step.show_if
        }

    def judge(self, sent: Mapping[str, Any], actor: Actor) -> Verdict:
        """One pass in order. What depends on a hidden question is hidden too."""
        values, verdict = self._by_key(sent), Verdict()
        stored: dict[str, Stored] = {}
        answering, defining = Context(actor), _defining_context()

        def holds(test: ShowIf | None) -> bool:
            return test is None or (
                test.field in verdict.shown
                and conditions.holds(
                    test, self.fields[test.field], stored.get(test.field), defining
                )
            )

        for position, step in enumerate(self.steps):
            step_is_shown = holds(step.show_if)
            for question in step.fields:
                key, asked = question.key, self.fields[question.key]
                if not (step_is_shown and holds(question.show_if)):
                    verdict.dropped += [] if is_empty(values.get(key)) else [key]
                    continue
                verdict.shown[key] = position
                try:
                    stored[key] = parse_value(asked, values.get(key), answering)
                except ValueError as error:
                    verdict.problems[key] = str(error)
                    continue
                if stored[key] is not None:
                    verdict.answers[key] = asked.type.show(asked, stored[key], {})
                elif asked.required:
                    verdict.problems[key] = "This is required."
        return verdict

    def readable(
        self, answers: Mapping[str, Any], file_names: Labels, formats: Formats
    ) -> list[tuple[Field, str]]:
        return [
            (asked, asked.type.text(asked, answers[key], file_names, formats))
            for key, asked in self.fields.items()
            if key in answers
        ]

    def outline(self) -> str:
        """A line for each step and question, so that two versions can be compared."""
        lines = []
        for number, step in enumerate(self.steps, 1):
            heading = f"Step {number}: {step.title}" if step.title else f"Step {number}"
            lines.append(heading + self._when(step.show_if))
            for asked in step.fields:
                places = None if asked.decimals is None else f"{asked.decimals} places"
                facts = [asked.key, asked.type, asked.currency, places]
                facts.append("required" if asked.required else None)
                listed = ", ".join(filter(None, facts))
                lines.append(f"  {asked.label} ({listed}){self._when(asked.show_if)}")
                lines += [f"    {asked.help}"] if asked.help else []
                lines += [f"    - {choice}" for choice in asked.choices or ()]
        return "\n".join(lines)

    def _when(self, test: ShowIf | None) -> str:
        return f", if {conditions.in_words(test, self.fields[test.field])}" if test else ""

    def _by_key(self, sent: Mapping[str, Any]) -> dict[str, Any]:
        values = {}
        for name, value in sent.items():
            key = name if name in self.fields else field_key(name)
            if key not in self.fields:
                problem = f"The form has no such field. Valid: {choices(self.fields)}."
                raise Invalid.at(f"answers.{name}", problem)
            if key in values:
                raise Invalid.at(f"answers.{name}", f"The field {key} is given twice.")
            values[key] = value
        return values


def field_of(question: Question) -> Field:
    kind = QUESTION_TYPES[question.type]
    options = kind.configure(question.model_dump(include=OPTIONS))
    return Field(
        question.key, question.label, kind, options, question.required, help=question.help or ""
    )


def is_file(asked: Field) -> bool:
    return asked.type.is_reference


def free_variant(name: str, taken: Collection[str]) -> str:
    """A key made from a name, with a number after it if need be."""
    key = field_key(name) or "question"
    numbered = (f"{key[: MAX_KEY_LENGTH - 5].rstrip('_')}_{number}" for number in count(2))
    return next(one for one in chain([key], numbered) if one not in taken)


def review(specs: Sequence[StepSpec]) -> tuple[Questions, dict[str, str]]:
    """As much of a definition as is sound, and what is wrong with the rest, by argument."""
    if sum(len(spec.fields) for spec in specs) > MAX_QUESTIONS:
        raise Invalid.at("steps", f"A form may have at most {MAX_QUESTIONS} fields.")
    context, steps = _defining_context(), []
    earlier: dict[str, Field] = {}
    problems: dict[str, str] = {}

    @contextmanager
    def noting(path: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            problems.update({f"{path}.{name}": text for name, text in error.fields.items()})

    for number, spec in enumerate(specs):
        step = Step(title=spec.title, fields=[])
        steps.append(step)
        with noting(f"steps.{number}"):
            if spec.show_if:
                step.show_if = conditions.checked(spec.show_if, earlier, context)
        for position, wanted in enumerate(spec.fields):
            path, question = f"steps.{number}.fields.{position}", None
            with noting(path):
                question = _question(wanted, earlier)
                if wanted.show_if:
                    question.show_if = conditions.checked(wanted.show_if, earlier, context)
            if question:
                step.fields.append(question)
                earlier[question.key] = field_of(question)
    return Questions(steps), problems


def _question(spec: QuestionSpec, earlier: Mapping[str, Field]) -> Question:
    key = field_key(spec.key or spec.label or "")
    if not key:
        raise Invalid.at("label", "A field needs a label or a key, with letters or digits in it.")
    if key in earlier:
        raise Invalid.at("key", f"An earlier field has the key {quoted(key)}.")
    options = type_options(TypeSpec.parse(spec.model_dump(include={"type", *OPTIONS})))
    if "currency" in options or spec.decimals is None:
        options.pop("decimals", None)
    return Question(
        key=key,
        label=spec.label or label_of(key),
        type=spec.type,
        required=spec.required,
        help=spec.help or None,
        **options,
    )


def _defining_context() -> Context:
    """A time in a condition means the same to everyone who answers."""
    return Context(Actor("web", timezone=ORGANIZATION_TIMEZONE.get()))
