"""What names the records of a new model, where nobody has said. It is never a price."""

import re
from collections.abc import Collection, Sequence

from myapp.data.importing.schemas import Finding
from myapp.data.model_schemas import FieldSpec
from myapp.data.names import field_key
from myapp.data.types.base import Field

# Composing a title takes a statement for each record.
MAX_COMPOSED_ROWS = 50_000
_VARIED = 0.8
_FIRST_NAME = re.compile(r"(first|given|fore)_?name|vorname|prenom|voornaam")
_LAST_NAME = re.compile(r"(last|family|sur)_?name|nachname|nom|apellidos?|achternaam")
_NAME_LIKE = re.compile(r"(^|_)(name|title|subject|description|label|titel|nom|nombre)$")
_ID_SUFFIX = re.compile(
    r"(?<=[a-z])(ID|Id|No|Nr|Code|Key|Number)$|(?i:(^|[ _-])(id|no\.?|nr\.?|code|key|number|sku|#)$)"
)


def without_id(name: str) -> str | None:
    """`customer` for customerID or Customer No, and None for a name that is not an id's."""
    found = _ID_SUFFIX.search(name.strip())
    return name.strip()[: found.start()] if found else None


def singular(word: str) -> str:
    """For English, and good enough to compare names with."""
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "uses")):
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us", "is")) else word


def choose_title(
    name: str,
    columns: Sequence[tuple[Finding, Field]],
    rows: int,
    *,
    may_add: bool,
) -> Field | FieldSpec | None:
    """A field that is there, or one to add. `name` is the model's."""
    fit = [
        (column, field)
        for column, field in columns
        if field.type.can_be_title and not (field.personal or field.type.personal_by_default)
    ]
    taken = {field.key for _, field in columns}
    texts = [field for _, field in fit if field.type.wide and not field.type.multiline]
    varied = [field for column, field in fit if column.variety >= _VARIED]
    may_compose = may_add and rows <= MAX_COMPOSED_ROWS
    first, last = (
        next((field for field in texts if part.fullmatch(field.key)), None)
        for part in (_FIRST_NAME, _LAST_NAME)
    )
    # Beside a person's names, a title is Dr or Sales Manager.
    for key in ("name", "full_name") if first and last else ("title", "name"):
        if named := next(
            (field for _, field in fit if field.key == key and not field.type.has_currency), None
        ):
            return named
    if first and last:
        formula = f"""concat("{first.key}", ' ', "{last.key}")"""
        return _added(taken, "Full name", formula=formula) if may_compose else last
    varied_texts = [field for field in texts if field in varied]
    if varied_texts:
        return next((f for f in varied_texts if _NAME_LIKE.search(f.key)), varied_texts[0])
    noun = "".join(filter(str.isprintable, singular(name)))[:30].strip()
    for column, field in fit:
        is_id = without_id(column.name) is not None and column.variety == 1
        if is_id and field.type.digits(field) == 0 and not field.type.has_currency:
            formula = f"""concat('{noun.replace("'", "''")} ', "{field.key}")"""
            return _added(taken, "Title", formula=formula) if may_compose else field
    days = [field for field in varied if field.type.periods]
    choices = [field for _, field in fit if field.type.has_choices]
    if fallback := [*texts, *days] or ([] if may_add else choices):
        return fallback[0]
    return _added(taken, "Title", type="auto_number", first=f"{noun} 1") if may_add else None


def _added(taken: Collection[str], label: str, **settings: str) -> FieldSpec:
    labels = (label, *(f"{label} {number}" for number in range(2, len(taken) + 3)))
    label = next(one for one in labels if field_key(one) not in taken)
    return FieldSpec.parse({"key": field_key(label), "label": label, **settings})
