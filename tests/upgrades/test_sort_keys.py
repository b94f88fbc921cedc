"""What 0.1.0 stored gets its sort keys, and loses the indexes that needed our function."""

import json
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import Text, column, select

from myapp.core.db import db
from myapp.data import catalog
from myapp.data.types.alphabet import alphabetical
from tests.support.deals import add_record, make_model, titles
from tests.support.every_type import KEY
from tests.support.plain_sqlite import check_usable_by_other_programs
from tests.support.workspace import Workspace
from tests.upgrades.keep import KEPT
from tests.upgrades.test_kept_workspaces import put_in_place, restore

FIRST = KEPT / "0016"


def key_of_zoe(ws):
    with ws.context():
        model = catalog.model_by_key(KEY)
        name = model.table.c[model.field("a_text", "").column]
        return db.session.scalar(select(alphabetical(name)).where(name.startswith("Zo")))


@pytest.mark.parametrize("bring_back", [put_in_place, restore])
def test_an_earlier_workspace_gets_its_keys(bring_back, new_settings, request):
    bring_back(FIRST, settings := new_settings("sqlite"))
    ws = Workspace(settings)
    request.addfinalizer(ws.engine.dispose)
    assert key_of_zoe(ws).startswith("zoe 東京")
    check_usable_by_other_programs(settings.database.database)


def test_an_earlier_text_index_is_rebuilt_and_an_archived_copy_is_marked(new_settings, request):
    ws = Workspace(new_settings("sqlite"))
    request.addfinalizer(ws.engine.dispose)
    put_in_place(FIRST, settings := new_settings("sqlite"))
    path = settings.database.database
    with closing(sqlite3.connect(path)) as old, ws.context():
        ids = "SELECT id, model_id FROM data_fields WHERE key = ?"
        (text, model), (email, _), (url, _) = (
            old.execute(ids, [key]).fetchone() for key in ("a_text", "a_email", "a_url")
        )
        key = alphabetical(column(f"f{text}", Text)).compile(db.engine)
        old.create_function("translate", 3, lambda *given: given[0], deterministic=True)
        old.execute(
            f"CREATE INDEX records_{model}_auto_by_f{text} ON records_{model} "
            f"(({key}), (id), (deleted_at)) WHERE deleted_at IS NULL"
        )
        old.execute("UPDATE data_fields SET archived = 1 WHERE id = ?", [url])
        old.execute(
            "INSERT INTO activity (at, channel, action, subject_type, subject_id, before) "
            "VALUES ('2027-01-01 00:00:00.000000', 'web', 'field.converted', 'model', ?, ?)",
            [model, json.dumps({"columns": [f"f{url}", f"f{email}"]})],
        )
        old.commit()
    upgraded = Workspace(settings)
    request.addfinalizer(upgraded.engine.dispose)
    check_usable_by_other_programs(path)
    with upgraded.context():
        samples = catalog.model_by_key(KEY)
        assert samples.by_column[f"f{url}"].personal
        rows = samples.table.c
        query = (
            select(rows.id)
            .where(rows.deleted_at.is_(None))
            .order_by(alphabetical(rows[f"f{text}"]))
        )
        plan = db.session.connection().exec_driver_sql(
            f"EXPLAIN QUERY PLAN {query.compile(db.engine)}"
        )
        assert [row.detail for row in plan] == [
            f"SCAN records_{model} USING INDEX records_{model}_auto_by_f{text}"
        ]


def test_a_backup_from_either_database_sorts_on_sqlite(ws, new_settings, tmp_path, request):
    make_model(ws)
    for name in ("Zoe", "Émile", "adam"):
        add_record(ws, name=name)
    assert ws.command("backup", tmp_path / "backup.zip").exit_code == 0
    restore(tmp_path, settings := new_settings("sqlite"))
    restored = Workspace(settings)
    request.addfinalizer(restored.engine.dispose)
    assert titles(restored, ws.member, sort="name") == ["adam", "Émile", "Zoe"]
