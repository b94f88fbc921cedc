"""WTForms parses and displays. The rules live in operations, whose refusals land beside the field."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import flash, render_template
from flask_wtf import FlaskForm
from pydantic.alias_generators import to_snake

from myapp.core.errors import Conflict, Invalid, RateLimited, TooLarge, Unavailable

# What a person can put right, or try again, without leaving the form.
CORRECTABLE = (Invalid, Conflict, TooLarge, RateLimited, Unavailable)


class Form(FlaskForm):  # type: ignore[misc]
    """Used as:

    if form.validate_on_submit():
        with form.showing_refusals():
            operation(actor, ...)
            return redirect(...)
    return form.render("area/page.html")
    """

    class Meta:
        csrf = False  # The app checks every POST, and the `form` macro adds the token.

    refusal_status = 400

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except CORRECTABLE as error:
            self.refusal_status = error.status
            if not error.fields:
                self.form_errors.append(error.message)
            for path, problem in error.fields.items():
                name = path.removeprefix("data.").partition(".")[0]
                field = self._fields.get(name) or self._fields.get(to_snake(name))
                if field is None:
                    self.form_errors.append(f"{path}: {problem}")
                else:
                    field.errors = [*field.errors, problem]

    def render(self, template: str, **context: object) -> tuple[str, int]:
        status = self.refusal_status if self.errors else 200
        return render_template(template, form=self, **context), status


@contextmanager
def flashing_refusals() -> Iterator[None]:
    """For a button with no form around it: the refusal shows on the page that comes next."""
    try:
        yield
    except CORRECTABLE as error:
        flash(" ".join(error.fields.values()) or error.message, "danger")
