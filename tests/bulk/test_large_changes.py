"""Past a few hundred records a change has a sampled card, and starts its automations from a job."""

import json

import pytest

from myapp.core.audit.previews import SAMPLE
from tests.support.chat import Chat, Stream
from tests.support.deals import make_model
from tests.support.graphs import node, on, run_steps, save, stored_runs
from tests.support.shop import rows

COUNT = 230
RAISE = {"key": "deals", "where": "true", "set": {"amount": "amount + 1"}}


@pytest.fixture(autouse=True)
def _deals(ws):
    make_model(ws)
    for names in (range(200), range(200, COUNT)):
        batch = [{"name": f"Deal {number}", "amount": 0} for number in names]
        ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": batch})


def total(ws):
    return rows(ws, ws.admin, "select sum(amount) from deals")[0][0]


def test_it_is_one_card_one_confirm_and_one_undo(ws):
    save(ws, on("record.updated", model="deals"), enabled=True)
    chat = Chat(ws, ws.admin)
    inputs = {
        "arg.key": "deals",
        "arg.where": "true",
        "arg.set.0:key": "amount",
        "arg.set.0": "amount + 1",
    }
    card = Stream(chat.submit_form("monark_update_records", inputs | {"run": "1"}))
    (call,) = card.calls
    assert f"{COUNT} changes" in call["html"] and f"up to {COUNT} times" in call["html"]
    assert (call["html"].count("<ins>"), total(ws)) == (SAMPLE, 0)
    chat.confirm(call)
    assert total(ws) == COUNT
    chat.undo(call)
    assert total(ws) == 0


def test_the_queries_do_not_grow_with_the_records(ws):
    def count(where):
        with ws.queries() as statements:
            done = ws.call(ws.member, "monark_update_records", RAISE | {"where": where})
            ws.call(ws.member, "monark_undo_change", {"id": done["changeId"]})
        return len(statements)

    count("true")
    assert count("true") == count("name like 'Deal 2%'") <= 40


def test_each_record_starts_its_automation_once_with_the_values_of_that_change(ws):
    save(ws, on("record.updated", model="deals", changed="amount"), enabled=True)
    ws.call(ws.member, "monark_update_records", RAISE)
    ws.call(ws.member, "monark_update_records", RAISE | {"set": {"name": "upper(name)"}})
    assert stored_runs(ws) == []
    ws.run_jobs()
    payloads = [run.payload for run in stored_runs(ws)]
    assert len({one["record"]["id"] for one in payloads}) == len(payloads) == COUNT
    assert {
        (one["before"]["data"]["amount"], one["record"]["data"]["amount"]) for one in payloads
    } == {(0, 1)}


def test_erasing_one_record_takes_its_values_and_stops_the_undo(ws):
    done = ws.call(
        ws.member, "monark_update_records", RAISE | {"set": {"notes": "'On ' || name || '.'"}}
    )
    ((erased,),) = rows(ws, ws.admin, "select id from deals where name = 'Deal 7'")
    ws.call(ws.admin, "monark_delete_record", {"id": erased, "hard": True})
    assert "On Deal 7." not in str([row.after for row in ws.activity("record.")])
    undo = ws.command(
        "call", ws.member.email, "monark_undo_change", json.dumps({"id": done["changeId"]})
    )
    assert undo.exit_code == 1 and "Nothing was undone" in undo.stderr


def test_it_is_a_step_and_a_command(ws):
    run = run_steps(ws, node("raise", "monark_update_records", **RAISE))
    assert run["steps"][-1]["output"]["changed"] == COUNT
    done = json.loads(
        ws.command("call", ws.member.email, "monark_update_records", json.dumps(RAISE)).stdout
    )
    assert total(ws) == 2 * COUNT
    ws.command("call", ws.member.email, "monark_undo_change", json.dumps({"id": done["changeId"]}))
    assert total(ws) == COUNT
