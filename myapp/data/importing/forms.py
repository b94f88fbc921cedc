"""The forms of an import. The preview's has a few fields for each column of the file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import wtforms
from flask_wtf.file import FileField, FileRequired
from wtforms import SelectChoice
from wtforms.validators import InputRequired, Optional

from myapp.core.actor import Actor
from myapp.core.web.forms import Form
from myapp.data.access import access_to, readable_models
from myapp.data.catalog import Model
from myapp.data.importing.planning import RECORD_ID, column_argument, holds_ids, matching_field
from myapp.data.importing.schemas import SEPARATORS, Choices, ColumnChoice, Finding, Reading, Survey
from myapp.data.names import label_of, model_key
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.types import FIELD_TYPES

# No field's key has a dash or a plus in it.
IGNORE, ADD = "-", "+"


def _options(labels: Mapping[str, str], group: str | None = None) -> list[SelectChoice]:
    return [SelectChoice(value, label, optgroup=group) for value, label in labels.items()]


class UploadForm(Form):
    file = FileField("File", [FileRequired("Choose a file.")])


class ReadingForm(Form):
    sheet = wtforms.SelectField("Sheet", validate_choice=False, default="")
    encoding = wtforms.StringField("Encoding", description="Such as utf-8 or windows-1252.")
    separator = wtforms.SelectField(
        "Separator", choices=_options({"": "Detect"} | SEPARATORS), default=""
    )
    header_row = wtforms.IntegerField(
        "Row of the column names", [Optional()], description="0 if there is none."
    )
    empty = wtforms.StringField("Read as empty", description="Such as n/a, NULL.")
    every_row = wtforms.BooleanField("Keep rows that look like units or totals")

    @classmethod
    def showing(cls, reading: Reading, survey: Survey | None) -> "ReadingForm":
        """What was detected shows as a placeholder, so that it is detected afresh if left alone."""
        form = cls(formdata=None, data=reading.model_dump() | {"empty": ", ".join(reading.empty)})
        detected = survey.reading if survey else Reading()
        form.sheet.choices = list(map(SelectChoice, survey.sheets if survey else ()))
        form.encoding.render_kw = {"placeholder": detected.encoding or ""}
        form.header_row.render_kw = {"placeholder": detected.header_row or ""}
        return form

    def reading(self) -> Reading:
        texts = {name: self[name].data or None for name in ("sheet", "encoding", "separator")}
        empty = [text.strip() for text in (self.empty.data or "").split(",") if text.strip()]
        rows = {"header_row": self.header_row.data, "every_row": self.every_row.data}
        return Reading.parse(texts | rows | {"empty": empty})


class PreviewForm(Form):
    date_order = wtforms.SelectField(
        "Dates",
        choices=_options({"": "Tell from the values", "dmy": "Day first", "mdy": "Month first"}),
        default="",
    )
    decimal_mark = wtforms.SelectField(
        "Decimal mark",
        choices=_options(
            {"": "Tell from the values", ".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
        ),
        default="",
    )
    skip_bad_rows = wtforms.BooleanField(
        "Skip bad rows", description="Otherwise one bad row stops the whole import."
    )
    fire_automations = wtforms.BooleanField(
        "Fire automations", description="As if each record were saved by hand."
    )

    survey: Survey
    target: Model | None

    def choices(self) -> Choices:
        names = ("title", "key", "date_order", "decimal_mark", "skip_bad_rows", "fire_automations")
        values = {name: self[name].data or None for name in names if name in self}
        if self.target:
            values["model"] = self.target.key
        else:
            values["name"] = self["name"].data
            values["model"] = self["model"].data or model_key(self["name"].data or "")
        columns = {c.name: self._choice(n, c) for n, c in enumerate(self.survey.columns)}
        return Choices.parse(values | {"columns": columns})

    def field_names(self) -> dict[str, str]:
        """The form field to blame for each column's refusal."""
        return {column_argument(c.name): f"use_{n}" for n, c in enumerate(self.survey.columns)}

    def _choice(self, position: int, column: Finding) -> ColumnChoice:
        use = self[f"use_{position}"].data
        if use == IGNORE:
            return ColumnChoice(ignore=True)
        if not use.startswith(ADD):
            return ColumnChoice(field=use)
        kind, currency = use.removeprefix(ADD), (self[f"currency_{position}"].data or "").strip()
        if currency and FIELD_TYPES[kind.partition(":")[0]].has_currency:
            kind = f"{kind}:{currency}"
        # Left as inferred, a type may still give way to the title or to a personal field.
        as_inferred = kind == column.type and not column.currency
        personal = self[f"personal_{position}"].data
        return ColumnChoice(add=True, type=None if as_inferred else kind, personal=personal)


def preview_form(
    actor: Actor, survey: Survey, model: Model | None, file_name: str, earlier: Choices | None
) -> PreviewForm:
    columns = {column.name: column.name for column in survey.columns}
    fields: dict[str, Any] = {"survey": survey, "target": model}
    if model is None:
        fields |= {
            "name": wtforms.StringField(
                "Model name", [InputRequired()], default=label_of(Path(file_name).stem)[:200]
            ),
            "model": wtforms.StringField(
                "Key", description="For addresses and the API. Left empty, it follows the name."
            ),
            "title": wtforms.SelectField(
                "Title column",
                choices=_options({"": "Choose for me"} | columns),
                default="",
                description="What names each record. Never a personal one.",
            ),
        }
    else:
        fields["key"] = wtforms.SelectField(
            "Update records by",
            choices=_options({"": "Nothing: add every row"} | columns),
            default="",
            description="A row changes the record that has the same value in this column.",
        )
    uses = _uses(actor, model, survey)
    for position, column in enumerate(survey.columns):
        choice = earlier.columns.get(column.name) if earlier else None
        fields |= _column_fields(position, column, choice or _first_choice(model, column), uses)
    form_class = type("PreviewForm", (PreviewForm,), fields)
    shown = earlier.model_dump(exclude_none=True, exclude={"columns"}) if earlier else {}
    form: PreviewForm = form_class(data=shown)
    return form


def _uses(actor: Actor, model: Model | None, survey: Survey) -> list[SelectChoice]:
    uses = _options({IGNORE: "Leave out"})
    if model:
        fields = {
            one.key: one.label
            for one in model.fields
            if one.type.convertible and not one.computed and access_to(actor, model).may_change(one)
        }
        has_ids = any(holds_ids(model, column) for column in survey.columns)
        uses += _options(fields | ({RECORD_ID.key: RECORD_ID.label} if has_ids else {}), "Field")
    if actor.can(MANAGE_SCHEMA):
        kinds = {
            kind.name: kind.label
            for kind in FIELD_TYPES.values()
            if kind.convertible and not kind.has_target
        }
        kinds |= {
            f"relation:{other.key}": f"Relation to {other.name}" for other in readable_models(actor)
        }
        lead = "New: " if model else ""
        uses += _options({ADD + name: lead + label for name, label in kinds.items()}, "New field")
    for use in uses:
        kind = FIELD_TYPES.get(use.value.removeprefix(ADD))
        if use.value.startswith(ADD) and kind and kind.personal_by_default:
            use.render_kw = {"data-personal": True}
    return uses


def _first_choice(model: Model | None, column: Finding) -> ColumnChoice:
    if model is None:
        return ColumnChoice(add=True)
    field = matching_field(model, column.name)
    if field and field.type.convertible:
        return ColumnChoice(field=field.key)
    if field is None and holds_ids(model, column):
        return ColumnChoice(field=RECORD_ID.key)
    return ColumnChoice(ignore=True)


def _column_fields(
    position: int, column: Finding, choice: ColumnChoice, uses: list[SelectChoice]
) -> dict[str, Any]:
    kind, currency = choice.type or column.type, None if choice.type else column.currency
    if kind.startswith("decimal:"):
        kind, _, currency = kind.partition(":")
    use = IGNORE if choice.ignore else choice.field or ADD + kind
    personal = column.personal if choice.personal is None else choice.personal
    return {
        f"use_{position}": wtforms.SelectField(column.name, choices=uses, default=use),
        f"currency_{position}": wtforms.StringField("Currency", default=currency),
        f"personal_{position}": wtforms.BooleanField("Personal", default=personal),
    }
