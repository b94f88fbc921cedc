"""A stored statement after an edit of a field. What is not certain is left, and reported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from myapp.analysis.sql.tables import PEOPLE, table_name
from myapp.analysis.sql_text.tokens import (
    Token,
    at,
    names_in,
    quoted_name,
    quoted_text,
    replaced,
    tokens_of,
)
from myapp.data import catalog
from myapp.data.dependents.edit import FieldEdit

_BUILT_IN = {"id", "title", "created_at", "updated_at", "created_by"}
_EQUALITY = ("=", "==", "<>", "!=")
_HAS = ("list_contains", "list_has", "array_contains", "array_has")

_ARCHIVED = "Its SQL names a field that is archived."
_OTHER_TYPE = "Its SQL names a field whose type has changed, so check it."
_AMBIGUOUS = "Its SQL may use a field’s old key, in a way that cannot be followed, so check it."
_OLD_CHOICE = "Its SQL may hold a choice that was renamed or removed, so check it."


@dataclass(frozen=True)
class Followed:
    sql: str
    # It quotes nothing of the statement, which may be private.
    problem: str | None = None


def follow(sql: str, edit: FieldEdit, parameters: Sequence[object] = ()) -> Followed | None:
    """None if the statement does not use the field."""
    reader = _Reader(sql, edit)
    if reader.table not in reader.names or not (reader.uses or reader.doubts):
        return None
    if edit.new.archived:
        return Followed(sql, _ARCHIVED)
    if edit.convert:
        return Followed(sql, None if edit.keeps_notation else _OTHER_TYPE)
    changes, problem = reader.choices()
    if any(name in repr(parameters) for name in edit.old.choices if name not in edit.new.choices):
        problem = _OLD_CHOICE
    if edit.new.key != edit.old.key:
        if reader.can_rename():
            changes |= dict.fromkeys(reader.own_names(), quoted_name(edit.new.key))
        else:
            problem = _AMBIGUOUS
    return Followed(replaced(sql, changes), problem)


class _Reader:
    def __init__(self, sql: str, edit: FieldEdit) -> None:
        self.edit, self.tokens = edit, tokens_of(sql)
        self.names, self.table = names_in(self.tokens), table_name(edit.model.key)
        self.others = {
            table_name(model.key): _BUILT_IN | {field.key for field in model.fields}
            for model in catalog.models().values()
            if model.id != edit.model.id and table_name(model.key) in self.names
        } | ({PEOPLE: {"id", "name"}} if PEOPLE in self.names else {})
        # By position: the names that are the field's, and those that may be.
        self.uses: list[int] = []
        self.doubts: list[int] = []
        self._sort_names()

    def own_names(self) -> list[Token]:
        return [self.tokens[index] for index in self.uses]

    def can_rename(self) -> bool:
        """Every use is renamed, an alias too, which keeps the meaning if the new name is free."""
        key = self.edit.new.key
        is_shared = any(key in columns for columns in self.others.values())
        all_qualified = all(self._table_before(index) == self.table for index in self.uses)
        is_bare_elsewhere = any(
            token.name == key and not self._table_before(index)
            for index, token in enumerate(self.tokens)
        )
        is_by_name = not self.names.isdisjoint({"natural", "columns"})
        return not (
            self.doubts or is_by_name or is_bare_elsewhere or (is_shared and not all_qualified)
        )

    def choices(self) -> tuple[dict[Token, str], str | None]:
        edit = self.edit
        gone = [name.casefold() for name in edit.old.choices if name not in edit.new.choices]
        compared = {token for index in self.uses for token in self._compared_with(index)}
        changes = {
            token: quoted_text(edit.renamed_choices[token.text])
            for token in compared
            if token.text is not None and token.text in edit.renamed_choices
        }
        others = (
            (token.source if token.text is None else token.text).strip("%_").casefold()
            for token in self.tokens
            if token.kind in ("text", "escaped") and token not in changes
            if token not in compared or token.text not in edit.new.choices
        )
        is_left = any(text and (text in name or name in text) for text in others for name in gone)
        return changes, _OLD_CHOICE if is_left else None

    def _sort_names(self) -> None:
        key = self.edit.old.key
        is_shared = key in {self.table, *self.others}
        is_shared |= any(key in columns for columns in self.others.values())
        for index, token in enumerate(self.tokens):
            if token.text == key and at(self.tokens, index + 1).word == ":":  # A struct's key.
                self.doubts.append(index)
            if token.name != key or self._is_syntax(index):
                continue
            table = self._table_before(index)
            if table == self.table or not (table or is_shared):
                self.uses.append(index)
            elif not table:
                self.doubts.append(index)

    def _is_syntax(self, index: int) -> bool:
        """A key such as `date`, `month` or `order` is also a word of SQL's."""
        tokens = self.tokens
        before, after = at(tokens, index - 1), at(tokens, index + 1)
        if tokens[index].kind == "quoted" or before.word == ".":
            return after.word == "("
        return (
            after.word in ("(", "by")
            or after.kind == "text"
            or before.word in ("::", "nulls")
            or (before.word == "as" and after.word == ")")
            or at(tokens, index - 2).word in ("extract", "interval")
        )

    def _table_before(self, index: int) -> str | None:
        """The table that qualifies the name, where its alias stands for no other."""
        tokens = self.tokens
        if at(tokens, index - 1).word != ".":
            return None
        alias = at(tokens, index - 2).name
        tables = {
            token.name
            for place, token in enumerate(tokens)
            if token.name in (self.table, *self.others)
            and alias
            in (token.name, at(tokens, place + 1 + (at(tokens, place + 1).word == "as")).name)
        }
        return tables.pop() if len(tables) == 1 else None

    def _compared_with(self, index: int) -> Iterator[Token]:
        tokens = self.tokens
        start = index - 2 if at(tokens, index - 1).word == "." else index
        after = index + 1 + (at(tokens, index + 1).word == "not")
        word = at(tokens, after).word
        if word in _EQUALITY or (word == "," and at(tokens, start - 2).word in _HAS):
            yield at(tokens, after + 1)
        elif word == "in":
            place = after + 2
            while at(tokens, place).kind == "text" or at(tokens, place).word == ",":
                yield tokens[place]
                place += 1
        if at(tokens, start - 1).word in _EQUALITY:
            yield at(tokens, start - 2)
