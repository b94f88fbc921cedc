"""Each workspace that `keep.py` has kept is migrated, read back and used. Never edit one to pass."""

import gzip
import json
import zipfile
from datetime import datetime

import psycopg
import pyotp
import pytest
from click.testing import CliRunner

from myapp.assistant.operations.model import forget_model
from myapp.cli import monark
from myapp.core import llm
from myapp.core.errors import DomainError
from myapp.core.util import clock, codec
from tests.support.accounts import follow, is_signed_in, sign_in
from tests.support.chat import Chat
from tests.support.deals import add_record, make_model, titles
from tests.support.every_type import KEY, VALUES
from tests.support.example_sites import example_sites
from tests.support.graphs import get_run
from tests.support.models import stand_in_model
from tests.support.oauth import App
from tests.support.workspace import Workspace
from tests.upgrades.keep import KEPT
from tests.upgrades.sample import OPT_INS, person, unsaid

BESIDE_DATA = ("slug", "model", "version", "url", "createdAt", "updatedAt")


def put_in_place(kept, settings):
    """The database and the data folder, just as that version left them."""
    with zipfile.ZipFile(kept / "backup.zip") as backup:
        ours = [name for name in backup.namelist() if name.startswith(("files/", "secret_key"))]
        backup.extractall(settings.data_dir, ours)
    if settings.database_url:
        with psycopg.connect(settings.database_url) as connection:
            connection.execute(gzip.decompress((kept / "postgresql.sql.gz").read_bytes()))
    else:
        database = gzip.decompress((kept / "sqlite.db.gz").read_bytes())
        (settings.data_dir / "monark.db").write_bytes(database)


def restore(kept, settings):
    place = {
        "MONARK_DATA_DIR": str(settings.data_dir),
        "MONARK_DATABASE_URL": settings.database_url,
    }
    result = CliRunner().invoke(monark, ["restore", str(kept / "backup.zip")], env=place)
    assert (result.exit_code, result.stderr) == (0, "")


def narrowed(value, like):
    """Without the keys that later versions have added. A cursor is opaque, so any one will do."""
    if isinstance(value, dict) and isinstance(like, dict):
        if value.get("nextCursor") and like.get("nextCursor"):
            value = value | {"nextCursor": like["nextCursor"]}
        return {key: narrowed(value[key], like[key]) for key in like.keys() & value.keys()}
    if isinstance(value, list) and isinstance(like, list) and len(value) == len(like):
        return list(map(narrowed, value, like))
    return value


def read_again(ws, user, tool, arguments):
    """As the changelog says: with `fields`, a program names whatever else it reads of a record."""
    if "fields" not in arguments:
        return ws.call(user, tool, arguments, opt_ins=OPT_INS)
    fields = [*arguments["fields"], *BESIDE_DATA]
    page = ws.call(user, tool, arguments | {"fields": fields}, opt_ins=OPT_INS)
    shared = {"currencies": page.get("currencies")}
    return page | {"items": [shared | record for record in page["items"]]}


@pytest.mark.parametrize("kept", sorted(KEPT.iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize("bring_back", [put_in_place, restore])
def test_it_opens_whole_and_goes_on(
    kept, bring_back, database, new_settings, monkeypatch, advance_clock, request
):
    facts, settings = json.loads((kept / "facts.json").read_bytes()), new_settings(database)
    since, now = clock.now() - datetime.fromisoformat(facts["made"]), clock.now
    monkeypatch.setattr(clock, "now", lambda: now() - since)
    provider, site = example_sites(monkeypatch)
    bring_back(kept, settings)
    ws = Workspace(settings)
    request.addfinalizer(ws.engine.dispose)
    ws.admin = person(ws, "admin")

    for who, tool, arguments, result in map(
        codec.loads, (kept / "reads.jsonl").read_bytes().splitlines()
    ):
        answer = read_again(ws, person(ws, who), tool, arguments)
        assert narrowed(answer, result) == result, (tool, arguments)
    assert unsaid(ws, facts["pages"]) == []
    for path, content in facts["downloads"].items():
        assert ws.web(ws.admin).get(path).data.hex() == content, path
    advance_clock(minutes=20)
    check_credentials(ws, facts["known"], provider)
    check_work_goes_on(ws, facts["known"], site, monkeypatch)
    if "job" in facts["known"]:  # Kept from 0.2.0 on.
        check_changes_and_triggers(ws, facts["known"])


def check_changes_and_triggers(ws, known):
    browser = ws.web(ws.admin)
    assert browser.post(f"/changes/{known['waiting change']}/approve", json={}).status_code == 200
    browser.post(f"/automation/{known['button trigger']}/press", data={"record": known["job"]})
    assert add_record(ws, "jobs", name="Sweep")["data"]["number"] == "2"
    ws.run_jobs()
    assert {"By button", "By match"} <= set(titles(ws, ws.admin, "places"))
    private = f"/wiki/{known['private page']}"
    assert [ws.web(person(ws, who)).get(private).status_code for who in ("member", "viewer")] == [
        200,
        404,
    ]


def check_credentials(ws, known, provider):
    api, record = ws.app.test_client(), f"/api/v1/records/{known['record']}"
    api.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {known['token']}"
    assert [api.get(record).status_code, api.delete(record).status_code] == [200, 403]
    client = App(ws, known["oauth client"])
    assert client.works(known["oauth tokens"])
    assert client.works(client.refresh(known["oauth tokens"]).json)
    for code in (pyotp.TOTP(known["authenticator"]).at(clock.now()), known["recovery code"]):
        browser, asked = sign_in(ws, "member@example.com")
        follow(browser, asked)
        assert not is_signed_in(browser)
        browser.post(asked.location, data={"code": code})
        assert is_signed_in(browser)
    # Under another address, so that only the stored identity can find the account.
    browser, _ = provider.sign_in(ws, provider.add("subject-1", "renamed@example.com"))
    assert "viewer@example.com" in browser.get("/account").text
    with ws.context():
        assert llm.endpoint().key == "a-sample-key"


def check_work_goes_on(ws, known, site, monkeypatch):
    ws.run_jobs()
    assert get_run(ws, known["waiting run"])["status"] == "succeeded"
    assert [request.headers["Key"] for request in site.requests] == ["a sample secret"]
    assert ws.web().post(known["webhook"], json={}).status_code == 202
    ws.call(ws.admin, "monark_restore_record", {"id": known["trashed record"]})
    assert titles(ws, ws.admin, KEY, search="trashed") == ["Trashed"]
    with pytest.raises(DomainError, match="a_text"):
        add_record(ws, KEY, a_text=VALUES["a_text"])
    make_model(ws, "later")
    add_record(ws, "later", name="First")
    with ws.acting_as(ws.admin) as admin:
        forget_model(admin)
    with stand_in_model(ws, monkeypatch) as model:
        model.protocol.signatures = known["signatures"]  # It wants each back as it gave it.
        assert Chat(ws, ws.admin).confirm({"id": known["pending call"]}).statuses == ["succeeded"]
    assert titles(ws, ws.admin, "places", search="downtown") == ["Downtown"]
