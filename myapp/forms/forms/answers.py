"""The inputs that people answer in, on the form's page and in the builder's preview."""

from dataclasses import replace
from functools import cached_property

from myapp.core.actor import Actor
from myapp.data.forms.values import ValuesForm
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Context, Field
from myapp.forms.conditions import is_yes_or_no
from myapp.forms.questions import Questions, Verdict, is_file


class AnswerForm(ValuesForm):
    """It holds every step's inputs, and shows one step, so nothing typed is lost on the way."""

    def __init__(self, questions: Questions, actor: Actor) -> None:
        super().__init__(list(map(_as_asked, questions.fields.values())), Context(actor))
        self.questions = questions
        self.inputs = {field.key: field for field in self.fields}
        self.file_keys = [field.key for field in self.fields if is_file(field)]
        # Of the files that have been sent already, by question key.
        self.file_names: dict[str, str] = {}
        self.step = 0

    @cached_property
    def verdict(self) -> Verdict:
        return self.questions.judge(self.values, self.context.actor)

    @property
    def earlier_steps(self) -> list[int]:
        return [step for step in self.verdict.steps if step < self.step]

    @property
    def later_steps(self) -> list[int]:
        return [step for step in self.verdict.steps if step > self.step]

    def start(self) -> None:
        self.step = min(self.verdict.steps, default=0)

    def move(self, button: str) -> bool:
        """Go where a button leads, and say whether that is past the end."""
        if button == "back":
            if not self.errors:  # A file that was refused must not go unnoticed.
                self.step = max(self.earlier_steps, default=self.step)
        elif not self._stop_at_problems():
            if not self.later_steps:
                # Only Submit submits, even where an answer has just made this step the last.
                return button == "submit"
            self.step = self.later_steps[0]
        return False

    def _stop_at_problems(self) -> bool:
        """Show the first step so far that has any, with its own."""
        shown = self.verdict.shown
        wrong = [*self.verdict.problems, *(key for key in shown if self[key].errors)]
        first = min((shown[key] for key in wrong if shown[key] <= self.step), default=None)
        if first is None:
            return False
        self.step = first
        for key in wrong:
            if shown[key] == first and not self[key].errors:
                self[key].errors = [self.verdict.problems[key]]
        return True


def _as_asked(field: Field) -> Field:
    """An empty box cannot be told from a question that was skipped, so a required one has two answers."""
    if is_yes_or_no(field) and field.required:
        return replace(field, type=FIELD_TYPES["select"], options={"choices": ["Yes", "No"]})
    return field
