"""What a statement reads, from DuckDB's own parse tree. Anything unfamiliar is refused.

This decides what is loaded, and never what may be seen: a mistake here cannot show hidden data.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from myapp.analysis.sql_text.tokens import tokens_of

Node = dict[str, Any]

ONE_SELECT = "Only one SELECT statement can be run. It may begin with WITH."
_LIST_PIVOT_VALUES = "A PIVOT must list its values, as in ON stage IN ('won', 'lost')."
_QUERIES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
_SOURCES = {"BASE_TABLE", "JOIN", "SUBQUERY", "PIVOT", "TABLE_FUNCTION", "EXPRESSION_LIST", "EMPTY"}
_TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "unnest")
# They tell of the engine or the host.
_REFUSED_FUNCTIONS = {
    *("current_query", "current_setting", "get_block_size", "getenv", "getvariable"),
    *("stats", "version", "write_log"),
}
# With one of these, the same data can give another answer on the same day.
VOLATILE = {
    *("age", "ago", "now", "transaction_timestamp", "get_current_time", "get_current_timestamp"),
    *("current_time", "current_timestamp", "localtime", "localtimestamp"),
    *("current_localtime", "current_localtimestamp"),
    *("gen_random_uuid", "random", "setseed", "sleep_ms", "uuid", "uuidv4", "uuidv7"),
}
# They give a value between two others, and DuckDB would cut it to a decimal column's places.
_INTERPOLATING = {"mad", "median", "percentile_cont", "quantile_cont"}


class Refused(Exception):
    pass


@dataclass
class Outline:
    """Names are in lower case."""

    # Each table with the name that it goes by, once for every use.
    tables: list[tuple[str, str]] = field(default_factory=list)
    # Each name that may be a column, with what qualifies it, or else "".
    references: list[tuple[str, str]] = field(default_factory=list)
    # What the statement itself names, with AS.
    aliases: list[str] = field(default_factory=list)
    # Tables of which every column counts, as with `*`.
    whole_tables: list[str] = field(default_factory=list)
    is_volatile: bool = False
    interpolates: bool = False


def outline_of(tree: Node, sql: str) -> Outline:
    if tree.get("error") and tree["error_type"] == "parser":
        position = f" (character {int(tree['position']) + 1})" if "position" in tree else ""
        raise Refused(f"This is not valid SQL: {tree['error_message']}{position}.")
    if tree.get("error") or len(tree["statements"]) != 1:
        # DuckDB turns a PIVOT that finds its own values into two statements.
        is_pivot = any(token.word == "pivot" for token in tokens_of(sql))
        raise Refused(f"{ONE_SELECT} {_LIST_PIVOT_VALUES}" if is_pivot else ONE_SELECT)
    reader = _Reader()
    reader.query(tree["statements"][0]["node"], frozenset())
    outline = reader.outline
    bare = {name for qualifier, name in outline.references if qualifier in ("", "main")}
    outline.whole_tables += [table for table, alias in outline.tables if alias in bare]
    outline.is_volatile |= not VOLATILE.isdisjoint(bare)
    return outline


class _Reader:
    def __init__(self) -> None:
        self.outline = Outline()

    def query(self, node: Node, ctes: frozenset[str], *, for_exists: bool = False) -> None:
        if node["type"] not in _QUERIES:
            raise Refused(ONE_SELECT)
        for cte in node["cte_map"]["map"]:
            self.outline.aliases += _lower(cte["value"].get("aliases"))
            self.query(cte["value"]["query_node"], ctes)
            ctes |= {cte["key"].lower()}
        own = self._source(node["from_table"], ctes) if "from_table" in node else []
        for key, value in node.items():
            if key == "right" and node["type"] == "RECURSIVE_CTE_NODE":
                self.query(value, ctes | {node["cte_name"].lower()})
            elif key == "select_list" and for_exists and _only_asks_for_rows(node):
                continue
            elif key not in ("cte_map", "from_table"):
                self._parts(value, ctes, own)
        self.outline.is_volatile |= bool(node.get("sample"))

    def _source(self, node: Node, ctes: frozenset[str]) -> list[str]:
        """Returns the tables whose columns it passes on as they are."""
        kind, tables = node["type"], list[str]()
        if kind not in _SOURCES:
            raise Refused(f"{ONE_SELECT} To see the tables, use monark_describe_tables.")
        if kind == "BASE_TABLE":
            name = ".".join(_lower(node["qualified_name"]["path"]))
            if name not in ctes:
                tables.append(name)
                self.outline.tables.append((name, node["alias"].lower() or name))
        elif kind == "TABLE_FUNCTION":
            _check_table_function(node["function"]["function_name"].lower())
        for key, value in node.items():
            if key in ("left", "right", "source"):
                tables += self._source(value, ctes)
            else:
                self._parts(value, ctes, tables)
        renamed = _lower(node.get("column_name_alias"))
        self.outline.aliases += renamed
        self.outline.references += [("", name) for name in _lower(node.get("using_columns"))]
        self.outline.is_volatile |= bool(node.get("sample"))
        if renamed or kind == "PIVOT" or node.get("ref_type") == "NATURAL":
            self.outline.whole_tables += tables
        elif kind == "JOIN" and node["alias"]:
            self.outline.tables += [(table, node["alias"].lower()) for table in tables]
        return tables

    def _parts(self, value: object, ctes: frozenset[str], own: list[str]) -> None:
        """Expressions and subqueries, wherever they are within `value`."""
        for node in _nodes(value):
            if str(node.get("type")).endswith("_NODE"):
                self.query(node, ctes)
            elif node.get("subquery_type") == "EXISTS":
                self.query(node["subquery"]["node"], ctes, for_exists=True)
            elif "null_order" in node and _is_every_column(node["expression"]):
                continue  # ORDER BY ALL, which means those that are selected.
            else:
                self._expression(node, own)
                self._parts(list(node.values()), ctes, own)

    def _expression(self, node: Node, own: list[str]) -> None:
        kind, outline = node.get("class"), self.outline
        if kind and node.get("alias"):
            outline.aliases.append(node["alias"].lower())
        if kind == "COLUMN_REF":
            self._reference(node["column_names"])
        elif kind == "STAR" and node["relation_name"]:
            self._reference([node["relation_name"]])
        elif kind in ("STAR", "POSITIONAL_REFERENCE"):
            outline.whole_tables += own
        elif kind in ("FUNCTION", "WINDOW"):
            name = node["function_name"].lower()
            if name in _REFUSED_FUNCTIONS or name.startswith("pg_"):
                raise Refused(f"The function {name} cannot be used.")
            outline.is_volatile |= name in VOLATILE
            outline.interpolates |= name in _INTERPOLATING
            self._reference(node["qualified_name"]["path"][:-1])  # As in `name.upper()`.

    def _reference(self, path: list[str]) -> None:
        names = _lower(path)
        if len(names) == 1:
            self.outline.references.append(("", names[0]))
        self.outline.references += pairwise(names)


def _check_table_function(name: str) -> None:
    if name not in _TABLE_FUNCTIONS:
        allowed = ", ".join(_TABLE_FUNCTIONS)
        raise Refused(f"The table function {name} cannot be used. These can: {allowed}.")


def _nodes(value: object) -> Iterator[Node]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _nodes(item)


def _only_asks_for_rows(query: Node) -> bool:
    """As in `EXISTS (SELECT * …)`, where the columns make no difference."""
    is_plain = not query["modifiers"] and query["aggregate_handling"] == "STANDARD_HANDLING"
    return (
        is_plain
        and not query["group_expressions"]
        and all(map(_is_every_column, query["select_list"]))
    )


def _is_every_column(node: Node) -> bool:
    details = (
        "relation_name",
        "expr",
        "exclude_list",
        "qualified_exclude_list",
        "replace_list",
        "rename_list",
    )
    return node.get("class") == "STAR" and not any(map(node.get, details))


def _lower(names: list[str] | None) -> list[str]:
    return [name.lower() for name in names or ()]
