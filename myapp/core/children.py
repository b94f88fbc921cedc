"""For child processes that are given what strangers wrote."""

import os
from pathlib import Path

import myapp

# All that a child needs of the environment, which also holds the server's secrets.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONTZPATH")


def child_environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"PYTHONPATH": str(Path(myapp.__file__).parents[1])}
