"""Conditions of 0.1.0 ignored case. Those that were saved then go on doing so."""

import json
import sqlite3
from contextlib import closing

from sqlalchemy import select

from myapp.automations.models import SavedGraph
from myapp.core.db import db
from tests.support.graphs import MANUAL, graph, node
from tests.support.workspace import Workspace
from tests.upgrades.test_mended_tickets import kept_copy


def test_only_conditions_that_may_compare_text_are_marked(new_settings, request):
    settings = new_settings("sqlite")
    text = node("text", "condition", left="{{ trigger.a }}", right="acme")
    number = node("number", "condition", left="{{ trigger.a }}", op="gt", right="5")
    with closing(sqlite3.connect(kept_copy(settings))) as connection, connection:
        saved = json.dumps(graph(MANUAL, text, number))
        connection.execute("UPDATE automation_graphs SET graph = ?", [saved])
    ws = Workspace(settings)
    request.addfinalizer(ws.engine.dispose)
    with ws.context():
        nodes = db.session.scalars(select(SavedGraph.graph)).first()["nodes"]
    assert [one["config"].get("anyCase") for one in nodes] == [None, True, None]
