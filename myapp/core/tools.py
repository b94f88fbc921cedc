"""A tool: one operation, declared once and reached through every door by `invoke`."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar, get_type_hints

from blinker import Signal
from pydantic import Field

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.logs import note_call
from myapp.core.audit.subjects import Link
from myapp.core.db.deadlines import read_deadline
from myapp.core.db.group_commit import in_group_commit
from myapp.core.db.transactions import in_transaction, transaction
from myapp.core.definitions import Definition, In
from myapp.core.errors import DomainError, Forbidden
from myapp.core.schemas import Output
from myapp.core.util.ids import new_id

log = logging.getLogger("monark.tools")

Out = TypeVar("Out", bound=Output)

# Sent after every call as `(actor, name=…, result=…, duration=…)`. The result is the output
# model, or the exception; the duration is in seconds.
tool_called = Signal()


@dataclass(frozen=True)
class Consequences:
    """What a Confirm card must say beyond the before and after in a write's activity entries."""

    # Needed where the write leaves no entry that names its subject.
    subject: Link | None = None
    effects: Sequence[str] = ()
    irreversible: bool = False
    # Markup from one of the area's own templates, such as a drawn graph.
    html: str = ""
    # Anything that, once changed, makes the card out of date.
    state: str = ""


class Pending(Output):
    """The answer to a write that waits for its user's approval, and has changed nothing."""

    status: Literal["pending_approval"] = "pending_approval"
    change_id: str
    url: str
    creates: list[str] = Field(description="Ids for what it will create, in order.")
    notice: str


@dataclass(eq=False)
class Tool(Definition[In, Out]):
    writes: bool = False
    destructive: bool = False
    idempotent: bool = False
    # Whether it makes a new thing, which REST answers with 201.
    creates: bool = False
    # A write of about a millisecond that touches only the database, and so may share a commit.
    short: bool = False
    # Its route under `/api/v1`, such as "GET /models/{key}".
    rest: str | None = None
    # How to get the rest of a result that had to be cut.
    when_cut: str = "Open its url to see all of it."
    consequences: Callable[[Actor, In], Consequences] | None = field(default=None, init=False)
    preparing: Callable[[Actor, In], In] | None = field(default=None, init=False)

    def __call__(self, actor: Actor, arguments: In | Mapping[str, Any]) -> Out:
        return invoke(actor, self, arguments)

    def authorise(self, actor: Actor) -> None:
        self.access.check(actor)
        if self.writes and actor.mode == "read":
            raise Forbidden("This connection is read-only. Its user can change that on its page.")

    def preview(
        self, describe: Callable[[Actor, In], Consequences]
    ) -> Callable[[Actor, In], Consequences]:
        """Decorate a function that reads, before the write, what else the write would do."""
        self.consequences = describe
        return describe

    def prepare(self, preparing: Callable[[Actor, In], In]) -> Callable[[Actor, In], In]:
        """Decorate a function that does a write's slow checks before it takes any lock.

        It returns the arguments to go on with. The write must also work without it.
        """
        self.preparing = preparing
        return preparing

    def check_sound(self) -> None:
        super().check_sound()
        _ = self.output

    @cached_property
    def output(self) -> type[Out]:
        model: type[Out] = get_type_hints(self.function)["return"]
        if not issubclass(model, Output):
            raise TypeError("it does not return an Output model")
        return model


AnyTool = Tool[Any, Any]


def invoke(
    actor: Actor,
    tool: Tool[In, Out],
    arguments: object,
    *,
    before_commit: Callable[[Out], None] | None = None,
) -> Out:
    """Authorise, validate, run (a write in one transaction), log and signal. Every door ends here.

    `before_commit` is given a write's result inside its transaction.
    """
    return reported(actor, tool, lambda: run(actor, tool, arguments, before_commit))


def reported(actor: Actor, tool: AnyTool, call: Callable[[], Out]) -> Out:
    """Log and signal what comes of a call."""
    started = time.perf_counter()
    try:
        result = call()
    except Exception as error:
        if isinstance(error, Forbidden):
            activity.note_denial(actor, tool.name, error)
        outcome = error.code if isinstance(error, DomainError) else "error"
        report(actor, tool.name, outcome, error, time.perf_counter() - started)
        raise
    outcome = result.status if isinstance(result, Pending) else "ok"
    report(actor, tool.name, outcome, result, time.perf_counter() - started)
    return result


def run(
    actor: Actor,
    tool: Tool[In, Out],
    arguments: object,
    before_commit: Callable[[Out], None] | None = None,
) -> Out:
    """`invoke` without its reporting, for a rehearsal, which is not a call."""
    # Before validation, so that a caller who may not use the tool learns nothing of its input.
    tool.authorise(actor)
    parsed = tool.input.parse(arguments)
    if not tool.writes:
        # A command holds no server's thread, and a read within a write goes by that one's rules.
        with nullcontext() if actor.channel == "cli" or in_transaction() else read_deadline():
            return tool.function(actor, parsed)
    actor = with_change_id(actor, tool)
    if tool.preparing and not in_transaction():
        with suppress(DomainError):  # The write itself finds the same fault, in its usual order.
            parsed = tool.preparing(actor, parsed)

    def write() -> Out:
        result = tool.function(actor, parsed)
        if before_commit:
            before_commit(result)
        return result

    if tool.short:
        return in_group_commit(write)
    with transaction():
        return write()


def with_change_id(actor: Actor, tool: AnyTool) -> Actor:
    """A door calls this first, so that `answer` can name the change."""
    return actor if actor.change_id or not tool.writes else actor.in_change(new_id("chg"))


def answer(actor: Actor, tool: AnyTool, result: Output) -> dict[str, Any]:
    """A result as agents get it. A write's has the id by which it can be looked up and undone."""
    told = result.model_dump()
    if tool.writes and actor.change_id:
        told.setdefault("changeId", actor.change_id)
    return told


def report(actor: Actor, name: str, outcome: str, result: object, duration: float) -> None:
    """Log and signal a call. `invoke` does so; only a call to another server's tool needs this."""
    note_call(actor, name, outcome, duration)
    for receiver in tool_called.receivers_for(actor):
        try:
            receiver(actor, name=name, result=result, duration=duration)
        except Exception:  # A listener must not turn a committed write into a failure.
            log.exception("A tool_called listener raised")
