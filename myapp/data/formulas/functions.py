"""The registry of functions and operators. One takes values, checks their kinds and gives a value.

It raises `ValueError` for arguments that do not fit, and its SQL never raises.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from myapp.data.formulas.values import Value

F = TypeVar("F", bound=Callable[..., Value])


@dataclass(frozen=True)
class Function:
    build: Callable[..., Value]
    # Such as round(number, places). An operator has none.
    usage: str

    @property
    def help(self) -> str:
        return inspect.getdoc(self.build) or ""

    def __call__(self, arguments: Sequence[Value]) -> Value:
        try:
            self._signature.bind(*arguments)
        except TypeError:
            raise ValueError(f"The arguments do not fit. Write {self.usage}.") from None
        return self.build(*arguments)

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.build)


FUNCTIONS: dict[str, Function] = {}


def function(usage: str, *other_names: str) -> Callable[[F], F]:
    """Its docstring is its help in the editor. The other names are those of other programs."""

    def register(build: F) -> F:
        name, bracket, _ = usage.partition("(")
        entry = Function(build, usage if bracket else "")
        FUNCTIONS.update(dict.fromkeys((name, *other_names), entry))
        return build

    return register
