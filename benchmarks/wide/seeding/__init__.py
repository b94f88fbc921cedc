"""Fills a workspace. Each module returns the ids and addresses that the cases name as `$this`."""

from typing import Any

from sqlalchemy import text

from benchmarks.wide.seeding import agents, comments, history, people, records, selling, wiki
from benchmarks.wide.sizes import Size
from myapp.core.db import db, on_sqlite
from tests.support.workspace import Workspace


def seed(ws: Workspace, size: Size) -> dict[str, Any]:
    known: dict[str, Any] = {}
    for area in (people, records, wiki, selling, agents, comments, history):
        known |= area.seed(ws, size, known)
        ws.run_jobs()
    with ws.context():
        if not on_sqlite():
            db.session.execute(text("VACUUM ANALYZE"))  # As autovacuum would have, over the year.
    return known
