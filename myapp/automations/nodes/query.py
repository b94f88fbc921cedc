"""The SQL step. A reference becomes a parameter, so a run's data is never read as SQL."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from myapp.analysis.operations.querying import MAX_PAGE_BYTES, MAX_PAGE_ROWS
from myapp.analysis.sql.running import StatementFailed, check_statement
from myapp.analysis.sql_text.tokens import Token, at, replaced, tokens_of
from myapp.automations.language.references import Reference, parse
from myapp.automations.language.values import as_text
from myapp.automations.nodes.base import Call, Config, Faults, StepFailed, as_list
from myapp.automations.nodes.tools import ToolNode
from myapp.core.actor import Actor
from myapp.core.errors import Forbidden, Invalid, RateLimited, TooLarge, Unavailable
from myapp.core.schemas import Input
from myapp.core.tools import AnyTool

# Stands for a reference while the statement is read. No stored text can hold it.
HOLE = "\0"
_TYPED_TEXT = ("date", "time", "timestamp", "timestamptz")


class QueryConfig(Input):
    sql: str = Field(
        min_length=1,
        description="One SELECT. A reference stands for a value, and never for a name or for SQL.",
        json_schema_extra={"format": "multiline"},
    )
    parameters: list[Any] = Field(default=[], max_length=100, description="For $1, $2, …")


@dataclass(frozen=True)
class Template:
    """A statement with a `HOLE` for each reference."""

    sql: str
    references: list[Reference]

    @classmethod
    def of(cls, text: str) -> "Template":
        parts = parse(text)
        sql = "".join(part if isinstance(part, str) else HOLE for part in parts)
        return cls(sql, [part for part in parts if isinstance(part, Reference)])

    def written(self, sql: str) -> str:
        """Another statement with the same holes, as a step's config has it."""
        first, *rest = sql.split(HOLE)
        return first + "".join(
            f"{one}{text}" for one, text in zip(self.references, rest, strict=True)
        )

    def bound(self, taken: int) -> tuple[str, list[Reference | list[str | Reference]]]:
        """The statement with parameters after the first `taken`, and what gives each its value."""
        tokens, changes = tokens_of(self.sql), dict[Token, str]()
        values: list[Reference | list[str | Reference]] = []
        for index, token in enumerate(tokens):
            if HOLE not in token.source:
                continue
            before, first = at(tokens, index - 1), self.sql.count(HOLE, 0, token.start)
            changes[token] = parameter = f" ${taken + len(values) + 1} "
            if token.source == HOLE:
                values.append(self.references[first])
            elif token.text is not None and before.word != "interval":
                values.append(list(_interleaved(token.text, self.references[first:])))
                if before.word in _TYPED_TEXT:
                    changes[before], changes[token] = "", f"CAST({parameter} AS {before.word})"
            elif token.text is not None:
                raise Invalid.at(
                    "sql", "Write this interval as to_days({{ … }}), or to_hours and so on."
                )
            else:
                raise Invalid.at(
                    "sql",
                    "A reference stands for a value. It can be bare, or within plain 'single quotes'.",
                )
        # Any hole that is left is in a comment.
        return replaced(self.sql, changes).replace(HOLE, ""), values


def _interleaved(text: str, references: list[Reference]) -> Iterator[str | Reference]:
    first, *rest = text.split(HOLE)
    yield first
    for reference, after in zip(references, rest, strict=False):
        yield from (reference, after)


class QueryNode(ToolNode):
    def __init__(self, tool: AnyTool) -> None:
        super().__init__(tool)
        self.config, self.outputs, self.names_model = QueryConfig, ["rows", "first", "total"], False
        self.can_hold = False  # It may take half a minute, in another process.
        self.description = (
            "Answer a question with one SELECT in DuckDB's dialect. Each of rows has its values by "
            "column name, and first is the first row."
        )

    def fill(self, call: Call) -> dict[str, Any]:
        def value_of(part: str | Reference | list[str | Reference]) -> Any:
            if isinstance(part, list):
                return "".join(as_text(value_of(one)) for one in part)
            return part if isinstance(part, str) else call.filler.fill(str(part))

        given = as_list(call.filler.fill(call.template.get("parameters")))
        sql, values = Template.of(str(call.template.get("sql", ""))).bound(len(given))
        return {"sql": sql, "parameters": [*given, *map(value_of, values)]}

    def run(self, call: Call, config: QueryConfig) -> Any:
        try:
            result = self.invoke(call, config.model_dump())
        except StatementFailed as error:  # It may quote a value, which erasure finds by the tables.
            raise StepFailed(error.message, output={"tables": list(error.tables)}) from None
        except RateLimited as error:
            raise StepFailed(error.message, retryable=True) from None
        if result["nextCursor"]:
            raise TooLarge(
                f"The result has {result['total']:,} rows, and is more than a step can hold: "
                f"{MAX_PAGE_ROWS:,} rows or {MAX_PAGE_BYTES // 10**6} MB. Filter or group it."
            )
        names = [column["name"] for column in result["columns"]]
        rows = [dict(zip(names, row, strict=True)) for row in result["rows"]]
        kept = {name: result[name] for name in ("total", "tables", "notice") if name in result}
        return {"rows": rows, "first": rows[0] if rows else None, **kept}

    def faults(self, actor: Actor, config: Config) -> Faults:
        if not isinstance(text := config.get("sql"), str) or not text.strip():
            return
        try:
            template = Template.of(text)
        except Invalid:  # The check of references says what is wrong.
            return
        try:
            sql, _ = template.bound(len(as_list(config.get("parameters"))))
            if self.tool.access.allows(actor):
                with suppress(RateLimited, Unavailable):
                    check_statement(actor, sql, None)
        except (Invalid, Forbidden, TooLarge) as error:
            hint = " A reference stands for a value, and never for a name or for SQL."
            is_syntax = template.references and "not valid SQL" in error.message
            yield "sql", error.fields.get("sql", error.message) + hint * bool(is_syntax)

    def summary(self, config: Config) -> str:
        return " ".join(str(config.get("sql", "")).split())
