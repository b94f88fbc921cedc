"""How a model's last file was read. It serves for the next that has the same columns."""

from contextlib import suppress

from pydantic import BaseModel

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.data.access import known_models
from myapp.data.catalog import Model
from myapp.data.importing.files import InputFile, Part
from myapp.data.importing.formats import open_table
from myapp.data.importing.models import LastImport
from myapp.data.importing.planning import column_called
from myapp.data.importing.planning.plans import RECORD_ID, Plan
from myapp.data.importing.schemas import Choices, ColumnChoice, Reading, Survey
from myapp.data.names import model_key
from myapp.data.parsing.notation import DateOrder, DecimalMark


class Memory(BaseModel):
    header: list[str]
    # Only what was chosen, and not what was detected.
    reading: Reading
    # By name, the stored column that each filled, which outlasts a rename.
    filled: dict[str, str]
    ignored: list[str]
    match_by: dict[str, str]
    key: list[str]
    date_order: DateOrder | None
    decimal_mark: DecimalMark | None
    zones: dict[str, str]


def remember(model: Model, part: Part, plan: Plan) -> None:
    if any(target.field is RECORD_ID for target in plan.key):
        return  # An export is recognised anyway, and must not take the weekly file's place.
    wanted, columns = plan.choices, part.survey.columns
    fields = {target.column.name: model.find_field(target.field.key) for target in plan.targets}
    orders = {order for column in columns for order in column.orders}
    marks = {mark for column in columns for mark in column.marks}
    memory = Memory(
        header=part.survey.header,
        reading=part.reading.model_copy(update={"keep_rows": []}),
        filled={name: field.column for name, field in fields.items() if field},
        ignored=[column.name for column in columns if column.name not in fields],
        match_by={
            t.column.name: t.link.by for t in plan.targets if t.link and t.link.by and not t.spec
        },
        key=[target.column.name for target in plan.key],
        date_order=wanted.date_order or (orders.pop() if len(orders) == 1 else None),
        decimal_mark=wanted.decimal_mark or (marks.pop() if len(marks) == 1 else None),
        zones=wanted.zones,
    )
    db.session.merge(LastImport(model_id=model.id, memory=memory.model_dump()))


def recalled_reading(actor: Actor, key: str, file: InputFile, given: Reading) -> Reading:
    _, memory = _last(actor, key)
    chosen = given.model_dump(exclude_defaults=True)
    earlier = memory.reading.model_dump(exclude_defaults=True) if memory else {}
    if memory is None or earlier.keys() <= chosen.keys():
        return given
    with suppress(Invalid):
        if "encoding" in earlier:
            with open_table(file.path, file.name, given) as table:
                if (table.reading.encoding or "").startswith("utf"):  # That is never a guess.
                    del earlier["encoding"]
        with open_table(file.path, file.name, reading := Reading.parse(earlier | chosen)) as table:
            if table.header == memory.header:
                return reading
    return given


def recalled_choices(actor: Actor, survey: Survey, wanted: Choices) -> Choices | None:
    """None if nothing is remembered. What is chosen now, or what the values prove, comes first."""
    model, memory = _last(actor, wanted.model)
    if model is None or memory is None or memory.header != survey.header:
        return None
    columns = {_name(survey, name): choice for name, choice in wanted.columns.items()}
    spoken_of = {*columns, *(_name(survey, name) for name in wanted.key)}
    for name in (column.name for column in survey.columns):
        choice, field = (
            columns.get(name, ColumnChoice()),
            model.by_column.get(memory.filled.get(name, "")),
        )
        if field and not (field.archived or choice.field or choice.ignore):
            by = None if choice.type else memory.match_by.get(name)
            columns[name] = choice.model_copy(update={"field": field.key, "match_by": by})
        elif name in memory.ignored and name not in spoken_of and not wanted.add_fields:
            columns[name] = ColumnChoice(ignore=True)
    has_orders = any(column.orders for column in survey.columns)
    has_marks = any(column.marks for column in survey.columns)
    has_key = not any(columns.get(name, ColumnChoice()).ignore for name in memory.key)
    recalled = {
        "columns": columns,
        "key": wanted.key or (memory.key if has_key else []),
        "date_order": wanted.date_order or (None if has_orders else memory.date_order),
        "decimal_mark": wanted.decimal_mark or (None if has_marks else memory.decimal_mark),
        "zones": memory.zones | wanted.zones,
    }
    return wanted.model_copy(update=recalled)


def _last(actor: Actor, key: str) -> tuple[Model | None, Memory | None]:
    model = known_models(actor).get(model_key(key))
    last = db.session.get(LastImport, model.id) if model else None
    return model, Memory.model_validate(last.memory) if last else None


def _name(survey: Survey, name: str) -> str:
    column = column_called(survey, name)
    return column.name if column else name
