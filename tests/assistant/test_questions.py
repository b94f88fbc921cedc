"""Questions in SQL, and dashboards, through the chat."""

import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from myapp.analysis.sql import engines
from myapp.assistant.chat import prompt
from myapp.assistant.erasure import ERASED
from myapp.core.util import clock
from tests.support.chat import Chat, define_assistant
from tests.support.dashboards import MINE, REVENUE, table_in, tile_addresses
from tests.support.deals import add_record, limit_model, make_model, set_rule
from tests.support.fields import FieldPages
from tests.support.models import Calls
from tests.support.rollups import add_formula
from tests.support.shop import PII, make_shop, rows

QUOTING = "select country::int from customers order by name"


@pytest.fixture
def shop(ws):
    return make_shop(ws)


def asked(model, chat, sql):
    model.will(Calls(("monark_query", {"sql": sql})), "Mostly the first.")
    return chat.say("Which?")


def test_the_model_is_told_its_own_tables_in_a_prompt_that_stays_the_same(
    ws, model, chat, shop, monkeypatch
):
    turn = asked(model, chat, REVENUE)
    assert table_in(turn.html)[1:] == [["US", "$20.50"], ["DE", "$5.05"]]
    assert {source["url"] for source in turn.sources} == {
        "/data/orders",
        "/data/order-lines",
        "/data/customers",
    }
    assert "Export CSV Excel Add to dashboard SQL select c.country" in turn.shown
    Chat(ws, ws.teammate).say()
    (system,) = {request.system for request in model.requests}
    assert "customer -> customers.id" in system and "email VARCHAR" not in system

    limit_model(ws, "customers", ["viewer"])
    chat.say()
    assert "country" not in model.requests[-1].system
    monkeypatch.setattr(prompt, "FULL", replace(prompt.FULL, tables=300))
    make_model(ws, "zebras")
    chat.say()
    assert (
        "No room for:" in model.requests[-1].system and "zebras(" not in model.requests[-1].system
    )
    for areas, has_tables in ((["data"], True), (["wiki"], False)):
        define_assistant(ws, areas=areas)
        chat.say()
        assert ("<tables>" in model.requests[-1].system) is has_tables


@pytest.mark.parametrize(
    "lose",
    [
        lambda ws: limit_model(ws, "customers", ["member"]),
        lambda ws: set_rule(ws, "viewer", [{"field": "name", "value": "Brot"}], "customers"),
        lambda ws: FieldPages(ws, "country", "customers").save(personal="y"),
    ],
)
def test_a_stored_answer_or_error_is_not_shown_after_access_is_lost(ws, model, shop, lose):
    chat = Chat(ws, ws.viewer)
    ws.call(
        ws.admin, "monark_update_record", {"id": shop["Acme"]["id"], "data": {"country": "Zembla"}}
    )
    calls = [asked(model, chat, sql).calls[0] for sql in (REVENUE, QUOTING)]
    paths = [f"/chat/{chat.id}", f"/chat/{chat.id}/export?format=json"]
    assert all(chat.web.get(path).text.count("Zembla") >= 2 for path in paths)
    lose(ws)
    for path in (*paths, *(f"/chat/calls/{call['id']}" for call in calls)):
        page = chat.web.get(path)
        assert page.status_code == 200 and "Zembla" not in page.text


def test_an_answer_under_a_row_rule_goes_once_a_row_may_have_left(ws, model, chat, shop):
    set_rule(ws, "member", MINE, "orders")
    asked(model, chat, REVENUE)
    assert "$0.50" in chat.page()
    ws.call(
        ws.admin, "monark_update_record", {"id": shop["1"]["id"], "data": {"owner": ws.teammate.id}}
    )
    assert "$0.50" not in chat.page() and "Run it again" in chat.page()


def test_a_row_that_leaves_with_the_clock_leaves_answers_and_links(ws, model, chat, monkeypatch):
    make_model(ws, "offers", [{"key": "name"}, {"key": "ends", "type": "datetime"}])
    make_model(
        ws, "bids", [{"key": "name"}, {"key": "offer", "type": "relation", "target": "offers"}]
    )
    start = clock.now()
    add_record(ws, "offers", name="Zembla", ends=(start + timedelta(minutes=1)).isoformat())
    add_record(ws, "bids", name="1", offer="Zembla")
    set_rule(ws, "member", [{"field": "ends", "op": "gt", "value": "@now"}], "offers")
    asked(model, chat, "select name from offers")
    assert "Zembla" in chat.page() and rows(ws, ws.member, "select count(offer) from bids") == [[1]]
    monkeypatch.setattr(clock, "now", lambda: start + timedelta(minutes=2))
    assert "Zembla" not in chat.page()
    assert rows(ws, ws.member, "select count(offer) from bids") == [[0]]


@pytest.mark.parametrize("sql", [REVENUE, QUOTING])
def test_erasing_a_record_reaches_conversations_that_queried_its_model(ws, model, chat, shop, sql):
    other = Chat(ws, ws.member)
    asked(model, chat, sql)
    asked(model, other, "select count(*) from order_lines")
    ws.call(ws.admin, "monark_delete_record", {"id": shop["Acme"]["id"], "hard": True})
    ws.run_jobs()
    assert ERASED in chat.page() and "Mostly the first" in other.page()
    chat.say()
    assert "US" not in str(model.requests[-1].results)


def test_a_value_that_came_through_a_formula_is_traced_to_its_own_model(ws, model, chat, shop):
    add_formula(ws, "orders", "land", "customer.country")
    add_formula(ws, "orders", "mail", "customer.email")
    rows(ws, ws.member, "select mail from orders", opt_ins=PII)
    assert shop["Acme"]["id"].split("_")[1] in [
        one.subject_id for one in ws.activity("personal_data")
    ]
    turn = asked(model, chat, "select land from orders")
    assert "/data/customers" in {source["url"] for source in turn.sources}
    limit_model(ws, "customers", ["viewer"])
    assert "Run it again" in chat.page()
    ws.call(ws.admin, "monark_delete_record", {"id": shop["Brot"]["id"], "hard": True})
    ws.run_jobs()
    assert ERASED in chat.page()


def test_a_dashboard_is_built_through_one_confirm_and_undone(ws, model, chat, shop):
    tiles = [
        {"title": "Revenue", "kind": "bars", "sql": REVENUE},
        {"title": "One", "sql": "select 1"},
    ]
    for is_changed in (False, True):
        model.will(Calls(("monark_create_dashboard", {"name": "Sales", "tiles": tiles})))
        card = chat.say()
        assert card.status == "awaiting_confirmation" and "Bars: select c.country" in card.shown
        assert "No dashboards yet" in chat.web.get("/dashboards").text
        done = chat.confirm(*card.calls)
        board = f"/dashboards/{ws.activity('dashboard.created')[-1].subject_id}"
        made = tile_addresses(ws, ws.member, board)
        assert list(made) == ["Revenue", "One"]
        if is_changed:
            chat.web.post(f"{made['One']}/remove")
        assert chat.undo(*done.calls).status_code == (409 if is_changed else 200)
        assert chat.web.get(board).status_code == (200 if is_changed else 404)


@pytest.mark.one_database
def test_stop_ends_the_statement(ws, model, chat, monkeypatch):
    running, stopped, tell, stop = (
        threading.Event(),
        threading.Event(),
        engines.Engine.tell,
        engines.Engine.stop,
    )

    def telling(engine, request, *texts, **arguments):
        tell(engine, request, *texts, **arguments)
        if request == "run":
            running.set()

    monkeypatch.setattr(engines.Engine, "tell", telling)
    monkeypatch.setattr(engines.Engine, "stop", lambda engine: (stop(engine), stopped.set()))
    chat.say()
    model.will(
        Calls(
            (
                "monark_query",
                {"sql": "select sum(hash(range)) from range(1000000000000)"},
            )
        )
    )
    same = Chat(ws, ws.member)
    same.id = chat.id
    stopper = threading.Thread(target=lambda: running.wait(20) and same.stop())
    stopper.start()
    turn = chat.say()
    stopper.join()
    assert "Stopped" in turn.shown and stopped.wait(10)
    assert chat.say().text == "Done."
