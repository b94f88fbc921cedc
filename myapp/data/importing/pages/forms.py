"""The forms of an import. The preview's has a few fields for each column of the file."""

from collections.abc import Mapping, Sequence
from typing import Any

import wtforms
from flask_wtf.file import FileRequired, MultipleFileField
from wtforms import SelectChoice, widgets
from wtforms.validators import InputRequired, Optional

from myapp.core.actor import Actor
from myapp.core.web.forms import Form
from myapp.data.access import readable_models
from myapp.data.catalog import Model
from myapp.data.importing.pages.contents import UploadedTable, fillable
from myapp.data.importing.planning import export_columns
from myapp.data.importing.planning.plans import RECORD_ID, RECORD_VERSION, column_argument
from myapp.data.importing.schemas import SEPARATORS, Choices, ColumnChoice, Finding, Reading, Survey
from myapp.data.names import label_of, model_key
from myapp.data.parsing.zones import offsets_of
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.types import FIELD_TYPES

# No field's key has a dash or a plus in it.
IGNORE, ADD = "-", "+"


def _options(labels: Mapping[str, str], group: str | None = None) -> list[SelectChoice]:
    return [SelectChoice(value, label, optgroup=group) for value, label in labels.items()]


def _checkboxes(label: str, **settings: Any) -> Any:
    widget = widgets.ListWidget(prefix_label=False)
    return wtforms.SelectMultipleField(
        label, widget=widget, option_widget=widgets.CheckboxInput(), **settings
    )


def listed(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


class UploadForm(Form):
    file = MultipleFileField("File", [FileRequired("Choose a file.")])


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
    round_as_shown = wtforms.BooleanField("Round numbers as the sheet shows them")
    every_row = wtforms.BooleanField("Keep every row that looks like units or a total")
    keep_rows = _checkboxes("Keep these rows", coerce=int, validate_choice=False)

    @classmethod
    def showing(cls, reading: Reading, survey: Survey | None) -> "ReadingForm":
        """What was detected shows as a placeholder, so that it is detected afresh if left alone."""
        detected = survey.reading if survey else reading
        shown = {"empty": ", ".join(reading.empty), "sheet": detected.sheet}
        form = cls(formdata=None, data=reading.model_dump() | shown)
        form.sheet.choices = list(
            map(SelectChoice, survey.sheets if survey else filter(None, [reading.sheet]))
        )
        rows = {row: f"Row {row}" for row in reading.keep_rows}
        rows |= {
            one.row: f"Row {one.row}: {one.text or one.holds}"
            for one in (survey.left_out[:200] if survey else ())
        }
        form.keep_rows.choices = [SelectChoice(str(row), rows[row]) for row in sorted(rows)]
        form.encoding.render_kw = {"placeholder": detected.encoding or ""}
        form.header_row.render_kw = {"placeholder": detected.header_row or ""}
        return form

    def changes(self) -> dict[str, object]:
        """It leaves the sheet as it is where there is no choice of one."""
        texts = {name: self[name].data or None for name in ("encoding", "separator")}
        others = {name: self[name].data for name in ("header_row", "every_row", "round_as_shown")}
        lists = {"empty": listed(self.empty.data), "keep_rows": self.keep_rows.data or []}
        return texts | others | lists | ({"sheet": self.sheet.data} if self.sheet.data else {})


class OutcomeForm(Form):
    on_conflict = wtforms.SelectField(
        "Where a cell was changed both here and in the file",
        choices=_options(
            {"": "Stop", "keep": "Keep the value here", "overwrite": "Take the file’s"}
        ),
        default="",
    )
    skip_bad_rows = wtforms.BooleanField(
        "Skip bad rows", description="Otherwise one bad row stops the whole import."
    )
    fire_automations = wtforms.BooleanField(
        "Fire automations", description="As if each record were saved by hand."
    )

    def outcome_choices(self) -> dict[str, Any]:
        switches = {name: self[name].data for name in ("skip_bad_rows", "fire_automations")}
        return switches | {"on_conflict": self.on_conflict.data or None}


class PreviewForm(OutcomeForm):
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

    survey: Survey
    earlier: Choices
    target: Model | None
    zones: Sequence[str]

    def choices(self) -> Choices:
        names = ("title", "key", "date_order", "decimal_mark")
        values = {name: self[name].data or None for name in names if name in self}
        if self.target:
            values["model"] = self.target.key
        else:
            values["name"] = self["name"].data
            values["model"] = self["model"].data or model_key(self["name"].data or "")
        values["zones"] = {
            zone: offset for zone in self.zones if (offset := self[f"zone_{zone}"].data)
        }
        values["columns"] = {c.name: self._choice(n, c) for n, c in enumerate(self.survey.columns)}
        return Choices.parse(values | self.outcome_choices() | {"may_add_title": True})

    def field_names(self) -> dict[str, str]:
        """The form field to blame for each argument's refusal."""
        unset = [f"zone_{zone}" for zone in self.zones if not self[f"zone_{zone}"].data]
        columns = {column_argument(c.name): f"use_{n}" for n, c in enumerate(self.survey.columns)}
        return columns | {"zones": unset[0] if unset else "zones"}

    def _choice(self, position: int, column: Finding) -> ColumnChoice:
        use, by = self[f"use_{position}"].data, (self[f"by_{position}"].data or "").strip() or None
        if use == IGNORE:
            return ColumnChoice(ignore=True)
        if not use.startswith(ADD):
            return ColumnChoice(field=use, match_by=by)
        kind, currency = use.removeprefix(ADD), (self[f"currency_{position}"].data or "").strip()
        if currency and FIELD_TYPES[kind.partition(":")[0]].has_currency:
            kind = f"{kind}:{currency}"
        # Left as inferred, a type may still give way to the title or to a personal field.
        as_inferred = kind == column.type and not column.currency
        personal = self[f"personal_{position}"].data
        choice = ColumnChoice(
            add=True, type=None if as_inferred else kind, personal=personal, match_by=by
        )
        if (earlier := self.earlier.columns[column.name]).type and earlier.type.partition(".")[
            0
        ] == kind:
            choice.name, choice.multiple = earlier.name, earlier.multiple
        return choice


def preview_form(
    actor: Actor, table: UploadedTable, survey: Survey, tables: Sequence[UploadedTable]
) -> PreviewForm:
    model, earlier = table.model(actor), table.choices
    columns = {column.name: column.name for column in survey.columns}
    zones = sorted({zone for column in survey.columns for zone in column.zones})
    fields: dict[str, Any] = {"survey": survey, "target": model, "earlier": earlier, "zones": zones}
    if model is None:
        fields |= {
            "name": wtforms.StringField("Model name", [InputRequired()]),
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
    fields["key"] = _checkboxes(
        "Update records by" if model else "Tell records apart by",
        choices=_options(columns),
        description="A row changes the record that has the same values in these columns"
        + (". With none, every row is added." if model else ", when you import again."),
    )
    for zone in zones:
        offsets = {offset: f"UTC{offset}" for offset in offsets_of(zone)}
        fields[f"zone_{zone}"] = wtforms.SelectField(
            f"{zone} means",
            choices=_options({"": "Choose"} | offsets),
            default=earlier.zones.get(zone, ""),
        )
    uses = _uses(actor, model, survey, tables)
    for position, column in enumerate(survey.columns):
        fields |= _column_fields(position, column, earlier.columns[column.name], uses)
    shown = earlier.model_dump(exclude_none=True, exclude={"columns"})
    if earlier.model == model_key(earlier.name or ""):
        del shown["model"]
    form: PreviewForm = type("PreviewForm", (PreviewForm,), fields)(data=shown)
    return form


def _uses(
    actor: Actor, model: Model | None, survey: Survey, tables: Sequence[UploadedTable]
) -> list[SelectChoice]:
    uses = _options({IGNORE: "Leave out"})
    if model:
        own = [
            one
            for one, has in zip((RECORD_ID, RECORD_VERSION), export_columns(survey), strict=True)
            if has
        ]
        for field in (*fillable(actor, model), *own):
            marks = {"data-link": True} if field.type.has_target else {}
            uses.append(SelectChoice(field.key, field.label, marks, optgroup="Field"))
    if actor.can(MANAGE_SCHEMA):
        lead = "New: " if model else ""
        for kind in FIELD_TYPES.values():
            if kind.convertible and not kind.has_target:
                marks = {"data-personal": True} if kind.personal_by_default else {}
                uses.append(
                    SelectChoice(ADD + kind.name, lead + kind.label, marks, optgroup="New field")
                )
        related = {table.key: table.choices.name or label_of(table.key) for table in tables}
        related |= {other.key: other.name for other in readable_models(actor)}
        uses += [
            SelectChoice(
                f"{ADD}relation:{key}",
                f"{lead}Relation to {name}",
                {"data-link": True},
                optgroup="New field",
            )
            for key, name in related.items()
        ]
    return uses


def _column_fields(
    position: int, column: Finding, choice: ColumnChoice, uses: list[SelectChoice]
) -> dict[str, Any]:
    kind, _, by = (choice.type or column.type).partition(".")
    currency = None if choice.type else column.currency
    if kind.startswith("decimal:"):
        kind, _, currency = kind.partition(":")
    use = IGNORE if choice.ignore else choice.field or ADD + kind
    personal = column.personal if choice.personal is None else choice.personal
    return {
        f"use_{position}": wtforms.SelectField(column.name, choices=uses, default=use),
        f"currency_{position}": wtforms.StringField("Currency", default=currency),
        f"by_{position}": wtforms.StringField("Match by", default=choice.match_by or by),
        f"personal_{position}": wtforms.BooleanField("Personal", default=personal),
    }
