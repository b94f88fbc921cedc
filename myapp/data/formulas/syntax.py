"""An expression as a tree, and the error that points into its text."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

MAX_LENGTH = 4000
TOO_COMPLEX = (
    "This is too complex, counting the formulas that it uses. Nest fewer functions and rollups."
)


class ExpressionError(Exception):
    """`start` and `end` are offsets into the text."""

    def __init__(self, problem: str, start: int = 0, end: int = 0) -> None:
        super().__init__(problem)
        self.problem, self.start, self.end = problem, start, end


@dataclass(frozen=True)
class Node:
    # Operators are calls too. What is "quoted" stood in double quotes: a field's key, or else text.
    form: Literal["call", "name", "quoted", "number", "text"]
    text: str
    start: int
    end: int
    arguments: tuple["Node", ...] = ()
    # Of a name, such as customer and country.
    steps: tuple[str, ...] = ()

    def is_call(self, *names: str) -> bool:
        return self.form == "call" and self.text in names

    def walk(self, *, skipping: tuple[str, ...] = ()) -> Iterator["Node"]:
        if not self.is_call(*skipping):
            yield self
            for argument in self.arguments:
                yield from argument.walk(skipping=skipping)

    def error(self, problem: str) -> ExpressionError:
        return ExpressionError(problem, self.start, self.end)


@lru_cache(maxsize=512)
def parse(text: str) -> Node:
    # sqlglot takes a quarter of a second to import, and most processes never need it.
    from myapp.data.formulas.parsing import tree_of

    try:
        return tree_of(text)
    except RecursionError:
        raise ExpressionError(TOO_COMPLEX, 0, len(text)) from None


def parsed_ahead(text: str) -> str:
    """For arguments, which are read before a write takes its lock. Errors are told by the compiler."""
    if 0 < len(text) <= MAX_LENGTH:
        with suppress(ExpressionError):
            parse(text)
    return text
