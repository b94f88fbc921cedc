"""Areas from other packages, found through the entry point group `monark.areas`."""

import logging
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points

from flask import Flask

from myapp.core.area import Area

log = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "monark.areas"


def with_plugins(app: Flask, built_in: Sequence[Area], given: Sequence[Area] = ()) -> list[Area]:
    """Every area. A plugin that is broken, or that takes another's names, is logged and skipped."""
    areas = list(built_in)
    for plugin in (*_installed(), *given):
        try:
            _check_names(plugin, areas)
            _try_routes(plugin, app)
        except Exception:
            log.exception("The plugin %s is skipped", plugin.name)
        else:
            plugin.is_plugin = True
            areas.append(plugin)
    return areas


def _installed() -> Iterator[Area]:
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            plugin = entry.load()
            if not isinstance(plugin, Area):
                raise TypeError(f"{entry.value} is not an Area")
        except Exception:
            log.exception("The plugin %s is skipped", entry.name)
        else:
            yield plugin


def _check_names(plugin: Area, others: Sequence[Area]) -> None:
    taken = {name for area in others for name in _names(area)}
    # Declaring a permission again could otherwise undo its opt-in, or give it to another role.
    if clashes := taken & _names(plugin):
        raise ValueError(f"another area has the {', '.join(sorted(clashes))}")


def _try_routes(plugin: Area, app: Flask) -> None:
    """A faulty route raises only when it is registered, and an app cannot give one back."""
    trial = Flask(__name__)
    trial.config.update(app.config)
    trial.extensions.update(app.extensions)
    trial.register_blueprint(plugin)


def _names(area: Area) -> set[str]:
    return {
        f"name {area.name}",
        *(f"permission {permission.key}" for permission in area.permissions),
        *(f"subject type {kind.name}" for kind in area.subject_types),
        *(f"job {kind.name}" for kind in area.jobs),
    }
