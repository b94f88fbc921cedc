"""Keys and links that the names of columns suggest, and that every value bears out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from myapp.core.actor import Actor
from myapp.data.access import access_to, known_models, readable_models
from myapp.data.importing.files import Part
from myapp.data.importing.formats.cells import cell_text
from myapp.data.importing.linking.value_sets import ValueSets
from myapp.data.importing.planning import column_called, export_columns
from myapp.data.importing.planning.titles import singular, without_id
from myapp.data.importing.schemas import Choices, ColumnChoice, Finding, Progress
from myapp.data.names import field_key, label_of, model_key
from myapp.data.parsing.lists import linked_names
from myapp.data.storage import store

_KEY_TYPES = ("integer", "text", "email")
_LINK_TYPES = (*_KEY_TYPES, "select", "multi_select")
_LINK_WORDS = {"via", "by", "to", "from", "ref", "fk", "ids"}
_QUANTITY = re.compile(
    r"(^|_)(units?|count|qty|quantity|total|amount|price|level|num|number_of)(_|$)"
)
_SUPERIOR = re.compile(r"(^|_)(reports_?to|manager|parent|supervisor|boss|referred_?by|mentor)")
_NAME = re.compile(r"(^|_)(name|title)$")
# How well a column's name points to a table.
_BY_VALUES, _BY_PREFIX, _BY_COLUMN, _BY_TABLE = range(1, 5)


@dataclass(eq=False)
class _Identifier:
    """A column or a field whose values each pick out one record."""

    model: str
    name: str
    # Its number among the value sets.
    values: int
    part: Part | None = None
    count: int = 0


@dataclass(eq=False)
class _Candidate:
    part: Part
    column: Finding
    target: _Identifier
    strength: int
    values: int
    is_multiple: bool = False


def with_proposals(
    actor: Actor, parts: Sequence[Part], progress: Progress, *, keys: bool = True
) -> list[Choices]:
    """Each part's choices. It adds only to those of new models, where nothing is chosen."""
    new = [part for part in parts if part.choices.name or _key(part) not in known_models(actor)]
    with closing(ValueSets()) as sets:
        stored = list(_stored_identifiers(actor, parts, new, sets))
        # Alone, a table needs no key to be linked to unless a column's name says so.
        is_wanted = keys or any(
            _SUPERIOR.search(field_key(c.name)) for p in new for c in p.survey.columns
        )
        own = [one for part in parts if is_wanted for one in _identifiers(part, sets, progress)]
        candidates = [one for part in new for one in _borne_out(part, own + stored, sets, progress)]
        links = _best(candidates)
        return [
            _proposed(part, own, links, sets, keys=keys) if part in new else part.choices
            for part in parts
        ]


def _key(part: Part) -> str:
    return model_key(part.choices.model)


def _choice(part: Part, column: Finding) -> ColumnChoice:
    named = part.choices.columns.items()
    return next(
        (one for name, one in named if column_called(part.survey, name) is column), ColumnChoice()
    )


def _columns(part: Part) -> list[Finding]:
    ids, versions = export_columns(part.survey)
    kept = (column for column in part.survey.columns if not _choice(part, column).ignore)
    return [column for column in kept if not (versions and column in (ids, versions))]


def _words(name: str) -> list[str]:
    """Without what only says that it is an id or a link."""
    words = field_key(name if (bare := without_id(name)) is None else bare).split("_")
    return [singular(word) for word in words if word and word not in _LINK_WORDS]


def _is_own_id(part: Part, column: Finding) -> bool:
    words, table = _words(column.name), _words(_key(part))
    return without_id(column.name) is not None and words in ([], table)


def _identifiers(part: Part, sets: ValueSets, progress: Progress) -> list[_Identifier]:
    """Its own id, its first column and its name, where each is filled and never repeats."""
    columns = _columns(part)
    chosen = [column_called(part.survey, name) for name in part.choices.key]
    likely = [
        column
        for column in columns
        if column.variety == 1
        and column.type in _KEY_TYPES
        and (
            _is_own_id(part, column)
            or chosen == [column]
            or (column is columns[0] and (column.type != "integer" or without_id(column.name)))
            or (column.type == "text" and _NAME.search(field_key(column.name)))
        )
    ]
    likely.sort(key=lambda column: not _is_own_id(part, column))
    found = [_Identifier(_key(part), column.name, sets.new(), part) for column in likely]
    for cells in _cells(part, [one.name for one in found], progress):
        for one in found:
            one.count += sets.add(one.values, filter(None, cells[one.name]))
    return [one for one in found if one.count == part.survey.rows]


def _stored_identifiers(
    actor: Actor, parts: Sequence[Part], new: Sequence[Part], sets: ValueSets
) -> Iterator[_Identifier]:
    """Of the models that are there already, and that some column is named after."""
    named = [_words(column.name) for part in new for column in part.survey.columns]
    for model in readable_models(actor):
        table = _words(model.key)
        if model.key in map(_key, parts) or not any(
            words[-len(table) :] == table for words in named
        ):
            continue
        access = access_to(actor, model)
        for field in access.fields:
            if (field.unique or field is model.title_field) and field.type.shown_as_stored:
                one, rows = _Identifier(model.key, field.key, sets.new()), 0
                for some in store.scan(model, [field.column], where=access.visible):
                    values = [str(stored) for _, stored in some if stored is not None]
                    one.count, rows = one.count + sets.add(one.values, values), rows + len(values)
                if one.count == rows:
                    yield one


def _strength(part: Part, column: Finding, target: _Identifier) -> int:
    words, table, key = _words(column.name), _words(target.model), field_key(column.name)
    if _QUANTITY.search(key) or (
        target.part is part and (target.name == column.name or _is_own_id(part, column))
    ):
        return 0
    if target.part is part:
        is_named = _SUPERIOR.search(key) or (words != table and words[-len(table) :] == table)
        return _BY_COLUMN if is_named else 0
    if words and (words[-len(table) :] == table or "".join(words) == "".join(table)):
        return _BY_TABLE
    if target.part is None or not words:
        return 0
    if key == field_key(target.name) and without_id(column.name):
        return _BY_COLUMN
    if table and len(words[-1]) > 3 and table[-1].startswith(words[-1]):
        return _BY_PREFIX
    # Any small numbers are among a table's ids.
    return 0 if column.type == "integer" or column.variety == 1 else _BY_VALUES


def _borne_out(
    part: Part, targets: Sequence[_Identifier], sets: ValueSets, progress: Progress
) -> list[_Candidate]:
    candidates = [
        _Candidate(part, column, target, strength, sets.new())
        for column in _columns(part)
        if column.type in _LINK_TYPES
        and not (column.personal or _choice(part, column).type)
        and column is not column_called(part.survey, part.choices.title or "")
        for target in targets
        if (strength := _strength(part, column, target))
    ]
    # Its first values rule most out, and cost no reading.
    samples = {c.name: {text for text in c.samples if len(text) < 200} for c in part.survey.columns}
    candidates = [one for one in candidates if _holds(one, samples[one.column.name], sets)]
    for cells in _cells(part, [one.column.name for one in candidates], progress):
        candidates = [one for one in candidates if _holds(one, set(cells[one.column.name]), sets)]
    return [one for one in candidates if _is_enough(one, sets.count(one.values))]


def _holds(candidate: _Candidate, texts: set[str], sets: ValueSets) -> bool:
    texts = {text.strip() for text in texts} - {""}
    missing = sets.missing(candidate.target.values, texts)
    lists = [_names(text) for text in missing]
    names = {name for listed in lists for name in listed}
    if names & missing or not all(lists) or sets.missing(candidate.target.values, names):
        return False
    candidate.is_multiple |= any(len(listed) > 1 for listed in lists)
    sets.add(candidate.values, texts - missing | names)
    return True


def _names(text: str) -> list[str]:
    return (
        [name.strip() for name in text.split(";") if name.strip()]
        if ";" in text
        else linked_names(text)
    )


def _is_enough(candidate: _Candidate, used: int) -> bool:
    """The less that its name says, the more of the table its values must reach."""
    if candidate.strength >= _BY_COLUMN:
        return used > 0
    return used > 1 and used * 2 >= min(candidate.target.count, 20)


def _best(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """One for each column, and none where two tables fit it equally well."""
    chosen = list[_Candidate]()
    for one in sorted(candidates, key=lambda one: (-one.strength, -one.target.count)):
        rivals = (
            other
            for other in candidates
            if other.column is one.column and other.strength == one.strength
        )
        is_clear = len({other.target.model for other in rivals}) == 1
        is_taken = any(
            other.column is one.column and other.strength > one.strength for other in candidates
        )
        # What is linked to must keep its values, and a copy of a linked table's name is no link.
        clashes = (
            other.column is one.column
            or (other.target.part is one.part and other.target.name == one.column.name)
            or (other.part is one.target.part and other.column.name == one.target.name)
            or (
                one.strength == _BY_VALUES
                and other.part is one.part
                and other.target.model == one.target.model
            )
            for other in chosen
        )
        if is_clear and not is_taken and not any(clashes):
            chosen.append(one)
    return chosen


def _proposed(
    part: Part,
    own: Sequence[_Identifier],
    links: Sequence[_Candidate],
    sets: ValueSets,
    *,
    keys: bool,
) -> Choices:
    mine = [link for link in links if link.part is part]
    columns = {
        c.name: choice
        for c in part.survey.columns
        if (choice := _choice(part, c)) != ColumnChoice()
    }
    # Names that match nothing stay, for planning to refuse.
    columns |= {
        name: c for name, c in part.choices.columns.items() if not column_called(part.survey, name)
    }
    names = {link.column.name: without_id(link.column.name) or link.column.name for link in mine}
    spellings = Counter(
        field_key(names.get(column.name, column.name)) for column in part.survey.columns
    )
    for link in mine:
        key = field_key(names[link.column.name])
        proposal = {
            "type": f"relation:{link.target.model}.{link.target.name}",
            "name": label_of(key) if key and spellings[key] == 1 else None,
            "multiple": link.is_multiple,
        }
        columns[link.column.name] = _choice(part, link.column).model_copy(update=proposal)
    key_columns = part.choices.key or (_proposed_key(part, own, links, sets) if keys else [])
    return part.choices.model_copy(update={"columns": columns, "key": key_columns})


def _proposed_key(
    part: Part, own: Sequence[_Identifier], links: Sequence[_Candidate], sets: ValueSets
) -> list[str]:
    """Its own id, else the links that together tell its rows apart, else a name that is linked to."""
    single = {link.column.name for link in links if link.part is part and not link.is_multiple}
    linked = [column.name for column in part.survey.columns if column.name in single]
    identifiers = [one for one in own if one.part is part]
    ids = [one.name for one in identifiers if without_id(one.name) is not None]
    if plain := [name for name in ids if name not in linked]:
        return plain[:1]
    if targeted := [one.name for one in identifiers if any(link.target is one for link in links)]:
        return targeted[:1]
    # Only where the table starts with them, as one of order lines does.
    leading = [column.name for column in part.survey.columns[:2]]
    if (
        len(leading) == 2
        and linked[:1] == leading[:1]
        and all(n in linked or without_id(n) for n in leading)
    ):
        pairs, count = sets.new(), 0
        for cells in _cells(part, leading, lambda _stage, _fraction: None):
            both = zip(*cells.values(), strict=True)
            count += sets.add(pairs, (f"{left}\n{right}" for left, right in both if left and right))
        if count == part.survey.rows:
            return leading
    return ids[:1]


def _cells(part: Part, names: Sequence[str], progress: Progress) -> Iterator[dict[str, list[str]]]:
    table = part.table
    for batch in table.records(part.survey) if names else ():
        columns = {name: batch.columns[table.names.index(name)] for name in names}
        yield {name: [cell_text(cell).strip() for cell in cells] for name, cells in columns.items()}
        progress("Comparing", table.source.fraction_read())
