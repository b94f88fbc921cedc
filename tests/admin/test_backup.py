import io
import json
import os
import sqlite3
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from click.testing import CliRunner
from sqlalchemy import select, text, true

from myapp.accounts.directory import person_by_email
from myapp.admin.backup import save
from myapp.cli import monark
from myapp.core.cluster import join_workspace
from myapp.core.db import Base, db, migrate
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError
from myapp.core.files import delete_files, store_file
from myapp.core.settings import Settings
from myapp.core.util.crypto import decrypt, encrypt
from myapp.data import catalog
from myapp.data.operations.history import revert_record
from myapp.data.operations.models import delete_model, erase_model
from myapp.data.types.alphabet import SORT_KEYS
from myapp.demo import seed_demo
from myapp.demo.company import ADMIN_EMAIL
from myapp.factory import create_app
from tests.support.accounts import is_signed_in, sign_in
from tests.support.deals import DEAL_FIELDS, add_record, make_model, read_record, titles
from tests.support.workspace import Workspace

FIELDS = [
    *DEAL_FIELDS,
    {"key": "code", "unique": True},
    {"key": "ratio", "type": "number"},
    {"key": "done", "type": "boolean"},
]


def run(settings, *arguments, **environment):
    """As a host does, with no secret key in the environment."""
    places = {
        "MONARK_DATA_DIR": str(settings.data_dir),
        "MONARK_DATABASE_URL": settings.database_url,
    }
    return CliRunner().invoke(
        monark, list(map(str, arguments)), env=places | environment, catch_exceptions=False
    )


@pytest.fixture
def opened():
    made = []

    def open_workspace(settings):
        made.append(
            Workspace(Settings(data_dir=settings.data_dir, database_url=settings.database_url))
        )
        return made[-1]

    yield open_workspace
    for workspace in made:
        workspace.engine.dispose()


def every_row(ws):
    with ws.context():
        tables = [
            *Base.metadata.tables.values(),
            *(one.table for one in catalog.every_model().values()),
        ]
        # Only SQLite stores sort keys.
        return {
            table.name: sorted(
                map(repr, db.session.execute(select(*(c for c in table.c if c.name != SORT_KEYS))))
            )
            for table in tables
            if table.name != "configuration_stamp"
        }


def upload(ws, content=b"\x00\xffbytes"):
    with ws.context():
        return store_file(io.BytesIO(content), "a.bin", uploaded_by=None).path


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name, content in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, content)
    return target


@pytest.mark.parametrize("onto", ["sqlite", "postgresql"])
def test_a_restored_workspace_goes_on_where_it_was(ws, new_settings, opened, tmp_path, onto):
    make_model(ws, fields=FIELDS)
    data = {"name": "Zoë 東京", "amount": 52.2, "ratio": 0.1 + 0.2, "done": False, "code": "A"}
    record = add_record(ws, email="ana@example.com", notes="a\n\u2028b" * 5000, **data)
    edit = {"id": record["id"], "data": {"notes": record["data"]["notes"] + "!"}}
    ws.call(ws.admin, "monark_update_record", edit)  # Which history stores as a delta.
    make_model(ws, "erased")
    with ws.acting_as(ws.admin) as admin:
        erased_id, sealed = catalog.model_by_key("erased").id, encrypt("a model key")
        delete_model(admin, "erased")
        erase_model(admin, "erased")
    file, token, archive = upload(ws), ws.token(ws.member), tmp_path / "backup.zip"
    assert run(ws.settings, "backup", archive).exit_code == 0
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600

    target = new_settings(onto)
    result = run(target, "restore", archive)
    assert (result.exit_code, result.stderr) == (0, "")
    assert run(target, "check").exit_code == 0
    new = opened(target)
    new.admin = ws.admin
    assert every_row(new) == every_row(ws)
    assert (target.data_dir / "files" / file.name).read_bytes() == file.read_bytes()
    assert stat.S_IMODE((target.data_dir / "secret_key").stat().st_mode) == 0o600
    assert read_record(new, record) == read_record(ws, record)
    with new.acting_as(ws.admin) as admin:
        assert revert_record(admin, record["id"], 1).data["notes"] == record["data"]["notes"]
    assert titles(new, ws.member, search="zoe") == ["Zoë 東京"]
    assert is_signed_in(sign_in(new, ws.member.email)[0])
    me = new.app.test_client().get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})
    assert me.json["userId"] == ws.member.id
    with pytest.raises(DomainError, match="code"):
        add_record(new, name="Twin", code="A")
    make_model(new, "later")
    with new.context():
        assert decrypt(sealed) == "a model key"
        assert catalog.model_by_key("later").id > erased_id


@pytest.mark.one_database
def test_every_area_survives_a_trip_through_the_other_database(
    new_workspace, new_settings, opened, tmp_path
):
    ws, archive = new_workspace(cast=False), tmp_path / "backup.zip"
    with ws.context():
        seed_demo()
        admin = person_by_email(ADMIN_EMAIL)
    place = ws.settings
    for onto in ("postgresql", "sqlite"):
        assert run(place, "backup", archive).stderr == ""
        place = new_settings(onto)
        assert run(place, "restore", archive).stderr == ""
        restored = opened(place)
        assert every_row(restored) == every_row(ws)
        assert restored.call(admin, "wiki_search", {"query": "roast"})["items"]


def test_a_backup_is_one_moment_while_writes_go_on(
    ws, new_settings, database, tmp_path, monkeypatch
):
    make_model(ws)
    write_table, archive = save._write_table, tmp_path / "backup.zip"

    def write_meanwhile(zipped, table):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(add_record, ws, name="Too late").result()
        return write_table(zipped, table)

    monkeypatch.setattr(save, "_write_table", write_meanwhile)
    assert run(ws.settings, "backup", archive).exit_code == 0
    with zipfile.ZipFile(archive) as zipped:
        assert not any(b"Too late" in zipped.read(name) for name in zipped.namelist())
    assert titles(ws, ws.admin)


def test_an_upload_that_is_deleted_meanwhile_is_whole_or_absent(
    ws, new_settings, tmp_path, monkeypatch
):
    files, write_file = [upload(ws) for _ in range(2)], save._write_file

    def replace_all():
        with ws.context(), transaction():
            delete_files(true())
        files.append(upload(ws, b"later"))

    def delete_meanwhile(zipped, file_id):
        was_there = write_file(zipped, file_id)
        if len(files) == 2:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(replace_all).result()
        return was_there

    monkeypatch.setattr(save, "_write_file", delete_meanwhile)
    assert run(ws.settings, "backup", tmp_path / "backup.zip").stderr == ""
    target = new_settings("sqlite")
    assert run(target, "restore", tmp_path / "backup.zip").stderr == ""
    assert [path.name for path in target.data_dir.glob("files/*")] == [files[-1].name]
    assert "Files: all there" in run(target, "check").stdout


def test_a_model_that_is_erased_meanwhile_leaves_a_backup_that_restores(
    ws, new_settings, tmp_path, monkeypatch
):
    make_model(ws)
    upload(ws)
    write_file = save._write_file

    def erase():
        with ws.acting_as(ws.admin) as admin:
            delete_model(admin, "deals")
            erase_model(admin, "deals")

    def erase_meanwhile(zipped, file_id):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(erase).result()
        return write_file(zipped, file_id)

    monkeypatch.setattr(save, "_write_file", erase_meanwhile)
    assert run(ws.settings, "backup", tmp_path / "backup.zip").exit_code == 0
    target = new_settings("sqlite")
    assert run(target, "restore", tmp_path / "backup.zip").stderr == ""
    assert "Tables: all there" in run(target, "check").stdout


def test_a_newer_database_is_refused_by_every_command(ws, new_workspace, tmp_path):
    archive, newer = tmp_path / "backup.csv", new_workspace(cast=False)
    run(ws.settings, "backup", archive)
    with newer.context(), transaction():
        db.session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for command in (
        f"backup {tmp_path / 'other.zip'}",
        f"restore {archive}",
        f"import {archive} --model deals",
        "export deals",
        "user add ana@example.com",
        "check",
    ):
        result = run(newer.settings, *command.split())
        assert (result.exit_code, "newer Monark" in result.output) == (1, True), command


def test_an_older_workspace_is_not_migrated_until_it_is_restored(
    ws, new_settings, database, tmp_path
):
    old, archive, revision = new_settings(database), tmp_path / "backup.zip", "0003"
    with create_app(old, migrated=False).app_context():
        migrate.upgrade(revision)
        db.engine.dispose()
    assert run(old, "backup", archive).exit_code == 0
    for _ in range(2):
        assert f"Migrations: at {revision}, with" in run(old, "check").stdout
    started_once = new_settings(database)
    run(started_once, "user", "link", "nobody@example.com")
    assert run(started_once, "restore", archive).stderr == ""
    assert "Migrations: up to date" in run(started_once, "check").stdout


def test_a_workspace_with_data_is_never_restored_over(ws, tmp_path):
    run(ws.settings, "backup", tmp_path / "backup.zip")
    make_model(ws)
    before = every_row(ws)
    result = run(ws.settings, "restore", tmp_path / "backup.zip")
    assert result.exit_code == 1
    assert "This workspace has data" in result.stderr
    assert every_row(ws) == before


def test_a_bad_archive_is_refused_and_leaves_the_workspace_empty(
    ws, new_settings, database, tmp_path
):
    make_model(ws)
    file, good, target = upload(ws), tmp_path / "good.zip", new_settings(database)
    run(ws.settings, "backup", good)
    link = zipfile.ZipInfo("files/link")
    link.external_attr = stat.S_IFLNK << 16

    def manifest_with(**changes):
        return lambda old: (
            old | {"manifest.json": json.dumps(json.loads(old["manifest.json"]) | changes)}
        )

    changes = [
        ("not safe", lambda old: old | {"files/../../escaped": "x"}),
        ("not safe", lambda old: old | {str(tmp_path / "escaped"): "x"}),
        ("not safe", lambda old: old | {link: "elsewhere"}),
        ("not a Monark backup", lambda _old: {"readme.txt": "x"}),
        ("newer Monark", manifest_with(revision="9999")),
        ("manifest lists", manifest_with(files=2)),
        ("of its 5 rows", lambda old: old | {"tables/users.jsonl": ""}),
        ("damaged", lambda old: old | {"tables/user_roles.jsonl": '["usr_1", "rol_1"]\n' * 4}),
        ("damaged", lambda old: old | {"tables/roles.jsonl": "[1]\n"}),
    ]
    for cause, change in changes:
        result = run(target, "restore", rewritten(good, tmp_path / "bad.zip", change))
        assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr
    stored = rewritten(good, tmp_path / "bad.zip", dict).read_bytes()
    renamed = b"files/fim".join(stored.rsplit(b"files/fil", 1))
    for damaged in (stored[:-100], stored.replace(file.read_bytes(), b"\x00\xffBYTES"), renamed):
        (tmp_path / "bad.zip").write_bytes(damaged)
        assert "damaged" in run(target, "restore", tmp_path / "bad.zip").stderr
    assert not list(tmp_path.parent.glob("**/escaped"))
    assert not list(target.data_dir.glob("files/*"))
    assert run(target, "restore", good).exit_code == 0


@pytest.mark.one_database
def test_a_backup_replaces_only_an_earlier_backup(ws, tmp_path):
    for _ in range(2):
        assert run(ws.settings, "backup", tmp_path / "backup.zip").exit_code == 0
    assert "left alone" in run(ws.settings, "backup", ws.settings.data_dir / "secret_key").stderr
    assert "no folder" in run(ws.settings, "backup", tmp_path / "no" / "backup.zip").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["backup.zip"]


@pytest.mark.one_database
def test_the_hosts_own_key_stays_out_and_a_different_one_is_pointed_out(ws, new_settings, tmp_path):
    archive, key = tmp_path / "backup.zip", {"MONARK_SECRET_KEY": "the host's own key"}
    run(ws.settings, "backup", archive, **key)
    with zipfile.ZipFile(archive) as zipped:
        assert "secret_key" not in zipped.namelist()
    assert run(new_settings("sqlite"), "restore", archive, **key).stderr == ""
    assert "another secret key" in run(new_settings("sqlite"), "restore", archive).stderr


@pytest.mark.one_database
def test_the_key_is_left_out_on_request_and_when_it_is_not_the_servers(
    new_workspace, new_settings, tmp_path
):
    archive, key = tmp_path / "backup.zip", {"MONARK_SECRET_KEY": "the server's key"}
    ws = new_workspace(cast=False, secret_key=key["MONARK_SECRET_KEY"])
    assert "and holds the secret key" in run(ws.settings, "backup", archive).stdout
    assert "does not hold" in run(ws.settings, "backup", archive, "--without-key").stdout
    with ws.context():
        join_workspace()
    # As from a timer that lacks the server's settings, and so generates a key of its own.
    assert "does not hold" in run(ws.settings, "backup", archive).stdout
    assert "another secret key" in run(new_settings("sqlite"), "restore", archive).stderr
    assert run(new_settings("sqlite"), "restore", archive, **key).stderr == ""


@pytest.mark.one_database
def test_a_restore_never_replaces_the_key_of_a_workspace_in_use(ws, new_settings, tmp_path):
    archive, other = tmp_path / "backup.zip", new_settings("sqlite")
    run(other, "user", "add", "ana@example.com")
    run(other, "backup", archive)
    beside = {"MONARK_DATABASE_URL": f"sqlite:///{tmp_path}/new.db"}
    assert "belongs to another workspace" in run(ws.settings, "restore", archive, **beside).stderr
    assert (ws.settings.data_dir / "secret_key").read_text() == ws.settings.secret_key
    assert run(other, "restore", archive, **beside).stderr == ""


@pytest.mark.parametrize("command", [["check"], ["backup", "unused.zip"]])
def test_where_there_is_no_workspace_none_is_made(
    new_settings, database, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    empty = new_settings(database)
    result = run(empty, *command)
    assert (result.exit_code, "no workspace" in result.stderr) == (1, True)
    assert not [*empty.data_dir.glob("*.db"), *tmp_path.iterdir()]


def test_check_names_what_is_missing(ws, tmp_path):
    make_model(ws)
    gone, cut = upload(ws), upload(ws)
    assert run(ws.settings, "check").exit_code == 0
    gone.unlink()
    cut.write_bytes(b"")
    with ws.context(), transaction():
        db.session.execute(text(f"DROP TABLE {catalog.model_by_key('deals').table.name}"))
    result = run(ws.settings, "check")
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: The check found faults in: tables, files.\n",
    )
    assert f"{gone.name} (a.bin) is missing" in result.stdout
    assert f"{cut.name} (a.bin) has the wrong size" in result.stdout
    assert gone.name in run(ws.settings, "backup", tmp_path / "backup.zip").stderr


def test_check_finds_a_damaged_sqlite_file(new_settings):
    settings = new_settings("sqlite")
    run(settings, "user", "add", "ana@example.com")
    with closing(sqlite3.connect(settings.database.database, isolation_level=None)) as connection:
        connection.execute("DELETE FROM users")
    assert "user_roles refers to missing users" in run(settings, "check").stdout
    (settings.data_dir / "monark.db").write_bytes(b"not a database" * 100)
    assert "not a database" in run(settings, "check").stderr


@pytest.mark.one_database
@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="Only Linux has files with no name")
def test_a_backup_has_no_name_until_it_is_whole_so_a_kill_leaves_nothing(ws, monkeypatch, tmp_path):
    seen, write_tables = [], save._write_tables
    monkeypatch.setattr(
        save,
        "_write_tables",
        lambda *given: seen.extend(tmp_path.iterdir()) or write_tables(*given),
    )
    assert ws.command("backup", tmp_path / "backup.zip").exit_code == 0
    assert (seen, list(tmp_path.iterdir())) == ([], [tmp_path / "backup.zip"])
