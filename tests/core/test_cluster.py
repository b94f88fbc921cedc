"""Two servers and two workers, on PostgreSQL and Redis behind nginx, act as one."""

import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import cycle

import pytest
from sqlalchemy import func, select, update

from myapp.accounts.models import ApiToken, User
from myapp.accounts.throttle import TRIES_AT_ONE_ACCOUNT
from myapp.automations.models import Automation, Run
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util import clock
from myapp.core.util.ids import digest
from tests.support import programs
from tests.support.chat import parse_events
from tests.support.cluster import cluster
from tests.support.deals import add_record, make_model, titles
from tests.support.graphs import create, node, on, save
from tests.support.models import Calls, Pauses, StandInModel
from tests.support.programs import wait_for
from tests.support.servers import PATIENCE, serving
from tests.support.transfers import submit
from tests.support.workspace import PASSWORD, Someone

RATE_LIMIT = 20


@pytest.fixture(scope="module")
def model():
    model = StandInModel("openai")
    with serving(model) as model.url:
        yield model


@pytest.fixture(scope="module")
def site(pytestconfig, new_settings, model, tmp_path_factory):
    """Started on an empty database, with no secret key given."""
    nginx = programs.need(pytestconfig, "nginx", programs.find_nginx())
    redis = programs.Redis(programs.need(pytestconfig, "Redis", shutil.which("redis-server")))
    empty = new_settings("postgresql")
    settings = {"data_dir": empty.data_dir, "database_url": empty.database_url}
    settings |= {"redis_url": redis.url, "rate_limit": RATE_LIMIT}
    folder = tmp_path_factory.mktemp("cluster")
    with programs.running(redis), cluster(nginx, folder, model.environment(), **settings) as site:
        site.redis = redis
        yield site


@pytest.fixture(scope="module")
def ws(site):
    """The first admin is made on the second server, by the link that the first one printed."""
    link = setup_link(site.servers[0])
    form = {"name": "Ana", "email": "ana@example.com", "password": PASSWORD, "timezone": "UTC"}
    with site.browser(site.ws.session_for(None), site.servers[1]) as visitor:
        assert visitor.post(link.removeprefix(site.url), data=form).status_code == 302
    with site.ws.context():
        admin = db.session.scalars(select(User)).one()
    site.ws.admin = Someone(admin.id, admin.email, admin.name)
    make_model(site.ws)
    return site.ws


@pytest.fixture
def browsers(site, ws):
    """One session, at the first server, at the second, and through nginx."""
    session = ws.session_for(ws.admin)
    return [site.browser(session, server) for server in (*site.servers, None)]


def clients(site, token):
    return [site.with_token(token, server) for server in site.servers]


def setup_link(server):
    return wait_for(lambda: re.search(r"https://\S+/setup/\S+", server.log.read_text()))[0]


@contextmanager
def frozen(service):
    os.kill(service.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(service.process.pid, signal.SIGCONT)


def test_processes_that_start_together_agree_and_none_fails(site):
    assert len({setup_link(server) for server in site.servers}) == 1
    assert [worker.process.poll() for worker in site.workers] == [None, None]
    assert not re.search("Traceback|Error|ERROR", site.logs())


def test_a_new_server_takes_its_first_requests_all_at_once(site, ws):
    client = site.with_token(ws.token(ws.admin), site.servers[0])
    with ThreadPoolExecutor(8) as pool:
        assert {one.status_code for one in pool.map(client.get, ["/api/v1/me"] * 8)} == {200}


def test_a_write_proposed_on_one_server_is_confirmed_once_on_the_other(ws, model, browsers):
    first, second, _ = browsers
    model.will(Calls(("monark_create_record", {"key": "deals", "data": {"name": "From chat"}})))
    events = dict(parse_events(first.post("/chat/stream", json={"content": "Add it"}).text))
    assert events["done"]["status"] == "awaiting_confirmation"
    card = {"fingerprint": re.search(r'data-fingerprint="(\w+)"', events["tool"]["html"])[1]}
    confirm = f"/chat/calls/{events['tool']['id']}/confirm"
    assert dict(parse_events(second.post(confirm, json=card).text))["tool"]["status"] == "succeeded"
    assert first.post(confirm, json=card).status_code == 409
    assert titles(ws, ws.admin).count("From chat") == 1


@pytest.mark.parametrize("stopper", [0, 1])
def test_tokens_pass_nginx_as_they_come_and_either_server_stops_the_turn(model, browsers, stopper):
    model.will(pause := Pauses("At once", "Never said"))
    through_nginx = browsers[2].stream("POST", "/chat/stream", json={"content": "Talk"})
    with through_nginx as response:
        lines = response.iter_lines()
        assert any("At once" in line for line in lines)  # The model is still waiting.
        stop = f"/chat/{response.headers['X-Conversation-Id']}/stop"
        assert browsers[stopper].post(stop, json={}).status_code == 200
        rest = dict(parse_events("\n".join(lines)))
    pause.resume.set()
    assert 'data-state="stopped"' in rest["done"]["html"]
    assert "Never said" not in rest["done"]["html"]


def test_a_schema_change_on_one_server_holds_at_once_on_the_other(site, ws):
    first, second = clients(site, ws.token(ws.admin))
    record = {"data": {"name": "Wider", "region": "North"}}
    assert second.post("/api/v1/models/deals/records", json=record).status_code == 400
    assert first.post("/api/v1/models/deals/fields", json={"field": {"key": "region"}}).is_success
    created = second.post("/api/v1/models/deals/records", json=record).json()
    assert first.get(f"/api/v1/records/{created['id']}").json()["data"]["region"] == "North"


def test_a_lost_permission_and_a_revoked_token_hold_at_once_on_both(site, ws):
    def statuses():
        return [client.get("/api/v1/models").status_code for client in both]

    ws.set_role("reader", "data-models.read-schema")
    user = ws.add_user("reader", ["reader"])
    both = clients(site, token := ws.token(user))
    assert statuses() == [200, 200]
    ws.set_role("reader", "wiki.read")
    assert statuses() == [403, 403]
    with ws.context():
        token_id = db.session.scalar(select(ApiToken.id).filter_by(digest=digest(token)))
    site.browser(ws.session_for(user), site.servers[0]).post(f"/account/tokens/{token_id}/revoke")
    assert statuses() == [401, 401]


def test_each_due_schedule_fires_once(ws):
    make_model(ws, "ticks", [{"key": "title"}])
    yearly = node("start", "trigger.schedule", cron="0 0 29 2 *")
    names = [f"Tick {number}" for number in range(8)]
    ids = [save(ws, yearly, create("a", "ticks", title=name), enabled=True) for name in names]
    due = update(Automation).where(Automation.id.in_(ids))
    with ws.context():
        with transaction():
            db.session.execute(due.values(next_run_at=clock.now() - timedelta(seconds=1)))
        wait_for(lambda: len(titles(ws, ws.admin, "ticks")) >= len(names), PATIENCE)
        runs = db.session.scalar(select(func.count()).where(Run.automation_id.in_(ids)))
    assert (runs, sorted(titles(ws, ws.admin, "ticks"))) == (len(names), names)


def test_a_file_uploaded_through_nginx_is_served_by_either(browsers):
    content = os.urandom(3 * 2**20)  # More than nginx takes unless it is told to.
    path = browsers[2].post("/wiki/files", files={"file": ("a.bin", content)}).json()["path"]
    assert [browser.get(path).content == content for browser in browsers] == [True] * 3


@pytest.mark.parametrize("resting", [0, 1])
def test_an_import_uploaded_to_one_server_is_run_by_either_worker(site, ws, browsers, resting):
    def until_idle():
        wait_for(lambda: not second.get(f"{page}/progress").json()["working"], PATIENCE)

    first, second, _ = browsers
    file = (f"parts-{resting}.csv", b"Name\nNut\n")
    with frozen(site.workers[resting]):
        page = first.post("/data/-/import", files={"file": file}).headers["Location"]
        until_idle()
        assert submit(second, page).status_code == 302
        until_idle()
    assert titles(ws, ws.admin, f"parts-{resting}") == ["Nut"]


def test_the_rate_limit_is_shared(site, ws):
    def other_refuses_too():
        """A second may end between the two requests, so it is tried until one does not."""
        first, second = clients(site, ws.token(ws.admin))
        wait_for(lambda: any(first.get("/api/v1/me").status_code == 429 for _ in range(50)))
        return second.get("/api/v1/me").status_code == 429

    wait_for(other_refuses_too, what="a 429 for the first request to the second server")


def test_wrong_passwords_count_together(site, ws):
    visitors = cycle(site.browser(ws.session_for(None), server) for server in site.servers)
    guess = {"email": "nobody@example.com", "password": "not the password"}
    answers = [next(visitors).post("/login", data=guess) for _ in range(TRIES_AT_ONE_ACCOUNT + 2)]
    refused = [answer.status_code == 429 for answer in answers]
    assert refused == [False] * TRIES_AT_ONE_ACCOUNT + [True, True]


def test_requests_and_automations_go_on_without_redis(site, ws):
    make_model(ws, "tasks", [{"key": "title"}])
    copy = create("copy", title="{{ trigger.record.title }}")
    save(ws, on("record.created", model="deals"), copy, enabled=True)
    site.redis.stop()
    try:
        assert site.with_token(ws.token(ws.admin)).get("/api/v1/me").status_code == 200
        add_record(ws, name="Meanwhile")
        assert wait_for(lambda: titles(ws, ws.admin, "tasks")) == ["Meanwhile"]
    finally:
        site.redis.start()
