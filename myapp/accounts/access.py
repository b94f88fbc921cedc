"""Nobody grants more than they hold."""

from collections.abc import Iterable

from myapp.core.actor import Actor
from myapp.core.errors import Forbidden, Invalid, choices, quoted
from myapp.core.registry import permission_catalog


def check_known(permissions: Iterable[str], argument: str) -> None:
    catalog = permission_catalog()
    for key in permissions:
        if key not in catalog:
            broad = (known.key for known in catalog.values() if not known.within)
            raise Invalid.at(argument, f"There is no {quoted(key)}. Valid: {choices(broad)}.")


def check_grantable(actor: Actor, permissions: Iterable[str]) -> None:
    if beyond := sorted(set(permissions) - actor.permissions):
        raise Forbidden(f"You cannot grant what you do not hold: {choices(beyond)}.")
