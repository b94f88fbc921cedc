"""Work that the test process skips, since no test sees it. Real `monark` processes skip nothing."""

import compileall
import shutil
from pathlib import Path

from argon2 import PasswordHasher, profiles
from werkzeug.routing import Rule

from myapp.accounts import passwords
from myapp.core.db import sqlite
from myapp.core.util.garbage import collect_garbage_rarely
from tests.support.servers import ROOT


def take_shortcuts(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    monkeypatch.setattr(sqlite, "_PRAGMAS", (*sqlite._PRAGMAS, "synchronous=OFF"))
    monkeypatch.setattr(Rule, "_compile_builder", _remembering(Rule._compile_builder))
    collect_garbage_rarely()
    # Under PYTHONDONTWRITEBYTECODE, every process that a test starts would compile these again.
    for folder in ("myapp", "migrations"):
        compileall.compile_dir(ROOT / folder, quiet=2)


def _remembering(compile_builder):
    """Each `ws.command` makes an app, which is nearly all compiling `url_for` for every route."""
    compiled = {}

    def remembered(rule, append_unknown):
        key = (rule.rule, repr(rule.defaults), append_unknown)
        if key not in compiled:
            compiled[key] = compile_builder(rule, append_unknown)
        return compiled[key]

    return remembered


def memory_folder():
    """Where files are made and removed without the disk, if there is such a place with room."""
    shared = Path("/dev/shm")
    return shared if shared.is_dir() and shutil.disk_usage(shared).free > 4 * 2**30 else None
