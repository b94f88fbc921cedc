"""The forms that make and change models and fields."""

from contextlib import suppress
from typing import Any

from wtforms import BooleanField, SelectChoice, SelectField, StringField, TextAreaField

from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.web.forms import Form
from myapp.data.access import known_models
from myapp.data.catalog import Model
from myapp.data.forms.values import sent_from, shown_from
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations.describe import field_info, shows_formula
from myapp.data.operations.field_specs import type_options
from myapp.data.types import DECLARABLE_TYPES, FIELD_TYPES, FORMULA, declared_type
from myapp.data.types.base import Context, Field, FieldType


class NewModelForm(Form):
    name = StringField("Name", description="What the records are, such as Invoices.")
    key = StringField(
        "Key",
        description="Its name in addresses, scopes and the API, which cannot change later. "
        "Leave it empty to have it made from the name.",
    )
    description = TextAreaField("Description", description="Agents read this too.")


class ModelForm(Form):
    name = StringField("Name")
    description = TextAreaField("Description", description="Agents read this too.")
    title_field = SelectField(
        "Title field",
        description="What a record is called in lists, links and search.",
        validate_choice=False,
    )

    def __init__(self, model: Model) -> None:
        title = model.title_field.key if model.title_field else ""
        super().__init__(name=model.name, description=model.description, title_field=title)
        fit = [field for field in model.fields if field.can_be_title and not field.personal]
        self.title_field.choices = [
            *(SelectChoice(field.key, field.label) for field in fit),
            SelectChoice("", "None"),
        ]


class TypeForm(Form):
    """A type and its options. The page shows only the options that the chosen type takes."""

    type = SelectField(
        "Type",
        choices=[SelectChoice(name, kind.label) for name, kind in DECLARABLE_TYPES.items()],
        default="text",
    )
    choices = TextAreaField("Choices", description="One on each line.")
    currency = StringField("Currency", description="A code such as USD makes it money.")
    decimals = StringField("Decimal places", description="Leave it empty for money.")
    percent = BooleanField("Show as a percentage", description="0.05 is shown as 5%.")
    target = SelectField("Links to", validate_choice=False)
    match_by = StringField(
        "Match by",
        description="The field there that holds these values. Empty: its title or a unique field.",
    )
    multiple = BooleanField("Allow several")
    formula = TextAreaField(
        "Formula",
        description="Start typing a field or a function. A dot leads to linked records.",
        filters=[lambda text: text and text.replace("\r\n", "\n")],
    )
    first = StringField(
        "First number",
        description="Such as INV-0001. Records that are there already are numbered, oldest first.",
    )

    def __init__(
        self, actor: Actor, model: Model, field: Field | None = None, **start: Any
    ) -> None:
        if field:
            info = field_info(model, field)
            start = dict(info) | {"choices": "\n".join(info.choices or ())} | start
            start["decimals"] = None if info.currency else info.decimals
            start["personal"] = field.marked_personal
            start["formula"] = info.formula if shows_formula(actor, field) else None
        super().__init__(data=start)
        self.target.choices = [
            SelectChoice(model.key, model.name) for model in known_models(actor).values()
        ]

    @property
    def kind(self) -> FieldType:
        return DECLARABLE_TYPES.get(self.type.data, FIELD_TYPES["text"])

    @property
    def listed_choices(self) -> list[str]:
        return [line for line in (self.choices.data or "").splitlines() if line.strip()]

    @property
    def type_spec(self) -> TypeSpec:
        options = {name: self[name].data for name in self.kind.option_names}
        if self.kind.has_choices:
            options["choices"] = self.listed_choices
        return TypeSpec.parse({"type": self.type.data, **options})


class ChoiceForm(Form):
    choice = SelectField("Choice", validate_choice=False)
    name = StringField("New name")

    def __init__(self, field: Field) -> None:
        super().__init__()
        self.choice.choices = list(map(SelectChoice, field.choices))


class FieldForm(TypeForm):
    label = StringField("Label")
    key = StringField("Key", description="Its name in the API, automations and imports.")
    required = BooleanField("Required")
    unique = BooleanField("Unique", description="No two records may have the same value.")
    personal = BooleanField(
        "Personal", description="Only for roles, and agents, that are given personal fields."
    )
    default = StringField("Default")
    help = StringField("Help", description="Shown under the input. Agents read it too.")

    def __init__(self, context: Context, model: Model, field: Field | None = None) -> None:
        self._context, self._field = context, field
        self._default_at_start = _default_text(field, context) if field else ""
        super().__init__(context.actor, model, field, default=self._default_at_start)
        if field:
            self.type.data = declared_type(field).name

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of a new field, or of a change to one."""
        kind = self.kind
        settings: dict[str, Any] = {
            "label": self.label.data,
            "key": self.key.data,
            "required": self.required.data and not kind.is_computed,
            "unique": self.unique.data and kind.can_be_unique,
            "personal": self.personal.data,
            "help": self.help.data or "",
        }
        if self._field is None:
            settings |= self.type_spec.model_dump(exclude_none=True)
        elif kind.is_file:
            settings["multiple"] = self.multiple.data
        elif kind is FORMULA and (self.formula.data or None) != self.formula.object_data:
            settings["formula"] = self.formula.data or ""
        elif kind.has_choices:
            settings["choices"] = self.listed_choices
        if kind.can_have_default and (self.default.data or "") != self._default_at_start:
            settings["default"] = self._typed_default()
        return settings

    def _typed_default(self) -> Any:
        """As the API would send it: a person's id rather than a name, which could change."""
        typed = (self.default.data or "").strip()
        with suppress(ValueError, Invalid):  # The operation says what is wrong.
            if not typed.startswith("@"):
                field = self._field or Field("", "", self.kind, type_options(self.type_spec))
                sent = sent_from(field, typed, self._context.actor.formats)
                return shown_from(field, sent, self._context)
        return typed


def _default_text(field: Field, context: Context) -> str:
    with suppress(ValueError):
        if not str(field.default).startswith("@"):
            kind, formats = field.type, context.actor.formats
            if (shown := shown_from(field, field.default, context)) is None:
                return ""
            typed = kind.widget_data(field, shown, formats)
            if isinstance(typed, list):
                return "; ".join(typed)
            if isinstance(typed, str) and not kind.is_reference:
                return typed
            return kind.text(field, shown, kind.labels(field, [shown], context), formats)
    return str(field.default)
