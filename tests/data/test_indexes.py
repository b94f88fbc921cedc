"""Automatic indexes: in a file that other programs can use, built without holding anyone up."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError

from myapp.core.db import db
from myapp.data import catalog
from myapp.data.long_work import indexes
from myapp.data.long_work.follow_ups import finish_interrupted_work
from myapp.data.operations.fields import archive_field, restore_field
from myapp.data.query import indexing
from myapp.data.storage.tables import index_definitions
from myapp.data.types.alphabet import alphabetical
from tests.support.deals import add_record, make_model, titles
from tests.support.long_work import between_steps, leftovers, treat_as_large
from tests.support.plain_sqlite import check_usable_by_other_programs
from tests.support.workspace import Workspace

IN_ORDER = ["Ábel", "adam", "Émile", "eve", "Ölaf", "oscar", "Zoë", "ёлка", "Жук", "東京"]
FIELDS = [{"key": "name"}, {"key": "city"}, {"key": "size", "type": "integer"}]


@pytest.fixture
def people(ws, monkeypatch):
    monkeypatch.setattr(indexing, "MIN_ROWS", 3)
    make_model(ws, fields=FIELDS)
    names = random.Random(1).sample(IN_ORDER, len(IN_ORDER))
    return {name: add_record(ws, name=name, city=name, size=1)["id"] for name in names}


@pytest.fixture
def on_sqlite(database):
    if database != "sqlite":
        pytest.skip("It is about SQLite's file.")


@pytest.fixture
def too_slow_in_place(on_sqlite, monkeypatch):
    treat_as_large(monkeypatch)
    monkeypatch.setattr(indexes, "IN_PLACE_SECONDS", 0)


def by(ws, sort):
    return titles(ws, ws.member, sort=sort)


def indexed(ws):
    """The keys of the fields that automatic indexes sort by."""
    with ws.context():
        model = catalog.model_by_key("deals")
        names = [name for name in index_definitions(model.table.name) if "_auto_" in name]
        return sorted(model.by_column[name.partition("_by_")[2]].key for name in names)


def test_the_order_holds_through_edits_an_archive_and_an_index(ws, people):
    ws.call(ws.admin, "monark_update_record", {"id": people["eve"], "data": {"city": "Àa"}})
    with ws.acting_as(ws.admin) as admin:
        archive_field(admin, "deals", "city")
    ws.call(ws.admin, "monark_update_record", {"id": people["Ölaf"], "data": {"name": "Ólaf"}})
    with ws.acting_as(ws.admin) as admin:
        restore_field(admin, "deals", "city")
    names = [name.replace("Ö", "Ó") for name in IN_ORDER]
    for _ in range(2):
        assert by(ws, "name") == names
        assert by(ws, "city") == ["eve", *(name for name in names if name != "eve")]
        ws.run_jobs()
    assert indexed(ws) == ["city", "name"]


def test_a_stored_key_is_what_the_database_would_work_out(ws):
    chance, letters = random.Random(2), [chr(code) for code in range(0x20, 0x530) if code != 0x7F]
    make_model(ws, fields=FIELDS)
    new = [{"name": "x" + "".join(chance.choices(letters, k=12))} for _ in range(200)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": new})
    with ws.context():
        name = catalog.model_by_key("deals").title_column
        keys = db.session.execute(select(alphabetical(name), alphabetical(name + ""))).all()
    assert len(keys) == 200 and all(stored == worked_out for stored, worked_out in keys)


@pytest.mark.one_database
def test_plain_sqlite_can_use_a_file_with_text_indexes(ws, on_sqlite, people):
    by(ws, "name")
    ws.run_jobs()
    assert indexed(ws) == ["name"]
    check_usable_by_other_programs(ws.settings.database.database)


def test_an_unused_index_gives_way_and_reads_seldom_write(ws, people, monkeypatch, advance_clock):
    monkeypatch.setattr(indexing, "MAX_INDEXES", 2)
    for sort in ("name", "city", "size"):
        by(ws, sort)
        ws.run_jobs()
    assert indexed(ws) == ["city", "name"]
    with ws.queries() as statements:
        for sort in ("name", "city", "size"):
            by(ws, sort)
    assert all(statement.startswith("SELECT") for statement in statements)

    advance_clock(hours=2)
    by(ws, "name")
    assert ws.run_jobs() == 0
    by(ws, "size")
    ws.run_jobs()
    assert indexed(ws) == ["name", "size"]


def test_built_in_fields_are_indexed_too(ws, people):
    mine = [{"field": "createdBy", "value": ws.admin.id}, {"field": "size", "value": 1}]
    titles(ws, ws.member, filter=mine, sort="createdAt")
    ws.run_jobs()
    with ws.context():
        made = index_definitions(catalog.model_by_key("deals").table.name)
    (sql,) = [sql for name, sql in made.items() if "_auto_" in name]
    assert all(column in sql.partition(" ON ")[2] for column in ("created_by", "created_at"))


@pytest.mark.one_database
def test_writes_to_the_model_go_on_and_are_kept_while_a_large_one_is_indexed(
    ws, too_slow_in_place, people
):
    chance, names = random.Random(3), dict(people)

    def write(step):
        name = chance.choice(sorted(names))
        record = {"id": names.pop(name)}
        if step % 3:
            names[f"ü{step}x"] = record["id"]
            ws.call(ws.admin, "monark_update_record", record | {"data": {"name": f"ü{step}x"}})
        else:
            ws.call(ws.admin, "monark_delete_record", record | {"hard": step % 2 == 0})
            names[f"n{step}x"] = add_record(ws, name=f"n{step}x")["id"]

    by(ws, "name")
    with (
        ThreadPoolExecutor() as other,
        between_steps(lambda n: other.submit(write, n).result()) as taken,
    ):
        ws.run_jobs()
    assert len(taken) > 6 and indexed(ws) == ["name"]
    assert sorted(by(ws, "name")) == sorted(names)
    for name in names.keys() - people.keys():
        assert titles(ws, ws.member, search=name) == [name]
    with ws.context():
        assert leftovers() == [] and catalog.model_by_key("deals").generation
        assert (
            db.session.scalar(text("SELECT count(*) FROM sqlite_master WHERE type = 'trigger'"))
            == 0
        )
    check_usable_by_other_programs(ws.settings.database.database)


@pytest.mark.one_database
def test_a_field_added_meanwhile_makes_the_build_begin_again(
    ws, too_slow_in_place, people, advance_clock
):
    def add_field(step):
        if step == 4:
            ws.call(ws.admin, "monark_add_field", {"key": "deals", "field": {"key": "note"}})
            add_record(ws, name="zz", note="kept")

    by(ws, "name")
    with (
        ThreadPoolExecutor() as other,
        between_steps(lambda n: other.submit(add_field, n).result()),
    ):
        ws.run_jobs()
    assert indexed(ws) == []
    advance_clock(minutes=1)
    ws.run_jobs()
    assert (indexed(ws), titles(ws, ws.member, search="kept")) == (["name"], ["zz"])


@pytest.mark.parametrize("step", [2, 5, 9])
@pytest.mark.one_database
def test_a_killed_build_leaves_nothing_behind(
    ws, too_slow_in_place, people, new_settings, advance_clock, step
):
    settings = new_settings("sqlite")

    def copy_file(number):
        """What a kill at this moment would leave."""
        if number == step:
            with (
                closing(sqlite3.connect(ws.settings.database.database)) as live,
                closing(sqlite3.connect(settings.data_dir / "monark.db")) as copy,
            ):
                live.backup(copy)

    by(ws, "name")
    with between_steps(copy_file):
        ws.run_jobs()
    after = Workspace(settings)
    after.member = ws.member
    advance_clock(minutes=1)
    with after.context():
        assert leftovers()
        finish_interrupted_work()
        assert leftovers() == []
    assert by(after, "name") == IN_ORDER
    after.engine.dispose()


def test_postgresql_builds_without_blocking_writes_and_replaces_a_broken_build(
    ws, database, people
):
    if database != "postgresql":
        pytest.skip("Only PostgreSQL builds an index beside writes.")
    with ws.context():
        model = catalog.model_by_key("deals")
        table, name, size = model.table.name, model.fields[0].column, model.fields[2].column
        with pytest.raises(IntegrityError):
            db.session.execute(
                text(f"CREATE UNIQUE INDEX CONCURRENTLY {table}_auto_by_{name} ON {table} ({size})")
            )
    by(ws, "name"), by(ws, "city")
    with ws.queries() as statements:
        ws.run_jobs()
    built = [one for one in statements if one.startswith("CREATE")]
    assert len(built) == 2 and all(one.startswith("CREATE INDEX CONCURRENTLY") for one in built)
    assert indexed(ws) == ["city", "name"]


def test_a_filter_on_a_path_has_the_field_at_its_end_indexed(ws, people):
    make_model(
        ws, "calls", [{"key": "name"}, {"key": "deal", "type": "relation", "target": "deals"}]
    )
    add_record(ws, "calls", name="First", deal=people["eve"])
    for _ in range(2):
        assert titles(ws, ws.member, "calls", filter=[{"field": "deal.city", "value": "eve"}]) == [
            "First"
        ]
        ws.run_jobs()
    with ws.context():
        model = catalog.model_by_key("deals")
        name = f"{model.table.name}_auto_{model.field('city', 'city').column}_by_updated_at"
        assert name in index_definitions(model.table.name)
