"""Keeps a small workspace from this version, which every later one must open whole.

    python -m tests.upgrades.keep

Run it at each release. It needs PostgreSQL's programs, and never changes a workspace that is kept.
"""

import gzip
import json
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from myapp.admin.backup.restore import restore_backup
from myapp.admin.backup.save import save_backup
from myapp.core.db import db, migrate
from myapp.core.settings import Settings
from myapp.core.util import clock, codec
from myapp.factory import create_app
from tests.support import programs
from tests.support.workspace import Workspace
from tests.upgrades.sample import Sample

KEPT = Path(__file__).parent / "workspaces"
# What names the server's version, or means something only to some versions or to psql.
_NOT_PORTABLE = re.compile(rb"^(-- Dumped |SET transaction_timeout|\\(un)?restrict ).*\n", re.M)


def keep(folder, scratch):
    settings = Settings.model_construct(data_dir=scratch / "sqlite", rate_limit=0)
    settings.data_dir.mkdir()
    (settings.data_dir / "secret_key").write_text("a sample key, which guards nothing")
    ws = Workspace(settings)
    with pytest.MonkeyPatch.context() as monkeypatch:
        sample = Sample(ws, monkeypatch)
        reads = sample.reads()
    (folder / "reads.jsonl").write_bytes(b"".join(codec.dump_bytes(one) + b"\n" for one in reads))
    facts = {"made": clock.now().isoformat(), "known": sample.known}
    facts |= {"pages": sample.pages, "downloads": sample.downloads}
    (folder / "facts.json").write_text(json.dumps(facts, indent=2, ensure_ascii=False) + "\n")
    with ws.context():
        save_backup(folder / "backup.zip")
    with closing(sqlite3.connect(settings.database.database)) as connection:
        connection.execute("VACUUM INTO ?", [str(scratch / "monark.db")])
    databases = {
        "sqlite.db.gz": (scratch / "monark.db").read_bytes(),
        "postgresql.sql.gz": postgres_dump(folder / "backup.zip", scratch),
    }
    for name, content in databases.items():
        for trace in (scratch.name, str(Path.cwd()), f"'{socket.gethostname()}'"):
            assert trace.encode() not in content, f"{name} holds {trace}"
        (folder / name).write_bytes(gzip.compress(content, mtime=0))


def postgres_dump(backup, scratch):
    bin_folder = programs.find_postgres() or sys.exit("PostgreSQL is not installed.")
    with (
        tempfile.TemporaryDirectory() as folder,
        programs.running(programs.Postgres(bin_folder, folder)) as server,
    ):
        url = f"{server.url}/postgres"
        settings = Settings.model_construct(data_dir=scratch / "postgresql", database_url=url)
        with create_app(settings, migrated=False).app_context():
            restore_backup(backup)
            db.engine.dispose()
        command = [bin_folder / "pg_dump", "--no-owner", "--rows-per-insert=100", url]
        return _NOT_PORTABLE.sub(b"", subprocess.check_output(command))


if __name__ == "__main__":
    target = KEPT / migrate.known_revisions()[0]
    if target.exists():
        sys.exit(f"{target} is kept already. It stands for workspaces in use, so it never changes.")
    with tempfile.TemporaryDirectory() as temporary:
        draft = Path(temporary, "kept")
        draft.mkdir()
        keep(draft, Path(temporary))
        shutil.copytree(draft, target, copy_function=shutil.copyfile)
    print(f"Kept {target}.")
