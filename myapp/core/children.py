"""For child processes that are given what strangers wrote."""

import os
import resource
from contextlib import suppress
from pathlib import Path

import myapp

# All that a child needs of the environment, which also holds the server's secrets.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONTZPATH")


def child_environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"PYTHONPATH": str(Path(myapp.__file__).parents[1])}


def limit_self(memory_bytes: int, seconds: int) -> None:
    """For a child to call. Its time is limited here too, since its parent may be killed first."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for kind, most in ((resource.RLIMIT_AS, memory_bytes), (resource.RLIMIT_CPU, seconds)):
        with suppress(ValueError):  # It has a lower limit already, or macOS does not take this one.
            resource.setrlimit(kind, (most, most))
