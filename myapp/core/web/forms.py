"""WTForms parses and displays. The rules live in operations, whose refusals land beside the field."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import flash, render_template
from flask_wtf import FlaskForm
from pydantic.alias_generators import to_snake
from wtforms import Field, widgets

from myapp.core.errors import Conflict, Invalid, RateLimited, TooLarge, Unavailable, quoted
from myapp.core.util.wording import FormMessages, for_people
from myapp.core.web.baseline import Baseline, is_stale

# What a person can put right, or try again, without leaving the form.
CORRECTABLE = (Invalid, Conflict, TooLarge, RateLimited, Unavailable)


class Form(FlaskForm):  # type: ignore[misc]
    """Used as:

    if form.validate_on_submit():
        with form.showing_refusals():
            operation(actor, ...)
            return redirect(...)
    return form.render("area/page.html")

    Give it the stored values on a POST too. If they have changed since it was drawn, it does not
    validate, and comes back with that change and the person's own together. Nothing is merged
    unseen, since values such as a price and its currency belong together.
    """

    class Meta:
        csrf = False  # The app checks every POST, and the `form` macro adds the token.

        def get_translations(self, form: "Form") -> FormMessages:
            return FormMessages()

    refusal_status = 400
    # False where its starting values are only suggestions, or it has its own way of merging.
    notices_changes = True

    @property
    def starting_values(self) -> dict[str, Any]:
        """What the visible inputs start with."""
        unseen = (widgets.HiddenInput, widgets.PasswordInput, widgets.FileInput)
        shown = [field for field in self if not isinstance(field.widget, unseen)]
        return {field.name: field.object_data for field in shown if self.notices_changes}

    def process(
        self,
        formdata: Any = None,
        obj: Any = None,
        data: Any = None,
        extra_filters: Any = None,
        **values: Any,
    ) -> None:
        # One that starts blank, as for signing in, has nothing stored to take back.
        self._starts_filled_in = obj is not None or bool(data or values)
        super().process(formdata, obj, data, extra_filters, **values)

    def validate(self, extra_validators: Any = None) -> bool:
        baseline = Baseline.sent()
        if baseline and self._starts_filled_in and is_stale(self.starting_values):
            self._catch_up(baseline)
            return False
        return bool(super().validate(extra_validators))

    def _catch_up(self, baseline: Baseline) -> None:
        stored, changed = self.starting_values, []
        for field in self:
            if isinstance(field.widget, widgets.HiddenInput):  # Such as a version.
                field.process(None, field.object_data)
            elif field.name not in stored:
                field.errors = ["Enter this again."] if field.data else []
            elif baseline.differs(field.name, now := stored[field.name]):
                changed.append(field.label.text)
                if baseline.clashes(field.name, now, field.data):
                    field.errors = [f"It is now {_shown(field, now)}. Saving replaces that."]
                field.data, field.raw_data = baseline.merged(field.name, now, field.data), None
        self.refusal_status = Conflict.status
        self.form_errors.append(
            f"Nothing was saved, because this was changed meanwhile: {', '.join(changed)}. "
            "The form now has that change as well as yours. Check it, and save again."
        )

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except CORRECTABLE as error:
            self.refusal_status = error.status
            if not error.fields:
                self.form_errors.append(error.for_people())
            for path, problem in error.fields.items():
                name = path.removeprefix("data.").partition(".")[0]
                field = self._fields.get(name) or self._fields.get(to_snake(name))
                if field is None:
                    self.form_errors.append(for_people(f"{path}: {problem}"))
                else:
                    field.errors = [*field.errors, for_people(problem)]

    @property
    def response_status(self) -> int:
        return self.refusal_status if self.errors else 200

    def render(self, template: str, **context: object) -> tuple[str, int]:
        return render_template(template, form=self, **context), self.response_status


def _shown(field: Field, value: Any) -> str:
    options = field.iter_choices() if hasattr(field, "iter_choices") else ()
    label = next((one.label for one in options if str(one.value) == str(value)), value)
    return "empty" if label in (None, "") else quoted(label)


@contextmanager
def flashing_refusals() -> Iterator[None]:
    """For a button with no form around it: the refusal shows on the page that comes next."""
    try:
        yield
    except CORRECTABLE as error:
        flash(error.for_people(), "danger")
