"""`@requires`: the one permission check, on views, operations and tools alike."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar, cast

from flask import current_app

from myapp.core.actor import Actor
from myapp.core.errors import DomainError, Forbidden, Unauthenticated

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., object])

Gate = Callable[[Actor], bool]
GATES = "monark.gates"


@dataclass(frozen=True)
class SomeOf:
    """Met by a broad permission or any narrower part. The operation then checks the right part."""

    permission: str
    alternative: str | None = None

    def __str__(self) -> str:
        return f"{self.permission} or {self.alternative}" if self.alternative else self.permission

    def met_by(self, actor: Actor) -> bool:
        keys = (self.permission, self.alternative)
        return not (actor.permissions.isdisjoint(keys) and actor.partly.isdisjoint(keys))


@dataclass(frozen=True)
class Access:
    """What a definition asks of its caller."""

    needs: tuple[str | SomeOf, ...] = ()
    gate: str | None = None
    session_only: bool = False
    public: bool = False
    # For what would let its holder become anyone, and so cannot be delegated.
    admin_only: bool = False

    def allows(self, actor: Actor) -> bool:
        return self._refusal(actor) is None

    def check(self, actor: Actor) -> None:
        if refusal := self._refusal(actor):
            raise refusal

    def _refusal(self, actor: Actor) -> DomainError | None:
        if not (self.public or actor.is_signed_in):
            return Unauthenticated("Sign in to do this.")
        for need in self.needs:
            if not (need.met_by(actor) if isinstance(need, SomeOf) else actor.can(need)):
                return Forbidden(f"This needs the permission {need}.")
        if self.admin_only and not actor.is_admin:
            return Forbidden("Only an admin can do this.")
        if self.session_only and actor.credential is not None:
            return Forbidden("This works only in a signed-in browser, never with a token.")
        if self.gate and not _gate_passes(self.gate, actor):
            return Forbidden(f"This workspace's {self.gate} check does not let you do this.")
        return None

    def __call__(
        self, function: Callable[Concatenate[Actor, P], R]
    ) -> Callable[Concatenate[Actor, P], R]:
        @wraps(function)
        def guarded(actor: Actor, /, *args: P.args, **kwargs: P.kwargs) -> R:
            self.check(actor)
            return function(actor, *args, **kwargs)

        guarded.__dict__["access"] = self
        return guarded


def requires(
    need: str | SomeOf, *more: str | SomeOf, gate: str | None = None, session_only: bool = False
) -> Access:
    """Guard a function whose first argument is the actor. Every named permission is needed."""
    return Access((need, *more), gate, session_only)


# "Anyone" is declared, never assumed: a view or tool with none of these is dropped.
signed_in = Access()
in_session = Access(session_only=True)
admins_only = Access(session_only=True, admin_only=True)
public = Access(public=True)


def checks_own_credentials(view: F) -> F:
    """Declare a route that reads a token or a signature itself. It is given no actor."""
    view.__dict__["checks_own_credentials"] = True
    return view


def access_of(function: object) -> Access | None:
    return cast(Access | None, getattr(function, "access", None))


def _gate_passes(name: str, actor: Actor) -> bool:
    gates: dict[str, list[Gate]] = current_app.extensions[GATES]
    try:
        return all(gate(actor) for gate in gates.get(name, ()))
    except Exception:
        log.exception("The gate %s raised, so it is closed", name)
        return False
