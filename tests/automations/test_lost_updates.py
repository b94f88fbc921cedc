"""A value that is read and written back loses nobody's change, or the editor says that it may."""

import threading

import pytest
from sqlalchemy import text

from myapp.automations.engine import execution, jobs
from myapp.automations.nodes.logic import SetValues
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.data import catalog
from myapp.data.storage import store
from tests.support.deals import add_record, read_record, titles
from tests.support.graphs import (
    MANUAL,
    STOCK_STEPS,
    create,
    get_run,
    graph,
    node,
    on,
    run_steps,
    save,
    stock_of_100,
    stored_runs,
)
from tests.support.programs import wait_for

pytestmark = pytest.mark.usefixtures("models")

GET, TAKE = STOCK_STEPS
ORDERED, STOCK = on("record.created", model="orders"), "{{ trigger.record.data.stock }}"
MARK = node("mark", "set", values={"mark": True})
TWICE = node("loop", "for_each", items=[1, 2])
IN_STOCK = node("enough", "condition", left="{{ steps.get.data.qty }}", op="gt", right=0)
WAIT = node("wait", "delay", seconds=5)


@pytest.fixture
def stock(ws):
    return stock_of_100(ws)


def qty(ws, stock):
    return read_record(ws, stock)["data"]["qty"]


def restock(ws, stock, by=50):
    ws.call(ws.admin, "monark_update_record", {"id": stock["id"], "set": {"qty": f"qty + {by}"}})


def take(value, record=STOCK):
    return node("take", TAKE["type"], id=record, data={"qty": f"{{{{ {value} | minus: 1 }}}}"})


def at_mark(monkeypatch, act):
    """`act` is called the first time that a run comes to `MARK`. Loops commit whenever they may."""
    usual, pending = SetValues.run, [act]

    def run(self, call, config):
        if "mark" in config.values and pending:
            pending.pop()()
        return usual(self, call, config)

    monkeypatch.setattr(SetValues, "run", run)
    monkeypatch.setattr(jobs, "BATCH_SECONDS", 0)


def had_to_wait(ws, monkeypatch, write):
    """Someone else writes while the run is at `MARK`."""
    other, waited = threading.Thread(target=write), []

    def meanwhile():
        other.start()
        other.join(0.4)
        waited.append(other.is_alive())

    at_mark(monkeypatch, meanwhile)
    monkeypatch.setattr(execution, "UNBROKEN_SECONDS", 60)
    ws.run_jobs()
    other.join()
    return waited == [True]


FIND_PATH = node("find", "monark_list_records", key="orders", fields=["stock", "stock.qty"])
READS = {
    "a Get": ([GET, MARK, TAKE], None),
    "a Get before a short loop": (
        [GET, TWICE, MARK, TAKE],
        "start get, get loop, loop:each mark, loop:done take",
    ),
    "a relation": (
        [
            node("had", "set", values={"n": "{{ trigger.record.data.stock.qty }}"}),
            MARK,
            take("steps.had.n"),
        ],
        None,
    ),
    "a Find's path": ([FIND_PATH, MARK, take('steps.find.items.0.data["stock.qty"]')], None),
    "a formula": (
        [node("get", GET["type"], id="{{ trigger.record.id }}"), MARK, take("steps.get.data.left")],
        None,
    ),
}


@pytest.mark.parametrize("way", READS)
def test_what_was_read_stays_until_it_is_written(ws, monkeypatch, stock, way):
    left = {"key": "left", "type": "formula", "formula": "stock.qty"}
    ws.call(ws.admin, "monark_add_field", {"key": "orders", "field": left})
    steps, edges = READS[way]
    save(ws, ORDERED, *steps, edges=edges, enabled=True)
    add_record(ws, "orders", stock=stock["id"])
    assert had_to_wait(ws, monkeypatch, lambda: restock(ws, stock))
    assert qty(ws, stock) == 149


def test_nothing_comes_to_match_between_a_find_and_its_write(ws, monkeypatch):
    find = node("find", "monark_list_records", key="tasks")
    numbered = save(ws, MANUAL, find, MARK, create("make", title="Number {{ steps.find.total }}"))
    ws.call(ws.admin, "automation_test", {"id": numbered})
    assert had_to_wait(ws, monkeypatch, lambda: add_record(ws, "tasks", title="Theirs"))
    assert titles(ws, ws.admin, "tasks", sort="title") == ["Number 0", "Theirs"]


def test_a_loop_reads_a_path_again_for_each_record(ws, stock):
    for _ in range(3):
        add_record(ws, "orders", stock=stock["id"])
    loop = node("loop", "for_each", items="{{ steps.find.items }}")
    run_steps(ws, FIND_PATH, loop, take('item.data["stock.qty"]', "{{ item.data.stock }}"))
    assert qty(ws, stock) == 97


def test_long_loops_give_way_and_then_read_again(ws, monkeypatch, stock):
    """Each run commits after every item, so all three have read 100 before any writes."""
    monkeypatch.setattr(jobs, "BATCH_SECONDS", 0)
    monkeypatch.setattr(execution, "UNBROKEN_SECONDS", 0)
    less = node("less", "set", values={"n": "{{ steps.get.data.qty }}"})
    edges = "start get, get less, less loop, loop:each mark, loop:done take"
    save(ws, ORDERED, GET, less, TWICE, MARK, take("steps.less.n"), edges=edges, enabled=True)
    for _ in range(3):
        add_record(ws, "orders", stock=stock["id"])
    ws.run_jobs()
    assert qty(ws, stock) == 97
    assert sum("read a value again" in (run.reason or "") for run in stored_runs(ws)) == 2


def test_the_triggers_own_record_is_read_again(ws, stock):
    own = take("trigger.record.data.qty", "{{ trigger.record.id }}")
    save(ws, on("record.updated", model="stock", changed=["name"]), own, enabled=True)
    for name in "ABC":
        ws.call(ws.admin, "monark_update_record", {"id": stock["id"], "data": {"name": name}})
    ws.run_jobs()
    assert qty(ws, stock) == 97


@pytest.mark.parametrize(
    ("change", "left", "status"), [(50, 149, "succeeded"), (-100, 0, "failed")]
)
def test_a_retry_reads_again_and_checks_again(ws, stock, change, left, status):
    automation = save(ws, ORDERED, GET, IN_STOCK, create("log", size="x"), TAKE, enabled=True)
    add_record(ws, "orders", stock=stock["id"])
    ws.run_jobs()
    restock(ws, stock, change)
    mended = graph(ORDERED, GET, IN_STOCK, create("log", title="x"), TAKE)
    ws.call(ws.admin, "automation_update", {"id": automation, "graph": mended})
    ws.web(ws.admin).post(f"/automation/{automation}/runs/retry")
    ws.run_jobs()
    run = get_run(ws, stored_runs(ws)[0].id)
    assert (qty(ws, stock), run["status"]) == (left, status)
    assert ("the other way" in (run["steps"][-1].get("error") or "")) == (status == "failed")


def test_a_run_can_put_back_what_it_changed_itself(ws, stock):
    own = {"id": "{{ trigger.record.id }}"}
    empty = node("empty", TAKE["type"], **own, data={"qty": 0})
    back = node("back", TAKE["type"], **own, data={"qty": "{{ trigger.record.data.qty }}"})
    save(ws, on("record.created", model="stock"), empty, back, enabled=True)
    coffee = add_record(ws, "stock", qty=7)
    ws.run_jobs()
    assert qty(ws, coffee) == 7


def test_records_that_are_sent_in_are_written_as_they_are(ws, stock):
    loop = node("loop", "for_each", items="{{ trigger.items }}")
    sent = {"items": [{"id": stock["id"], "data": {"qty": 8}}]}
    run_steps(ws, loop, take("item.data.qty", "{{ item.id }}"), payload=sent)
    assert qty(ws, stock) == 7


def test_a_real_deadlock_is_tried_again(ws, monkeypatch, stock, advance_clock):
    if ws.engine.dialect.name == "sqlite":
        pytest.skip("SQLite has one writer.")
    coffee, has_coffee = add_record(ws, "stock", qty=100), threading.Event()

    def in_the_other_order():
        with ws.context(), transaction():
            db.session.execute(text("SET LOCAL deadlock_timeout = '1min'"))  # So the run loses.
            model = catalog.model_by_key("stock")
            store.lock_rows(model, [2])
            has_coffee.set()
            store.lock_rows(model, [1])

    other = threading.Thread(target=in_the_other_order)
    at_mark(monkeypatch, lambda: other.start() or wait_for(has_coffee.is_set))
    second = node("second", TAKE["type"], id=coffee["id"], set={"qty": "qty - 1"})
    save(ws, ORDERED, GET, TAKE, MARK, second, enabled=True)
    add_record(ws, "orders", stock=stock["id"])
    ws.run_jobs()
    other.join()
    advance_clock(seconds=1)
    ws.run_jobs()
    assert (stored_runs(ws)[0].status, qty(ws, stock), qty(ws, coffee)) == ("succeeded", 99, 99)


def test_a_write_that_rests_on_an_old_read_is_flagged(ws, stock):
    def warnings(*nodes):
        asked = {"name": "A", "graph": graph(ORDERED, *nodes)}
        made = ws.call(ws.admin, "automation_create", asked)
        page = ws.web(ws.admin).get(f"/automation/{made['id']}?node=take").text
        assert ("would be lost" in page) == ("warnings" in made)
        return [warning.partition(":")[0] for warning in made.get("warnings", [])]

    sql = node("sql", "monark_query", sql="select qty - 1 as n from stock")
    every = node("all", "monark_list_records", key="stock")
    each = node("loop", "for_each", items="{{ steps.all.items }}")
    for steps in (
        [GET, WAIT, TAKE],
        [GET, TWICE, TAKE],
        [sql, take("steps.sql.first.n")],
        [READS["a relation"][0][0], WAIT, take("steps.had.n")],
        [FIND_PATH, WAIT, READS["a Find's path"][0][-1]],
    ):
        assert warnings(*steps) == ["nodes.take.config.data.qty"]
    in_set = node("take", TAKE["type"], id=STOCK, set={"qty": "{{ steps.get.data.qty }} - 1"})
    assert warnings(GET, WAIT, in_set) == ["nodes.take.config.set.qty"]
    for steps in (
        [WAIT, GET, TAKE],
        [GET, WAIT, node("take", TAKE["type"], id=STOCK, set={"qty": "qty - 1"})],
        [WAIT, take("trigger.record.data.stock.data.qty")],
        [GET, every, each, take("steps.get.data.qty", "{{ item.id }}")],
    ):
        assert warnings(*steps) == []
