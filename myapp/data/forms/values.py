"""A form made from a list of fields, which knows what the person really edited."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlencode

import wtforms
from flask import request
from wtforms import widgets

from myapp.core.errors import Forbidden, NotFound
from myapp.core.util import codec
from myapp.core.util.formats import Formats
from myapp.core.util.ids import digest
from myapp.core.web.forms import Form
from myapp.data.parsing.notation import Ambiguous
from myapp.data.types.base import Context, Field, Labels, is_empty, parse_value

PREFIX = "data."
_LINE_BREAK = re.compile(r"\r\n?")


class ValuesForm(Form):
    """One input for each field, named `data.<key>` and reached as `form[key]`.

    `shown` is what they start with, in the form of a record's `data`. Draw them with the macros
    in templates/data/inputs.html. An input is edited if it no longer matches the fingerprint that
    the page carried, so a value that its widget shows only in part (seconds, line endings, a box
    never ticked) is not rewritten, and nor is one that someone else has changed meanwhile.
    """

    notices_changes = False

    def __init__(
        self, fields: Sequence[Field], context: Context, shown: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__()
        self.fields, self.context = fields, context
        self._fingerprints: dict[str, str] = {}
        self._edited: list[str] = []
        # What has two readings, so that only the person can say which is meant.
        self.unclear: dict[str, str] = {}
        # Two forms with the same fields can be on one page, as in the assistant's panel.
        self._id = f"values-{secrets.token_hex(3)}"
        for field in fields:
            self._add(field, (shown or {}).get(field.key))

    @property
    def values(self) -> dict[str, Any]:
        """Every input's value by key, ready for `parse_value` or a write tool."""
        return {field.key: self._sent(field) for field in self.fields}

    @property
    def edits(self) -> dict[str, Any]:
        values = self.values
        return {key: values[key] for key in self._edited}

    @property
    def fingerprints(self) -> str:
        """For the hidden input `seen`."""
        return urlencode(self._fingerprints)

    def labels(self, field: Field) -> Labels:
        """Names of the records or the file that an input holds, as far as the actor sees them."""
        ids = _listed(self[field.key].data)
        known = field.type.labels(field, ids, self.context) if ids else {}
        return {target: known[target] for target in ids if target in known}

    def validate(self, extra_validators: Any = None) -> bool:
        """Values are checked by the operation. This notices lost fields and unclear numbers."""
        for key, fingerprint in self._seen.items():
            typed = request.form.getlist(PREFIX + key)
            if key not in self and _fingerprint(typed) != fingerprint:
                self.form_errors.append(
                    f"The field {key} has been renamed or archived meanwhile, so nothing was "
                    f"saved. You had entered: {', '.join(typed)}"
                )
        return not (self.form_errors or self.unclear)

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """A row rule can refuse the values, or the record be deleted, once they have been typed."""
        try:
            with super().showing_refusals():
                yield
        except (Forbidden, NotFound) as error:
            self.refusal_status = error.status
            self.form_errors.append(error.for_people())

    def _add(self, field: Field, shown: Any) -> None:
        kind = field.type
        unbound: Any = kind.widget(field, self.context, label=field.label, description=field.help)
        # Not as an attribute, because a key may be `data` or `errors`.
        item = self._fields[field.key] = unbound.bind(
            self, field.key, prefix=PREFIX, id=f"{self._id}-{field.key}"
        )
        start = (
            None if shown is None else kind.widget_data(field, shown, self.context.actor.formats)
        )
        if isinstance(item.widget, widgets.TextInput) and re.search("[\r\n]", start or ""):
            item.widget = widgets.TextArea()  # A one-line input would drop the breaks.
        self._fingerprints[field.key] = _fingerprint(start)
        if self.is_submitted() and self._was_edited(field.key):
            self._edited.append(field.key)
            _read_submitted(item)
            try:
                sent_from(field, item.data, self.context.actor.formats)
            except Ambiguous as error:
                self.unclear[field.key], item.errors = str(error), [str(error)]
        else:
            item.process(None, start)

    def _sent(self, field: Field) -> Any:
        typed = _with_plain_line_breaks(self[field.key].data)
        if field.key in self.unclear:
            return typed
        return sent_from(field, typed, self.context.actor.formats)

    def _was_edited(self, key: str) -> bool:
        name = PREFIX + key
        if request.files.get(name):
            return True
        if key in self._seen:
            return _fingerprint(request.form.getlist(name)) != self._seen[key]
        return name in request.form

    @cached_property
    def _seen(self) -> dict[str, str]:
        return dict(parse_qsl(request.form.get("seen", "")))


def sent_from(field: Field, typed: Any, formats: Formats) -> Any:
    """What a person typed, as an agent would send it. Only what is `Ambiguous` is refused here."""
    try:
        return typed if is_empty(typed) else field.type.from_widget(field, typed, formats)
    except Ambiguous:
        raise
    except ValueError:
        return typed  # The operation refuses it, along with whatever else is wrong.


def shown_from(field: Field, sent: Any, context: Context) -> Any:
    """A default or a value from an address, in the form that `ValuesForm` starts with."""
    if (stored := parse_value(field, sent, context)) is None:
        return None
    kind = field.type
    labels = kind.labels(field, kind.ids(stored), context) if kind.is_reference else {}
    return kind.show(field, stored, labels)


def _read_submitted(item: wtforms.Field) -> None:
    item.process(request.files if request.files.get(item.name) else request.form, None)


def _listed(value: Any) -> list[str]:
    """A widget's data as a browser sends it."""
    if isinstance(value, bool):
        return ["y"] if value else []
    return [part for part in (value if isinstance(value, list) else [value]) if not is_empty(part)]


def _fingerprint(value: Any) -> str:
    return digest(codec.dumps(sorted(map(_with_plain_line_breaks, _listed(value)))))[:12]


def _with_plain_line_breaks(value: Any) -> Any:
    return _LINE_BREAK.sub("\n", value) if isinstance(value, str) else value
