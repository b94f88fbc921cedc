"""Keeps libraries from loading what Monark never uses, which every web process would pay for."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

from pydantic import BaseModel


def build_models_on_first_use() -> None:
    """For every Pydantic model that is defined from now on, a library's too."""
    BaseModel.model_config["defer_build"] = True


def open_package_lazily(name: str) -> None:
    """Let its modules be imported without its `__init__`, which runs once a name in it is wanted."""
    spec = find_spec(name)
    if name in sys.modules or not spec or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def find(attribute: str) -> Any:
        if attribute == "__all__" or not attribute.startswith("__"):
            if find_spec(f"{name}.{attribute}"):
                return import_module(f"{name}.{attribute}")
            loader.exec_module(package)
            vars(package).pop("__getattr__", None)
            return getattr(package, attribute)
        raise AttributeError(attribute)

    vars(package)["__getattr__"] = find
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)
