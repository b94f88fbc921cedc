"""Node packages installed outside the project, for the checks in docs/developing.md."""

import os
from pathlib import Path

import pytest


def node_packages():
    """The folder that holds node_modules."""
    if "NODE_PACKAGES" not in os.environ:
        pytest.fail("Set NODE_PACKAGES as docs/developing.md says.")
    return Path(os.environ["NODE_PACKAGES"])
