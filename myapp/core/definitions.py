"""What tools, resources and prompts share: a guarded function of an actor and its arguments."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, get_type_hints

from myapp.core.actor import Actor
from myapp.core.guards import Access, access_of
from myapp.core.json_schema import Schema, flat_schema
from myapp.core.schemas import Input

In = TypeVar("In", bound=Input)
Result = TypeVar("Result")


@dataclass(eq=False)
class Definition(Generic[In, Result]):
    name: str
    # A short title. A tool's is an imperative phrase, such as "Move a page".
    label: str
    function: Callable[[Actor, In], Result]
    # The area whose exposure decides whether `/mcp` serves it.
    area: str

    def check_sound(self) -> None:
        """Raise, with the reason, if this must not be served."""
        _ = self.access, self.input_schema

    @cached_property
    def access(self) -> Access:
        if (access := access_of(self.function)) is None:
            raise TypeError("it declares no access")
        return access

    @cached_property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.function) or self.label).split())

    @cached_property
    def input(self) -> type[In]:
        parameter = list(inspect.signature(self.function).parameters)[1]
        model: type[In] = get_type_hints(self.function)[parameter]
        if not issubclass(model, Input):
            raise TypeError("its second argument is not an Input model")
        return model

    @cached_property
    def input_schema(self) -> Schema:
        return flat_schema(self.input)


AnyDefinition = Definition[Any, Any]
