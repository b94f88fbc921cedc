"""Which permissions are worth asking a user for."""

from collections.abc import Collection

from myapp.core.actor import Actor
from myapp.core.guards import SomeOf
from myapp.core.permissions import Permission, expand
from myapp.core.registry import exposed_areas, permission_catalog, registry


def usable_scopes() -> list[Permission]:
    """Those that mean something at the MCP endpoint as it is exposed now."""
    known, exposed = registry(), exposed_areas()
    keys = {permission.key for name in exposed for permission in known.areas[name].permissions}
    for definition in (*known.tools.values(), *known.resources.values(), *known.prompts.values()):
        if definition.area in exposed:
            needs = definition.access.needs
            keys.update(need.permission if isinstance(need, SomeOf) else need for need in needs)
    catalog = permission_catalog()
    usable = expand(keys, catalog)
    return [each for each in catalog.values() if each.key in usable and not each.browser_only]


def advertised_scopes() -> list[str]:
    """For anyone to read, so without the narrow ones, which would name the models."""
    return [scope.key for scope in usable_scopes() if not scope.within]


def offered_scopes(actor: Actor, requested: Collection[str]) -> list[Permission]:
    """What the app asks for and the user holds. An app that names nothing of ours asks for all."""
    asked = expand(requested, permission_catalog())
    held = {
        scope.key: scope
        for scope in usable_scopes()
        if actor.can(scope.key) and (not asked or scope.key in asked)
    }
    return [scope for scope in held.values() if scope.within not in held]
