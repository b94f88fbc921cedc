"""Full-text search with the same results on both databases.

A text's terms are stored in plain columns of the searched table. The database only indexes those
columns: FTS5 on SQLite, GIN on PostgreSQL.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Insert,
    Select,
    Table,
    TableClause,
    Text,
    and_,
    bindparam,
    cast,
    column,
    false,
    func,
    insert,
    literal_column,
    or_,
    select,
    table,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from myapp.core.db import db, fenced, on_sqlite, position
from myapp.core.db.cache import estimate
from myapp.core.db.direct import run
from myapp.core.db.statement_cache import Parameter, bound_parameters
from myapp.core.search.terms import query_terms

# A word this frequent in both the oldest and the newest rows is cheaper to check than to look up.
_SAMPLE_ROWS = 32
_COMMON_FROM = 3
# `newest` reads this many rows for each that it wants, before it turns to the index.
_WINDOW = 4
# Passing over this many entries of an index costs less than fetching one row.
_ENTRIES_A_FETCH = 6


@dataclass(frozen=True)
class SearchIndex:
    """An index over the terms columns of a table whose first primary key column is an integer."""

    table: Table
    columns: tuple[str, ...]

    def create(self, connection: Connection) -> None:
        name = self.table.name
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(
                f"CREATE VIRTUAL TABLE {name}_search USING fts5({', '.join(self.columns)}, "
                "content='', columnsize=0, detail=column, tokenize='ascii', prefix='2 3')"
            )
            # Every commit adds a segment. Merging eight at a time, not four, rewrites each less often.
            index = table(f"{name}_search", column(f"{name}_search"), column("rank"))
            connection.execute(insert(index).values(("automerge", 8)))
            return
        for terms in self.columns:
            # New rows wait in an unsorted list that every search must read, so keep it short.
            connection.exec_driver_sql(
                f"CREATE INDEX {name}_{terms}_search ON {name} USING gin "
                f"(array_to_tsvector(string_to_array(ltrim({terms}), ' '))) "
                "WITH (gin_pending_list_limit = 256)"
            )

    def drop(self, connection: Connection) -> None:
        """Call it beside dropping the table, which takes PostgreSQL's indexes along."""
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"DROP TABLE {self.table.name}_search")

    def add(self, first: int, last: int) -> None:
        """Index the rows in a range of keys, after inserting them or changing their terms."""
        self._write(self._copy_range, command=None, first=first, last=last)

    def remove(self, first: int, last: int) -> None:
        """Unindex the rows in a range of keys, before deleting them or changing their terms."""
        self._write(self._copy_range, command="delete", first=first, last=last)

    def merge(self, pages: int) -> bool:
        """Take a step towards an index of one piece, which halves the cost of a look-up on SQLite.

        It says whether there is more to do.
        """
        name, changes = self._fts.name, select(func.total_changes())
        before = db.session.execute(changes).scalar_one()
        if on_sqlite():
            db.session.execute(
                insert(table(name, column(name), column("rank"))).values(("merge", -pages))
            )
        return bool(db.session.execute(changes).scalar_one() - before > 1)

    def add_each(self, keys: Sequence[int]) -> None:
        if keys:
            self._write(self._copy_each, command=None, keys=keys)

    def remove_each(self, keys: Sequence[int]) -> None:
        if keys:
            self._write(self._copy_each, command="delete", keys=keys)

    def _write(self, statement: Insert, **parameters: object) -> None:
        if on_sqlite():  # PostgreSQL keeps its index by itself.
            run(statement, parameters)

    @cached_property
    def _copy_range(self) -> Insert:
        return self._copy_to_index(self._key.between(bindparam("first"), bindparam("last")))

    @cached_property
    def _copy_each(self) -> Insert:
        return self._copy_to_index(self._key.in_(bindparam("keys", expanding=True)))

    def _copy_to_index(self, which: ColumnElement[bool]) -> Insert:
        source = select(
            bindparam("command"), self._key, *(self.table.c[name] for name in self.columns)
        )
        return insert(self._fts).from_select(list(self._fts.c), source.where(which))

    def plan(self, query: str, columns: tuple[str, ...]) -> tuple["Search", list[Any]]:
        """How to find the rows where every word of the query starts a word, and its parameters' values."""
        terms = query_terms(query)
        common = self._common(terms, columns)
        return self._planned(columns, common, [term for term in terms if term not in common])

    def plan_look_up(self, query: str) -> tuple["Search", list[Any]]:
        """As `plan`, in all columns and by the index alone, which is alike for tables of one kind."""
        return self._planned(self.columns, [], query_terms(query))

    def has_match(self, search: "Search", parameters: Iterator[Parameter]) -> ColumnElement[bool]:
        """Whether any row matches what `plan_look_up` gave."""
        if on_sqlite():
            return self._hits(next(parameters)).exists()
        return select(self._key).where(self.sql(search, parameters)).exists()

    def newest(
        self, query: str, columns: Sequence[str], limit: int, where: ColumnElement[bool]
    ) -> list[int]:
        """The highest keys among the matching rows that also meet `where`.

        Common words fill the list from the last few rows. For others the index has little to read.
        """
        terms, key = query_terms(query), self._key
        if not terms:
            return []

        def keys(checked: list[str], looked_up: list[str]) -> Select[int]:
            search, values = self._planned(tuple(columns), checked, looked_up)
            return select(key).where(where, self.sql(search, bound_parameters(values))).limit(limit)

        last_few = (
            select(key).order_by(key.desc()).limit(limit * _WINDOW).correlate(None).subquery()
        )
        recent = key >= select(func.min(last_few.c[0])).scalar_subquery()
        found = db.session.scalars(keys(terms, []).where(recent).order_by(key.desc())).all()
        if len(found) < limit:
            # The sum keeps the planner from walking the whole table in key order instead.
            found = db.session.scalars(keys([], terms).order_by((key + 0).desc())).all()
        return list(found)

    def keys_with(self, term: str, columns: tuple[str, ...]) -> set[int]:
        """Of all the rows in which the term starts a word."""
        [expression] = bound_parameters(self._planned(columns, [], [term])[1])
        if on_sqlite():
            hits = self._hits(expression).subquery()
        else:
            hits = select(self._key).where(self._looked_up(expression, columns)).subquery()
        # One text is read several times faster than as many rows.
        keys = db.session.scalar(select(func.aggregate_strings(cast(hits.c[0], Text), " ")))
        return set(map(int, (keys or "").split()))

    def sql(self, search: "Search", parameters: Iterator[Parameter]) -> ColumnElement[bool]:
        """One of the conditions that a WHERE joins by AND. On SQLite it adds to the FROM."""
        conditions = self._checks(search, parameters)
        conditions += [
            self._looked_up(next(parameters), search.columns) for _ in range(search.looked_up)
        ]
        return and_(*conditions) if conditions else false()

    def sql_among_first(
        self, search: "Search", parameters: Iterator[Parameter], descending: Select[int]
    ) -> ColumnElement[bool]:
        """As `sql`, but only as far down an indexed column as is cheaper than fetching every hit.

        It is for SQLite, whose hits are keys, and so can be tested against the entries of an index.
        """
        conditions = self._checks(search, parameters)
        hits = self._hits(next(parameters))
        depth = hits.with_only_columns(func.count() * _ENTRIES_A_FETCH).scalar_subquery()
        floor = descending.limit(1).offset(depth).correlate(None).scalar_subquery()
        # Not the floor itself, which thousands of imported rows may share.
        is_high = descending.selected_columns[0] > func.coalesce(floor, 0)
        return and_(is_high, (self._key + literal_column("0")).in_(hits), *conditions)

    def has_term(self, spaced_term: Parameter, columns: Sequence[str]) -> ColumnElement[bool]:
        """The test for one term, after a space, on a row already at hand. It uses no index."""
        return or_(*(position(self.table.c[name], spaced_term) > 0 for name in columns))

    def _checks(
        self, search: "Search", parameters: Iterator[Parameter]
    ) -> list[ColumnElement[bool]]:
        return [self.has_term(next(parameters), search.columns) for _ in range(search.checked)]

    def _planned(
        self, columns: tuple[str, ...], checked: list[str], looked_up: list[str]
    ) -> tuple["Search", list[Any]]:
        if looked_up and on_sqlite():
            words = " ".join(f'"{term}"*' for term in looked_up)
            expressions = [f"{{{' '.join(columns)}}}: ({words})"]
        else:
            expressions = [f"'{term}':*" for term in looked_up]
        values = [f" {term}" for term in checked] + expressions
        return Search(columns, len(checked), len(expressions)), values

    def _common(self, terms: list[str], columns: tuple[str, ...]) -> list[str]:
        """Both indexes read every entry of a prefix, so a common word would cost as a full scan."""
        ends = _sample(self.table, self._key, columns)
        return [
            term for term in terms if all(end.count(f" {term}") >= _COMMON_FROM for end in ends)
        ]

    def _looked_up(self, expression: Parameter, columns: tuple[str, ...]) -> ColumnElement[bool]:
        if on_sqlite():
            # A join, unlike IN, needs no copy of the hits. Newest first, few enter a sort for the latest.
            hits = self._hits(expression).order_by(self._fts.c.rowid.desc())
            return self._key == fenced(hits).c.rowid
        space: ColumnElement[str] = literal_column("' '")
        vectors = [
            func.array_to_tsvector(func.string_to_array(func.ltrim(self.table.c[name]), space))
            for name in columns
        ]
        # In a subquery, the word is hidden from the planner. For a frequent one it would skip the
        # index, not knowing what it costs to make each row's vector.
        word = select(cast(expression, TSQUERY)).scalar_subquery()
        return or_(*(vector.bool_op("@@")(word) for vector in vectors))

    def _hits(self, expression: Parameter) -> Select[int]:
        return select(self._fts.c.rowid).where(self._fts.c[self._fts.name].op("MATCH")(expression))

    @cached_property
    def _key(self) -> ColumnElement[int]:
        return next(iter(self.table.primary_key))

    @cached_property
    def _fts(self) -> TableClause:
        name = f"{self.table.name}_search"
        return table(name, column(name), column("rowid"), *map(column, self.columns))


def detach_index(table_name: str, new_name: str) -> str:
    """Drop a SQLite table's index at once. Returns a plain table with its bulk, still to be removed."""
    run, index = db.session.connection().exec_driver_sql, f"{table_name}_search"
    bulk = f"{new_name}_search_data"
    run(f"ALTER TABLE {index}_data RENAME TO {bulk}")
    # FTS5 reads these first rows even to drop a table.
    run(f"CREATE TABLE {index}_data (id INTEGER PRIMARY KEY, block BLOB)")
    run(f"INSERT INTO {index}_data SELECT * FROM {bulk} WHERE id <= 10")  # noqa: S608
    run(f"DROP TABLE {index}")
    return bulk


class Search(NamedTuple):
    """A search without its words. Equal ones have the same SQL."""

    columns: tuple[str, ...]
    # How many parameters are checked row by row, and then how many are looked up in the index.
    checked: int
    looked_up: int


@estimate
def _sample(searched: Table, key: ColumnElement[int], columns: tuple[str, ...]) -> list[str]:
    """The terms of the oldest rows, and those of the newest."""
    terms = reduce(add, (func.substr(searched.c[name], 1, 2000, type_=Text) for name in columns))
    ends = [
        db.session.scalars(select(terms).order_by(order).limit(_SAMPLE_ROWS)).all()
        for order in (key, key.desc())
    ]
    return ["".join(rows) if len(rows) == _SAMPLE_ROWS else "" for rows in ends]
