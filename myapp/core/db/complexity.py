"""How long and how deep a piece of SQL is, for code that builds it from what a person wrote."""

from typing import NamedTuple

from sqlalchemy import (
    CTE,
    BinaryExpression,
    Case,
    Cast,
    ClauseElement,
    Function,
    Grouping,
    Select,
    TableClause,
)

# About what each holds of the stack of SQLite's parser, which before 3.46 has 100 places.
_NESTING = {Select: 5, Function: 4, Case: 3, Cast: 2, Grouping: 1, BinaryExpression: 1}


class Complexity(NamedTuple):
    size: int
    nesting: int
    has_subquery: bool


Measured = dict[int, tuple[ClauseElement, Complexity]]


def complexity(sql: ClauseElement, measured: Measured | None = None) -> Complexity:
    """A part that is mentioned twice counts twice, but is walked once. `measured` remembers those."""
    measured = {} if measured is None else measured
    if id(sql) not in measured:
        children = () if isinstance(sql, TableClause) else sql.get_children()
        parts = [complexity(one, measured) for one in children if isinstance(one, ClauseElement)]
        own = next((cost for kind, cost in _NESTING.items() if isinstance(sql, kind)), 0)
        nesting = own + max((part.nesting for part in parts), default=0)
        measured[id(sql)] = (
            sql,
            Complexity(
                1 + sum(part.size for part in parts),
                0 if isinstance(sql, CTE) else nesting,  # It is written before the statement.
                isinstance(sql, Select) or any(part.has_subquery for part in parts),
            ),
        )
    return measured[id(sql)][1]
