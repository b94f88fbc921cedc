"""A second machine on the same PostgreSQL database, which lacks the data folder or the key."""

import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from myapp.core.cluster import cluster_problems, join_workspace
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict
from myapp.core.preferences import Preference
from myapp.core.settings import Settings
from tests.support.transfers import upload
from tests.support.workspace import Workspace


def join(machine):
    with machine.context():
        join_workspace()
        return cluster_problems()


@pytest.fixture(scope="module")
def first(new_settings):
    machine = Workspace(new_settings("postgresql"))
    machine.admin = machine.add_user("admin", ["admin"])
    assert join(machine) == []
    yield machine
    machine.engine.dispose()


@pytest.fixture
def another(first, tmp_path):
    """Makes a machine with a data folder of its own."""
    made = []

    def make(**settings):
        own = {"data_dir": tmp_path, "database_url": first.settings.database_url}
        made.append(Workspace(Settings(**own | settings)))
        return made[-1]

    yield make
    for machine in made:
        machine.engine.dispose()


def send_file(machine, user):
    headers = {"X-CSRFToken": (browser := machine.web(user)).csrf_token}
    return browser.post("/wiki/files", data={"file": (io.BytesIO(b"x"), "a.txt")}, headers=headers)


def test_a_machine_that_made_up_its_own_key_does_not_start(first, another):
    with pytest.raises(Conflict, match="the same MONARK_DATA_DIR or MONARK_SECRET_KEY"):
        join(another())
    assert join(first) == []


def test_a_machine_without_the_uploads_keeps_no_file_until_the_loss_is_accepted(first, another):
    second = another(secret_key=first.settings.secret_key)
    (problem,) = join(second)
    path = send_file(first, first.admin).json["path"]
    for refused in (send_file(second, first.admin), second.web(first.admin).get(path)):
        assert (refused.status_code, "not the shared one" in refused.text) == (503, True)
    mark = Path(re.search(r"empty file (.+)", problem)[1])
    mark.parent.mkdir(exist_ok=True)
    mark.touch()
    assert send_file(second, first.admin).status_code == 201


def test_a_worker_without_the_uploads_leaves_an_import_to_one_that_has_them(
    first, another, monkeypatch, advance_clock
):
    second, browser = another(secret_key=first.settings.secret_key), first.web(first.admin)
    page = upload(second, browser, "Name\nNut\n")
    assert browser.get(f"{page}/progress").json["working"]
    advance_clock(seconds=3)
    first.run_jobs()
    assert "Nut" in browser.get(page).text


def test_a_key_that_the_host_changes_is_taken_and_the_old_one_is_reported(first, another):
    assert join(another(data_dir=first.settings.data_dir, secret_key="n" * 48)) == []
    with first.context():
        assert "secret key differs" in cluster_problems()[0]
    assert join(another(secret_key=first.settings.secret_key))


def test_a_backup_restored_elsewhere_starts_with_the_folder_that_it_finds(
    first, new_settings, tmp_path
):
    path = send_file(first, first.admin).json["path"]
    assert first.command("backup", tmp_path / "backup.zip").exit_code == 0
    moved = Workspace(new_settings("postgresql"))
    assert moved.command("restore", tmp_path / "backup.zip").exit_code == 0
    moved.settings.secret_key = first.settings.secret_key
    assert join(moved) == []
    assert moved.web(first.admin).get(path).data == b"x"
    moved.engine.dispose()


def test_processes_may_set_a_new_preference_at_the_same_moment(first):
    together, address = threading.Barrier(4), Preference("test.address", 0)

    def note(number):
        with first.context(), transaction():
            together.wait()
            address.set(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(note, [1, 2, 3, 4]))
    with first.context():
        assert address.get() in (1, 2, 3, 4)
